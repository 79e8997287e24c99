// Loads from global memory by single threads, and their asynchronous copies to shared memory.
#ifndef TAWA_INTRINSICS_COPY_H
#define TAWA_INTRINSICS_COPY_H

#include "intrinsics/target.h"
#include "passes/support/build.h"

enum { COPY_BYTES = 16, COPY_WORD_BYTES = 4 };

// The scalar at a pointer to global memory, or zero where the i1 is false.
LLVMValueRef ptx_load_if(Kernel *k, LLVMValueRef condition, LLVMValueRef pointer, LLVMTypeRef type);

// Fills `size` bytes at an i32 address with the first `bytes` from an i64 one, and then zeros. Both are
// aligned.
void ptx_cp_async(Kernel *k, unsigned size, LLVMValueRef address, LLVMValueRef source, LLVMValueRef bytes);
// Holds the barrier's phase open until this thread's copies so far have landed. It is no arrival of its own.
void ptx_cp_async_hold(Kernel *k, LLVMValueRef barrier);
// Arrives once they have.
void ptx_cp_async_arrive(Kernel *k, LLVMValueRef barrier);

// The i64 that another lane holds.
LLVMValueRef ptx_shfl_wide(Kernel *k, LLVMValueRef value, LLVMValueRef lane);

#endif
