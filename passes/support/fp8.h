// LLVM has no 8-bit floats. So they are i8, and take their meaning from calls to four pure declarations:
// `float e4m3.decode(i8)`, `i8 e4m3.encode(float)`, and the same for e5m2.
#ifndef TAWA_FP8_CALLS_H
#define TAWA_FP8_CALLS_H

#include "passes/kernel.h"

// The tile IR holds these numbers. The coarser format comes later.
typedef enum Fp8 { FP8_NONE, FP8_E4M3, FP8_E5M2, FP8_END } Fp8;
typedef enum Coding { DECODE, ENCODE } Coding;

const char *fp8_name(Fp8 format);
LLVMValueRef fp8_declaration(LLVMModuleRef module, Coding coding, Fp8 format);
// The format that the callee converts in this direction, if it is one of the declarations.
Fp8 fp8_of_callee(LLVMValueRef callee, Coding coding);
bool fp8_is_conversion(LLVMValueRef callee);
// What a conversion makes of a constant.
LLVMValueRef fp8_fold(LLVMValueRef callee, LLVMValueRef constant);

// Puts the declarations in place of the functions of tawa.h, which inlining would turn into bit tricks.
void fp8_recognise(Kernel *k);

#endif
