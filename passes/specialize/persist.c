// tawa-persist: resident blocks loop over the tiles, so that one tile's loads start under the last one's
// stores. Needs:  the tawa.grid axes, and one control flow for all roles. Leaves: a loop from tawa.launch in
// steps of tawa.launched round the old body, and no axes.
#include "passes/specialize/specialize.h"

#include "passes/tile/grid.h"
#include "plugin/shims/cfg.h"

bool persist(Kernel *k) {
  if (k->clauses.transient || !op_find(k, OP_GRID) || !ops_have_tiles(k)) return false;
  if (!ops_expect(k, !op_find(k, OP_PRODUCER), "tawa-persist", "before tawa-split-warps")) return false;

  Values returns = ir_returns(k);
  bool in_pairs = grid_is_uneven(k);
  LLVMValueRef first = grid_launch(k, true), count = ir_resize(k, LLVMGetOperand(first, 0), 32);
  LLVMValueRef step = op_build(k, OP_LAUNCHED, ir_int(k, 32), NULL, 0);
  LLVMValueRef enter = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(first));
  LLVMBasicBlockRef body = LLVMGetSuccessor(enter, 0);
  LLVMBuildRetVoid(k->builder);
  ir_before(k, LLVMGetPreviousInstruction(enter));
  LLVMInstructionEraseFromParent(enter);

  // The old body goes between the loop's header and its latch.
  Loop loop = ir_loop(k, in_pairs ? ir_times(k, first, 2) : first, count, step, "work");
  if (in_pairs)
    loop.step = ir_select(k, ir_is(k, ir_modulo(k, loop.index, 2), 0), ir_i32(k, 1),
                          ir_plus(k, ir_times(k, step, 2), -1));
  LLVMBasicBlockRef latch = cfg_split_block(LLVMGetBasicBlockTerminator(loop.header), "work.next");
  LLVMSetSuccessor(LLVMGetBasicBlockTerminator(loop.header), 0, body);
  LIST_EACH (exit, returns) {
    ir_before(k, exit);
    LLVMBuildBr(k->builder, latch);
    LLVMInstructionEraseFromParent(exit);
  }
  ir_before(k, LLVMGetBasicBlockTerminator(latch));
  ir_end_loop(k, &loop, NULL);
  ir_before(k, LLVMGetBasicBlockTerminator(loop.header));
  grid_assign(k, loop.index);
  return true;
}
