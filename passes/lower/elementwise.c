// The tile operations that run on the ordinary arithmetic units.
#include "intrinsics/thread.h"
#include "intrinsics/wgmma.h"
#include "passes/lower/fragments.h"
#include "passes/lower/panels.h"

#include <string.h>

// In instructions. A map that would be longer than the limit runs as a loop, to keep ptxas quick.
enum {
  UNROLLED_LIMIT = 8000,
  ROLLED_LIMIT = 1200,
  FAST_CALL_COST = 8,
  OWN_LOAD_COST = 56,
  LIBRARY_CALL_COST = 100
};

void lower_splat(Lowering *l, LLVMValueRef splat) {
  Fragment *to = new_fragment(l, splat);
  for (unsigned i = 0; i < to->rows * to->columns; i++) to->elements[i] = LLVMGetOperand(splat, 0);
}

void lower_convert(Lowering *l, LLVMValueRef convert) {
  Kernel *k = l->k;
  Fragment *from = fragment_of(l, LLVMGetOperand(convert, 0)), *to = new_fragment(l, convert);
  for (unsigned column = 0; column < to->columns; column += 2)
    for (unsigned row = 0; row < to->rows; row++) {
      LLVMValueRef pair = ptx_cvt_pair(k, shape_of(convert).element, *element_at(from, row, column),
                                       *element_at(from, row, column + 1));
      for (unsigned i = 0; i < 2; i++)
        *element_at(to, row, column + i) = LLVMBuildExtractElement(k->builder, pair, ir_i32(k, i), "");
    }
}

void lower_reduce(Lowering *l, LLVMValueRef reduce) {
  Kernel *k = l->k;
  LLVMValueRef combine = LLVMGetOperand(reduce, 0);
  Fragment *from = fragment_of(l, LLVMGetOperand(reduce, 1)), *to = new_fragment(l, reduce);
  for (unsigned row = 0; row < from->rows; row++) {
    LLVMValueRef total = *element_at(from, row, 0);
    for (unsigned column = 1; column < from->columns; column++)
      total = ir_call(k, combine, VALUES(total, *element_at(from, row, column)));
    for (unsigned mask = 1; mask <= 2; mask *= 2)
      total = ir_call(k, combine, VALUES(total, ptx_shfl_xor(k, total, mask)));
    *element_at(to, row, 0) = total;
  }
}

// A map or a scatter, on its way through a fragment's columns.
typedef struct Sweep {
  Lowering *l;
  LLVMValueRef function;
  Values operands;
  Fragment **inputs; // for the operands that are in registers
  Fragment *output;
  Shape shape;
} Sweep;

static LLVMValueRef operand_element(const Sweep *sweep, unsigned index, unsigned row, unsigned column,
                                    LLVMValueRef shift) {
  Kernel *k = sweep->l->k;
  LLVMValueRef operand = sweep->operands.items[index];
  if (value_kind(operand) == KIND_TILE) return *element_at(sweep->inputs[index], row, column);
  if (value_kind(operand) != KIND_SHARED) return operand;
  LLVMValueRef address =
      element_address(k, shape_of(operand), LLVMGetOperand(operand, 0), tile_row(sweep->l, row),
                      ir_add(k, tile_column(sweep->l, column - column % 2), shift));
  return LLVMBuildExtractElement(k->builder, load_pair(k, shape_of(operand).element, address),
                                 ir_i32(k, column % 2), "");
}

// The inputs' first columns stand for those `shift` further on in the tile.
static LLVMValueRef apply(const Sweep *sweep, unsigned row, unsigned column, LLVMValueRef shift) {
  Kernel *k = sweep->l->k;
  Values arguments = {0};
  LIST_PUSH(k->arena, arguments, sweep->shape.rows == 1 ? ir_i32(k, 0) : tile_row(sweep->l, row));
  LIST_PUSH(k->arena, arguments,
            sweep->shape.columns == 1 ? ir_i32(k, 0) : ir_add(k, tile_column(sweep->l, column), shift));
  for (unsigned i = 0; i < sweep->operands.count; i++)
    LIST_PUSH(k->arena, arguments, operand_element(sweep, i, row, column, shift));
  return ir_call(k, sweep->function, arguments.items, arguments.count);
}

// Column by column, which is the order in which a store wants the results.
static void apply_to_columns(const Sweep *sweep, unsigned count, LLVMValueRef shift, const Fragment *into) {
  for (unsigned column = 0; column < count; column++)
    for (unsigned row = 0; row < into->rows; row++)
      *element_at(into, row, column) = apply(sweep, row, column, shift);
}

static Fragment *blank_fragment(Kernel *k, unsigned rows, unsigned columns, LLVMTypeRef element) {
  Fragment *fragment = ARENA_NEW(k->arena, Fragment, 1);
  *fragment = (Fragment){rows, columns, ARENA_NEW(k->arena, LLVMValueRef, (size_t)rows * columns)};
  for (unsigned i = 0; i < rows * columns; i++) fragment->elements[i] = LLVMConstNull(element);
  return fragment;
}

static Fragment *carry_fragment(Kernel *k, Loop *loop, const Fragment *initial) {
  Fragment *carried = blank_fragment(k, initial->rows, initial->columns, LLVMTypeOf(initial->elements[0]));
  for (unsigned i = 0; i < initial->rows * initial->columns; i++)
    carried->elements[i] = ir_carry(k, loop, initial->elements[i]);
  return carried;
}

// Drops the first `width` columns, and takes as many from `tail` at the end.
static void push_rotated(Kernel *k, Values *next, const Fragment *queue, const Fragment *tail,
                         unsigned width) {
  for (unsigned row = 0; row < queue->rows; row++)
    for (unsigned column = width; column < queue->columns + width; column++)
      LIST_PUSH(k->arena, *next,
                column < queue->columns ? *element_at(queue, row, column)
                                        : *element_at(tail, row, column - queue->columns));
}

// Registers cannot be indexed, so each step works on the first columns and then moves the others up. The
// results queue up behind an input of their type, where there is one, and so take no more registers.
static void apply_in_loop(Sweep *sweep, unsigned width, bool has_result) {
  Kernel *k = sweep->l->k;
  Fragment *output = sweep->output, *results = NULL;
  Loop loop =
      ir_loop(k, ir_i32(k, 0), ir_i32(k, sweep->shape.columns), ir_i32(k, 4 * (int64_t)width), "column");
  LIST(Fragment *) queues = {0};
  for (unsigned i = 0; i < sweep->operands.count; i++) {
    if (!sweep->inputs[i] || sweep->inputs[i]->columns == 1) continue;
    sweep->inputs[i] = carry_fragment(k, &loop, sweep->inputs[i]);
    LIST_PUSH(k->arena, queues, sweep->inputs[i]);
    if (has_result && sweep->inputs[i]->rows == output->rows &&
        shape_of(sweep->operands.items[i]).element == sweep->shape.element)
      results = sweep->inputs[i];
  }
  if (has_result && !results) {
    results =
        carry_fragment(k, &loop, blank_fragment(k, output->rows, output->columns, sweep->shape.element));
    LIST_PUSH(k->arena, queues, results);
  }
  Fragment *fresh = blank_fragment(k, output->rows, width, sweep->shape.element);
  apply_to_columns(sweep, width, loop.index, fresh);

  Values next = {0};
  unsigned first_result = 0;
  LIST_EACH (queue, queues) {
    if (queue == results) first_result = next.count;
    push_rotated(k, &next, queue, queue == results ? fresh : queue, width);
  }
  ir_end_loop(k, &loop, next.items);
  if (has_result) output->elements = next.items + first_result;
}

static unsigned instruction_cost(LLVMValueRef instruction) {
  static const char *const fast[] = {"expf",         "exp2f",         "tanhf",
                                     "llvm.exp.f32", "llvm.exp2.f32", "llvm.tanh.f32"};
  static const char *const free[] = {"llvm.fm", "llvm.fabs", "llvm.m", "llvm.sm", "llvm.um", "llvm.copysign"};
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMFDiv: return FAST_CALL_COST;
  case LLVMPHI: // stands for a loop
  case LLVMSDiv:
  case LLVMUDiv:
  case LLVMSRem:
  case LLVMURem:
  case LLVMFRem: return LIBRARY_CALL_COST;
  case LLVMCall: break;
  default: return 1;
  }
  const char *name = ir_name(LLVMGetCalledValue(instruction));
  for (unsigned i = 0; i < COUNT_OF(fast); i++)
    if (!strcmp(name, fast[i])) return FAST_CALL_COST;
  for (unsigned i = 0; i < COUNT_OF(free); i++)
    if (!strncmp(name, free[i], strlen(free[i]))) return 1;
  return LIBRARY_CALL_COST;
}

static unsigned function_cost(Kernel *k, LLVMValueRef function) {
  Map by_row = ir_dependents(k, LLVMGetParam(function, 0)),
      by_column = ir_dependents(k, LLVMGetParam(function, 1));
  unsigned cost = 0;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
      // ptxas would start the loads of all the elements at once, and run out of registers.
      cost += LLVMIsALoadInst(at) && map_get(&by_row, at) && map_get(&by_column, at) ? OWN_LOAD_COST
                                                                                     : instruction_cost(at);
  return cost;
}

// Of the threads that hold the same element of a side of length 1, only one may write it.
static LLVMValueRef is_owner(Lowering *l, Shape shape) {
  Kernel *k = l->k;
  LLVMValueRef owns = shape.columns == 1 ? ir_is(k, tile_column(l, 0), 0) : ir_i1(k, true);
  return shape.rows == 1 ? ir_and(k, owns, ir_is(k, tile_row(l, 0), 0)) : owns;
}

void lower_map(Lowering *l, LLVMValueRef map) {
  Kernel *k = l->k;
  bool has_result = op_of(map) == OP_MAP;
  Sweep sweep = {l, LLVMGetOperand(map, 0), ir_arguments(k, map, 1),
                 .shape = shape_of(has_result ? map : LLVMGetOperand(map, 1))};
  sweep.inputs = ARENA_NEW(k->arena, Fragment *, sweep.operands.count);
  for (unsigned i = 0; i < sweep.operands.count; i++)
    sweep.inputs[i] = fragment_of(l, sweep.operands.items[i]);
  sweep.output = blank_fragment(k, thread_rows(sweep.shape, l->consumers), thread_columns(sweep.shape),
                                sweep.shape.element);
  map_put(k->arena, &l->fragments, map, sweep.output);

  Branch owned = has_result ? (Branch){0} : ir_if(k, is_owner(l, sweep.shape));
  unsigned column_cost = function_cost(k, sweep.function) * sweep.output->rows, width = sweep.output->columns;
  if (width > 2 && column_cost * width > UNROLLED_LIMIT) {
    do width -= 2;
    while (width > 2 && (sweep.output->columns % width || column_cost * width > ROLLED_LIMIT));
    apply_in_loop(&sweep, width, has_result);
  } else {
    apply_to_columns(&sweep, width, ir_i32(k, 0), sweep.output);
  }
  if (!has_result) ir_end_if(k, owned);
}
