#include "intrinsics/tma.h"

#include "intrinsics/thread.h"

#include <assert.h>

static LLVMValueRef cache_policy(Kernel *k, TmaBox box) {
  if (!box.is_used_once) return ir_i64(k, 0);
  return ptx_inline(k, "createpolicy.fractional.L2::evict_first.b64 $0, 1.0;", "=l", ir_int(k, 64), NULL, 0);
}

static void copy_box(Kernel *k, const char *direction, Values arguments, TmaBox box, LLVMValueRef *trailing,
                     unsigned count) {
  assert(box.coordinates.count >= 1 && box.coordinates.count <= 5);
  LIST_PUSH(k->arena, arguments, box.map);
  LIST_EACH (coordinate, box.coordinates) LIST_PUSH(k->arena, arguments, coordinate);
  for (unsigned i = 0; i < count; i++) LIST_PUSH(k->arena, arguments, trailing[i]);
  const char *name =
      arena_printf(k->arena, "llvm.nvvm.cp.async.bulk.tensor.%s.tile.%ud", direction, box.coordinates.count);
  ir_intrinsic(k, name, NULL, arguments.items, arguments.count);
}

// For sm_120, ptxas makes a call of a copy to the cluster's memory, and then ignores setmaxnreg.
static bool stays_in_block(Kernel *k) { return !target_of(k)->has_wgmma; }

static LLVMValueRef destination(Kernel *k, LLVMValueRef address) {
  return ir_pointer_at(k, address, stays_in_block(k) ? SHARED_SPACE : CLUSTER_SPACE);
}

void ptx_tma_load(Kernel *k, TmaBox box, LLVMValueRef barrier, LLVMValueRef block_mask) {
  Values leading = {0};
  LIST_PUSH(k->arena, leading, destination(k, box.address));
  LIST_PUSH(k->arena, leading, ir_pointer_at(k, barrier, SHARED_SPACE));
  if (stays_in_block(k)) {
    assert(!block_mask);
    copy_box(k, "g2s.cta", leading, box, VALUES(cache_policy(k, box), ir_i1(k, box.is_used_once)));
    return;
  }
  LLVMValueRef mask = ir_resize(k, block_mask ? block_mask : ir_i32(k, 0), 16);
  LLVMValueRef cache_hint = cache_policy(k, box), hinted = ir_i1(k, box.is_used_once),
               block_group = ir_i32(k, 0);
  copy_box(k, "g2s", leading, box,
           VALUES(mask, cache_hint, ir_i1(k, block_mask != NULL), hinted, block_group));
}

void ptx_tma_load_zeros(Kernel *k, LLVMValueRef address, unsigned bytes, LLVMValueRef barrier) {
  enum { MOST_BYTES = TMA_MAX_BOX * SWIZZLE_MAX_BYTES };
  assert(bytes <= MOST_BYTES && bytes % TMA_ALIGNMENT == 0);
  const char *name = "tawa_zero_box";
  LLVMValueRef zeros = LLVMGetNamedGlobal(k->module, name);
  if (!zeros) {
    LLVMTypeRef type = LLVMArrayType2(ir_int(k, 8), MOST_BYTES);
    zeros = LLVMAddGlobalInAddressSpace(k->module, type, name, GLOBAL_SPACE);
    LLVMSetInitializer(zeros, LLVMConstNull(type));
    LLVMSetLinkage(zeros, LLVMInternalLinkage);
    LLVMSetAlignment(zeros, SWIZZLE_MAX_BYTES);
  }
  LLVMValueRef mask = ir_resize(k, ir_i32(k, 0), 16), cache_hint = ir_i64(k, 0), no = ir_i1(k, false);
  LLVMValueRef to = destination(k, address), full = ir_pointer_at(k, barrier, SHARED_SPACE),
               size = ir_i32(k, bytes);
  if (stays_in_block(k))
    ir_intrinsic(k, "llvm.nvvm.cp.async.bulk.global.to.shared.cta", NULL,
                 VALUES(to, full, zeros, size, cache_hint, no));
  else
    ir_intrinsic(k, "llvm.nvvm.cp.async.bulk.global.to.shared.cluster", NULL,
                 VALUES(to, full, zeros, size, mask, cache_hint, no, no));
}

void ptx_tma_store(Kernel *k, TmaBox box) {
  Values leading = {0};
  LIST_PUSH(k->arena, leading, ir_pointer_at(k, box.address, SHARED_SPACE));
  LLVMValueRef cache_hint = cache_policy(k, box), hinted = ir_i1(k, box.is_used_once);
  copy_box(k, "s2g", leading, box, VALUES(cache_hint, hinted));
}

void ptx_tma_store_commit(Kernel *k) {
  if (target_of(k)->has_tma) ir_intrinsic(k, "llvm.nvvm.cp.async.bulk.commit.group", NULL, NULL, 0);
}

void ptx_tma_store_wait(Kernel *k, unsigned pending) {
  if (target_of(k)->has_tma)
    ir_intrinsic(k, "llvm.nvvm.cp.async.bulk.wait.group.read", NULL, VALUES(ir_i32(k, pending)));
}

void ptx_prefetch_tensor_map(Kernel *k, LLVMValueRef map) {
  ir_intrinsic(k, "llvm.nvvm.prefetch.tensormap", LLVMTypeOf(map), VALUES(map));
}

void ptx_fence_proxy_async(Kernel *k) {
  if (target_of(k)->has_tma) ir_intrinsic(k, "llvm.nvvm.fence.proxy.async.shared_cta", NULL, NULL, 0);
}

void ptx_fence_global_proxy(Kernel *k) {
  if (target_of(k)->has_tma) ir_intrinsic(k, "llvm.nvvm.fence.proxy.async.global", NULL, NULL, 0);
}
