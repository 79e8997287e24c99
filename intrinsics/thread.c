#include "intrinsics/thread.h"

#include "passes/support/inspect.h"

#include <assert.h>
#include <string.h>

enum { ALL_LANES = -1, LAST_LANE = WARP_THREADS - 1 };

LLVMValueRef ptx_special(Kernel *k, const char *name) {
  return ir_intrinsic(k, arena_printf(k->arena, "llvm.nvvm.read.ptx.sreg.%s", name), NULL, NULL, 0);
}

LLVMValueRef ptx_thread(Kernel *k) {
  return ptx_inline(k, "mov.u32 $0, %tid.x;", "=r", ir_int(k, 32), NULL, 0);
}

LLVMValueRef ptx_lane(Kernel *k) { return ir_modulo(k, ptx_thread(k), WARP_THREADS); }

static LLVMValueRef shfl(Kernel *k, const char *intrinsic, LLVMValueRef members, LLVMValueRef word,
                         LLVMValueRef lane) {
  return ir_intrinsic(k, intrinsic, NULL, VALUES(members, word, lane, ir_i32(k, LAST_LANE)));
}

LLVMValueRef ptx_warp(Kernel *k) {
  return shfl(k, "llvm.nvvm.shfl.sync.idx.i32", ir_i32(k, ALL_LANES),
              ir_over(k, ptx_special(k, "tid.x"), WARP_THREADS), ir_i32(k, 0));
}

LLVMValueRef ptx_elect(Kernel *k) {
  LLVMValueRef outcome = ir_intrinsic(k, "llvm.nvvm.elect.sync", NULL, VALUES(ir_i32(k, ALL_LANES)));
  return LLVMBuildExtractValue(k->builder, outcome, 1, "elected");
}

LLVMValueRef ptx_shfl_xor(Kernel *k, LLVMValueRef value, unsigned mask) {
  return ptx_shfl_among(k, ir_i32(k, ALL_LANES), value, ir_i32(k, mask));
}

LLVMValueRef ptx_shfl_among(Kernel *k, LLVMValueRef members, LLVMValueRef value, LLVMValueRef mask) {
  LLVMTypeRef type = LLVMTypeOf(value);
  LLVMTypeRef bits = LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? type : ir_int(k, 8 * ir_bytes(type));
  unsigned count = (ir_bytes(type) + 3) / 4;
  LLVMTypeRef wide = ir_int(k, 32 * count), vector = LLVMVectorType(ir_int(k, 32), count);
  LLVMValueRef words = LLVMBuildZExt(k->builder, LLVMBuildBitCast(k->builder, value, bits, ""), wide, "");
  words = LLVMBuildBitCast(k->builder, words, vector, "");
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef word = LLVMBuildExtractElement(k->builder, words, ir_i32(k, i), "");
    word = shfl(k, "llvm.nvvm.shfl.sync.bfly.i32", members, word, mask);
    words = LLVMBuildInsertElement(k->builder, words, word, ir_i32(k, i), "");
  }
  words = LLVMBuildTrunc(k->builder, LLVMBuildBitCast(k->builder, words, wide, ""), bits, "");
  return LLVMBuildBitCast(k->builder, words, type, "");
}

LLVMValueRef ptx_vote_any(Kernel *k, LLVMValueRef condition) {
  return ir_intrinsic(k, "llvm.nvvm.vote.any.sync", NULL, VALUES(ir_i32(k, ALL_LANES), condition));
}

void ptx_barrier_sync(Kernel *k, LLVMValueRef id, unsigned threads) {
  ir_intrinsic(k, "llvm.nvvm.barrier.cta.sync.aligned.count", NULL, VALUES(id, ir_i32(k, threads)));
}

void ptx_barrier_arrive(Kernel *k, LLVMValueRef id, unsigned threads) {
  ir_intrinsic(k, "llvm.nvvm.barrier.cta.arrive.aligned.count", NULL, VALUES(id, ir_i32(k, threads)));
}

void ptx_warp_sync(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.bar.warp.sync", NULL, VALUES(ir_i32(k, ALL_LANES)));
}

void ptx_block_sync(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, VALUES(ir_i32(k, 0)));
}

void ptx_cluster_sync(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.barrier.cluster.arrive.relaxed", NULL, NULL, 0);
  ir_intrinsic(k, "llvm.nvvm.barrier.cluster.wait", NULL, NULL, 0);
}

void ptx_lanes_meet(Kernel *k, LLVMValueRef members) {
  ir_intrinsic(k, "llvm.nvvm.bar.warp.sync", NULL, VALUES(members));
}

void ptx_barrier_meet(Kernel *k, LLVMValueRef id, LLVMValueRef threads) {
  ir_intrinsic(k, "llvm.nvvm.barrier.cta.sync.count", NULL, VALUES(id, threads));
}

void ptx_cluster_meet(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.barrier.cluster.arrive", NULL, NULL, 0);
  ir_intrinsic(k, "llvm.nvvm.barrier.cluster.wait", NULL, NULL, 0);
}

void ptx_prefetch(Kernel *k, LLVMValueRef address, LLVMValueRef wanted) {
  ptx_inline(k, "@$1 prefetch.L2 [$0];", "l,b", ir_void(k), VALUES(address, wanted));
}

LLVMValueRef ptx_mapa(Kernel *k, LLVMValueRef shared, LLVMValueRef rank) {
  return ir_intrinsic(k, "llvm.nvvm.mapa.shared.cluster", NULL, VALUES(shared, rank));
}

// ptxas moves a load past anything but a use of its value, so this is a store that is never made.
void ptx_pin_loads(Kernel *k, Values loaded) {
  LLVMValueRef mixed = ir_i32(k, 0);
  LIST_EACH (value, loaded) {
    LLVMTypeRef type = LLVMTypeOf(value);
    unsigned bytes = LLVMGetTypeKind(type) == LLVMVectorTypeKind
                         ? LLVMGetVectorSize(type) * ir_bytes(LLVMGetElementType(type))
                         : ir_bytes(type);
    if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind) {
      value = ir_resize(k, value, bytes > 4 ? 32 : LLVMGetIntTypeWidth(type));
    } else if (bytes > 4) {
      value = LLVMBuildBitCast(k->builder, value, LLVMVectorType(ir_int(k, 32), bytes / 4), "");
      value = LLVMBuildExtractElement(k->builder, value, ir_i32(k, 0), "");
    } else {
      value = LLVMBuildBitCast(k->builder, value, ir_int(k, 8 * bytes), "");
    }
    mixed = LLVMBuildXor(k->builder, LLVMBuildZExt(k->builder, value, ir_int(k, 32), ""), mixed, "");
  }
  ptx_inline(
      k,
      "{ .reg .u32 n; .reg .pred p; mov.u32 n, %nctaid.x; setp.eq.u32 p, n, 0; @p st.shared.u32 [n], $0; }",
      "r", ir_void(k), VALUES(mixed));
}

static const char stream_wait[] = "llvm.nvvm.griddepcontrol.wait";

bool ptx_follows_stream(LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) && strcmp(ir_name(LLVMGetCalledValue(instruction)), stream_wait) == 0;
}

static void let_next_start(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.griddepcontrol.launch.dependents", NULL, NULL, 0);
}

void ptx_await_stream(Kernel *k) { ir_intrinsic(k, stream_wait, NULL, NULL, 0); }

void ptx_follow_stream(Kernel *k) {
  if (!target_of(k)->is_since_hopper) return;
  ptx_await_stream(k);
  let_next_start(k);
}

void ptx_join_stream(Kernel *k) {
  ptx_inline(k, "fence.acq_rel.gpu;", "~{memory}", ir_void(k), NULL, 0);
  let_next_start(k);
}

void ptx_lead_stream(Kernel *k) {
  ptx_await_stream(k);
  ptx_join_stream(k);
}

void ptx_setmaxnreg(Kernel *k, bool acquire, unsigned count) {
  assert(count >= 24 && count <= 256 && count % REGISTER_STEP == 0);
  const char *name =
      acquire ? "llvm.nvvm.setmaxnreg.inc.sync.aligned.u32" : "llvm.nvvm.setmaxnreg.dec.sync.aligned.u32";
  ir_intrinsic(k, name, NULL, VALUES(ir_i32(k, count)));
}

LLVMValueRef ptx_shared_address(Kernel *k, unsigned offset) {
  const char *name = "tawa_shared";
  LLVMValueRef memory = LLVMGetNamedGlobal(k->module, name);
  if (!memory) {
    memory = LLVMAddGlobalInAddressSpace(k->module, LLVMArrayType2(ir_int(k, 8), 0), name, SHARED_SPACE);
    LLVMSetAlignment(memory, SWIZZLE_ROWS * SWIZZLE_MAX_BYTES);
  }
  return ir_plus(k, LLVMConstPtrToInt(memory, ir_int(k, 32)), offset);
}

LLVMValueRef ptx_after(Kernel *k, LLVMValueRef value, LLVMValueRef awaited) {
  return ptx_inline(k, "{ .reg .b32 more; or.b32 more, $2, 0x40000000; min.u32 $0, $1, more; }", "=r,r,r",
                    ir_int(k, 32), VALUES(value, awaited));
}

LLVMValueRef ptx_opaque(Kernel *k, LLVMValueRef index) {
  return ptx_inline(k, "", "=r,0", LLVMTypeOf(index), VALUES(index));
}

LLVMValueRef ptx_inline(Kernel *k, const char *text, const char *constraints, LLVMTypeRef result,
                        LLVMValueRef *arguments, unsigned count) {
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, count);
  for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
  LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
  LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true,
                                       false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(k->builder, type, code, arguments, count, "");
  ir_add_attribute(k, call, LLVMAttributeFunctionIndex, "convergent", 0);
  ir_add_attribute(k, call, LLVMAttributeFunctionIndex, "nounwind", 0);
  return call;
}

void ptx_comment(Kernel *k, const char *text) {
  static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,.= ";
  char *comment = arena_printf(k->arena, "// %s", text);
  for (char *at = comment + 2; *at; at++)
    if (!strchr(safe, *at)) *at = '_';
  ptx_inline(k, comment, "", ir_void(k), NULL, 0);
}

// A store to address zero, since with a `trap` ptxas ignores the registers that setmaxnreg acquires.
void ptx_fault_unless(Kernel *k, LLVMValueRef holds) {
  ptx_inline(k, "{ .reg .u64 null; mov.u64 null, 0; @!$0 st.global.u64 [null], null; }", "b", ir_void(k),
             VALUES(holds));
}
