#include "intrinsics/mbarrier.h"

#include "intrinsics/thread.h"

static LLVMValueRef local(Kernel *k, LLVMValueRef barrier) { return ir_pointer_at(k, barrier, SHARED_SPACE); }

void ptx_mbarrier_init(Kernel *k, LLVMValueRef barrier, LLVMValueRef arrivals) {
  ir_intrinsic(k, "llvm.nvvm.mbarrier.init.shared", NULL, VALUES(local(k, barrier), arrivals));
}

void ptx_fence_mbarrier_init(Kernel *k) {
  if (!target_of(k)->has_tma) return;
  ir_intrinsic(k, "llvm.nvvm.fence.mbarrier_init.release.cluster", NULL, NULL, 0);
}

void ptx_mbarrier_arrive(Kernel *k, LLVMValueRef barrier) {
  if (target_of(k)->has_tma)
    ir_intrinsic(k, "llvm.nvvm.mbarrier.arrive.scope.cta.space.cta", NULL,
                 VALUES(local(k, barrier), ir_i32(k, 1)));
  else
    ir_intrinsic(k, "llvm.nvvm.mbarrier.arrive.shared", NULL, VALUES(local(k, barrier)));
}

static LLVMValueRef remote(Kernel *k, LLVMValueRef shared, LLVMValueRef rank) {
  return LLVMBuildPtrToInt(k->builder, ptx_mapa(k, shared, rank), ir_int(k, 32), "");
}

// A release of all memory to the cluster would wait for the whole GPU.
void ptx_release_shared(Kernel *k) {
  ptx_inline(k, "fence.release.sync_restrict::shared::cta.cluster;", "~{memory}", ir_void(k), NULL, 0);
}

void ptx_mbarrier_arrive_in(Kernel *k, LLVMValueRef barrier, LLVMValueRef rank) {
  ptx_inline(k, "mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [$0];", "r,~{memory}", ir_void(k),
             VALUES(remote(k, local(k, barrier), rank)));
}

void ptx_mbarrier_arrive_expect(Kernel *k, LLVMValueRef barrier, LLVMValueRef bytes) {
  ir_intrinsic(k, "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta", NULL,
               VALUES(local(k, barrier), bytes));
}

// Inline PTX hides the spin from LLVM, which would otherwise see every pipelined loop as an outer loop.
static void spin(Kernel *k, const char *scope, LLVMValueRef barrier, LLVMValueRef parity) {
  ptx_inline(
      k,
      arena_printf(k->arena,
                   "{ .reg .pred over; WAIT: mbarrier.try_wait.parity%s.shared::cta.b64 over, [$0], $1; "
                   "@!over bra WAIT; }",
                   scope),
      "r,r,~{memory}", ir_void(k), VALUES(barrier, parity));
}

// The vote tells ptxas that the warp stays together, and so may keep what it shares in uniform registers.
static void poll(Kernel *k, LLVMValueRef barrier, LLVMValueRef parity) {
  ptx_inline(k,
             "{ .reg .pred over; WAIT: mbarrier.test_wait.parity.shared.b64 over, [$0], $1; "
             "vote.sync.all.pred over, over, -1; @!over bra.uni WAIT; }",
             "r,r,~{memory}", ir_void(k), VALUES(barrier, parity));
}

void ptx_mbarrier_wait(Kernel *k, LLVMValueRef barrier, LLVMValueRef parity) {
  if (target_of(k)->has_tma)
    spin(k, "", barrier, parity);
  else
    poll(k, barrier, parity);
}

void ptx_mbarrier_wait_in_cluster(Kernel *k, LLVMValueRef barrier, LLVMValueRef parity) {
  spin(k, ".relaxed.cluster", barrier, parity);
  ptx_inline(k, "fence.acquire.sync_restrict::shared::cluster.cluster;", "~{memory}", ir_void(k), NULL, 0);
}

void ptx_store_async(Kernel *k, LLVMValueRef shared, LLVMValueRef word, LLVMValueRef barrier,
                     LLVMValueRef rank) {
  LLVMValueRef place = remote(k, shared, rank);
  barrier = remote(k, local(k, barrier), rank);
  ptx_inline(k, "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [$0], $1, [$2];",
             "r,r,r,~{memory}", ir_void(k), VALUES(place, word, barrier));
}
