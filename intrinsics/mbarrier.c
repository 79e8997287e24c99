#include "intrinsics/mbarrier.h"

#include "intrinsics/thread.h"

#include <assert.h>

static LLVMValueRef local(Kernel *k, LLVMValueRef barrier) { return ir_pointer_at(k, barrier, SHARED_SPACE); }

void ptx_mbarrier_init(Kernel *k, LLVMValueRef barrier, LLVMValueRef arrivals) {
  ir_intrinsic(k, "llvm.nvvm.mbarrier.init.shared", NULL, VALUES(local(k, barrier), arrivals));
}

void ptx_fence_mbarrier_init(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.fence.mbarrier_init.release.cluster", NULL, NULL, 0);
}

void ptx_mbarrier_arrive(Kernel *k, LLVMValueRef barrier) {
  ir_intrinsic(k, "llvm.nvvm.mbarrier.arrive.scope.cta.space.cta", NULL,
               VALUES(local(k, barrier), ir_i32(k, 1)));
}

void ptx_mbarrier_arrive_in(Kernel *k, LLVMValueRef barrier, LLVMValueRef rank) {
  LLVMValueRef remote =
      ir_intrinsic(k, "llvm.nvvm.mapa.shared.cluster", NULL, VALUES(local(k, barrier), rank));
  ir_intrinsic(k, "llvm.nvvm.mbarrier.arrive.scope.cta.space.cluster", NULL, VALUES(remote, ir_i32(k, 1)));
}

void ptx_mbarrier_arrive_expect(Kernel *k, LLVMValueRef barrier, unsigned bytes) {
  assert(bytes < 1U << 20);
  ir_intrinsic(k, "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta", NULL,
               VALUES(local(k, barrier), ir_i32(k, bytes)));
}

// Inline PTX hides the spin from LLVM, which would otherwise see every pipelined loop as an outer loop.
void ptx_mbarrier_wait(Kernel *k, LLVMValueRef barrier, LLVMValueRef parity) {
  ptx_inline(
      k,
      "{ .reg .pred over; WAIT: mbarrier.try_wait.parity.shared::cta.b64 over, [$0], $1; @!over bra WAIT; }",
      "r,r,~{memory}", ir_void(k), VALUES(barrier, parity));
}
