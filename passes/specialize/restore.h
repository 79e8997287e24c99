// Undoes what LLVM's passes may rightly do to the tile IR, but ours cannot take.
#ifndef TAWA_RESTORE_H
#define TAWA_RESTORE_H

#include "passes/kernel.h"

PassFunction restore_tile_ir;

#endif
