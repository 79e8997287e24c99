// The tensor memory accelerator. Shared memory is named by i32 addresses, and coordinates are i32 values
// from the contiguous dimension outwards. Its waits and fences are left out on a target that has none.
#ifndef TAWA_INTRINSICS_TMA_H
#define TAWA_INTRINSICS_TMA_H

#include "intrinsics/target.h"
#include "passes/support/build.h"

typedef struct TmaBox {
  LLVMValueRef map, address;
  Values coordinates;
  bool is_used_once; // so L2 is to evict it first
} TmaBox;

// With a mask, the box lands at the same address, and signals the same barrier, in each of those blocks.
void ptx_tma_load(Kernel *k, TmaBox box, LLVMValueRef barrier, LLVMValueRef block_mask);
// A plain bulk copy of up to one box of zeros.
void ptx_tma_load_zeros(Kernel *k, LLVMValueRef address, unsigned bytes, LLVMValueRef barrier);
// L2 gives up what is stored before it gives up operands, which other tiles will read again.
void ptx_tma_store(Kernel *k, TmaBox box);
void ptx_tma_store_commit(Kernel *k);
// Waits until all but this thread's newest groups of stores have read their shared memory.
void ptx_tma_store_wait(Kernel *k, unsigned pending);
void ptx_prefetch_tensor_map(Kernel *k, LLVMValueRef map);
// Orders this thread's ordinary accesses to shared memory with those of TMA and wgmma.
void ptx_fence_proxy_async(Kernel *k);
// The same for global memory, where a thread may have loaded what TMA is about to overwrite.
void ptx_fence_global_proxy(Kernel *k);

#endif
