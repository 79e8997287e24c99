// tawa-persist: resident blocks loop over the tiles, so one tile's loads start under the last one's stores.
// Needs:  the tawa.grid axes, and one control flow for all roles.
// Leaves: no axes, but a tawa.launch; but for persistent(0), a loop in steps of tawa.launched round the body.
#include "passes/specialize/specialize.h"

#include "passes/tile/dealing.h"
#include "passes/tile/grid.h"

bool persist(Kernel *k) {
  bool grouped = op_find(k, OP_GROUP) != NULL;
  if (!op_find(k, OP_GRID) || !ops_have_tiles(k)) return false;
  if (!ops_expect(k, !op_find(k, OP_PRODUCER), "tawa-persist", "before tawa-split-warps")) return false;
  if (!ops_expect(k, !op_find(k, OP_STRETCH), "tawa-persist", "after tawa-stream")) return false;
  if (grouped) {
    walk_groups(k);
    return true;
  }

  // The order of tiles follows from the loads, which later passes no longer see.
  if (k->clauses.transient) {
    grid_assign(k, grid_launch(k, false));
    return true;
  }

  bool is_uneven = grid_is_uneven(k);
  LLVMValueRef first = grid_launch(k, true), count = ir_resize(k, LLVMGetOperand(first, 0), 32);
  LLVMValueRef step = op_build(k, OP_LAUNCHED, ir_int(k, 32), NULL, 0), rest = LLVMGetNextInstruction(step);
  if (is_uneven) {
    deal_unevenly(k, first, step, rest);
    return true;
  }
  Loop loop = grid_loop_round(k, rest, first, count, step, "work");
  ir_end_loop(k, &loop, NULL);
  ir_before(k, LLVMGetBasicBlockTerminator(loop.header));
  grid_assign(k, loop.index);
  return true;
}
