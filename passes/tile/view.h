// Reading a tawa.view, and what TMA asks of one.
#ifndef TAWA_TILE_VIEW_H
#define TAWA_TILE_VIEW_H

#include "passes/tile/ops.h"

// Dimensions count from the outermost; the last two are a tile's rows and columns. Strides are in elements.
LLVMValueRef view_base(LLVMValueRef view);
LLVMValueRef view_extent(LLVMValueRef view, unsigned dimension);
LLVMValueRef view_stride(LLVMValueRef view, unsigned dimension);

// Builds an i1, known at launch: whether a tensor map can describe the view.
LLVMValueRef view_suits_tma(Kernel *k, LLVMValueRef view);

#endif
