// The tile helpers work in a __global__ kernel, on __half, with the plugin and without.
// REQUIRES: cuda-toolkit
// REQUIRES: long
// RUN: %plain_cuda -I%root -Wno-unknown-pragmas -fsyntax-only %s
// RUN: %tawa_cuda -I%root -O2 -Rpass=tawa %s %cuda_link -o %t 2>&1 | FileCheck %s
// RUN: env TAWA_DEVICE=sim %t
#include "examples/cuda_example.h"

#include <tawa.h>

// CHECK: variant 0: {{.*}} A,B loaded by TMA
#pragma tawa kernel
__global__ void product(int M, int N, int K, const __half *A, const __half *B, __half *C) {
  int m = blockIdx.y * 128, n = blockIdx.x * 256;
  float acc[128][256];
  TAWA_FILL(acc, 0);
  for (int k = 0; k < K; k += 64) {
    __half a[128][64], b[256][64];
    TAWA_LOAD_STRIDED(a, A, K, M, K, m, k);
    TAWA_LOAD_STRIDED(b, B, K, N, K, n, k);
    TAWA_DOT_NT(acc, a, b);
  }
  TAWA_STORE_STRIDED(C, N, M, N, m, n, acc);
}

int main() {
  int M = 150, N = 264, K = 72;
  Matrix A(M, K), B(N, K), C(M, N);
  product<<<dim3(2, 2), 1>>>(M, N, K, A.data, B.data, C.data);
  return compare(C, M, N, K,
                 [&](int i, int j, int k) { return float(A.host[i * K + k]) * float(B.host[j * K + k]); });
}
