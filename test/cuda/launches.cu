// Which launches Tawa takes, and which it leaves to CUDA. The linker puts a spy in place of CUDA's launch.
// REQUIRES: cuda-toolkit
// RUN: %tawa_cuda --cuda-gpu-arch=sm_80 -O2 %s -o %t %cuda_link -Wl,--wrap=cudaLaunchKernel
// RUN: env TAWA_DEVICE=sim %t 2>&1 | FileCheck %s --check-prefixes=CHECK,SIM --implicit-check-not=CUDA --implicit-check-not=tawa:
// RUN: env TAWA_DEVICE=cpu %t 2>&1 | FileCheck %s --check-prefixes=CHECK --implicit-check-not=CUDA --implicit-check-not=tawa:
#include <stdio.h>
#include <tawa.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name
extern "C" cudaError_t __wrap_cudaLaunchKernel(const void *, dim3 grid, dim3 block, void **, size_t,
                                               cudaStream_t) {
  fprintf(stderr, "CUDA gets %u x %u\n", grid.x, block.x);
  return cudaSuccess;
}

#pragma tawa kernel
static __global__ void __launch_bounds__(512) count(int *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = i + 1;
}

__global__ void unmarked(int *x) { *x = 1; }

#pragma tawa kernel
__global__ void by_fours(int *x) { x[blockIdx.x * 4 + threadIdx.x] = 1; }

// Each of these strides, but depends on the launch, and so must not become one plain loop.
#pragma tawa kernel
__global__ void partial_sums(int n, int *x) {
  int first = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  for (int i = first; i < n; i += gridDim.x * blockDim.x) sum += i;
  x[first] = sum;
}

#pragma tawa kernel
__global__ void rounds(int n, int *x) {
  int round = 1;
  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = round++;
}

#pragma tawa kernel
__global__ void two_roles(int *x) {
  if (threadIdx.x)
    x[1] = 2;
  else
    x[0] = 1;
}

static int x[12];

static void show(const char *name) {
  fprintf(stderr, "%s:", name);
  for (int &element : x) fprintf(stderr, " %d", element), element = 0;
  fprintf(stderr, "\n");
}

int main() {
  tawa_set_error_handler([](const char *message) { fprintf(stderr, "handled: %s\n", message); });
  count<<<0, 4>>>(x);              // CHECK: CUDA gets 0 x 4
  count<<<1, dim3(2, 0)>>>(x);     // CHECK: CUDA gets 1 x 2
  count<<<1, 1025>>>(x);           // CHECK: CUDA gets 1 x 1025
  count<<<1, dim3(1, 1, 65)>>>(x); // CHECK: CUDA gets 1 x 1
  count<<<dim3(2, 65536), 1>>>(x); // CHECK: CUDA gets 2 x 1
  count<<<1, dim3(3, 200)>>>(x);   // CHECK: CUDA gets 1 x 3
  count<<<1, 5, 1 << 20>>>(x);     // CHECK: CUDA gets 1 x 5
  unmarked<<<7, 7>>>(x);           // CHECK: CUDA gets 7 x 7
  show("untouched");               // CHECK: untouched: 0 0 0 0 0 0 0 0 0 0 0 0

  int *device = (int *)tawa_alloc(sizeof x);
  tawa_copy(device, x, sizeof x);
  count<<<3, 3, 1024>>>(device);
  tawa_copy(x, device, sizeof x);
  show("device memory"); // CHECK: device memory: 1 2 3 4 5 6 7 8 9 0 0 0

  by_fours<<<2, 4>>>(x);
  show("as meant"); // CHECK: as meant: 1 1 1 1 1 1 1 1 0 0 0 0
  // SIM: tawa: {{.*}} by_fours runs as it was written, without Tawa: {{.*}} blockDim.x = 4, but the launch has 3
  by_fours<<<3, 3>>>(x);
  show("with gaps"); // CHECK: with gaps: 1 1 1 0 1 1 1 0 1 1 1 0
  by_fours<<<2, 5>>>(x);
  show("overlapping");        // CHECK: overlapping: 1 1 1 1 1 1 1 1 1 0 0 0
  by_fours<<<2, 3>>>(device); // SIM: handled: {{.*}} the launch has 3, and 'x' is in the simulator's memory

  partial_sums<<<2, 2>>>(10, x);
  show("partial sums"); // CHECK: partial sums: 12 15 8 10 0 0 0 0 0 0 0 0
  rounds<<<1, 4>>>(10, x);
  show("rounds"); // CHECK: rounds: 1 1 1 1 2 2 2 2 3 3 0 0
  two_roles<<<1, 3>>>(x);
  show("two roles"); // CHECK: two roles: 1 2 0 0 0 0 0 0 0 0 0 0
}
