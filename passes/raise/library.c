// Makes intrinsics of the C library's calls, where -fno-builtin or _FORTIFY_SOURCE has kept Clang from it.
#include "passes/raise/ir.h"
#include "passes/support/inspect.h"

#include <llvm-c/Target.h>
#include <string.h>

// Clang calls the body that a header gives to a builtin NAME.inline.
static bool is_library_call(LLVMValueRef call, const char *name, LLVMTypeRef type) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  return callee && LLVMGetCalledFunctionType(call) == type && has_prefix(callee, name) &&
         strcmp(value_name(callee) + strlen(name), LLVMIsDeclaration(callee) ? "" : ".inline") == 0;
}

// What Clang would have read off the argument's type, or 0 where the IR has lost that.
static unsigned evident_alignment(Kernel *k, LLVMValueRef pointer) {
  if (LLVMIsAAllocaInst(pointer) || LLVMIsAGlobalVariable(pointer)) return LLVMGetAlignment(pointer);
  if (!LLVMIsAGetElementPtrInst(pointer)) return 0;
  return LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(k->module), LLVMGetGEPSourceElementType(pointer));
}

// These two return the call's value, or null if it is none of theirs.
static LLVMValueRef fill_or_copy(Kernel *k, LLVMValueRef call) {
  LLVMTypeRef pointer = ir_pointer(k, 0), size = ir_int(k, 64);
  LLVMTypeRef fill = LLVMFunctionType(pointer, (LLVMTypeRef[]){pointer, ir_int(k, 32), size}, 3, false);
  LLVMTypeRef copy = LLVMFunctionType(pointer, (LLVMTypeRef[]){pointer, pointer, size}, 3, false);
  bool fills = is_library_call(call, "memset", fill), moves = is_library_call(call, "memmove", copy);
  if (!fills && !moves && !is_library_call(call, "memcpy", copy)) return NULL;
  LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1), bytes = LLVMGetOperand(call, 2);
  if (fills)
    LLVMBuildMemSet(k->builder, to, ir_resize(k, from, 8), bytes, evident_alignment(k, to));
  else
    (moves ? LLVMBuildMemMove : LLVMBuildMemCpy)(k->builder, to, evident_alignment(k, to), from,
                                                 evident_alignment(k, from), bytes);
  return to;
}

static LLVMValueRef magnitude(Kernel *k, LLVMValueRef call) {
  LLVMTypeRef type = LLVMTypeOf(call);
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind) return NULL;
  LLVMTypeRef unary = LLVMFunctionType(type, &type, 1, false);
  if (!is_library_call(call, "abs", unary) && !is_library_call(call, "labs", unary) &&
      !is_library_call(call, "llabs", unary))
    return NULL;
  return ir_intrinsic(k, "llvm.abs", type, VALUES(LLVMGetOperand(call, 0), ir_i1(k, true)));
}

void restore_builtins(Kernel *k, LLVMValueRef function) {
  Instructions all = instructions_of(k, function);
  LIST_EACH (call, all) {
    if (!LLVMIsACallInst(call)) continue;
    ir_before(k, call);
    LLVMValueRef value = fill_or_copy(k, call);
    if (!value) value = magnitude(k, call);
    if (value) ir_replace(call, value);
  }
}
