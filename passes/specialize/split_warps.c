// tawa-split-warps: gives each role its own copy of the control flow, so they cannot disagree on trip counts.
// Needs:  roles from tawa-partition, and an aref on every edge between them.
// Leaves: an entry block with what describes the launch, which branches on tawa.is_producer to a
//         tawa.producer and a tawa.consumer marker, each followed by its role's instructions alone.
//         Under specialize(0) there is only the consumer's marker, and everything follows it.
#include "passes/specialize/specialize.h"

#include "passes/tile/budget.h"
#include "plugin/shims/cfg.h"

static bool has_bare_edge(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all) {
    Values users = op_is_fill(instruction) ? ir_users(k, instruction) : (Values){0};
    LIST_EACH (user, users)
      if (op_info(op_of(user))->role != ROLE_PRODUCER) return true;
  }
  return false;
}

// Returns the block that the rest starts in.
static LLVMBasicBlockRef share_launch_operations(Kernel *k) {
  Values all = ir_instructions(k);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(k->function);
  LLVMBasicBlockRef body = cfg_split_block(LLVMGetFirstInstruction(entry), "body");
  LIST_EACH (instruction, all)
    if (op_of(instruction) && op_info(op_of(instruction))->role == ROLE_BOTH)
      ir_hoist(k, instruction, LLVMGetBasicBlockTerminator(entry));
  return body;
}

static LLVMBasicBlockRef clone_body(Kernel *k) {
  Cfg *cfg = cfg_analyse(k->function);
  unsigned count = cfg_block_count(cfg) - 1;
  LLVMBasicBlockRef *blocks = ARENA_NEW(k->arena, LLVMBasicBlockRef, count);
  for (unsigned i = 0; i < count; i++) blocks[i] = cfg_block(cfg, i + 1);
  cfg_dispose(cfg);
  return cfg_clone_blocks(blocks, count, ".producer");
}

static void keep_own_instructions(Kernel *k, LLVMBasicBlockRef producer) {
  Values all = ir_instructions(k), foreign = {0};
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (instruction, all) {
    bool in_producer = cfg_dominates(cfg, producer, LLVMGetInstructionParent(instruction));
    // A scalar stays until it is dead, in case a pass since the partition has given it new uses.
    bool is_tile_work = op_of(instruction) || value_kind(instruction);
    Role role = op_of(instruction) ? role_of(k, instruction) : ROLE_CONSUMER;
    if (is_tile_work && role == (in_producer ? ROLE_CONSUMER : ROLE_PRODUCER))
      LIST_PUSH(k->arena, foreign, instruction);
    set_role(k, instruction, ROLE_BOTH);
  }
  cfg_dispose(cfg);
  ir_erase_all(foreign);
  ops_remove_dead(k);
}

static void mark(Kernel *k, LLVMBasicBlockRef block, TileOp marker) {
  ir_set_name(LLVMBasicBlockAsValue(block), op_info(marker)->name);
  ir_before(k, LLVMGetFirstInstruction(block));
  op_build(k, marker, ir_void(k), NULL, 0);
}

bool split_warps(Kernel *k) {
  if (!ops_have_tiles(k) || op_find(k, OP_CONSUMER)) return false;
  if (!ops_expect(k, is_partitioned(k) && !has_bare_edge(k), "tawa-split-warps",
                  "after tawa-partition and tawa-insert-arefs") ||
      !ops_expect(k, !op_find(k, OP_STRETCH), "tawa-split-warps", "after tawa-stream") ||
      !ops_expect(k, !op_find(k, OP_GROUP), "tawa-split-warps", "after tawa-persist where there are groups"))
    return false;
  ir_set_number_attribute(k, k->function, CONSUMERS_ATTRIBUTE, consumer_count(k));
  LLVMBasicBlockRef consumer = share_launch_operations(k);
  if (k->clauses.unspecialized) {
    Values all = ir_instructions(k);
    LIST_EACH (instruction, all) set_role(k, instruction, ROLE_BOTH);
    mark(k, consumer, OP_CONSUMER);
    return true;
  }

  LLVMBasicBlockRef producer = clone_body(k);
  LLVMValueRef old_branch = LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(k->function));
  ir_before(k, old_branch);
  LLVMBuildCondBr(k->builder, op_build(k, OP_IS_PRODUCER, ir_int(k, 1), NULL, 0), producer, consumer);
  LLVMInstructionEraseFromParent(old_branch);
  keep_own_instructions(k, producer);
  mark(k, producer, OP_PRODUCER);
  mark(k, consumer, OP_CONSUMER);
  return true;
}
