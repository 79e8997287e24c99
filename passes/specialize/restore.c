#include "passes/specialize/restore.h"

#include "passes/specialize/specialize.h"
#include "plugin/shims/cfg.h"

// No pass visits them, so they would keep their tiles.
static bool drop_unreachable_blocks(Kernel *k) {
  unsigned count = LLVMCountBasicBlocks(k->function);
  if (cfg_list_blocks(k->function, ARENA_NEW(k->arena, LLVMBasicBlockRef, count)) == count) return false;
  cfg_drop_dead_paths(k->function);
  return true;
}

static bool define_tiles(Kernel *k, LLVMValueRef user) {
  bool changed = false;
  for (int i = 0; i < LLVMGetNumOperands(user); i++) {
    LLVMValueRef operand = LLVMGetOperand(user, i);
    if (!LLVMIsAUndefValue(operand) || value_kind(operand) != KIND_TILE) continue;
    ir_before(k, LLVMIsAPHINode(user) ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i)) : user);
    LLVMValueRef tile = op_poison(k, LLVMTypeOf(operand));
    LLVMSetOperand(user, i, tile);
    // A phi must take the same value on all edges from one block.
    for (int j = i + 1; LLVMIsAPHINode(user) && j < LLVMGetNumOperands(user); j++)
      if (LLVMGetIncomingBlock(user, j) == LLVMGetIncomingBlock(user, i)) LLVMSetOperand(user, j, tile);
    changed = true;
  }
  return changed;
}

static bool select_by_branch(Kernel *k, LLVMValueRef select) {
  if (!LLVMIsASelectInst(select) || value_kind(select) != KIND_TILE) return false;
  LLVMValueRef tile = LLVMGetOperand(select, 1), otherwise = LLVMGetOperand(select, 2);
  ir_before(k, select);
  ir_end_if_with(k, ir_if(k, LLVMGetOperand(select, 0)), &tile, &otherwise, 1);
  ir_replace(select, tile);
  return true;
}

// The lowerings put a role's last waits in front of the returns that are its own.
static bool give_role_its_return(Kernel *k, TileOp marker) {
  LLVMValueRef start = op_find(k, marker);
  if (!start) return false;
  Cfg *cfg = cfg_analyse(k->function);
  LLVMBasicBlockRef first = LLVMGetInstructionParent(start), own = NULL;
  for (unsigned i = 0; i < cfg_block_count(cfg) && !k->failed; i++) {
    LLVMValueRef end = LLVMGetBasicBlockTerminator(cfg_block(cfg, i));
    for (unsigned j = 0; cfg_dominates(cfg, first, cfg_block(cfg, i)) && j < LLVMGetNumSuccessors(end); j++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(end, j);
      if (cfg_dominates(cfg, first, next)) continue;
      if (!LLVMIsAReturnInst(LLVMGetFirstInstruction(next))) {
        kernel_error(k, end, "invalid tile IR: the roles share code after they have parted");
        break;
      }
      if (!own) {
        own = LLVMAppendBasicBlockInContext(k->context, k->function, "exit");
        ir_before(k, end);
        LLVMPositionBuilderAtEnd(k->builder, own);
        LLVMBuildRetVoid(k->builder);
      }
      LLVMSetSuccessor(end, j, own);
    }
  }
  cfg_dispose(cfg);
  return own;
}

bool restore_tile_ir(Kernel *k) {
  if (!ops_have_tiles(k) && !op_find(k, OP_CONSUMER)) return false;
  bool had_roles = is_partitioned(k), changed = give_role_its_return(k, OP_PRODUCER);
  changed |= give_role_its_return(k, OP_CONSUMER);
  changed |= drop_unreachable_blocks(k);
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all) {
    changed |= define_tiles(k, instruction);
    changed |= select_by_branch(k, instruction);
  }
  if (changed && had_roles) partition(k);
  return changed;
}
