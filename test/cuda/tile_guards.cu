// One thread runs a row of FlashAttention, and leaves at the diagonal. Its grid need not end with a tile of
// keys.
// REQUIRES: cuda-toolkit
// REQUIRES: long
// RUN: %tawa_cuda -I%root -O1 -mllvm -tawa-split=1 -Rpass=tawa %s %cuda_link -o %t 2>&1 | FileCheck %s
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 %t 2>&1 | FileCheck %s --check-prefix=RAN
#include "examples/cuda_example.h"

constexpr int D = 32, BN = 64;

// CHECK: runs a step late
// CHECK: variant 0: {{.*}}V loaded by TMA{{[^;]*}}; K loaded by TMA{{[^;]*}}; Q loaded by TMA
// RAN: attention ran on the simulator and agrees
#pragma tawa kernel
__global__ void attention(int L, int reach, const __half *Q, const __half *K, const __half *V, __half *O) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= L) return;
  float out[D] = {}, top = -1e30F, sum = 0;
#pragma tawa pipeline
  for (int n = 0; n < L; n += BN) {
    if (n > row) break;
    float s[BN] = {}, before = top;
    for (int j = 0; j < BN; j++) {
      if (n + j > row || n + j <= row - reach) continue;
      for (int d = 0; d < D; d++) s[j] += float(Q[row * D + d]) * float(K[(n + j) * D + d]);
      top = max(top, s[j]);
    }
    sum *= expf(before - top);
    for (float &element : out) element *= expf(before - top);
    for (int j = 0; j < BN; j++) {
      if (n + j > row || n + j <= row - reach) continue;
      sum += expf(s[j] - top);
      for (int d = 0; d < D; d++) out[d] += expf(s[j] - top) * float(V[(n + j) * D + d]);
    }
  }
  for (int d = 0; d < D; d++) O[row * D + d] = out[d] / sum;
}

int main() {
  int L = 200;
  Matrix Q(L, D), K(L, D), V(L, D), O(L, D);
  attention<<<2, 128>>>(L, 50, Q.data, K.data, V.data, O.data);
}
