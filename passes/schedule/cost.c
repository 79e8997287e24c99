#include "passes/schedule/cost.h"

#include "passes/lower/math.h"
#include "passes/schedule/tiling.h"
#include "passes/tile/budget.h"
#include "passes/tile/rings.h"

#include <math.h>

// In cycles of a warp scheduler, for one instruction of a warp.
enum { SPECIAL_CYCLES = 8, LOAD_CYCLES = 4, SHARED_FACTOR_CYCLES = 10 };
// In cycles: a step's barriers and shuffles, and a load from L2.
enum { STEP_LATENCY = 570, LOAD_LATENCY = 900 };
enum { L2_BYTES_A_CYCLE = 64, USUAL_INNER_TRIPS = 16, LOAD_REGISTERS = 32 };
// A busy unit draws so much power that the clock falls, and a lone warp cannot issue in every cycle.
static const double throttling = 1.15, stalling = 1.55;
// A step that takes its maximum leaves the special-function unit idle meanwhile.
static const double unguessed = 1.15;

// For one consumer, in cycles, but for the bytes.
typedef struct Work {
  double tensor, issue, special, bytes;
  unsigned slot_bytes, fixed_bytes;
  unsigned held; // registers of factors, which overlapping keeps for a step more
  bool may_guess;
  bool has_inner_loop, overruns; // the short accumulator of 8-bit floats
} Work;

static void add_function(Work *work, LLVMValueRef function, double elements) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
      if (LLVMIsALoadInst(at))
        work->issue += elements * LOAD_CYCLES;
      else if (LLVMGetTypeKind(LLVMTypeOf(at)) == LLVMFloatTypeKind)
        work->issue += elements;
      if (LLVMIsACallInst(at) && is_special_function(ir_name(LLVMGetCalledValue(at))))
        work->special += elements * SPECIAL_CYCLES;
    }
}

static double elements_of(LLVMValueRef tile, unsigned consumers) {
  return thread_rows(shape_of(tile), consumers) * thread_columns(shape_of(tile));
}

// An update is seldom made, so it counts for nothing. Nor does what only it needs, which LLVM moves into it.
static bool is_seldom(LLVMValueRef map) {
  for (LLVMUseRef use = LLVMGetFirstUse(map); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (op_of(user) == OP_UPDATE ? LLVMGetOperand(user, 2) == map : op_of(user) != OP_MAP || !is_seldom(user))
      return false;
  }
  return true;
}

static void add_operation(Kernel *k, Work *work, LLVMValueRef op, unsigned consumers, double times) {
  if (op_is_fill(op)) work->bytes += times * shape_bytes(shape_of(op));
  if (op_of(op) == OP_MAP && !is_seldom(op))
    add_function(work, LLVMGetOperand(op, 0), times * elements_of(op, consumers));
  if (op_of(op) == OP_REDUCE) work->issue += times * elements_of(LLVMGetOperand(op, 1), consumers);
  if (op_of(op) == OP_CONVERT) work->issue += times * elements_of(op, consumers) / 2;
  if (!op_is_dot(op)) return;
  LLVMValueRef a = LLVMGetOperand(op, DOT_A);
  // An instruction takes half a cycle for each column.
  double each = elements_of(op, consumers) + (value_kind(a) == KIND_TILE ? 0 : SHARED_FACTOR_CYCLES);
  work->tensor += times * each * dot_length(op) * ir_bytes(shape_of(a).element) / MMA_STEP_BYTES;
  work->overruns = work->overruns || (is_long_for_fp8(k, op) && !can_take_two_runs(op));
  if (op_of(a) == OP_CONVERT) work->held += tile_registers(shape_of(a), consumers);
}

static unsigned bytes_of_slots(Kernel *k, const Cfg *cfg, Values all) {
  Slots slots = {0};
  for (LLVMValueRef *op = all.items; op < all.items + all.count; op++)
    if (op_is_fill(*op) && cfg_loop_of(cfg, LLVMGetInstructionParent(*op)))
      LIST_PUSH(k->arena, slots, (Values){.items = op, .count = 1});
  const unsigned *owners = find_ring_owners(k, cfg, slots);
  unsigned bytes = 0;
  LIST_EACH (slot, slots) bytes += owners[at_slot] == at_slot ? fill_bytes(slot.items[0]) : 0;
  return bytes;
}

static Work measure(Kernel *k, unsigned consumers) {
  Work work = {0};
  Values all = ir_instructions(k);
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (op, all) {
    const CfgLoop *loop = op_of(op) ? cfg_loop_of(cfg, LLVMGetInstructionParent(op)) : NULL;
    bool is_inner = loop && cfg_loop_parent(loop);
    if (op_is_fill(op) && !loop) work.fixed_bytes += ring_bytes(fill_bytes(op), 1);
    if (loop) add_operation(k, &work, op, consumers, is_inner ? USUAL_INNER_TRIPS : 1);
    work.may_guess = work.may_guess || (op_of(op) && ir_text_attribute(k, op, LAGGING_ATTRIBUTE));
    work.has_inner_loop = work.has_inner_loop || is_inner;
  }
  work.slot_bytes = bytes_of_slots(k, cfg, all);
  cfg_dispose(cfg);
  return work;
}

// With the first products' results beside the factors of the second, as the coarse pipeline has them.
static unsigned overlapped_registers(Kernel *k, Work work, unsigned consumers) {
  unsigned registers = SCALAR_REGISTERS + copied_registers(k) + work.held;
  Values dots = ops_in(k, OP_DOT);
  if (dots.count) registers += row_registers(LLVMGetInstructionParent(dots.items[0]), consumers);
  LIST_EACH (dot, dots)
    if (op_of(LLVMGetOperand(dot, DOT_SUM)) != OP_DOT) registers += tile_registers(shape_of(dot), consumers);
  return registers;
}

static bool overlaps(Kernel *k, Work work, unsigned consumers) {
  return work.held && !work.has_inner_loop && !k->clauses.no_overlap &&
         overlapped_registers(k, work, consumers) <= consumer_register_limit(k, consumers);
}

static Guessing guessing_of(Kernel *k, Work work, unsigned consumers) {
  if (!work.may_guess || work.has_inner_loop) return GUESS_NOT;
  return room_to_guess(k, overlapped_registers(k, work, consumers),
                       overlaps(k, work, consumers) ? work.held : 0);
}

// One consumer's way through a step, if it had the units to itself.
static double chain_cycles(Work work, bool is_overlapped, Guessing guessing) {
  static const double latencies[] = {
      [GUESS_NOT] = STEP_LATENCY, [GUESS_AFTER_PRODUCTS] = 250, [GUESS_UNDER_PRODUCT] = 380};
  return latencies[guessing] + stalling * (work.issue + work.special) +
         (is_overlapped && guessing != GUESS_AFTER_PRODUCTS ? 0 : work.tensor);
}

static unsigned spare_registers(Kernel *k) {
  // A woven producer's state fits in uniform registers, unless it is loaded.
  bool loads = ir_number_attribute(k, k->function, OWN_LOADS_ATTRIBUTE) ||
               (!target_of(k)->has_setmaxnreg && loads_integers(k));
  return SCALAR_REGISTERS + copied_registers(k) + (loads ? LOAD_REGISTERS : 0);
}

Cost cost_of(Kernel *k) {
  unsigned consumers = consumer_count(k);
  Work work = measure(k, consumers);
  Cost cost = {.depth = work.slot_bytes ? deepest_ring(k, work.slot_bytes, work.fixed_bytes, consumers)
                                        : LEAST_DEPTH};
  // A product by mma.sync holds no slot but its own, and the other rings fill meanwhile.
  cost.fits = cost.depth >= (target_of(k)->has_wgmma ? LEAST_DEPTH : 1) && products_can_assemble(k) &&
              (!work.overruns || k->clauses.fast) &&
              work.fixed_bytes + staging_bytes(consumers, 1) <= target_of(k)->shared_bytes &&
              peak_tile_registers(k) + spare_registers(k) <= consumer_register_limit(k, consumers);
  cost.least_bytes = work.fixed_bytes + work.slot_bytes + staging_bytes(consumers, 1);
  if (!cost.fits) return cost;
  Guessing guessing = guessing_of(k, work, consumers);
  double bounds[] = {chain_cycles(work, overlaps(k, work, consumers), guessing),
                     throttling * consumers * work.tensor,
                     throttling * consumers * fmax(work.issue, work.special), work.bytes / L2_BYTES_A_CYCLE,
                     LOAD_LATENCY / fmax(cost.depth - 1, 1)};
  // No bound hides the others altogether.
  for (unsigned i = 0; i < COUNT_OF(bounds); i++) cost.cycles += pow(bounds[i], 3);
  cost.cycles = cbrt(cost.cycles) * (work.may_guess && !guessing ? unguessed : 1);
  return cost;
}
