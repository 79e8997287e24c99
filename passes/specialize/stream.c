// tawa-stream: the clusters that the last round of tiles would leave idle share those tiles' steps evenly.
// Needs:  the tawa.grid axes, and the sums' tawa.stretch and tawa.collect.
// Leaves: two launches, which run side by side. In the first, helpers sum the tails and park them. The second
//         is resident: it sums the heads, adds what was parked, and then takes the other tiles whole.
#include "passes/specialize/specialize.h"

#include "intrinsics/target.h"
#include "passes/split/stream.h"
#include "passes/tile/grid.h"
#include "plugin/shims/function.h"

// So that all the tails' steps fit in 32 bits.
enum { MOST_STEPS = 1 << 20 };

// All are i32, and known at launch. The tails lie end to end, and each helper takes the next `quota` steps.
typedef struct Sharing {
  LLVMValueRef tiles; // the first so many have tails
  LLVMValueRef head, tail, quota;
  LLVMValueRef blocks; // of a cluster
} Sharing;

static LLVMValueRef at_least_one(Kernel *k, LLVMValueRef count) { return ir_max(k, count, ir_i32(k, 1)); }

static LLVMValueRef quotient_up(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return ir_udiv(k, ir_add(k, a, ir_plus(k, b, -1)), b);
}

static Sharing plan_sharing(Kernel *k, LLVMValueRef launch) {
  LLVMValueRef cluster = op_find(k, OP_CLUSTER), steps = LLVMGetOperand(op_find(k, OP_STRETCH), 1);
  LLVMValueRef blocks = cluster ? LLVMGetOperand(cluster, 0) : ir_i64(k, 1);
  ir_hoist(k, steps, launch);
  ir_hoist(k, blocks, launch);
  ir_before(k, launch);
  Sharing s = {.blocks = ir_resize(k, blocks, 32)};
  LLVMValueRef round = ir_udiv(k, ir_i32(k, MULTIPROCESSORS), s.blocks);
  LLVMValueRef left = ir_urem(k, ir_resize(k, LLVMGetOperand(launch, 0), 32), round);
  LLVMValueRef helpers =
      at_least_one(k, ir_min(k, ir_sub(k, round, left), ir_times(k, left, MOST_HELPERS_A_TILE)));
  steps = ir_resize(k, ir_select(k, ir_less(k, steps, ir_i64(k, MOST_STEPS)), steps, ir_i64(k, 0)), 32);
  s.head = ir_plus(k, quotient_up(k, ir_mul(k, left, steps), ir_add(k, left, helpers)), PARKING_STEPS);
  s.tiles = ir_select(k, ir_less(k, s.head, steps), left, ir_i32(k, 0));
  s.tail = at_least_one(k, ir_sub(k, steps, s.head));
  s.quota = at_least_one(k, quotient_up(k, ir_mul(k, s.tiles, s.tail), helpers));
  return s;
}

// Helper and tile never both stay the same, and neither falls, so their sum numbers the parts.
static LLVMValueRef slot_of(Kernel *k, const Sharing *s, LLVMValueRef helper, LLVMValueRef tile) {
  LLVMValueRef cluster = op_find(k, OP_CLUSTER), slot = ir_mul(k, ir_add(k, helper, tile), s->blocks);
  return cluster ? ir_add(k, slot, ir_resize(k, cluster, 32)) : slot;
}

// The builder must be in front of every tawa.stretch.
static void answer(Kernel *k, LLVMValueRef answers[STRETCH_FIELDS]) {
  Values questions = ops_in(k, OP_STRETCH);
  for (unsigned i = 0; i < STRETCH_FIELDS; i++) answers[i] = ir_resize(k, answers[i], 64);
  LIST_EACH (question, questions) ir_replace(question, answers[ir_constant_operand(question, 0)]);
}

// The loop over tiles must not hold what all its steps need.
static LLVMValueRef rest_after(Kernel *k, LLVMValueRef launch) {
  LLVMValueRef cluster = op_find(k, OP_CLUSTER);
  if (cluster) ir_hoist(k, cluster, launch);
  LLVMValueRef rest = LLVMGetNextInstruction(launch);
  ir_before(k, rest);
  return rest;
}

static void park_sums(Kernel *k) {
  ir_erase_all(ops_in(k, OP_STORE));
  ir_erase_all(ops_in(k, OP_SCATTER));
  Values collections = ops_in(k, OP_COLLECT);
  LIST_EACH (collect, collections) {
    ir_before(k, collect);
    op_build(k, OP_PARK, ir_void(k),
             VALUES(LLVMGetOperand(collect, COLLECT_TILE), LLVMGetOperand(collect, COLLECT_FROM)));
  }
  ops_remove_dead(k);
}

// There is always one, since the second launch counts on it to have waited for the kernel before.
static void become_helpers(Kernel *k) {
  LLVMValueRef helper = op_find(k, OP_LAUNCH);
  Sharing s = plan_sharing(k, helper);
  LLVMValueRef all = ir_mul(k, s.tiles, s.tail);
  LLVMSetOperand(helper, 0, ir_resize(k, at_least_one(k, quotient_up(k, all, s.quota)), 64));
  LLVMSetOperand(helper, 1, ir_i1(k, false));
  LLVMValueRef rest = rest_after(k, helper);
  LLVMValueRef first = ir_mul(k, helper, s.quota), end = ir_min(k, ir_add(k, first, s.quota), all);
  Loop loop =
      grid_loop_round(k, rest, ir_udiv(k, first, s.tail), quotient_up(k, end, s.tail), ir_i32(k, 1), "work");
  ir_end_loop(k, &loop, NULL);
  ir_before(k, LLVMGetBasicBlockTerminator(loop.header));
  LLVMValueRef before = ir_mul(k, loop.index, s.tail);
  answer(k, (LLVMValueRef[]){[STRETCH_WORK] = loop.index,
                             [STRETCH_FIRST] =
                                 ir_add(k, s.head, ir_max(k, ir_sub(k, first, before), ir_i32(k, 0))),
                             [STRETCH_END] = ir_add(k, s.head, ir_min(k, ir_sub(k, end, before), s.tail)),
                             [STRETCH_SLOT] = slot_of(k, &s, helper, loop.index),
                             [STRETCH_SLOTS] = ir_i32(k, 0),
                             [STRETCH_APART] = s.blocks});
  park_sums(k);
  ir_set_number_attribute(k, k->function, LEADS_ATTRIBUTE, 1);
}

// The GPU starts the first clusters beside the helpers, and the others as those end.
static void become_owners(Kernel *k) {
  LLVMValueRef cluster = op_find(k, OP_LAUNCH);
  Sharing s = plan_sharing(k, cluster);
  LLVMValueRef count = ir_resize(k, LLVMGetOperand(cluster, 0), 32), rest = rest_after(k, cluster);
  LLVMValueRef launched = op_build(k, OP_LAUNCHED, ir_int(k, 32), NULL, 0);
  LLVMValueRef first = ir_select(k, ir_less(k, cluster, s.tiles), cluster, ir_add(k, cluster, s.tiles));
  Loop loop = grid_loop_round(k, rest, first, count, NULL, "work");
  loop.step = ir_select(k, ir_less(k, loop.index, s.tiles), ir_min(k, s.tiles, launched), launched);
  ir_end_loop(k, &loop, NULL);
  ir_before(k, LLVMGetBasicBlockTerminator(loop.header));
  LLVMValueRef has_tail = ir_less(k, loop.index, s.tiles),
               before = ir_mul(k, ir_min(k, loop.index, s.tiles), s.tail);
  LLVMValueRef helper = before, last = ir_add(k, before, ir_plus(k, s.tail, -1));
  grid_take_digit(k, &helper, s.quota);
  grid_take_digit(k, &last, s.quota);
  answer(k, (LLVMValueRef[]){[STRETCH_WORK] = loop.index,
                             [STRETCH_FIRST] = ir_i32(k, 0),
                             [STRETCH_END] = ir_select(k, has_tail, s.head, ir_i32(k, INT32_MAX)),
                             [STRETCH_SLOT] = slot_of(k, &s, helper, loop.index),
                             [STRETCH_SLOTS] =
                                 ir_select(k, has_tail, ir_plus(k, ir_sub(k, last, helper), 1), ir_i32(k, 0)),
                             [STRETCH_APART] = s.blocks});
  ir_set_number_attribute(k, k->function, JOINS_ATTRIBUTE, 1);
  ir_set_number_attribute(k, k->function, STEP_ATTRIBUTE,
                          ir_number_attribute(k, k->function, STEP_ATTRIBUTE) + 1);
}

bool stream(Kernel *k) {
  LLVMValueRef stretch = op_find(k, OP_STRETCH);
  if (!stretch) return false;
  if (!ops_expect(k, op_find(k, OP_GRID) && !op_find(k, OP_GROUP) && !op_find(k, OP_AREF_CREATE),
                  "tawa-stream", "before tawa-persist and tawa-insert-arefs, on a grid with no groups"))
    return false;
  // Both launches must number the tiles alike, so that is settled before they part.
  LLVMValueRef steps = LLVMGetOperand(stretch, 1), launch = grid_launch(k, true);
  ir_hoist(k, steps, launch);
  ir_after(k, launch);
  grid_assign(
      k, ir_resize(k, op_build(k, OP_STRETCH, ir_int(k, 64), VALUES(ir_i32(k, STRETCH_WORK), steps)), 32));
  Kernel helpers = *k;
  helpers.function = clone_function(k->function);
  ir_set_name(helpers.function, arena_printf(k->arena, "%s_tails", ir_name(k->function)));
  become_helpers(&helpers);
  become_owners(k);
  return true;
}
