// One thread of a __global__ kernel as a plain function, and the loops that run it for a whole launch.
#ifndef TAWA_CUDA_THREAD_H
#define TAWA_CUDA_THREAD_H

#include "passes/kernel.h"

#include <stdint.h>

enum { AXES = 3, MAX_BLOCK_THREADS = 1024 };

// A thread's last parameters: x, y and z of each. Its loops take the first two kinds.
typedef enum Builtin { GRID_DIM, BLOCK_DIM, BLOCK_IDX, THREAD_IDX, BUILTIN_COUNT } Builtin;

static inline LLVMValueRef builtin_of(LLVMValueRef thread, Builtin builtin, unsigned axis) {
  return LLVMGetParam(thread, LLVMCountParams(thread) - (AXES * (BUILTIN_COUNT - builtin)) + axis);
}

// Replaces the prepared k->function by such a thread, with nothing of the GPU left in it, or reports why not.
void make_thread(Kernel *k);

// How the loops treat one axis of the launch, and what that asks of its dimensions.
typedef struct Axis {
  bool is_merged;  // threadIdx runs over the whole grid, and blockIdx is unused
  uint32_t block;  // the blockDim that the source is written for, or zero for any
  uint32_t widest; // the most threads in the grid
} Axis;

// Rewrites the thread k->function so that the loops over the three axes are those that C would have.
void simplify_axes(Kernel *k, Axis *axes);

// A function with the thread's attributes, and loops over the indices that it uses. `axes` may be null.
LLVMValueRef build_nest(Kernel *k, LLVMValueRef thread, const Axis *axes);

#endif
