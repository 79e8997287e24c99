// Products of tiles by mma.sync. A warp's share of wgmma's accumulator, and of a first factor in registers,
// is what that instruction takes, so only the factors in shared memory need more: ldmatrix.
#include "intrinsics/thread.h"
#include "passes/lower/dot.h"
#include "passes/lower/panels.h"

// One ldmatrix takes so many lines, which are rows of the first factor or columns of the second, for a step.
enum { LINES = 16, MATRIX_SIDE = 8 };

typedef struct SharedFactor {
  Shape shape;
  bool mn_major;
  LLVMValueRef base, row, column; // of the place that this lane names, among the first lines and terms
} SharedFactor;

// The four matrices of a first factor change lines before terms, and those of a second, terms before lines.
static SharedFactor open_factor(Lowering *l, LLVMValueRef dot, unsigned which, bool mn_major) {
  Kernel *k = l->k;
  LLVMValueRef tile = LLVMGetOperand(dot, which), lane = ptx_lane(k);
  SharedFactor f = {shape_of(tile), mn_major, .base = LLVMGetOperand(tile, 0)};
  LLVMValueRef halves[] = {ir_modulo(k, ir_over(k, lane, MATRIX_SIDE), 2), ir_over(k, lane, LINES)};
  bool rows_last = (which == DOT_A) == mn_major;
  f.row = ir_add(k, ir_modulo(k, lane, MATRIX_SIDE), ir_times(k, halves[rows_last], MATRIX_SIDE));
  f.column = ir_times(k, halves[!rows_last], SWIZZLE_UNIT_BYTES / ir_bytes(f.shape.element));
  if (which == DOT_A && mn_major) f.column = ir_add(k, f.column, l->warp_row);
  if (which == DOT_A && !mn_major)
    f.base = ir_add(k, f.base, ir_times(k, l->warp_row, panel_row_bytes(f.shape)));
  return f;
}

// A move by whole steps within a panel's row flips bits of the address. That saves registers, but where the
// terms run along the rows ptxas then makes attention up to 9% slower.
static LLVMValueRef address_across(Kernel *k, const SharedFactor *f, unsigned columns) {
  if (!f->mn_major) return element_address(k, f->shape, f->base, f->row, ir_plus(k, f->column, columns));
  return LLVMBuildXor(k->builder, element_address(k, f->shape, f->base, f->row, f->column),
                      ir_i32(k, (int64_t)columns * ir_bytes(f->shape.element)), "");
}

// Whole patterns of rows and whole panels lie at constant distances, so few addresses need registers.
static void load_lines(Kernel *k, const SharedFactor *f, unsigned line, unsigned step,
                       LLVMValueRef *fragments) {
  unsigned term = step * MMA_STEP_BYTES / ir_bytes(f->shape.element), width = panel_columns(f->shape);
  unsigned row = f->mn_major ? term : line, column = f->mn_major ? line : term;
  LLVMValueRef near = address_across(k, f, column % width);
  ptx_ldmatrix(k,
               ir_plus(k, near, (row * panel_row_bytes(f->shape)) + (column / width * panel_bytes(f->shape))),
               f->mn_major, fragments);
}

static void add_step(Kernel *k, const Wgmma *kind, const LLVMValueRef *a, const LLVMValueRef *b,
                     const Fragment *sum, unsigned block, unsigned column) {
  unsigned first = column / MATRIX_SIDE * FRAGMENT_REGISTERS;
  LLVMValueRef sums[FRAGMENT_REGISTERS];
  for (unsigned i = 0; i < FRAGMENT_REGISTERS; i++) sums[i] = *accumulator_at(sum, block, first + i);
  ptx_mma(k, kind, a, b, sums);
  for (unsigned i = 0; i < FRAGMENT_REGISTERS; i++) *accumulator_at(sum, block, first + i) = sums[i];
}

// Shared memory is the bound, so each fragment of the second factor serves all the warp's blocks of rows.
void multiply_by_warps(Lowering *l, LLVMValueRef dot, const Fragment *sum) {
  Kernel *k = l->k;
  Wgmma kind = kind_of_product(dot);
  ProductSteps steps = steps_of_product(k, dot);
  unsigned blocks = sum->rows / 2, skipped = kind.columns * ir_number_attribute(k, dot, HALF_ATTRIBUTE);
  bool a_is_shared = value_kind(LLVMGetOperand(dot, DOT_A)) != KIND_TILE;
  SharedFactor a = a_is_shared ? open_factor(l, dot, DOT_A, kind.a_mn_major) : (SharedFactor){0};
  SharedFactor b = open_factor(l, dot, DOT_B, kind.b_mn_major);
  LLVMValueRef **firsts = ARENA_NEW(k->arena, LLVMValueRef *, blocks);
  for (unsigned block = 0; block < blocks; block++)
    firsts[block] = a_is_shared ? ARENA_NEW(k->arena, LLVMValueRef, (size_t)FRAGMENT_REGISTERS * steps.count)
                                : pack_first_factor(l, dot, block).items;
  for (size_t step = 0; step < steps.count; step++) {
    for (unsigned block = 0; a_is_shared && block < blocks; block++)
      load_lines(k, &a, block * MMA_ROWS, steps.first_of_a + step,
                 firsts[block] + (FRAGMENT_REGISTERS * step));
    for (unsigned column = 0; column < kind.columns; column += LINES) {
      LLVMValueRef seconds[FRAGMENT_REGISTERS];
      load_lines(k, &b, skipped + column, steps.first_of_b + step, seconds);
      for (size_t i = 0; i < (size_t)2 * blocks; i++)
        add_step(k, &kind, firsts[i / 2] + (FRAGMENT_REGISTERS * step), seconds + (i % 2 * 2), sum, i / 2,
                 column + (i % 2 * MATRIX_SIDE));
    }
  }
}
