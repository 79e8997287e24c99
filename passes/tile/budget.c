#include "passes/tile/budget.h"

#include "passes/support/map.h"

// What ptxas wants for a wgmma beside its sums.
enum { INSTRUCTION_REGISTERS = 32 };
enum { LEAST_REGISTERS = 24, DEEPEST_USEFUL_RING = 8 };
// For the factors of mma.sync, and for the state of a producer that runs in the consumers' threads.
enum { FACTOR_REGISTERS = 24, WOVEN_REGISTERS = 4 };
enum { NARROWEST_HALF = 16 };
enum { WORKING_REGISTERS = 16 }; // of the SCALAR_REGISTERS

unsigned kernel_rows(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (value_kind(instruction) == KIND_TILE && shape_of(instruction).rows > 1)
      return shape_of(instruction).rows;
  return MMA_ROWS;
}

unsigned consumers_for_rows(const Clauses *clauses, unsigned rows) {
  if (clauses->consumers) return clauses->consumers;
  if (rows % (2 * MMA_ROWS) == 0) return 2;
  return rows % (3 * MMA_ROWS) == 0 ? 3 : 1;
}

unsigned consumer_count(Kernel *k) {
  unsigned recorded = ir_number_attribute(k, k->function, CONSUMERS_ATTRIBUTE);
  return recorded ? recorded : consumers_for_rows(&k->clauses, kernel_rows(k));
}

unsigned producer_count(Kernel *k) { return !k->clauses.unspecialized && target_of(k)->has_setmaxnreg; }
unsigned loader_count(Kernel *k) { return producer_count(k) ? 1 : consumer_count(k); }

unsigned slot_tile_bytes(Shape shape) {
  unsigned pattern = SWIZZLE_ROWS * SWIZZLE_MAX_BYTES;
  return (shape_bytes(shape) + pattern - 1) / pattern * pattern;
}

unsigned fill_bytes(LLVMValueRef fill) {
  return slot_tile_bytes(shape_of(fill)) * (op_of(fill) == OP_TRANSPOSE ? 2 : 1);
}

unsigned ring_bytes(unsigned slot_bytes, unsigned depth) { return depth * (slot_bytes + 2 * MBARRIER_BYTES); }

unsigned staging_bytes(unsigned consumers, unsigned buffers) {
  return consumers * GROUP_WARPS * buffers * STAGING_BUFFER_BYTES;
}

static unsigned slots_beside(const Kernel *k, unsigned slot_bytes, unsigned taken) {
  return taken < target_of(k)->shared_bytes ? (target_of(k)->shared_bytes - taken) / ring_bytes(slot_bytes, 1)
                                            : 0;
}

unsigned deepest_ring(const Kernel *k, unsigned slot_bytes, unsigned fixed_bytes, unsigned consumers) {
  unsigned depth = slots_beside(k, slot_bytes, fixed_bytes + staging_bytes(consumers, 2));
  // A shallow ring costs more than stores that wait for their one buffer.
  if (depth < COMFORTABLE_RING)
    depth = slots_beside(k, slot_bytes, fixed_bytes + staging_bytes(consumers, 1));
  return depth < DEEPEST_USEFUL_RING ? depth : DEEPEST_USEFUL_RING;
}

unsigned thread_rows(Shape shape, unsigned consumers) {
  return shape.rows == 1 ? 1 : 2 * shape.rows / (MMA_ROWS * consumers);
}

unsigned thread_columns(Shape shape) { return shape.columns == 1 ? 1 : shape.columns / 4; }

unsigned tile_registers(Shape shape, unsigned consumers) {
  return (thread_rows(shape, consumers) * thread_columns(shape) * ir_bytes(shape.element) + 3) / 4;
}

static unsigned whole_steps(unsigned registers) {
  return registers > THREAD_MAX_REGISTERS ? THREAD_MAX_REGISTERS : registers / REGISTER_STEP * REGISTER_STEP;
}

unsigned entry_registers(const Kernel *k, unsigned consumers) {
  return whole_steps(BLOCK_REGISTERS / GROUP_THREADS / (consumers + target_of(k)->has_setmaxnreg));
}

static unsigned pooled_registers(const Kernel *k, unsigned consumers) {
  return entry_registers(k, consumers) * (consumers + 1);
}

unsigned most_consumer_registers(const Kernel *k, unsigned consumers) {
  if (!target_of(k)->has_setmaxnreg) return entry_registers(k, consumers);
  return whole_steps((pooled_registers(k, consumers) - LEAST_REGISTERS) / consumers);
}

unsigned consumer_register_limit(const Kernel *k, unsigned consumers) {
  const Target *target = target_of(k);
  return most_consumer_registers(k, consumers) - (target->has_wgmma ? 0 : FACTOR_REGISTERS) -
         (target->has_setmaxnreg ? 0 : WOVEN_REGISTERS);
}

unsigned producer_registers(const Kernel *k, unsigned consumers, unsigned consumer_registers) {
  return pooled_registers(k, consumers) - consumers * consumer_registers;
}

static bool uses(LLVMValueRef instruction, LLVMValueRef value) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
    if (LLVMGetOperand(instruction, i) == value) return true;
  return false;
}

static bool flows_along(LLVMValueRef value, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi))
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
      if (LLVMGetIncomingBlock(phi, i) == from && LLVMGetIncomingValue(phi, i) == value) return true;
  return false;
}

// Whether some path from `at` reaches a use of the value before it reaches its definition.
static bool is_live_from(Kernel *k, LLVMValueRef value, LLVMValueRef at, Map *seen) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(at);
  for (; at; at = LLVMGetNextInstruction(at)) {
    if (at == value) return false;
    if (!LLVMIsAPHINode(at) && uses(at, value)) return true;
  }
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) {
    LLVMBasicBlockRef next = LLVMGetSuccessor(last, i);
    if (flows_along(value, block, next)) return true;
    if (map_get(seen, next)) continue;
    map_put(k->arena, seen, next, next);
    if (is_live_from(k, value, LLVMGetFirstInstruction(next), seen)) return true;
  }
  return false;
}

bool is_long_for_fp8(Kernel *k, LLVMValueRef dot) {
  return dot_format(dot, DOT_A) && dot_length(dot) > FP8_LONGEST_SUM &&
         !ir_text_attribute(k, dot, RUN_ATTRIBUTE);
}

bool can_take_two_runs(LLVMValueRef dot) {
  return op_of(dot) == OP_DOT && op_is_zeros(LLVMGetOperand(dot, DOT_SUM)) &&
         value_kind(LLVMGetOperand(dot, DOT_A)) == KIND_SHARED && dot_length(dot) <= 2 * FP8_LONGEST_SUM;
}

bool is_promoted(Kernel *k, LLVMValueRef dot) {
  return dot_format(dot, DOT_A) && !k->clauses.fast &&
         (!op_is_zeros(LLVMGetOperand(dot, DOT_SUM)) || is_long_for_fp8(k, dot));
}

bool is_promoted_in_halves(Kernel *k, LLVMValueRef dot) {
  unsigned consumers = consumer_count(k);
  return op_of(dot) == OP_DOT && is_promoted(k, dot) && value_kind(LLVMGetOperand(dot, DOT_A)) == KIND_TILE &&
         shape_of(dot).columns % (2 * NARROWEST_HALF) == 0 &&
         2 * tile_registers(shape_of(dot), consumers) + SCALAR_REGISTERS >
             consumer_register_limit(k, consumers);
}

static unsigned registers_during(Kernel *k, LLVMValueRef dot, Values tiles, unsigned consumers) {
  unsigned registers = is_promoted(k, dot) ? tile_registers(shape_of(dot), consumers) : 0;
  if (is_promoted_in_halves(k, dot)) registers /= 2;
  LIST_EACH (tile, tiles)
    if (tile == dot || tile == LLVMGetOperand(dot, DOT_A) ||
        is_live_from(k, tile, LLVMGetNextInstruction(dot), &(Map){0}))
      registers += tile_registers(shape_of(tile), consumers);
  // Threads that wait for a product do nothing else, so a small factor fits in what their work is allowed.
  LLVMValueRef a = LLVMGetOperand(dot, DOT_A);
  unsigned factor = op_of(dot) == OP_DOT && op_of(a) == OP_CONVERT && dot_format(dot, DOT_A)
                        ? tile_registers(shape_of(a), consumers)
                        : 0;
  return registers - (factor < WORKING_REGISTERS ? factor : WORKING_REGISTERS);
}

unsigned peak_tile_registers(Kernel *k) {
  Values all = ir_instructions(k), tiles = {0};
  LIST_EACH (instruction, all)
    if (value_kind(instruction) == KIND_TILE && op_of(instruction) != OP_SPLAT)
      LIST_PUSH(k->arena, tiles, instruction);
  unsigned peak = 0, consumers = consumer_count(k);
  LIST_EACH (tile, tiles) {
    unsigned registers = op_is_dot(tile) ? registers_during(k, tile, tiles, consumers) : 0;
    if (registers > peak) peak = registers;
  }
  return peak;
}

unsigned registers_before(Kernel *k, LLVMValueRef instruction) {
  Values all = ir_instructions(k);
  unsigned registers = 0;
  LIST_EACH (tile, all)
    if (value_kind(tile) == KIND_TILE && op_of(tile) != OP_SPLAT &&
        is_live_from(k, tile, instruction, &(Map){0}))
      registers += tile_registers(shape_of(tile), consumer_count(k));
  return registers;
}

// Scores that are more than a product need some to be worked out in.
static unsigned score_registers(Kernel *k) {
  Values reductions = ops_in(k, OP_REDUCE);
  LIST_EACH (reduce, reductions) {
    LLVMValueRef scores = LLVMGetOperand(reduce, 1);
    while (op_of(scores) == OP_UPDATE || op_of(scores) == OP_DOT_RESULT)
      scores = LLVMGetOperand(scores, op_of(scores) == OP_UPDATE ? 2 : 0);
    if (op_of(scores) == OP_MAP && !op_makes_weights(scores)) return WORKING_REGISTERS / 2;
  }
  return 0;
}

// Beside sums that are wider than the scores, other consumers' products hide the thread work well enough.
Guessing room_to_guess(Kernel *k, unsigned registers, unsigned factor_registers) {
  unsigned limit = consumer_register_limit(k, consumer_count(k));
  registers += score_registers(k);
  if (registers > limit || ir_number_attribute(k, k->function, OWN_LOADS_ATTRIBUTE) ||
      !target_of(k)->has_wgmma)
    return GUESS_NOT;
  Values all = ir_instructions(k);
  LIST_EACH (dot, all)
    if (op_is_dot(dot) && tile_registers(shape_of(dot), consumer_count(k)) > 2 * factor_registers)
      return GUESS_AFTER_PRODUCTS;
  return registers + factor_registers <= limit ? GUESS_UNDER_PRODUCT : GUESS_AFTER_PRODUCTS;
}

unsigned copied_registers(Kernel *k) {
  Values updates = ops_in(k, OP_UPDATE);
  unsigned most = 0;
  LIST_EACH (update, updates) {
    unsigned registers = tile_registers(shape_of(update), consumer_count(k));
    if (registers > most &&
        is_live_from(k, LLVMGetOperand(update, 2), LLVMGetNextInstruction(update), &(Map){0}))
      most = registers;
  }
  return most;
}

unsigned row_registers(LLVMBasicBlockRef loop, unsigned consumers) {
  unsigned registers = 0, each = 0;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(loop); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi)) {
    if (value_kind(phi) != KIND_TILE || shape_of(phi).columns != 1) continue;
    each = tile_registers(shape_of(phi), consumers);
    registers += each;
  }
  return registers + each;
}

bool loads_integers(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (LLVMIsALoadInst(instruction) && LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMIntegerTypeKind)
      return true;
  return false;
}

bool products_can_assemble(Kernel *k) {
  Values all = target_of(k)->has_wgmma ? ir_instructions(k) : (Values){0};
  LIST_EACH (dot, all)
    if (op_is_dot(dot) &&
        shape_of(dot).columns / 2 + INSTRUCTION_REGISTERS > entry_registers(k, consumer_count(k)))
      return false;
  return true;
}
