// Turns a kernel's tawa.grid axes into the pieces of work that its clusters take.
#ifndef TAWA_TILE_GRID_H
#define TAWA_TILE_GRID_H

#include "passes/tile/ops.h"
#include "plugin/shims/cfg.h"

// Starts a new entry block, and returns its terminator.
LLVMValueRef grid_new_entry(Kernel *k);
// Build the i64 number of pieces of work, and whether that is few enough.
LLVMValueRef grid_count(Kernel *k);
LLVMValueRef grid_count_fits(Kernel *k, LLVMValueRef count);
// Starts a new entry block with the tawa.launch, which it returns, and leaves the builder after that.
LLVMValueRef grid_launch(Kernel *k, bool resident);
// Whether some loop's trip count varies along the last axis. Pieces 2n and 2n + 1 are then a long and a short
// one.
bool grid_is_uneven(Kernel *k);
// Builds the indices of the i32 piece of work, and puts them in place of the axes.
void grid_assign(Kernel *k, LLVMValueRef work);

// Puts an instruction and the rest of the function into a loop, which is left to be ended.
Loop grid_loop_round(Kernel *k, LLVMValueRef rest, LLVMValueRef first, LLVMValueRef end, LLVMValueRef step,
                     const char *name);
// Has such a loop, which starts at an even piece of work, take two neighbours at each turn.
void grid_step_in_pairs(Kernel *k, Loop *loop);
// Whether each step of the loop is one piece of work.
bool grid_is_work_loop(Kernel *k, const Cfg *cfg, const CfgLoop *loop);

#endif
