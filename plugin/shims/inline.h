// What tidying a kernel needs that LLVM's C API lacks.
#ifndef TAWA_SHIMS_INLINE_H
#define TAWA_SHIMS_INLINE_H

#include <llvm-c/Core.h>
#include <stdbool.h>

LLVM_C_EXTERN_C_BEGIN

// Replaces a direct call by the callee's body, whatever its attributes say. False where LLVM cannot.
bool inline_call(LLVMValueRef call);

// Drops what would let LLVM assume that a float is finite, or that memory may be read early: fast-math flags,
// and the attributes to that effect on the function and its calls.
void drop_assumptions(LLVMValueRef function);

LLVM_C_EXTERN_C_END

#endif
