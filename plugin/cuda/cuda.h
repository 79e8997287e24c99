// __global__ kernels. Clang compiles a .cu file for the GPU and then for the host, where a kernel is only a
// stub. So the first compilation packs each kernel's IR into the fat binary, and the second compiles it.
#ifndef TAWA_PLUGIN_CUDA_H
#define TAWA_PLUGIN_CUDA_H

#include "plugin/kernel.h"

// Unmarks the __global__ kernels, and returns whether there were any. On the GPU's side each stays as it is,
// and gains a parcel. On the host's it is compiled, and its stub offers each launch to the runtime before
// CUDA.
bool split_off_global_kernels(Arena *arena, LLVMModuleRef module);

void send_global_kernel(Arena *arena, LLVMValueRef function);
// The module that was sent for the stub k->function. Null after an error.
LLVMModuleRef receive_global_kernel(Kernel *k);

#endif
