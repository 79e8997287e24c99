// Reading a tawa.view, and what TMA asks of one.
#ifndef TAWA_TILE_VIEW_H
#define TAWA_TILE_VIEW_H

#include "passes/tile/ops.h"

// The extent of a dimension whose range only the device knows. A load or a store that leaves it faults.
enum { VIEW_ENDLESS = INT32_MAX - 4097 };

// Dimensions count from the outermost; the last two are a tile's rows and columns. Strides are in elements.
LLVMValueRef view_base(LLVMValueRef view);
LLVMValueRef view_extent(LLVMValueRef view, unsigned dimension);
LLVMValueRef view_stride(LLVMValueRef view, unsigned dimension);

// Builds an i1, known at launch: whether a tensor map can describe the view.
LLVMValueRef view_suits_tma(Kernel *k, LLVMValueRef view);
// Builds an i1: whether TMA would store just the part of a tile that lies inside the view.
LLVMValueRef view_clips_exactly(Kernel *k, LLVMValueRef view, Values origin, Shape shape);
// Builds how many strides of these bytes an endless dimension starts in front of `start`.
LLVMValueRef view_lead(Kernel *k, LLVMValueRef start, LLVMValueRef stride_bytes);
// Builds that fault for a tile at these coordinates.
void view_check_reach(Kernel *k, LLVMValueRef view, Values origin);
// For a load: the same, and makes it a condition of the variant that the view suits TMA.
void view_require(Kernel *k, LLVMValueRef view, Values origin);

// Such a view starts in memory that need not be mapped. The chip faults on it when a tile is multicast in
// parts, which may be owed to the multicast or to parts wholly outside the view: so neither is asked of TMA.
bool view_is_endless(Kernel *k, LLVMValueRef view);
// Builds an i1: whether any element of a box at TMA's coordinates lies inside the view.
LLVMValueRef view_meets_box(Kernel *k, LLVMValueRef view, Values coordinates, Shape box);

// A view that strays holds bytes that the C may not read. Its variant runs only if they are mapped.
void view_let_stray(Kernel *k, LLVMValueRef view);
bool view_strays(Kernel *k, LLVMValueRef view);

// Nothing uses a tile's rows past the view's last, so a load may leave anything there.
void view_loosen_rows(Kernel *k, LLVMValueRef view);
bool view_has_loose_rows(Kernel *k, LLVMValueRef view);

#endif
