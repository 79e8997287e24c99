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

LLVMValueRef packed_at(Kernel *k, const Fragment *fragment, unsigned row, unsigned column) {
  LLVMValueRef pair =
      make_pair(k, *element_at(fragment, row, column), *element_at(fragment, row, column + 1));
  return LLVMBuildBitCast(k->builder, pair, ir_int(k, 32), "");
}

LLVMValueRef tile_row(Lowering *l, unsigned row) {
  Kernel *k = l->k;
  return ir_plus(k, ir_add(k, l->warp_row, ir_over(k, l->lane, 4)), row / 2 * MMA_ROWS + row % 2 * 8);
}

LLVMValueRef tile_column(Lowering *l, unsigned column) {
  Kernel *k = l->k;
  return ir_plus(k, ir_times(k, ir_modulo(k, l->lane, 4), 2), column / 2 * 8 + column % 2);
}
