// tawa-pipeline-mma: keeps mma_depth steps of a loop's products in flight, so the tensor cores never drain.
// Needs:  roles from tawa-split-warps, and a loop whose only tile work is to add products to carried sums.
// Leaves: dot.start for its products, a wait and a release that lag mma_depth - 1 steps, the rest of both
//         after the loop, and the first step peeled, so that a sum that starts at zero is never cleared.
//         Consumers that make a factor in registers make it under other products.
#include "passes/specialize/specialize.h"

#include "passes/support/inspect.h"
#include "passes/tile/budget.h"
#include "plugin/shims/cfg.h"

typedef struct ProductLoop {
  LLVMBasicBlockRef header, exit;
  Values dots, releases;
} ProductLoop;

static bool only_accumulates(Kernel *k, LLVMValueRef sum) {
  Values users = ir_users(k, sum);
  unsigned continuations = 0;
  LIST_EACH (user, users) {
    if (op_of(user) == OP_DOT && LLVMGetOperand(user, DOT_SUM) == sum)
      continuations++;
    else if (!LLVMIsAPHINode(user) || LLVMIsAPHINode(sum))
      return false;
    else
      continuations += LLVMCountIncoming(user) > 1;
  }
  return continuations == 1;
}

static bool admit(Kernel *k, ProductLoop *loop, LLVMValueRef instruction, LLVMBasicBlockRef latch) {
  TileOp op = op_of(instruction);
  bool in_latch = LLVMGetInstructionParent(instruction) == latch;
  if (op == OP_DOT) LIST_PUSH(k->arena, loop->dots, instruction);
  if (op == OP_AREF_CONSUMED) LIST_PUSH(k->arena, loop->releases, instruction);
  switch (op) {
  case OP_DOT:
    return in_latch && value_kind(LLVMGetOperand(instruction, DOT_A)) == KIND_SHARED &&
           only_accumulates(k, instruction);
  case OP_AREF_CONSUMED: return in_latch && ir_constant_operand(instruction, 1) == 0;
  case OP_AREF_GET: return in_latch;
  case OP_NONE: return value_kind(instruction) != KIND_TILE || only_accumulates(k, instruction);
  default: return op_info(op)->role == ROLE_PRODUCER; // under specialize(0)
  }
}

static bool match(Kernel *k, const CfgLoop *candidate, Values all, ProductLoop *loop) {
  *loop = (ProductLoop){.header = cfg_loop_header(candidate), .exit = cfg_loop_exit(candidate)};
  LLVMBasicBlockRef latch = cfg_loop_latch(candidate);
  if (!loop->exit || !latch) return false;
  LIST_EACH (instruction, all)
    if (cfg_loop_contains(candidate, LLVMGetInstructionParent(instruction)) &&
        !admit(k, loop, instruction, latch))
      return false;
  return loop->dots.count > 0;
}

static bool find_loop(Kernel *k, ProductLoop *loop) {
  Values all = ir_instructions(k), dots = ops_in(k, OP_DOT);
  Cfg *cfg = cfg_analyse(k->function);
  bool found = false;
  for (unsigned i = 0; i < dots.count && !found; i++) {
    const CfgLoop *candidate = cfg_loop_of(cfg, LLVMGetInstructionParent(dots.items[i]));
    found = candidate && cfg_loop_is_innermost(candidate) && match(k, candidate, all, loop);
  }
  cfg_dispose(cfg);
  return found;
}

// Zero after an error.
static unsigned steps_in_flight(Kernel *k, const ProductLoop *loop) {
  unsigned steps = k->clauses.mma_depth ? k->clauses.mma_depth : DEFAULT_MMA_DEPTH;
  LIST_EACH (release, loop->releases) {
    unsigned depth = aref_depth(LLVMGetOperand(release, 0));
    if (k->clauses.mma_depth > depth) {
      kernel_error(k, NULL, "mma_depth(%u) needs as many slots, but the ring has %u", k->clauses.mma_depth,
                   depth);
      return 0;
    }
    // By default one slot is always left for the producer to fill.
    if (!k->clauses.mma_depth && steps >= depth) steps = 1;
  }
  return steps;
}

static void wait_and_release(Kernel *k, const ProductLoop *loop, unsigned lag) {
  op_build(k, OP_DOT_WAIT, ir_void(k), VALUES(ir_i32(k, (int64_t)lag * loop->dots.count)));
  LIST_EACH (release, loop->releases)
    op_build(k, OP_AREF_CONSUMED, ir_void(k), VALUES(LLVMGetOperand(release, 0), ir_i32(k, lag)));
}

static void drain(Kernel *k, const ProductLoop *loop) {
  Values sums = {0};
  LLVMValueRef first = LLVMGetFirstInstruction(loop->exit);
  for (; LLVMIsAPHINode(first); first = LLVMGetNextInstruction(first))
    if (value_kind(first) == KIND_TILE) LIST_PUSH(k->arena, sums, first);
  ir_before(k, first);
  wait_and_release(k, loop, 0);
  LIST_EACH (sum, sums) op_take_result(k, sum);
}

static void pipeline(Kernel *k, ProductLoop *loop, unsigned steps) {
  LIST_EACH (dot, loop->dots) op_change(k, dot, OP_DOT_START);
  wait_and_release(k, loop, steps - 1);
  drain(k, loop);
  ir_erase_all(loop->releases);
  cfg_peel_first_iteration(loop->header);
}

static bool is_continued(Kernel *k, LLVMValueRef dot) {
  Values users = ir_users(k, dot);
  return users.count == 1 && op_is_dot(users.items[0]) &&
         ir_number_attribute(k, users.items[0], FIRST_TERM_ATTRIBUTE);
}

static bool adds_share(LLVMValueRef map) {
  return op_of(map) == OP_MAP && LLVMGetNumArgOperands(map) == 3 && LLVMIsAPHINode(LLVMGetOperand(map, 1)) &&
         op_of(LLVMGetOperand(map, 2)) == OP_SHARE;
}

// The thread work that follows a product and does not need it, up to a map that adds a share to a carried
// sum.
static Values riders_after(Kernel *k, LLVMValueRef dot) {
  Values work = {0};
  unsigned count = 0;
  Map late = ir_dependents(k, dot);
  for (LLVMValueRef at = LLVMGetNextInstruction(dot); at && !map_get(&late, at);
       at = LLVMGetNextInstruction(at)) {
    TileOp op = op_of(at);
    if (op == OP_AREF_CONSUMED) continue;
    if (op ? op != OP_MAP && op != OP_SHARE : !LLVMIsABinaryOperator(at)) break;
    LIST_PUSH(k->arena, work, at);
    if (adds_share(at)) count = work.count;
  }
  work.count = count;
  Map members = {0};
  LIST_EACH (instruction, work) map_put(k->arena, &members, instruction, instruction);
  LIST_EACH (tile, work) {
    Values users = op_of(tile) && !adds_share(tile) ? ir_users(k, tile) : (Values){0};
    LIST_EACH (user, users)
      if (!map_get(&members, user)) return (Values){0};
  }
  return work;
}

// In a branch, or ptxas would put their work in front of the product.
static void ride_under(Kernel *k, Values work) {
  Values sums = {0}, before = {0};
  Branch branch = ir_if(k, op_build(k, OP_SURELY, ir_int(k, 1), NULL, 0));
  LLVMValueRef end = LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(k->builder));
  LIST_EACH (instruction, work) {
    if (instruction == branch.resume) branch.resume = LLVMGetNextInstruction(instruction);
    ir_move_before(k, instruction, op_of(instruction) ? end : branch.fork);
    if (!adds_share(instruction)) continue;
    LIST_PUSH(k->arena, sums, instruction);
    LIST_PUSH(k->arena, before, LLVMGetOperand(instruction, 1));
  }
  ir_before(k, end);
  ir_end_if_with(k, branch, sums.items, before.items, sums.count);
  LIST_EACH (phi, sums) {
    unsigned edge = LLVMGetIncomingBlock(phi, 0) != LLVMGetInstructionParent(end);
    LLVMValueRef sum = LLVMGetIncomingValue(phi, edge);
    LLVMReplaceAllUsesWith(sum, phi);
    LLVMSetOperand(phi, edge, sum);
  }
}

// A step's products end before the next step's factor is made. One that comes in parts is made under them.
// Otherwise the consumers take turns, so that one makes its factor while another multiplies.
static void overlap_making(Kernel *k) {
  bool may_take_turns = k->clauses.pingpong != SWITCH_OFF && consumer_count(k) > 1 && producer_count(k) &&
                        !op_find(k, OP_TURN_TAKE);
  Values dots = op_find(k, OP_READ) ? ops_in(k, OP_DOT) : (Values){0};
  LIST_EACH (dot, dots) {
    if (value_kind(LLVMGetOperand(dot, DOT_A)) != KIND_TILE) continue;
    Values riders = riders_after(k, dot);
    bool takes_turn = may_take_turns && !riders.count && !ir_text_attribute(k, dot, FIRST_TERM_ATTRIBUTE),
         continued = is_continued(k, dot);
    ir_before(k, dot);
    if (takes_turn) op_build(k, OP_TURN_TAKE, ir_void(k), NULL, 0);
    LLVMValueRef started = op_change(k, dot, OP_DOT_START);
    if (takes_turn) op_build(k, OP_TURN_PASS, ir_void(k), NULL, 0);
    if (continued) continue;
    if (riders.count) ride_under(k, riders);
    op_build(k, OP_DOT_WAIT, ir_void(k), VALUES(ir_i32(k, 0)));
    op_take_result(k, started);
  }
}

bool pipeline_mma(Kernel *k) {
  if (!op_find(k, OP_DOT) || !target_of(k)->has_wgmma) return false;
  if (!ops_expect(k, op_find(k, OP_CONSUMER) != NULL, "tawa-pipeline-mma", "after tawa-split-warps"))
    return false;
  cfg_simplify_loops(k->function);
  for (ProductLoop loop; find_loop(k, &loop);) {
    unsigned steps = steps_in_flight(k, &loop);
    if (!steps) break;
    pipeline(k, &loop, steps);
  }
  overlap_making(k);
  return true;
}
