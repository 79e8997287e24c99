#include "passes/tile/view.h"

#include "intrinsics/target.h"

// Leaves room for a box that starts inside the view to end within TMA's 32-bit coordinates.
static const int64_t extent_limit = INT32_MAX - 4096;

LLVMValueRef view_base(LLVMValueRef view) { return LLVMGetOperand(view, 0); }
LLVMValueRef view_extent(LLVMValueRef view, unsigned dimension) {
  return LLVMGetOperand(view, 1 + 2 * dimension);
}
LLVMValueRef view_stride(LLVMValueRef view, unsigned dimension) {
  return LLVMGetOperand(view, 2 + 2 * dimension);
}

static LLVMValueRef is_aligned(Kernel *k, LLVMValueRef bytes) {
  return ir_is(k, ir_modulo(k, bytes, TMA_ALIGNMENT), 0);
}

LLVMValueRef view_suits_tma(Kernel *k, LLVMValueRef view) {
  LLVMValueRef suits = is_aligned(k, LLVMBuildPtrToInt(k->builder, view_base(view), ir_int(k, 64), ""));
  for (unsigned i = 0; i < view_rank(view); i++) {
    LLVMValueRef extent = view_extent(view, i), stride = view_stride(view, i);
    LLVMValueRef bytes = ir_times(k, stride, ir_bytes(view_element(view)));
    LLVMValueRef steps = i + 1 == view_rank(view) ? ir_is(k, stride, 1)
                                                  : ir_and(k, is_aligned(k, bytes),
                                                           ir_between(k, bytes, 0, 1LL << TMA_STRIDE_BITS));
    suits = ir_and(k, suits, ir_or(k, ir_is(k, extent, 1), steps));
    suits = ir_and(k, suits, ir_between(k, extent, 1, extent_limit));
  }
  return suits;
}
