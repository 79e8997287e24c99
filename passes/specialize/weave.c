// tawa-weave: without setmaxnreg a producer's warps would take as many registers as a consumer's. So there
// the
//             consumers' threads run it, as a coroutine that goes on for as long as it has slots to fill.
// Needs:  roles from tawa-split-warps, whose consumers borrow one slot of a ring at a time.
// Leaves: only the consumer's marker, and a copy of the producer at the start and after each release.
#include "passes/specialize/specialize.h"

#include "passes/tile/budget.h"
#include "plugin/shims/cfg.h"

typedef LIST(LLVMBasicBlockRef) Blocks;

typedef struct Coroutine {
  Kernel *k;
  LLVMValueRef state, dispatch; // a variable, and the switch on it whose default pauses
  Blocks blocks;                // from the switch's on
  Map vacancies;                // for each aref, a variable: the slots that this thread is done with
} Coroutine;

static LLVMBasicBlockRef block_of(LLVMValueRef instruction) { return LLVMGetInstructionParent(instruction); }

static LLVMBasicBlockRef add_block(Coroutine *c, const char *name) {
  LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(c->k->context, c->k->function, name);
  LIST_PUSH(c->k->arena, c->blocks, block);
  LLVMPositionBuilderAtEnd(c->k->builder, block);
  return block;
}

// All that go on start from the switch, so that the control flow stays reducible.
static void return_to_switch(Coroutine *c, LLVMValueRef terminator, LLVMValueRef state) {
  ir_before(c->k, terminator);
  LLVMBuildStore(c->k->builder, state, c->state);
  LLVMBuildBr(c->k->builder, block_of(c->dispatch));
  LLVMInstructionEraseFromParent(terminator);
}

static void suspend_before(Coroutine *c, LLVMValueRef instruction) {
  LLVMBasicBlockRef before = block_of(instruction), rest = cfg_split_block(instruction, "resume");
  LLVMValueRef state = ir_i32(c->k, LLVMGetNumSuccessors(c->dispatch));
  LIST_PUSH(c->k->arena, c->blocks, rest);
  LLVMAddCase(c->dispatch, state, rest);
  return_to_switch(c, LLVMGetBasicBlockTerminator(before), state);
}

static void count_vacancy(Coroutine *c, LLVMValueRef operation, int change) {
  LLVMValueRef vacancies = map_get(&c->vacancies, LLVMGetOperand(operation, 0));
  LLVMBuildStore(c->k->builder, ir_plus(c->k, ir_read(c->k, vacancies), change), vacancies);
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

// Other warps may still be using a slot that this thread is done with, but they will release it without its
// help.
static void await_vacancy(Coroutine *c, LLVMValueRef put, LLVMBasicBlockRef test) {
  Kernel *k = c->k;
  LLVMValueRef onward = LLVMGetBasicBlockTerminator(test);
  ir_before(k, onward);
  LLVMValueRef is_full = ir_is(k, ir_read(k, map_get(&c->vacancies, LLVMGetOperand(put, 0))), 0);
  LLVMBuildCondBr(k->builder, is_full, LLVMGetSuccessor(c->dispatch, 0), LLVMGetSuccessor(onward, 0));
  LLVMInstructionEraseFromParent(onward);
  ir_before(k, put);
  count_vacancy(c, put, -1);
}

// The blocks at which it may pause: an empty one in front of each put, and the headers of the loops round
// those.
static Blocks find_pauses(Kernel *k, Values puts) {
  Blocks pauses = {0};
  LIST_EACH (put, puts) {
    LLVMValueRef first = sink_fills(k, put);
    LIST_PUSH(k->arena, pauses, cfg_split_block(first, "vacancy"));
    cfg_split_block(first, "fill");
  }
  Map seen = {0};
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (put, puts)
    for (CfgLoop *loop = cfg_loop_of(cfg, block_of(put)); loop && !map_get(&seen, loop);
         loop = cfg_loop_parent(loop)) {
      map_put(k->arena, &seen, loop, loop);
      LIST_PUSH(k->arena, pauses, cfg_loop_header(loop));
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

static Coroutine make_coroutine(Kernel *k, LLVMBasicBlockRef start) {
  ir_at_entry(k);
  Coroutine c = {k, .state = ir_variable(k, ir_i32(k, 1), "state")};
  Values arefs = ops_in(k, OP_AREF_CREATE), puts = ops_in(k, OP_AREF_PUT);
  LIST_EACH (aref, arefs)
    map_put(k->arena, &c.vacancies, aref, ir_variable(k, ir_i32(k, aref_depth(aref)), "vacancies"));
  Blocks pauses = find_pauses(k, puts), own = blocks_from(k, start);
  cfg_demote_values(own.items, own.count);
  own = blocks_from(k, start);

  LLVMBasicBlockRef dispatch = add_block(&c, "producer"), pause = add_block(&c, "pause");
  LLVMBuildUnreachable(k->builder);
  LLVMPositionBuilderAtEnd(k->builder, dispatch);
  c.dispatch = LLVMBuildSwitch(k->builder, ir_read(k, c.state), pause, 0);
  LLVMAddCase(c.dispatch, ir_i32(k, 1), start);
  LIST_EACH (block, own) {
    LIST_PUSH(k->arena, c.blocks, block);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (LLVMIsAReturnInst(last)) return_to_switch(&c, last, ir_i32(k, 0));
  }
  LIST_EACH (put, puts) await_vacancy(&c, put, pauses.items[at_put]);
  LIST_EACH (block, pauses) suspend_before(&c, LLVMGetFirstInstruction(block));
  return c;
}

static void resume_before(Coroutine *c, LLVMValueRef instruction) {
  LLVMBasicBlockRef before = block_of(instruction), rest = cfg_split_block(instruction, "consume");
  LLVMBasicBlockRef copy = cfg_clone_blocks(c->blocks.items, c->blocks.count, ".woven");
  LLVMSetSuccessor(LLVMGetBasicBlockTerminator(before), 0, copy);
  LLVMValueRef pause = LLVMGetBasicBlockTerminator(LLVMGetSuccessor(LLVMGetBasicBlockTerminator(copy), 0));
  ir_before(c->k, pause);
  LLVMBuildBr(c->k->builder, rest);
  LLVMInstructionEraseFromParent(pause);
}

bool weave(Kernel *k) {
  LLVMValueRef marker = op_find(k, OP_PRODUCER), test = op_find(k, OP_IS_PRODUCER);
  if (!marker || producer_count(k)) return false;
  Coroutine c = make_coroutine(k, block_of(marker));
  resume_before(&c, LLVMGetNextInstruction(op_find(k, OP_CONSUMER)));
  Values releases = ops_in(k, OP_AREF_CONSUMED);
  LIST_EACH (release, releases) {
    LLVMValueRef next = LLVMGetNextInstruction(release);
    ir_before(k, next);
    count_vacancy(&c, release, 1);
    // Slots that are released together share a copy.
    if (op_of(next) != OP_AREF_CONSUMED) resume_before(&c, next);
  }
  ir_replace(test, ir_i1(k, false));
  cfg_drop_dead_paths(k->function);
  ir_erase_all(ops_in(k, OP_PRODUCER));
  cfg_promote_allocas(k->function);
  ir_set_number_attribute(k, k->function, WOVEN_ATTRIBUTE, 1);
  return true;
}
