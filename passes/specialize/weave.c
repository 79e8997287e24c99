// tawa-weave: without setmaxnreg a producer's warps would take as many registers as a consumer's. So the
//             consumers' threads run it, as a coroutine that goes on for as long as it has slots to fill.
// Needs:  roles from tawa-split-warps, and products that end where they start.
// Leaves: only the consumer's marker. Before each get, all threads wait for their copies and meet, which also
//         shows that all are done with the slots that each has released. A copy of the producer follows.
#include "passes/specialize/specialize.h"

#include "intrinsics/copy.h"
#include "intrinsics/thread.h"
#include "passes/specialize/invariants.h"
#include "passes/tile/budget.h"
#include "plugin/shims/cfg.h"

// The states of the pauses follow these.
enum { STATE_ENDED, STATE_NEW, FIRST_PAUSE };
enum { STATE_SPACING = 64 };

typedef LIST(LLVMBasicBlockRef) Blocks;

typedef struct Pause {
  LLVMBasicBlockRef block; // in front of which it is
  LLVMValueRef put;
} Pause;
typedef LIST(Pause) Pauses;

typedef struct Coroutine {
  Kernel *k;
  LLVMValueRef state, dispatch; // a variable, and the switch on it whose default pauses
  Blocks blocks;                // from the switch's on
  Map past;                     // for each get, the states that the producer has left for good by then
  Map vacant, filled; // for each aref, variables that count the slots which wait for a put, and for a get
} Coroutine;

static LLVMBasicBlockRef block_of(LLVMValueRef instruction) { return LLVMGetInstructionParent(instruction); }

static LLVMBasicBlockRef add_block(Coroutine *c, const char *name) {
  LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(c->k->context, c->k->function, name);
  LIST_PUSH(c->k->arena, c->blocks, block);
  LLVMPositionBuilderAtEnd(c->k->builder, block);
  return block;
}

// Ends a block by noting the state. It goes on if the i1 holds, always by way of the switch, so that the
// control flow stays reducible.
static void suspend(Coroutine *c, LLVMValueRef terminator, LLVMValueRef state, LLVMValueRef goes_on) {
  ir_before(c->k, terminator);
  LLVMBuildStore(c->k->builder, state, c->state);
  LLVMBuildCondBr(c->k->builder, goes_on, block_of(c->dispatch), LLVMGetSuccessor(c->dispatch, 0));
  LLVMInstructionEraseFromParent(terminator);
}

static LLVMValueRef counter_of(const Map *counters, LLVMValueRef operation) {
  return map_get(counters, LLVMGetOperand(operation, 0));
}

static void count(Kernel *k, const Map *counters, LLVMValueRef operation, int change) {
  LLVMValueRef counter = counter_of(counters, operation);
  LLVMBuildStore(k->builder, ir_plus(k, ir_read(k, counter), change), counter);
}

// A pause that is for no put is only a way back to the switch.
static LLVMValueRef may_go_on(Coroutine *c, LLVMValueRef put) {
  Kernel *k = c->k;
  return put ? ir_less(k, ir_i32(k, 0), ir_read(k, counter_of(&c->vacant, put))) : ir_i1(k, true);
}

static void add_state(Coroutine *c, Pause pause) {
  Kernel *k = c->k;
  LLVMBasicBlockRef rest = cfg_split_block(LLVMGetFirstInstruction(pause.block), "rest");
  LIST_PUSH(k->arena, c->blocks, rest);
  // From values that lie close together ptxas would make a table of jumps, which is slower than a few tests.
  unsigned number = LLVMGetNumSuccessors(c->dispatch);
  LLVMValueRef state = ir_i32(k, (int64_t)STATE_SPACING * number * number);
  LLVMAddCase(c->dispatch, state, add_block(c, "resume"));
  LLVMBuildCondBr(k->builder, may_go_on(c, pause.put), rest, LLVMGetSuccessor(c->dispatch, 0));
  LLVMValueRef onward = LLVMGetBasicBlockTerminator(pause.block);
  ir_before(k, onward);
  suspend(c, onward, state, may_go_on(c, pause.put));
  if (!pause.put) return;
  ir_before(k, pause.put);
  count(k, &c->vacant, pause.put, -1);
  count(k, &c->filled, pause.put, 1);
}

// A shared tile cannot be kept over a pause, so it is filled where it is put. Returns the first of the run.
static LLVMValueRef sink_fills(Kernel *k, LLVMValueRef user) {
  LLVMValueRef first = user;
  Values tiles = ir_arguments(k, user, 0);
  for (unsigned i = tiles.count; i--;) {
    if (!op_is_fill(tiles.items[i])) continue;
    ir_before(k, first);
    LLVMInstructionRemoveFromParent(tiles.items[i]);
    LLVMInsertIntoBuilderWithName(k->builder, tiles.items[i],
                                  arena_printf(k->arena, "%s", ir_name(tiles.items[i])));
    first = sink_fills(k, tiles.items[i]);
  }
  return first;
}

static bool always_puts(const Cfg *cfg, const CfgLoop *loop, Values puts) {
  LIST_EACH (put, puts)
    if (cfg_loop_latch(loop) && cfg_loop_contains(loop, block_of(put)) &&
        cfg_dominates(cfg, block_of(put), cfg_loop_latch(loop)))
      return true;
  return false;
}

// There is one for each put, and one for each loop round a put that could go round without any.
static Pauses find_pauses(Kernel *k, Values puts) {
  Pauses pauses = {0};
  LIST_EACH (put, puts)
    LIST_PUSH(k->arena, pauses, (Pause){cfg_split_block(sink_fills(k, put), "fill"), put});
  Map seen = {0};
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (put, puts)
    for (CfgLoop *loop = cfg_loop_of(cfg, block_of(put)); loop && !map_get(&seen, loop);
         loop = cfg_loop_parent(loop)) {
      map_put(k->arena, &seen, loop, loop);
      if (!always_puts(cfg, loop, puts)) LIST_PUSH(k->arena, pauses, (Pause){.block = cfg_loop_header(loop)});
    }
  cfg_dispose(cfg);
  return pauses;
}

static Blocks blocks_from(Kernel *k, LLVMBasicBlockRef start) {
  Blocks blocks = {0};
  Cfg *cfg = cfg_analyse(k->function);
  for (unsigned i = 0; i < cfg_block_count(cfg); i++)
    if (cfg_dominates(cfg, start, cfg_block(cfg, i))) LIST_PUSH(k->arena, blocks, cfg_block(cfg, i));
  cfg_dispose(cfg);
  return blocks;
}

static void mark_blocks_after(Kernel *k, LLVMBasicBlockRef block, Map *later) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) {
    LLVMBasicBlockRef next = LLVMGetSuccessor(last, i);
    if (map_get(later, next)) continue;
    map_put(k->arena, later, next, next);
    mark_blocks_after(k, next, later);
  }
}

// Once a get has ended, the producer is beyond one of that aref's puts.
static void add_past_states(Kernel *k, LLVMValueRef ended, Pauses pauses, bool *is_past) {
  Map later = {0};
  LIST_EACH (pause, pauses)
    if (pause.put && LLVMGetOperand(pause.put, 0) == LLVMGetOperand(ended, 0))
      mark_blocks_after(k, pause.block, &later);
  is_past[STATE_NEW] = true;
  LIST_EACH (pause, pauses) is_past[FIRST_PAUSE + at_pause] |= !map_get(&later, pause.block);
}

// What only such states need then takes no registers in the consumer's loop.
static Map find_past_states(Kernel *k, Pauses pauses) {
  Map past = {0};
  Values gets = ops_in(k, OP_AREF_GET);
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (get, gets) {
    bool *is_past = ARENA_NEW(k->arena, bool, FIRST_PAUSE + pauses.count);
    for (unsigned i = 0; i < at_get; i++)
      if (cfg_dominates(cfg, block_of(gets.items[i]), block_of(get)))
        add_past_states(k, gets.items[i], pauses, is_past);
    map_put(k->arena, &past, get, is_past);
  }
  cfg_dispose(cfg);
  return past;
}

static Coroutine make_coroutine(Kernel *k, LLVMBasicBlockRef start) {
  ir_at_entry(k);
  Coroutine c = {k, .state = ir_variable(k, ir_i32(k, STATE_NEW), "state")};
  Values arefs = ops_in(k, OP_AREF_CREATE), puts = ops_in(k, OP_AREF_PUT);
  LIST_EACH (aref, arefs) {
    map_put(k->arena, &c.vacant, aref, ir_variable(k, ir_i32(k, aref_depth(aref)), "vacant"));
    map_put(k->arena, &c.filled, aref, ir_variable(k, ir_i32(k, 0), "filled"));
  }
  Pauses pauses = find_pauses(k, puts);
  c.past = find_past_states(k, pauses);
  // All else that outlives its block is state, which every resumption carries.
  hoist_invariants(k, start);
  Blocks own = blocks_from(k, start);
  cfg_demote_values(own.items, own.count);

  LLVMBasicBlockRef dispatch = add_block(&c, "producer"), pause = add_block(&c, "pause");
  LLVMBuildUnreachable(k->builder);
  LLVMPositionBuilderAtEnd(k->builder, dispatch);
  c.dispatch = LLVMBuildSwitch(k->builder, ir_read(k, c.state), pause, 0);
  LLVMAddCase(c.dispatch, ir_i32(k, STATE_NEW), start);
  LIST_EACH (block, own) {
    LIST_PUSH(k->arena, c.blocks, block);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (LLVMIsAReturnInst(last)) suspend(&c, last, ir_i32(k, STATE_ENDED), ir_i1(k, false));
  }
  LIST_EACH (each, pauses) add_state(&c, each);
  return c;
}

// The ring's other filled slots are later groups of copies, which need not have landed.
static void await_copies(Kernel *k, unsigned depth, LLVMValueRef filled) {
  Branch is_ahead = ir_if(k, depth > 2 ? ir_less(k, ir_i32(k, depth - 2), filled) : ir_i1(k, true));
  ptx_cp_async_wait(k, depth > 2 ? depth - 2 : 0);
  ir_else(k, is_ahead);
  ptx_cp_async_wait(k, 0);
  ir_end_if(k, is_ahead);
}

// If the slot was still to be filled, as the first is, it all happens again.
static void resume_before(Coroutine *c, LLVMValueRef get) {
  Kernel *k = c->k;
  LLVMBasicBlockRef meeting = cfg_split_block(get, "meet"), rest = cfg_split_block(get, "consume");
  LLVMValueRef onward = LLVMGetBasicBlockTerminator(meeting);
  ir_before(k, onward);
  LLVMValueRef filled = ir_read(k, counter_of(&c->filled, get));
  await_copies(k, aref_depth(LLVMGetOperand(get, 0)), filled);
  ptx_block_sync(k);
  LLVMBasicBlockRef copy = cfg_clone_blocks(c->blocks.items, c->blocks.count, ".woven");
  LLVMSetSuccessor(onward, 0, copy);
  LLVMValueRef dispatch = LLVMGetBasicBlockTerminator(copy);
  const bool *is_past = map_get(&c->past, get);
  for (unsigned state = STATE_NEW; state < LLVMGetNumSuccessors(dispatch); state++)
    if (is_past[state]) LLVMSetSuccessor(dispatch, state, LLVMGetSuccessor(dispatch, 0));
  LLVMValueRef pause = LLVMGetBasicBlockTerminator(LLVMGetSuccessor(dispatch, 0));
  ir_before(k, pause);
  LLVMBuildCondBr(k->builder, ir_is(k, filled, 0), meeting, rest);
  LLVMInstructionEraseFromParent(pause);
  ir_before(k, get);
  count(k, &c->filled, get, -1);
}

bool weave(Kernel *k) {
  LLVMValueRef marker = op_find(k, OP_PRODUCER), test = op_find(k, OP_IS_PRODUCER);
  if (!marker || producer_count(k)) return false;
  Coroutine c = make_coroutine(k, block_of(marker));
  Values gets = ops_in(k, OP_AREF_GET), releases = ops_in(k, OP_AREF_CONSUMED);
  LIST_EACH (get, gets) resume_before(&c, get);
  LIST_EACH (release, releases) {
    ir_before(k, release);
    count(k, &c.vacant, release, 1);
  }
  ir_replace(test, ir_i1(k, false));
  cfg_drop_dead_paths(k->function);
  ir_erase_all(ops_in(k, OP_PRODUCER));
  cfg_promote_allocas(k->function);
  ir_set_number_attribute(k, k->function, WOVEN_ATTRIBUTE, 1);
  return true;
}
