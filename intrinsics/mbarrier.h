// Barriers in shared memory, named by their i32 address.
#ifndef TAWA_INTRINSICS_MBARRIER_H
#define TAWA_INTRINSICS_MBARRIER_H

#include "intrinsics/target.h"
#include "passes/support/build.h"

void ptx_mbarrier_init(Kernel *k, LLVMValueRef barrier, LLVMValueRef arrivals);
// Makes the barriers that this thread initialised visible to the cluster and to TMA.
void ptx_fence_mbarrier_init(Kernel *k);
void ptx_mbarrier_arrive(Kernel *k, LLVMValueRef barrier);
// Arrives at the barrier with this address in another block of the cluster. Of this thread's accesses, it
// orders only those that have ended or have been released.
void ptx_mbarrier_arrive_in(Kernel *k, LLVMValueRef barrier, LLVMValueRef rank);
void ptx_release_shared(Kernel *k);
// Arrives, and holds the phase open until TMA has delivered this many bytes.
void ptx_mbarrier_arrive_expect(Kernel *k, LLVMValueRef barrier, LLVMValueRef bytes);
// Returns once the phase of this parity is over. On a fresh barrier, parity 1 returns at once. Without TMA,
// only whole warps wait.
void ptx_mbarrier_wait(Kernel *k, LLVMValueRef barrier, LLVMValueRef parity);
// The same, for what other blocks have done to shared memory.
void ptx_mbarrier_wait_in_cluster(Kernel *k, LLVMValueRef barrier, LLVMValueRef parity);
// Stores an i32 at the pointer's place in the block of that rank, and counts its bytes at the barrier there.
void ptx_store_async(Kernel *k, LLVMValueRef shared, LLVMValueRef word, LLVMValueRef barrier,
                     LLVMValueRef rank);

#endif
