// tawa-promote: keeps long sums out of the short accumulator that the tensor cores have for 8-bit floats.
// Needs:  products that are waited for in the step that starts them.
// Leaves: unless the kernel has precision(fast), every product of 8-bit floats starts from zero, and a map
//         adds it to the sum that it had continued.
#include "passes/specialize/specialize.h"

#include "passes/tile/budget.h"

static LLVMValueRef adder(Kernel *k, LLVMTypeRef real) {
  LLVMTypeRef parameters[] = {ir_int(k, 32), ir_int(k, 32), real, real};
  LLVMValueRef function =
      LLVMAddFunction(k->module, "promote", LLVMFunctionType(real, parameters, COUNT_OF(parameters), false));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  ir_add_attribute(k, function, LLVMAttributeFunctionIndex, "alwaysinline", 0);
  LLVMPositionBuilderAtEnd(k->builder, LLVMAppendBasicBlockInContext(k->context, function, "entry"));
  LLVMSetCurrentDebugLocation2(k->builder, NULL);
  LLVMValueRef sum = LLVMBuildFAdd(k->builder, LLVMGetParam(function, 2), LLVMGetParam(function, 3), "");
  LLVMSetFastMathFlags(sum, LLVMFastMathAllowContract);
  LLVMBuildRet(k->builder, sum);
  return function;
}

static void promote_product(Kernel *k, LLVMValueRef dot) {
  LLVMValueRef so_far = LLVMGetOperand(dot, DOT_SUM), add = adder(k, shape_of(dot).element);
  ir_before(k, dot);
  LLVMSetOperand(dot, DOT_SUM,
                 op_build(k, OP_SPLAT, LLVMTypeOf(dot), VALUES(LLVMConstNull(shape_of(dot).element))));
  LLVMValueRef result = op_of(dot) == OP_DOT ? dot : ir_users(k, dot).items[0];
  // A slot is released first, so that the producer need not wait for the sum.
  LLVMValueRef last = result;
  while (op_of(LLVMGetNextInstruction(last)) == OP_AREF_CONSUMED) last = LLVMGetNextInstruction(last);
  ir_after(k, last);
  LLVMValueRef total = op_build(k, OP_MAP, LLVMTypeOf(dot), VALUES(add, so_far, so_far));
  LLVMReplaceAllUsesWith(result, total);
  LLVMSetOperand(total, 2, result);
}

static bool is_awaited_alone(Kernel *k, LLVMValueRef dot) {
  Values users = ir_users(k, dot);
  return op_of(dot) == OP_DOT || (users.count == 1 && op_of(users.items[0]) == OP_DOT_RESULT &&
                                  op_of(LLVMGetOperand(dot, DOT_SUM)) != OP_DOT_START);
}

bool promote(Kernel *k) {
  Values all = k->clauses.fast ? (Values){0} : ir_instructions(k);
  bool changed = false;
  LIST_EACH (dot, all) {
    if (!op_is_dot(dot) || !dot_format(dot, DOT_A)) continue;
    if (dot_length(dot) > FP8_LONGEST_SUM) {
      kernel_error(
          k, dot,
          "the tensor cores would add up %u products of 8-bit floats in their short accumulator; take at "
          "most %d in a step, or allow it with precision(fast)",
          dot_length(dot), FP8_LONGEST_SUM);
      break;
    }
    if (!is_promoted(k, dot)) continue;
    if (!ops_expect(k, is_awaited_alone(k, dot), "tawa-promote", "before tawa-pipeline-mma")) break;
    promote_product(k, dot);
    changed = true;
  }
  return changed;
}
