// Head size 128 leaves a woven producer few registers. It keeps none for its start, or for the queries, in
// the loop.
// RUN: %tawa_cc -O2 -mllvm -tawa-ptxas=%ptxas -mllvm -tawa-target=sm_80 -Rpass=tawa -Rpass-missed=tawa \
// RUN:   -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not='v0_0 spills'
#include <math.h>

enum { D = 128 };

// CHECK: variant 0: tile(128, 64, 128) consumers(1)
// CHECK: grouped_v0_0 is launched with
#pragma tawa kernel split(1)
void grouped(int L, int H, int Hkv, float scale, const __bf16 Q[L][H][D], const __bf16 K[L][Hkv][D],
             const __bf16 V[L][Hkv][D], __bf16 O[L][H][D]) {
  for (int h = 0; h < H; h++)
    for (int i = 0; i < L; i++) {
      int kv = h / (H / Hkv);
      float s[L], max = -INFINITY, sum = 0, acc[D] = {0};
      for (int j = 0; j <= i; j++) {
        float dot = 0;
        for (int d = 0; d < D; d++) dot += (float)Q[i][h][d] * K[j][kv][d];
        s[j] = dot * scale;
        max = fmaxf(max, s[j]);
      }
      for (int j = 0; j <= i; j++) {
        float p = expf(s[j] - max);
        sum += p;
        for (int d = 0; d < D; d++) acc[d] += p * V[j][kv][d];
      }
      for (int d = 0; d < D; d++) O[i][h][d] = acc[d] / sum;
    }
}
