#include "passes/support/build.h"

#include "plugin/shims/cfg.h"

#include <assert.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

LLVMTypeRef ir_int(Kernel *k, unsigned bits) { return LLVMIntTypeInContext(k->context, bits); }
LLVMTypeRef ir_void(Kernel *k) { return LLVMVoidTypeInContext(k->context); }

LLVMTypeRef ir_pointer(Kernel *k, unsigned address_space) {
  return LLVMPointerTypeInContext(k->context, address_space);
}

unsigned ir_bytes(LLVMTypeRef scalar) {
  switch (LLVMGetTypeKind(scalar)) {
  case LLVMIntegerTypeKind: return (LLVMGetIntTypeWidth(scalar) + 7) / 8;
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind: return 2;
  case LLVMFloatTypeKind: return 4;
  default: return 8;
  }
}

LLVMValueRef ir_i1(Kernel *k, bool value) { return LLVMConstInt(ir_int(k, 1), value, false); }
LLVMValueRef ir_i32(Kernel *k, int64_t value) { return LLVMConstInt(ir_int(k, 32), value, value < 0); }
LLVMValueRef ir_i64(Kernel *k, int64_t value) { return LLVMConstInt(ir_int(k, 64), value, true); }
LLVMValueRef ir_like(LLVMValueRef like, int64_t value) {
  return LLVMConstInt(LLVMTypeOf(like), value, value < 0);
}

static bool is(LLVMValueRef value, int64_t constant) {
  return LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) == constant;
}

LLVMValueRef ir_add(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  if (is(a, 0)) return b;
  return is(b, 0) ? a : LLVMBuildAdd(k->builder, a, b, "");
}

LLVMValueRef ir_sub(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return is(b, 0) ? a : LLVMBuildSub(k->builder, a, b, "");
}

LLVMValueRef ir_mul(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  if (is(a, 1) || is(b, 0)) return b;
  return is(b, 1) || is(a, 0) ? a : LLVMBuildMul(k->builder, a, b, "");
}

LLVMValueRef ir_udiv(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return is(b, 1) ? a : LLVMBuildUDiv(k->builder, a, b, "");
}

LLVMValueRef ir_urem(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return LLVMBuildURem(k->builder, a, b, "");
}
LLVMValueRef ir_min(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return ir_select(k, ir_less(k, a, b), a, b);
}
LLVMValueRef ir_max(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return ir_select(k, ir_less(k, a, b), b, a);
}

LLVMValueRef ir_and(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  if (is(a, -1) || is(b, 0)) return b;
  return is(b, -1) || is(a, 0) ? a : LLVMBuildAnd(k->builder, a, b, "");
}

LLVMValueRef ir_or(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  if (is(a, 0) || is(b, -1)) return b;
  return is(b, 0) || is(a, -1) ? a : LLVMBuildOr(k->builder, a, b, "");
}

LLVMValueRef ir_less(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return LLVMBuildICmp(k->builder, LLVMIntSLT, a, b, "");
}

LLVMValueRef ir_equal(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return LLVMBuildICmp(k->builder, LLVMIntEQ, a, b, "");
}

LLVMValueRef ir_select(Kernel *k, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b) {
  if (LLVMIsAConstantInt(condition)) return is(condition, 0) ? b : a;
  return a == b ? a : LLVMBuildSelect(k->builder, condition, a, b, "");
}

LLVMValueRef ir_resize(Kernel *k, LLVMValueRef value, unsigned bits) {
  return LLVMBuildIntCast2(k->builder, value, ir_int(k, bits), true, "");
}

LLVMValueRef ir_plus(Kernel *k, LLVMValueRef a, int64_t b) { return ir_add(k, a, ir_like(a, b)); }
LLVMValueRef ir_times(Kernel *k, LLVMValueRef a, int64_t b) { return ir_mul(k, a, ir_like(a, b)); }
LLVMValueRef ir_over(Kernel *k, LLVMValueRef a, int64_t b) { return ir_udiv(k, a, ir_like(a, b)); }
LLVMValueRef ir_modulo(Kernel *k, LLVMValueRef a, int64_t b) { return ir_urem(k, a, ir_like(a, b)); }
LLVMValueRef ir_is(Kernel *k, LLVMValueRef a, int64_t b) { return ir_equal(k, a, ir_like(a, b)); }

LLVMValueRef ir_between(Kernel *k, LLVMValueRef a, int64_t low, int64_t end) {
  return LLVMBuildICmp(k->builder, LLVMIntULT, ir_plus(k, a, -low), ir_like(a, end - low), "");
}

LLVMValueRef ir_pieces(Kernel *k, LLVMValueRef extent, int64_t size) {
  return ir_over(k, ir_plus(k, ir_max(k, extent, ir_like(extent, 0)), size - 1), size);
}

LLVMValueRef ir_call(Kernel *k, LLVMValueRef function, LLVMValueRef *arguments, unsigned count) {
  return LLVMBuildCall2(k->builder, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

LLVMValueRef ir_intrinsic(Kernel *k, const char *name, LLVMTypeRef overload, LLVMValueRef *arguments,
                          unsigned count) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  assert(id && "no such intrinsic");
  return ir_call(k, LLVMGetIntrinsicDeclaration(k->module, id, &overload, overload != NULL), arguments,
                 count);
}

LLVMValueRef ir_pointer_at(Kernel *k, LLVMValueRef address, unsigned address_space) {
  return LLVMBuildIntToPtr(k->builder, address, ir_pointer(k, address_space), "");
}

LLVMValueRef ir_byte_offset(Kernel *k, LLVMValueRef pointer, LLVMValueRef bytes) {
  return is(bytes, 0) ? pointer : LLVMBuildGEP2(k->builder, ir_int(k, 8), pointer, &bytes, 1, "");
}

void ir_before(Kernel *k, LLVMValueRef instruction) { LLVMPositionBuilderBefore(k->builder, instruction); }

// Unlike ir_before, keeps the source line.
static void move_before(Kernel *k, LLVMValueRef instruction) {
  LLVMMetadataRef location = LLVMGetCurrentDebugLocation2(k->builder);
  LLVMPositionBuilderBefore(k->builder, instruction);
  LLVMSetCurrentDebugLocation2(k->builder, location);
}

void ir_after(Kernel *k, LLVMValueRef instruction) {
  LLVMValueRef next = LLVMGetNextInstruction(instruction);
  while (LLVMIsAPHINode(next)) next = LLVMGetNextInstruction(next);
  ir_before(k, instruction);
  move_before(k, next);
}

void ir_at_entry(Kernel *k) { ir_before(k, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(k->function))); }

// The instruction that the builder stands before, which the C API tells only this way.
static LLVMValueRef position(Kernel *k) {
  LLVMValueRef probe = LLVMBuildFreeze(k->builder, ir_i1(k, false), "");
  LLVMValueRef next = LLVMGetNextInstruction(probe);
  LLVMInstructionEraseFromParent(probe);
  return next;
}

LLVMValueRef ir_variable(Kernel *k, LLVMValueRef initial, const char *name) {
  LLVMValueRef resume = position(k);
  move_before(k, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(k->function)));
  LLVMValueRef variable = LLVMBuildAlloca(k->builder, LLVMTypeOf(initial), name);
  LLVMBuildStore(k->builder, initial, variable);
  move_before(k, resume);
  return variable;
}

LLVMValueRef ir_read(Kernel *k, LLVMValueRef variable) {
  return LLVMBuildLoad2(k->builder, LLVMGetAllocatedType(variable), variable, "");
}

// Leaves the builder inside a new block that falls into `join`.
static LLVMBasicBlockRef open_arm(Kernel *k, LLVMBasicBlockRef join, const char *name) {
  LLVMBasicBlockRef arm = LLVMInsertBasicBlockInContext(k->context, join, name);
  LLVMPositionBuilderAtEnd(k->builder, arm);
  move_before(k, LLVMBuildBr(k->builder, join));
  return arm;
}

static Branch fork_on(Kernel *k, LLVMValueRef condition, const char *arm_name, const char *join_name) {
  LLVMValueRef resume = position(k);
  LLVMBasicBlockRef head = LLVMGetInstructionParent(resume), join = cfg_split_block(resume, join_name);
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(head));
  LLVMPositionBuilderAtEnd(k->builder, head);
  LLVMValueRef fork = LLVMBuildCondBr(k->builder, condition, join, join);
  LLVMSetSuccessor(fork, 0, open_arm(k, join, arm_name));
  return (Branch){fork, resume};
}

Branch ir_if(Kernel *k, LLVMValueRef condition) { return fork_on(k, condition, "then", "join"); }

void ir_else(Kernel *k, Branch branch) {
  LLVMSetSuccessor(branch.fork, 1, open_arm(k, LLVMGetInstructionParent(branch.resume), "else"));
}

void ir_end_if(Kernel *k, Branch branch) { move_before(k, branch.resume); }

static LLVMValueRef phi_from(Kernel *k, LLVMValueRef value, LLVMBasicBlockRef block, const char *name) {
  LLVMValueRef phi = LLVMBuildPhi(k->builder, LLVMTypeOf(value), name);
  LLVMAddIncoming(phi, &value, &block, 1);
  return phi;
}

void ir_end_if_with(Kernel *k, Branch branch, LLVMValueRef *values, const LLVMValueRef *otherwise,
                    unsigned count) {
  LLVMBasicBlockRef taken = LLVMGetInsertBlock(k->builder);
  ir_end_if(k, branch);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef phi = phi_from(k, otherwise[i], LLVMGetInstructionParent(branch.fork), "");
    LLVMAddIncoming(phi, &values[i], &taken, 1);
    values[i] = phi;
  }
}

Loop ir_loop(Kernel *k, LLVMValueRef first, LLVMValueRef end, LLVMValueRef step, const char *name) {
  Loop loop = {.end = end, .step = step, .guard = LLVMGetInsertBlock(k->builder)};
  loop.entered = fork_on(k, ir_less(k, first, end), arena_printf(k->arena, "%s.loop", name),
                         arena_printf(k->arena, "%s.done", name));
  loop.header = LLVMGetInsertBlock(k->builder);
  loop.index = phi_from(k, first, loop.guard, name);
  return loop;
}

LLVMValueRef ir_carry(Kernel *k, Loop *loop, LLVMValueRef initial) {
  LLVMValueRef resume = position(k);
  move_before(k, loop->index);
  LLVMValueRef phi = phi_from(k, initial, loop->guard, "");
  move_before(k, resume);
  LIST_PUSH(k->arena, loop->carried, phi);
  return phi;
}

static void forbid_unrolling(Kernel *k, LLVMValueRef back_edge) {
  const char *hint = "llvm.loop.unroll.disable", *kind = "llvm.loop";
  LLVMMetadataRef text = LLVMMDStringInContext2(k->context, hint, strlen(hint));
  LLVMMetadataRef self = LLVMTemporaryMDNode(k->context, NULL, 0);
  LLVMMetadataRef operands[] = {self, LLVMMDNodeInContext2(k->context, &text, 1)};
  LLVMMetadataRef node = LLVMMDNodeInContext2(k->context, operands, 2);
  LLVMMetadataReplaceAllUsesWith(self, node);
  LLVMSetMetadata(back_edge, LLVMGetMDKindIDInContext(k->context, kind, strlen(kind)),
                  LLVMMetadataAsValue(k->context, node));
}

void ir_end_loop(Kernel *k, Loop *loop, LLVMValueRef *values) {
  LLVMBasicBlockRef latch = LLVMGetInsertBlock(k->builder);
  LLVMValueRef next = ir_add(k, loop->index, loop->step), again = ir_less(k, next, loop->end);
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(latch));
  LLVMPositionBuilderAtEnd(k->builder, latch);
  LLVMValueRef back_edge =
      LLVMBuildCondBr(k->builder, again, loop->header, LLVMGetInstructionParent(loop->entered.resume));
  if (!loop->may_unroll) forbid_unrolling(k, back_edge);
  LLVMAddIncoming(loop->index, &next, &latch, 1);
  LLVMValueRef *initial = ARENA_NEW(k->arena, LLVMValueRef, loop->carried.count);
  for (unsigned i = 0; i < loop->carried.count; i++) {
    initial[i] = LLVMGetIncomingValue(loop->carried.items[i], 0);
    LLVMAddIncoming(loop->carried.items[i], &values[i], &latch, 1);
  }
  ir_end_if_with(k, loop->entered, values, initial, loop->carried.count);
}
