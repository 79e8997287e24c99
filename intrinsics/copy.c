#include "intrinsics/copy.h"

#include "intrinsics/fp8.h"
#include "passes/support/inspect.h"

#include <assert.h>
#include <string.h>

void ptx_cp_async(Kernel *k, unsigned size, LLVMValueRef address, LLVMValueRef source, LLVMValueRef bytes) {
  assert(size == COPY_BYTES || size == COPY_WORD_BYTES);
  ir_intrinsic(
      k,
      size == COPY_BYTES ? "llvm.nvvm.cp.async.cg.shared.global.16.s"
                         : "llvm.nvvm.cp.async.ca.shared.global.4.s",
      NULL, VALUES(ir_pointer_at(k, address, SHARED_SPACE), ir_pointer_at(k, source, GLOBAL_SPACE), bytes));
}

void ptx_cp_async_hold(Kernel *k, LLVMValueRef barrier) {
  ir_intrinsic(k, "llvm.nvvm.cp.async.mbarrier.arrive.shared", NULL,
               VALUES(ir_pointer_at(k, barrier, SHARED_SPACE)));
}

void ptx_cp_async_arrive(Kernel *k, LLVMValueRef barrier) {
  ir_intrinsic(k, "llvm.nvvm.cp.async.mbarrier.arrive.noinc.shared", NULL,
               VALUES(ir_pointer_at(k, barrier, SHARED_SPACE)));
}

// LLVM's `memory(read)`: the low bit of the pair that each kind of memory has.
enum { ONLY_READS = 0x555 };

LLVMValueRef ptx_load_if(Kernel *k, LLVMValueRef condition, LLVMValueRef pointer, LLVMTypeRef type) {
  unsigned bits = 8 * ir_bytes(type), held = bits < 16 ? 16 : bits;
  const char *text = arena_printf(k->arena, "mov.b%u $0, 0; @$1 ld.global.u%u $0, [$2];", held, bits);
  const char *constraints = held == 16 ? "=&h,b,l" : held == 32 ? "=&r,b,l" : "=&l,b,l";
  pointer = LLVMBuildAddrSpaceCast(k->builder, pointer, ir_pointer(k, GLOBAL_SPACE), "");
  LLVMTypeRef signature = LLVMFunctionType(
      ir_int(k, held), (LLVMTypeRef[]){LLVMTypeOf(condition), LLVMTypeOf(pointer)}, 2, false);
  LLVMValueRef code = LLVMGetInlineAsm(signature, text, strlen(text), constraints, strlen(constraints), false,
                                       false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(k->builder, signature, code, VALUES(condition, pointer), "");
  ir_add_attribute(k, call, LLVMAttributeFunctionIndex, "memory", ONLY_READS);
  ir_add_attribute(k, call, LLVMAttributeFunctionIndex, "nounwind", 0);
  ir_add_attribute(k, call, LLVMAttributeFunctionIndex, "willreturn", 0);
  return LLVMBuildBitCast(k->builder, ir_resize(k, call, bits), type, "");
}

LLVMValueRef ptx_shfl_wide(Kernel *k, LLVMValueRef value, LLVMValueRef lane) {
  LLVMValueRef words[2];
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef word = ptx_shfl(k, ir_resize(k, ir_over(k, value, 1LL << (32 * i)), 32), lane);
    words[i] = LLVMBuildZExt(k->builder, word, ir_int(k, 64), "");
  }
  return ir_or(k, words[0], ir_times(k, words[1], 1LL << 32));
}
