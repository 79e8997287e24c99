// What a __global__ kernel cannot hold, and the ways of compiling that hide it from the host.
// REQUIRES: cuda-toolkit
// RUN: not %tawa_cuda -c %s -o %t.o -ferror-limit=0 -fno-caret-diagnostics 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not %tawa_cuda -c -DPLAIN %s -o %t.o -fgpu-rdc 2>&1 | FileCheck %s --check-prefix=RDC
// RUN: not %tawa_cuda -c -DPLAIN %s -o %t.o -Xcuda-fatbinary --compress-all 2>&1 | FileCheck %s --check-prefix=COMPRESSED
// RUN: not %tawa_cuda -c -DPLAIN %s -o %t.o --no-cuda-gpu-arch=sm_90a --cuda-gpu-arch=sm_80 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: not %tawa_cuda -fsyntax-only --cuda-host-only -DDEVICE %s 2>&1 | FileCheck %s --check-prefix=DEVICE

// RDC: errors.cu:[[@LINE+3]]:1: error: {{.*}} device code of 'plain'; compile this file without -fgpu-rdc
// COMPRESSED: errors.cu:[[@LINE+2]]:1: error: {{.*}} compressed{{.*}} -Xcuda-fatbinary --compress=false
// OTHER: errors.cu:[[@LINE+1]]:1: error: 'plain' is compiled for no GPU {{.*}} add --cuda-gpu-arch=sm_90a
#pragma tawa kernel
__global__ void plain(float *x) { x[threadIdx.x] = 1; }

#ifdef DEVICE
// DEVICE: errors.cu:[[@LINE+1]]:1: error: a kernel must be a host function or a __global__ one
#pragma tawa kernel
__device__ void helper(float *x) { *x = 1; }
#elif !defined PLAIN

__global__ void unmarked(float *x) {
  __shared__ float tile[32];
  tile[threadIdx.x] = atomicAdd(x, 1);
  __syncthreads();
  x[threadIdx.x] = __shfl_down_sync(~0U, tile[0], 1);
}

#pragma tawa kernel
__global__ void shared(float *x) {
  __shared__ float tile[32];
  // CHECK: errors.cu:[[@LINE+1]]:{{[0-9]+}}: error: a kernel cannot use __shared__ memory, {{.*}} make the tile a local array
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[31 - threadIdx.x];
}

#pragma tawa kernel
__global__ void dynamic(float *x) {
  extern __shared__ float room[];
  x[0] = room[1]; // CHECK: errors.cu:[[@LINE]]:{{[0-9]+}}: error: a kernel cannot use __shared__ memory
}

#pragma tawa kernel
__global__ void barrier(float *x) {
  x[threadIdx.x] = 1;
  __syncthreads(); // CHECK: errors.cu:[[@LINE]]:3: error: {{.*}} none can wait for another; drop the barrier
}

__device__ float warp_sum(float x) {
  // CHECK: errors.cu:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} cannot shuffle or vote; write the sum
  for (int i = 16; i; i /= 2) x += __shfl_xor_sync(~0U, x, i);
  return x;
}

#pragma tawa kernel
__global__ void shuffle(float *x) { x[threadIdx.x] = warp_sum(x[threadIdx.x]); }

#pragma tawa kernel
__global__ void atomic(const float *x, float *sum) {
  // CHECK: errors.cu:[[@LINE+1]]:3: error: {{.*}} atomic operations; give each output one thread
  atomicAdd(sum, x[threadIdx.x]);
}

#pragma tawa kernel
__global__ void ptx(unsigned *x) {
  // CHECK: errors.cu:[[@LINE+1]]:3: error: a kernel cannot hold inline PTX
  asm("mov.u32 %0, %%clock;" : "=r"(*x));
}

#pragma tawa kernel
__global__ void rounding(float *x) {
  *x = __fadd_ru(*x, 1); // CHECK: errors.cu:[[@LINE]]:8: error: {{.*}} needs 'llvm.nvvm.add.rp.f'
}

__constant__ float factor = 2;

#pragma tawa kernel
__global__ void constant(float *x) {
  *x = factor; // CHECK: errors.cu:[[@LINE]]:8: error: {{.*}} __constant__ variable, {{.*}} as an argument
}

#pragma tawa kernel
__global__ void prints(float *x) {
  printf("%f\n", *x); // CHECK: errors.cu:[[@LINE]]:3: error: a kernel cannot print or assert
}
#endif
