// What threads do in place of TMA, on targets that have none.
#ifndef TAWA_LOWER_COPIES_H
#define TAWA_LOWER_COPIES_H

#include "passes/tile/ops.h"

// For all the threads that load. The copies are asynchronous.
void fill_by_copies(Kernel *k, LLVMValueRef load, LLVMValueRef address);
// The same for a tawa.transpose, whose elements are there on return.
void fill_transposed(Kernel *k, LLVMValueRef transpose, LLVMValueRef address);
// For one warp. Writes what lies inside the view of a panel whose corner is at these coordinates, where
// view_clips_exactly holds.
void write_by_copies(Kernel *k, LLVMValueRef view, Values corner, Shape panel, LLVMValueRef address);

#endif
