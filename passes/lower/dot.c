// Products of tiles, as runs of wgmma: one for each block of 64 rows that a warp group owns.
#include "passes/lower/dot.h"

#include "intrinsics/thread.h"
#include "passes/lower/bytes.h"
#include "passes/lower/panels.h"

LLVMValueRef *accumulator_at(const Fragment *sum, unsigned block, unsigned i) {
  return element_at(sum, 2 * block + i / 2 % 2, i / 4 * 2 + i % 2);
}

static unsigned step_length(Shape factor) { return MMA_STEP_BYTES / ir_bytes(factor.element); }

// A descriptor for each step along the sum, from the factor's row or column `first` on.
static Values describe_steps(Kernel *k, LLVMValueRef factor, bool mn_major, LLVMValueRef first) {
  Shape shape = shape_of(factor);
  unsigned width = panel_row_bytes(shape), length = mn_major ? shape.rows : shape.columns;
  LLVMValueRef skipped = ir_times(k, first, mn_major ? panel_bytes(shape) / panel_columns(shape) : width);
  LLVMValueRef start = ptx_wgmma_descriptor(k, ir_add(k, LLVMGetOperand(factor, 0), skipped), width,
                                            mn_major ? panel_bytes(shape) : SWIZZLE_UNIT_BYTES);
  Values steps = {0};
  for (unsigned at = 0; at < length; at += step_length(shape)) {
    unsigned bytes = at * ir_bytes(shape.element);
    unsigned offset = mn_major ? at * width : bytes / width * panel_bytes(shape) + bytes % width;
    LIST_PUSH(k->arena, steps, ptx_wgmma_advance(k, start, offset));
  }
  return steps;
}

// The layout of an accumulator, rounded and paired, is the one that wgmma asks of a first factor.
static Values pack_steps(Kernel *k, const Fragment *factor, unsigned block) {
  Values registers = {0};
  for (unsigned column = 0; column < factor->columns; column += 2)
    for (unsigned row = 2 * block; row < 2 * block + 2; row++)
      LIST_PUSH(k->arena, registers, packed_at(k, factor, row, column));
  ptx_pin(k, registers.items, registers.count);
  return registers;
}

static Values pack_word_steps(Kernel *k, const Fragment *factor, unsigned block) {
  LLVMValueRef lane = ptx_lane(k);
  Values registers = {0};
  for (unsigned column = 0; column < factor->columns; column += 2) {
    LLVMValueRef rows[2][2];
    for (unsigned i = 0; i < 4; i++)
      rows[i / 2][i % 2] = LLVMBuildBitCast(
          k->builder, *element_at(factor, 2 * block + i / 2, column + i % 2), ir_int(k, 32), "");
    for (unsigned i = 0; i < 2; i++) exchange_words(k, lane, rows[i]);
    for (unsigned i = 0; i < 4; i++) LIST_PUSH(k->arena, registers, rows[i % 2][i / 2]);
  }
  ptx_pin(k, registers.items, registers.count);
  return registers;
}

Wgmma kind_of_product(LLVMValueRef dot) {
  return (Wgmma){.element = shape_of(LLVMGetOperand(dot, DOT_B)).element,
                 .a_format = dot_format(dot, DOT_A),
                 .b_format = dot_format(dot, DOT_B),
                 .a_unsigned = dot_is_unsigned(dot, DOT_A),
                 .b_unsigned = dot_is_unsigned(dot, DOT_B),
                 .columns = shape_of(dot).columns,
                 .a_mn_major = ir_constant_operand(dot, DOT_A_TRANSPOSED),
                 .b_mn_major = !ir_constant_operand(dot, DOT_B_TRANSPOSED),
                 .overwrite = op_is_zeros(LLVMGetOperand(dot, DOT_SUM))};
}

ProductSteps steps_of_product(Kernel *k, LLVMValueRef dot) {
  unsigned length = step_length(shape_of(LLVMGetOperand(dot, DOT_B)));
  ProductSteps steps = {.first_of_b = ir_number_attribute(k, dot, FIRST_TERM_ATTRIBUTE) / length,
                        .count = dot_length(dot) / length};
  if (!ir_text_attribute(k, dot, RUN_ATTRIBUTE)) return steps;
  unsigned run = FP8_LONGEST_SUM / length, first = run * ir_number_attribute(k, dot, RUN_ATTRIBUTE);
  return (ProductSteps){first, steps.first_of_b + first, first ? steps.count - first : run};
}

Values pack_first_factor(Lowering *l, LLVMValueRef dot, unsigned block) {
  LLVMValueRef a = LLVMGetOperand(dot, DOT_A), b = LLVMGetOperand(dot, DOT_B);
  unsigned size = ir_bytes(shape_of(b).element);
  if (size == 1) return pack_byte_steps(l->k, fragment_of(l, a), block, b);
  return (size == 2 ? pack_steps : pack_word_steps)(l->k, fragment_of(l, a), block);
}

static Wgmma prepare_block(Lowering *l, LLVMValueRef dot, unsigned block) {
  Kernel *k = l->k;
  LLVMValueRef a = LLVMGetOperand(dot, DOT_A), b = LLVMGetOperand(dot, DOT_B);
  Wgmma run = kind_of_product(dot);
  ProductSteps steps = steps_of_product(k, dot);
  if (value_kind(a) == KIND_TILE) {
    run.a = pack_first_factor(l, dot, block);
  } else {
    run.a = describe_steps(k, a, run.a_mn_major, ir_plus(k, l->group_row, (int64_t)block * MMA_ROWS));
    run.a.items += steps.first_of_a;
    run.a.count = steps.count;
  }
  run.b = describe_steps(k, b, run.b_mn_major,
                         ir_i32(k, (int64_t)run.columns * ir_number_attribute(k, dot, HALF_ATTRIBUTE)));
  run.b.items += steps.first_of_b;
  run.b.count = steps.count;
  return run;
}

static Fragment *copy_fragment(Lowering *l, LLVMValueRef to, LLVMValueRef from, bool pinned) {
  const Fragment *source = fragment_of(l, from);
  Fragment *copy = new_fragment(l, to);
  unsigned count = copy->rows * copy->columns;
  for (unsigned i = 0; i < count; i++) copy->elements[i] = source->elements[i];
  if (pinned) ptx_pin(l->k, copy->elements, count);
  return copy;
}

void start_dot(Lowering *l, LLVMValueRef dot) {
  Kernel *k = l->k;
  LLVMValueRef initial = LLVMGetOperand(dot, DOT_SUM);
  if (!target_of(k)->has_wgmma) {
    multiply_by_warps(l, dot, copy_fragment(l, dot, initial, false));
    return;
  }
  // What threads computed must be in its registers before the fence.
  bool computed = !op_is_zeros(initial) && !LLVMIsAPHINode(initial) && op_of(initial) != OP_DOT_START;
  Fragment *sum = copy_fragment(l, dot, initial, computed);
  unsigned blocks = sum->rows / 2, count = 2 * sum->columns;
  Wgmma *runs = ARENA_NEW(k->arena, Wgmma, blocks);
  for (unsigned block = 0; block < blocks; block++) runs[block] = prepare_block(l, dot, block);

  ptx_wgmma_fence(k);
  LLVMValueRef *registers = ARENA_NEW(k->arena, LLVMValueRef, count);
  for (unsigned block = 0; block < blocks; block++) {
    for (unsigned i = 0; i < count; i++) registers[i] = *accumulator_at(sum, block, i);
    ptx_wgmma(k, &runs[block], registers);
    for (unsigned i = 0; i < count; i++) *accumulator_at(sum, block, i) = registers[i];
  }
  ptx_wgmma_commit(k);
}

void await_dots(Kernel *k, unsigned pending) {
  if (target_of(k)->has_wgmma) ptx_wgmma_wait(k, pending);
}

void finish_dot(Lowering *l, LLVMValueRef result, LLVMValueRef product) {
  copy_fragment(l, result, product, target_of(l->k)->has_wgmma);
}
