// The tile operations that run on the ordinary arithmetic units.
#include "intrinsics/fp8.h"
#include "intrinsics/thread.h"
#include "intrinsics/wgmma.h"
#include "passes/lower/fragments.h"
#include "passes/lower/math.h"
#include "passes/lower/panels.h"

#include <assert.h>

// In instructions. A map that would be longer than the limit runs as a loop, to keep ptxas quick.
enum { UNROLLED_LIMIT = 8000, ROLLED_LIMIT = 1200, FAST_CALL_COST = 8, LIBRARY_CALL_COST = 100 };

enum { LOAD_BATCH_COLUMNS = 16 };

void lower_splat(Lowering *l, LLVMValueRef splat) {
  Fragment *to = new_fragment(l, splat);
  for (unsigned i = 0; i < to->rows * to->columns; i++) to->elements[i] = LLVMGetOperand(splat, 0);
}

static bool is_only_factor(Kernel *k, LLVMValueRef tile) {
  Values users = ir_users(k, tile);
  LIST_EACH (user, users)
    if (!op_is_dot(user) && !LLVMIsAPHINode(user)) return false;
  return true;
}

// As many elements at once as their user takes together.
void lower_convert(Lowering *l, LLVMValueRef convert) {
  Kernel *k = l->k;
  Fragment *from = fragment_of(l, LLVMGetOperand(convert, 0)), *to = new_fragment(l, convert);
  Fp8 format = LLVMGetNumArgOperands(convert) > 1 ? ir_constant_operand(convert, 1) : 0;
  unsigned width = format && is_only_factor(k, convert) ? 4 : 2;
  for (unsigned column = 0; column < to->columns; column += width)
    for (unsigned row = 0; row < to->rows; row++) {
      LLVMValueRef floats[4];
      for (unsigned i = 0; i < width; i++) floats[i] = *element_at(from, row, column + i);
      LLVMValueRef packed = width == 4 ? ptx_cvt_four_to_fp8(k, format, floats)
                            : format   ? ptx_cvt_to_fp8(k, format, floats[0], floats[1])
                                       : ptx_cvt_pair(k, shape_of(convert).element, floats[0], floats[1]);
      for (unsigned i = 0; i < width; i++)
        *element_at(to, row, column + i) = LLVMBuildExtractElement(k->builder, packed, ir_i32(k, i), "");
    }
}

// Left to itself, LLVM would give both tiles the same registers.
void lower_copy(Lowering *l, LLVMValueRef copy) {
  Kernel *k = l->k;
  Fragment *from = fragment_of(l, LLVMGetOperand(copy, 0)), *to = new_fragment(l, copy);
  for (unsigned row = 0; row < to->rows; row++)
    for (unsigned column = 0; column < to->columns; column += 2) {
      LLVMValueRef word = LLVMBuildBitCast(k->builder, packed_at(k, from, row, column), ir_int(k, 32), "");
      word = ptx_inline(k, "mov.b32 $0, $1;", "=r,r", ir_int(k, 32), VALUES(word));
      LLVMValueRef pair = LLVMBuildBitCast(k->builder, word, LLVMVectorType(shape_of(copy).element, 2), "");
      for (unsigned i = 0; i < 2; i++)
        *element_at(to, row, column + i) = LLVMBuildExtractElement(k->builder, pair, ir_i32(k, i), "");
    }
}

void lower_half(Lowering *l, LLVMValueRef half) {
  Fragment *from = fragment_of(l, LLVMGetOperand(half, 0)), *to = new_fragment(l, half);
  unsigned first = ir_constant_operand(half, 1) * to->columns;
  for (unsigned row = 0; row < to->rows; row++)
    for (unsigned column = 0; column < to->columns; column++)
      *element_at(to, row, column) = *element_at(from, row, first + column);
}

void lower_join(Lowering *l, LLVMValueRef join) {
  Fragment *to = new_fragment(l, join);
  unsigned each = to->columns / 2;
  for (unsigned row = 0; row < to->rows; row++)
    for (unsigned column = 0; column < to->columns; column++)
      *element_at(to, row, column) =
          *element_at(fragment_of(l, LLVMGetOperand(join, column / each)), row, column % each);
}

// A map or a scatter, on its way through a fragment's columns.
typedef struct Sweep {
  Lowering *l;
  LLVMValueRef function;
  Values operands;
  Fragment **inputs; // for the operands that are in registers
  Fragment *output;
  Shape shape;
  unsigned cost; // of one element
  bool loads;
} Sweep;

static LLVMValueRef operand_element(const Sweep *sweep, unsigned index, unsigned row, unsigned column,
                                    LLVMValueRef shift) {
  Kernel *k = sweep->l->k;
  LLVMValueRef operand = sweep->operands.items[index];
  if (value_kind(operand) == KIND_TILE) return *element_at(sweep->inputs[index], row, column);
  if (value_kind(operand) != KIND_SHARED) return operand;
  Shape shape = shape_of(operand);
  LLVMValueRef address =
      element_address(k, shape, LLVMGetOperand(operand, 0),
                      shape.rows == BROADCAST_ROWS ? ir_i32(k, 0) : tile_row(sweep->l, row),
                      ir_add(k, tile_column(sweep->l, column - column % 2), shift));
  LLVMValueRef pair = load_pair(k, shape.element, address);
  if (ir_bytes(shape.element) > 1)
    return LLVMBuildExtractElement(k->builder, pair, ir_i32(k, column % 2), "");
  // A byte can be tested where it lies in a word, but not in a vector.
  pair = LLVMBuildBitCast(k->builder, pair, ir_int(k, 16), "");
  return ir_resize(k, ir_over(k, pair, column % 2 ? 1 << 8 : 1), 8);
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
  for (unsigned column = 0; column < count; column++) {
    // ptxas would start the loads of all the elements at once, and run out of registers.
    if (sweep->loads && into->rows > 1 && column && column % LOAD_BATCH_COLUMNS == 0)
      ptx_warp_sync(sweep->l->k);
    for (unsigned row = 0; row < into->rows; row++)
      *element_at(into, row, column) = apply(sweep, row, column, shift);
    // Or LLVM would keep what was loaded, and put off the arithmetic until the store.
    for (unsigned row = 0; sweep->loads && column % 2 && row < into->rows; row++)
      if (LLVMGetTypeKind(LLVMTypeOf(*element_at(into, row, column))) == LLVMFloatTypeKind)
        ptx_pin(sweep->l->k, element_at(into, row, column - 1), 2);
  }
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

// Whether a step of the loop works on this column of the fragment.
static LLVMValueRef is_turn_of(Kernel *k, const Loop *loop, unsigned column, unsigned width) {
  assert(width);
  return ir_is(k, loop->index, 4 * (int64_t)(column - column % width));
}

static Fragment *pick_columns(Kernel *k, const Loop *loop, const Fragment *all, unsigned width) {
  Fragment *picked = blank_fragment(k, all->rows, width, LLVMTypeOf(all->elements[0]));
  for (unsigned column = 0; column < all->columns; column++)
    for (unsigned row = 0; row < all->rows; row++) {
      LLVMValueRef element = *element_at(all, row, column), *into = element_at(picked, row, column);
      *into = column < width ? element : ir_select(k, is_turn_of(k, loop, column, width), element, *into);
    }
  return picked;
}

// Registers cannot be indexed, so each step selects its columns. The results replace an input of their type,
// where there is one, and so take no more registers.
static void apply_in_loop(Sweep *sweep, unsigned width, bool has_result) {
  Kernel *k = sweep->l->k;
  Fragment *output = sweep->output, *results = NULL;
  Loop loop =
      ir_loop(k, ir_i32(k, 0), ir_i32(k, sweep->shape.columns), ir_i32(k, 4 * (int64_t)width), "column");
  for (unsigned i = 0; i < sweep->operands.count; i++) {
    Fragment *input = sweep->inputs[i];
    if (!input || input->columns == 1) continue;
    if (has_result && !results &&
        LLVMTypeOf(sweep->operands.items[i]) == tile_type(k, KIND_TILE, sweep->shape))
      input = results = carry_fragment(k, &loop, input);
    sweep->inputs[i] = pick_columns(k, &loop, input, width);
  }
  if (has_result && !results) results = carry_fragment(k, &loop, output);
  Fragment *fresh = blank_fragment(k, output->rows, width, sweep->shape.element);
  apply_to_columns(sweep, width, loop.index, fresh);
  for (unsigned row = 0; results && row < output->rows; row++)
    for (unsigned column = 0; column < output->columns; column++)
      *element_at(output, row, column) =
          ir_select(k, is_turn_of(k, &loop, column, width), *element_at(fresh, row, column),
                    *element_at(results, row, column));
  ir_end_loop(k, &loop, output->elements);
}

// predicate_loads makes the only inline PTX in a map's function.
static bool is_load(LLVMValueRef instruction) {
  return LLVMIsALoadInst(instruction) ||
         (LLVMIsACallInst(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)));
}

static unsigned instruction_cost(LLVMValueRef instruction) {
  if (is_load(instruction)) return 1;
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
  LLVMValueRef callee = LLVMGetCalledValue(instruction);
  if (is_long_call(callee)) return LIBRARY_CALL_COST;
  return is_special_function(ir_name(callee)) ? FAST_CALL_COST : 1 + fp8_is_conversion(callee);
}

static void survey(Sweep *sweep) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(sweep->function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
      sweep->cost += instruction_cost(at);
      sweep->loads = sweep->loads || is_load(at);
    }
}

// Of the threads that hold the same element of a side of length 1, only one may write it.
static LLVMValueRef is_owner(Lowering *l, Shape shape) {
  Kernel *k = l->k;
  LLVMValueRef owns = shape.columns == 1 ? ir_is(k, tile_column(l, 0), 0) : ir_i1(k, true);
  return shape.rows == 1 ? ir_and(k, owns, ir_is(k, tile_row(l, 0), 0)) : owns;
}

void lower_map(Lowering *l, LLVMValueRef map) {
  Kernel *k = l->k;
  bool has_result = op_of(map) != OP_SCATTER;
  Sweep sweep = {l, LLVMGetOperand(map, 0), ir_arguments(k, map, 1),
                 .shape = shape_of(has_result ? map : LLVMGetOperand(map, 1))};
  sweep.inputs = ARENA_NEW(k->arena, Fragment *, sweep.operands.count);
  for (unsigned i = 0; i < sweep.operands.count; i++)
    sweep.inputs[i] = fragment_of(l, sweep.operands.items[i]);
  sweep.output = blank_fragment(k, thread_rows(sweep.shape, l->consumers), thread_columns(sweep.shape),
                                sweep.shape.element);
  map_put(k->arena, &l->fragments, map, sweep.output);

  Branch owned = has_result ? (Branch){0} : ir_if(k, is_owner(l, sweep.shape));
  survey(&sweep);
  if (sweep.loads && sweep.shape.columns > 1 && op_find(k, OP_REDUCE)) predicate_loads(k, sweep.function);
  unsigned column_cost = sweep.cost * sweep.output->rows, width = sweep.output->columns;
  if (width > 2 && column_cost * width > UNROLLED_LIMIT) {
    do width -= 2;
    while (width > 2 && (sweep.output->columns % width || column_cost * width > ROLLED_LIMIT));
    apply_in_loop(&sweep, width, has_result);
  } else {
    apply_to_columns(&sweep, width, ir_i32(k, 0), sweep.output);
  }
  if (!has_result) ir_end_if(k, owned);
}

// A warp in which no row is to be updated skips the map.
void lower_update(Lowering *l, LLVMValueRef update) {
  Kernel *k = l->k;
  LLVMValueRef wanted = LLVMGetOperand(update, 1);
  if (value_kind(wanted)) wanted = any_in_warp(l, wanted);
  Branch branch = ir_if(k, wanted);
  l->lane = ptx_lane(k);
  lower_map(l, update);
  Fragment *updated = fragment_of(l, update);
  ir_end_if_with(k, branch, updated->elements, fragment_of(l, LLVMGetOperand(update, 2))->elements,
                 updated->rows * updated->columns);
}
