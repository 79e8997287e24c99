// Turns a kernel's tawa.grid axes into the pieces of work that its clusters take.
#ifndef TAWA_TILE_GRID_H
#define TAWA_TILE_GRID_H

#include "passes/tile/ops.h"

// Starts a new entry block with the tawa.launch, which it returns, and leaves the builder after that.
LLVMValueRef grid_launch(Kernel *k, bool resident);
// Whether some loop's trip count varies along the last axis. Pieces 2n and 2n + 1 are then a long and a short
// one.
bool grid_is_uneven(Kernel *k);
// Builds the indices of the i32 piece of work, and puts them in place of the axes.
void grid_assign(Kernel *k, LLVMValueRef work);

#endif
