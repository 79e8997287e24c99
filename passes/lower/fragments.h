// A tile in registers, as one consumer thread holds it: in the layout of wgmma's accumulator.
#ifndef TAWA_LOWER_FRAGMENTS_H
#define TAWA_LOWER_FRAGMENTS_H

#include "passes/lower/lower.h"
#include "passes/support/map.h"

// A thread has two rows, 8 apart, of each block of 64 that its warp group owns, and two neighbouring columns
// of every 8. A side of length 1 is held by all.
typedef struct Fragment {
  unsigned rows, columns;
  LLVMValueRef *elements; // row by row
} Fragment;

typedef struct Lowering {
  Kernel *k;
  unsigned consumers;
  LLVMValueRef lane, warp;          // the warp counts from the first consumer's
  LLVMValueRef group_row, warp_row; // the first that each owns
  Map fragments;                    // from each tile to its Fragment
} Lowering;

Fragment *new_fragment(Lowering *l, LLVMValueRef tile);
Fragment *fragment_of(Lowering *l, LLVMValueRef tile);
// Broadcasts along a side of length 1.
LLVMValueRef *element_at(const Fragment *fragment, unsigned row, unsigned column);
// Where wgmma's i-th accumulator register of a block of 64 rows lies in the fragment.
LLVMValueRef *accumulator_at(const Fragment *sum, unsigned block, unsigned i);
// The i32 register that holds the 16-bit or 8-bit elements from `column` on.
LLVMValueRef packed_at(Kernel *k, const Fragment *fragment, unsigned row, unsigned column);

// Where a fragment's row or column lies in the tile, as an i32.
LLVMValueRef tile_row(Lowering *l, unsigned row);
LLVMValueRef tile_column(Lowering *l, unsigned column);

// Of eight columns, thread t of a row holds 2t and 2t + 1. This gives it t and t + 4 instead. Each is 32
// bits.
void exchange_words(Kernel *k, LLVMValueRef lane, LLVMValueRef words[2]);

void lower_interleave(Lowering *l, LLVMValueRef interleave);
// Makes the guarded loads of a map's function predicated ones.
void predicate_loads(Kernel *k, LLVMValueRef function);

void lower_splat(Lowering *l, LLVMValueRef splat);
void lower_map(Lowering *l, LLVMValueRef map);
bool suits_pairs(Kernel *k, LLVMValueRef map);
void lower_map_in_pairs(Lowering *l, LLVMValueRef map);
void lower_read(Lowering *l, LLVMValueRef read);
void lower_trim(Lowering *l, LLVMValueRef trim);
void lower_update(Lowering *l, LLVMValueRef update);
void lower_convert(Lowering *l, LLVMValueRef convert);
void lower_reduce(Lowering *l, LLVMValueRef reduce);
void lower_share(Lowering *l, LLVMValueRef share);
LLVMValueRef any_in_warp(Lowering *l, LLVMValueRef flags);
void lower_copy(Lowering *l, LLVMValueRef copy);
void lower_half(Lowering *l, LLVMValueRef half);
void lower_join(Lowering *l, LLVMValueRef join);
void lower_store_panel(Lowering *l, LLVMValueRef store);
void lower_total(Lowering *l, LLVMValueRef total);
void start_dot(Lowering *l, LLVMValueRef dot);
void await_dots(Kernel *k, unsigned pending);
// Gives `result` the elements of a product that has been waited for.
void finish_dot(Lowering *l, LLVMValueRef result, LLVMValueRef product);
void lower_store(Lowering *l, LLVMValueRef store);
void lower_park(Lowering *l, LLVMValueRef park);
void lower_collect(Lowering *l, LLVMValueRef collect);
void lower_row_scatter(Lowering *l, LLVMValueRef scatter);

#endif
