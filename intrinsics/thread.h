// Where a thread is, and how it meets the others.
#ifndef TAWA_INTRINSICS_THREAD_H
#define TAWA_INTRINSICS_THREAD_H

#include "intrinsics/target.h"
#include "passes/support/build.h"

// An i32 special register, by its PTX name: "tid.x", "cluster.ctarank".
LLVMValueRef ptx_special(Kernel *k, const char *name);
// Read anew at each call, so that what is computed from it is not hoisted into registers that tiles need.
LLVMValueRef ptx_thread(Kernel *k);
LLVMValueRef ptx_lane(Kernel *k);
// The warp's index in its block, in a form that ptxas knows to be uniform.
LLVMValueRef ptx_warp(Kernel *k);
// True in one lane of a whole warp, always the same one.
LLVMValueRef ptx_elect(Kernel *k);
// The value, of any scalar type, that lane `lane ^ mask` holds.
LLVMValueRef ptx_shfl_xor(Kernel *k, LLVMValueRef value, unsigned mask);
// The same among some lanes, which a mask names. Other such groups of the warp may be elsewhere.
LLVMValueRef ptx_shfl_among(Kernel *k, LLVMValueRef members, LLVMValueRef value, LLVMValueRef mask);

LLVMValueRef ptx_vote_any(Kernel *k, LLVMValueRef condition);

// Named barrier `id`, from 1 to 15, which this many threads reach. Arriving does not wait.
void ptx_barrier_sync(Kernel *k, LLVMValueRef id, unsigned threads);
void ptx_barrier_arrive(Kernel *k, LLVMValueRef id, unsigned threads);
// The value, which is under 2^30, in a form that ptxas cannot compute before the i32 `awaited`.
LLVMValueRef ptx_after(Kernel *k, LLVMValueRef value, LLVMValueRef awaited);
void ptx_warp_sync(Kernel *k);
void ptx_block_sync(Kernel *k);
// Orders no memory but the barriers that ptx_fence_mbarrier_init has released.
void ptx_cluster_sync(Kernel *k);
// Barriers that order memory, for threads that may have diverged: some lanes, whole warps, and the cluster.
void ptx_lanes_meet(Kernel *k, LLVMValueRef members);
void ptx_barrier_meet(Kernel *k, LLVMValueRef id, LLVMValueRef threads);
void ptx_cluster_meet(Kernel *k);
// Starts to bring the line into L2, where the i1 holds.
void ptx_prefetch(Kernel *k, LLVMValueRef address, LLVMValueRef wanted);
// The same place in the shared memory of another block of the cluster.
LLVMValueRef ptx_mapa(Kernel *k, LLVMValueRef shared, LLVMValueRef rank);
// Keeps these loads from being sunk into the branches that use them, where they would not overlap.
void ptx_pin_loads(Kernel *k, Values loaded);
// Waits until the kernel ahead in the stream has ended, and lets the one behind start up to its own such
// wait.
void ptx_follow_stream(Kernel *k);
// In place of that, for two kernels that run side by side. The second sees what all before the first wrote,
// and after ptx_await_stream, which it must reach, what the first did.
void ptx_lead_stream(Kernel *k);
void ptx_join_stream(Kernel *k);
void ptx_await_stream(Kernel *k);
bool ptx_follows_stream(LLVMValueRef instruction);

// The whole warp group must execute it. Acquiring blocks until enough registers have been released.
void ptx_setmaxnreg(Kernel *k, bool acquire, unsigned count);

// The i32 address of a byte of the block's dynamic shared memory.
LLVMValueRef ptx_shared_address(Kernel *k, unsigned offset);

// The same i32, of which LLVM knows nothing.
LLVMValueRef ptx_opaque(Kernel *k, LLVMValueRef index);

// Inline PTX that is never moved, merged or dropped.
LLVMValueRef ptx_inline(Kernel *k, const char *text, const char *constraints, LLVMTypeRef result,
                        LLVMValueRef *arguments, unsigned count);
// A comment for the simulator. Characters that could end it, or mean something to LLVM, become '_'.
void ptx_comment(Kernel *k, const char *text);

// Ends the whole launch with an error, where the i1 is false.
void ptx_fault_unless(Kernel *k, LLVMValueRef holds);

#endif
