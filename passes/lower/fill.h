// The producer's code that brings one tile into a slot.
#ifndef TAWA_LOWER_FILL_H
#define TAWA_LOWER_FILL_H

#include "passes/tile/ops.h"

// How many bytes the next counts towards its barrier, as an i32: all the tile's, unless its rows are loose.
LLVMValueRef bytes_by_tma(Kernel *k, LLVMValueRef load);
// For one thread.
void fill_by_tma(Kernel *k, LLVMValueRef load, LLVMValueRef address, LLVMValueRef barrier);
// For the whole warp group.
void fill_by_threads(Kernel *k, LLVMValueRef gather, LLVMValueRef address);

// The same for a gather of rows, whose copies are asynchronous. wgmma needs a proxy fence after them.
void fill_by_rows(Kernel *k, LLVMValueRef gather, LLVMValueRef address);

#endif
