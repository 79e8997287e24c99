#include "passes/split/stream.h"

#include "intrinsics/target.h"
#include "passes/schedule/renaming.h"
#include "passes/schedule/riders.h"
#include "passes/schedule/seeding.h"

bool can_stream(const Kernel *k, Graph *g, const Step *step) {
  const Tiling *tiling = step->tiling;
  if (!tiling || tiling->loops.all.count || !tiling->factors_by_tma || !all_are_fixed(step->variables) ||
      find_seeding(k, g, tiling).seed || !weigh_products(g, tiling, &(TermBytes){0}))
    return false;
  ExprList products = sums_of_tiles(g, tiling);
  Expr *first = products.items[0], *variable = first->operands[LOOP_VARIABLE];
  LIST_EACH (product, products)
    if (!product_factors(g, product, tiling->plane).count || product->operands[LOOP_VARIABLE] != variable ||
        product->type != first->type)
      return false;
  return is_fixed(variable) && !has_ragged_grid(g, tiling);
}

static int64_t sum_bytes(const Tiling *tiling) {
  return (int64_t)tiling->rows * tiling->columns * sizeof(float);
}

void add_streamed_step(Variant *variant, Step step) {
  Graph *g = variant->graph;
  Tiling *tiling = ARENA_NEW(variant->k->arena, Tiling, 1);
  *tiling = *step.tiling;
  int64_t bytes = MULTIPROCESSORS * sum_bytes(tiling) * sums_of_tiles(g, tiling).count;
  tiling->parking = variant_add_scratch(variant, "parked", index_constant(g, bytes));
  step.tiling = tiling;
  LIST_PUSH(variant->k->arena, variant->steps, step);
}

static LLVMValueRef ask(Scope *scope, const Tiling *tiling, Expr *product, StretchField field) {
  Kernel *k = scope->k;
  Expr *variable = product->operands[LOOP_VARIABLE];
  LLVMValueRef terms = ir_sub(k, scalar_value(scope, variable->hi), scalar_value(scope, variable->lo));
  return op_build(k, OP_STRETCH, ir_int(k, 64),
                  VALUES(ir_i32(k, field), ir_pieces(k, terms, tiling->sum_length)));
}

Share stretch_of_loop(Scope *scope, const Tiling *tiling, Expr *product) {
  Kernel *k = scope->k;
  LLVMValueRef lo = scalar_value(scope, product->operands[LOOP_LO]),
               hi = scalar_value(scope, product->operands[LOOP_HI]);
  LLVMValueRef first =
      ir_add(k, lo, ir_times(k, ask(scope, tiling, product, STRETCH_FIRST), tiling->sum_length));
  LLVMValueRef end = ir_add(k, lo, ir_times(k, ask(scope, tiling, product, STRETCH_END), tiling->sum_length));
  Share share = {first, ir_min(k, end, hi)};
  // That spares each tile the clearing of its accumulators.
  ir_intrinsic(k, "llvm.assume", NULL, VALUES(ir_less(k, share.first, share.end)));
  return share;
}

void collect_sums(Scope *scope, const Tiling *tiling, ExprList products, LLVMValueRef *sums) {
  Kernel *k = scope->k;
  Expr *first = products.items[0];
  int64_t slot_bytes = sum_bytes(tiling) * products.count;
  LLVMValueRef slot = ir_byte_offset(k, scalar_value(scope, tiling->parking),
                                     ir_times(k, ask(scope, tiling, first, STRETCH_SLOT), slot_bytes));
  LLVMValueRef count = ask(scope, tiling, first, STRETCH_SLOTS);
  LLVMValueRef stride = ir_times(k, ask(scope, tiling, first, STRETCH_APART), slot_bytes);
  for (unsigned i = 0; i < products.count; i++)
    sums[i] =
        op_build(k, OP_COLLECT, LLVMTypeOf(sums[i]),
                 VALUES(sums[i], ir_byte_offset(k, slot, ir_i64(k, i * sum_bytes(tiling))), count, stride));
}
