// CUDA's types and functions as plain C's. tawa-prepare calls both, so they serve host functions too.
#ifndef TAWA_CUDA_H
#define TAWA_CUDA_H

#include "passes/kernel.h"

// Gives the functions of cuda_fp16.h, cuda_bf16.h and libdevice bodies that say what they mean. Must come
// before inlining, which leaves inline PTX and bit tricks.
void define_cuda_library(Kernel *k);

// __half and __nv_bfloat16 wrap a 16-bit integer. Loads, stores and phis of those become ones of floats.
void retype_halves(Kernel *k);

#endif
