// What wgmma asks of factors of one byte: the sum must run along their rows in shared memory, and a thread
// must hold four neighbouring terms of every 16. Of an accumulator, thread t of a row holds terms 2t, 2t + 1,
// 2t + 8 and 2t + 9. A second factor that has its terms in that order, "interleaved", saves exchanging them.
#ifndef TAWA_LOWER_BYTES_H
#define TAWA_LOWER_BYTES_H

#include "passes/lower/fragments.h"

// On the tawa.shared_at of an interleaved tile.
#define INTERLEAVED_ATTRIBUTE "tawa-interleaved"

// Whether the producer transposes this tile of the aref, and only first factors in registers meet it.
bool may_interleave(Kernel *k, LLVMValueRef aref, unsigned tile);
// On a put that only transposes.
#define TRANSPOSER_ATTRIBUTE "tawa-transposer"

// Gives the producer's warps but the first a copy of its code, with only the puts that transpose: together,
// the two jobs would need more registers than a producer has. Leaves the builder at the start of the first
// warp's.
void split_off_transposers(Kernel *k);
// For the producer's warps but the first, which is left free to start loads. The addresses are i32.
void transpose_by_warps(Kernel *k, Shape from, LLVMValueRef source, LLVMValueRef target, bool interleaved);
// Four registers for each step of a block of rows, with the terms in the order of the second factor `b`.
Values pack_byte_steps(Kernel *k, const Fragment *factor, unsigned block, LLVMValueRef b);

#endif
