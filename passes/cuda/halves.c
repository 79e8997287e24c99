// Finds the 16-bit integers that are really floats, by following them from the bit casts through phis and
// memory. Only casts are added, so a wrong guess would change no result.
#include "passes/cuda/cuda.h"
#include "passes/raise/ir.h"
#include "passes/support/inspect.h"
#include "passes/support/map.h"

typedef struct Retyper {
  Kernel *k;
  Map types; // of the integers, and of what the pointers point to
  bool changed;
} Retyper;

static bool is_short(Kernel *k, LLVMValueRef value) { return LLVMTypeOf(value) == ir_int(k, 16); }
static bool is_pointer(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

static bool is_narrow_float(LLVMValueRef value) {
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  return kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind;
}

static bool is_aligned(LLVMValueRef call, unsigned operand) {
  LLVMAttributeRef align = LLVMGetCallSiteEnumAttribute(call, operand + 1, attribute_kind("align"));
  return align && LLVMGetEnumAttributeValue(align) >= 2;
}

// Clang assigns a struct by memcpy.
static void expand_copy(Kernel *k, LLVMValueRef call) {
  if (call_kind(call) != CALL_COPY || !LLVMIsAConstantInt(LLVMGetOperand(call, 2)) ||
      LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2)) != 2 || !is_aligned(call, 0) || !is_aligned(call, 1))
    return;
  ir_before(k, call);
  LLVMBuildStore(k->builder, LLVMBuildLoad2(k->builder, ir_int(k, 16), LLVMGetOperand(call, 1), ""),
                 LLVMGetOperand(call, 0));
  LLVMInstructionEraseFromParent(call);
}

static LLVMTypeRef float_type(const Retyper *r, LLVMValueRef value) {
  return is_narrow_float(value) ? LLVMTypeOf(value) : map_get(&r->types, value);
}

static void spread(Retyper *r, LLVMValueRef from, LLVMValueRef to) {
  if (!float_type(r, from) || float_type(r, to) || LLVMIsAConstant(to) ||
      !(is_short(r->k, to) || is_pointer(to)))
    return;
  map_put(r->k->arena, &r->types, to, float_type(r, from));
  r->changed = true;
}

static void join(Retyper *r, LLVMValueRef a, LLVMValueRef b) {
  spread(r, a, b);
  spread(r, b, a);
}

static void follow(Retyper *r, LLVMValueRef at) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
  if (opcode == LLVMStore) join(r, LLVMGetOperand(at, 0), LLVMGetOperand(at, 1));
  if (opcode == LLVMLoad || opcode == LLVMBitCast || opcode == LLVMGetElementPtr)
    join(r, at, LLVMGetOperand(at, 0));
  if (opcode == LLVMPHI || opcode == LLVMSelect)
    for (int i = opcode == LLVMSelect; i < LLVMGetNumOperands(at); i++) join(r, at, LLVMGetOperand(at, i));
}

static LLVMValueRef cast_operand(Kernel *k, LLVMValueRef at, unsigned operand, LLVMTypeRef type) {
  return LLVMBuildBitCast(k->builder, LLVMGetOperand(at, operand), type, "");
}

static LLVMValueRef retype_phi(Kernel *k, LLVMValueRef old, LLVMTypeRef type) {
  LLVMValueRef phi = LLVMBuildPhi(k->builder, type, "");
  for (unsigned i = 0; i < LLVMCountIncoming(old); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(old, i);
    unsigned first = 0; // a switch may come here twice, and must bring one value
    while (LLVMGetIncomingBlock(old, first) != from) first++;
    LLVMPositionBuilderBefore(k->builder, LLVMGetBasicBlockTerminator(from));
    LLVMValueRef value = first < i ? LLVMGetIncomingValue(phi, first) : cast_operand(k, old, i, type);
    LLVMAddIncoming(phi, &value, &from, 1);
  }
  while (LLVMIsAPHINode(old)) old = LLVMGetNextInstruction(old);
  LLVMPositionBuilderBefore(k->builder, old);
  return phi;
}

static void retype(Retyper *r, LLVMValueRef at) {
  Kernel *k = r->k;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
  LLVMTypeRef type = float_type(r, opcode == LLVMStore ? LLVMGetOperand(at, 1) : at);
  if (!type || !is_short(k, opcode == LLVMStore ? LLVMGetOperand(at, 0) : at)) return;
  ir_before(k, at);
  LLVMValueRef value = NULL;
  if (opcode == LLVMStore) LLVMSetOperand(at, 0, cast_operand(k, at, 0, type));
  if (opcode == LLVMPHI) value = retype_phi(k, at, type);
  if (opcode == LLVMSelect)
    value = ir_select(k, LLVMGetOperand(at, 0), cast_operand(k, at, 1, type), cast_operand(k, at, 2, type));
  if (opcode == LLVMLoad && !LLVMGetVolatile(at) && LLVMGetOrdering(at) == LLVMAtomicOrderingNotAtomic) {
    value = LLVMBuildLoad2(k->builder, type, LLVMGetOperand(at, 0), "");
    LLVMSetAlignment(value, LLVMGetAlignment(at));
  }
  // The old one is left for later passes to delete, so that no new instruction takes its place in the map.
  if (value) LLVMReplaceAllUsesWith(at, LLVMBuildBitCast(k->builder, value, ir_int(k, 16), ""));
}

void retype_halves(Kernel *k) {
  if (!LLVMGetTypeByName2(k->context, "struct.__half") &&
      !LLVMGetTypeByName2(k->context, "struct.__nv_bfloat16"))
    return;
  Instructions all = instructions_of(k, k->function);
  LIST_EACH (call, all) expand_copy(k, call);
  all = instructions_of(k, k->function);
  Retyper r = {k, .changed = true};
  while (r.changed) {
    r.changed = false;
    LIST_EACH (at, all) follow(&r, at);
  }
  LIST_EACH (at, all) retype(&r, at);
}
