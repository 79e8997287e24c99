#include "passes/lower/fragments.h"

#include "passes/lower/panels.h"

Fragment *new_fragment(Lowering *l, LLVMValueRef tile) {
  Shape shape = shape_of(tile);
  Fragment *fragment = ARENA_NEW(l->k->arena, Fragment, 1);
  fragment->rows = thread_rows(shape, l->consumers);
  fragment->columns = thread_columns(shape);
  fragment->elements = ARENA_NEW(l->k->arena, LLVMValueRef, (size_t)fragment->rows * fragment->columns);
  map_put(l->k->arena, &l->fragments, tile, fragment);
  return fragment;
}

Fragment *fragment_of(Lowering *l, LLVMValueRef tile) { return map_get(&l->fragments, tile); }

LLVMValueRef *element_at(const Fragment *fragment, unsigned row, unsigned column) {
  return &fragment->elements[row % fragment->rows * fragment->columns + column % fragment->columns];
}

// Whether the values are the elements of one vector, in order.
static bool is_whole_vector(const LLVMValueRef *elements, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (!LLVMIsAExtractElementInst(elements[i]) ||
        LLVMGetOperand(elements[i], 0) != LLVMGetOperand(elements[0], 0) ||
        LLVMGetOperand(elements[i], 1) != ir_like(LLVMGetOperand(elements[i], 1), i))
      return false;
  return LLVMGetVectorSize(LLVMTypeOf(LLVMGetOperand(elements[0], 0))) == count;
}

// LLVM would not see that bytes are put together just as they were taken apart.
static LLVMValueRef pack(Kernel *k, const LLVMValueRef *elements, unsigned count) {
  if (count == 1) return elements[0];
  LLVMValueRef vector =
      is_whole_vector(elements, count)
          ? LLVMGetOperand(elements[0], 0)
          : make_pair(k, pack(k, elements, count / 2), pack(k, elements + count / 2, count / 2));
  return LLVMBuildBitCast(k->builder, vector, ir_int(k, 8 * count * ir_bytes(LLVMTypeOf(elements[0]))), "");
}

LLVMValueRef packed_at(Kernel *k, const Fragment *fragment, unsigned row, unsigned column) {
  return pack(k, element_at(fragment, row, column), 4 / ir_bytes(LLVMTypeOf(fragment->elements[0])));
}

LLVMValueRef tile_row(Lowering *l, unsigned row) {
  Kernel *k = l->k;
  return ir_plus(k, ir_add(k, l->warp_row, ir_over(k, l->lane, 4)), row / 2 * MMA_ROWS + row % 2 * 8);
}

LLVMValueRef tile_column(Lowering *l, unsigned column) {
  Kernel *k = l->k;
  return ir_plus(k, ir_times(k, ir_modulo(k, l->lane, 4), 2), column / 2 * 8 + column % 2);
}
