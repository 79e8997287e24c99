// Beside a sum of 256 columns there is room for half of another, and scores have more terms than the short
// accumulator is trusted with.
// RUN: %tawa_cc -O2 -mllvm -tawa-split=1 -mllvm -tawa-ptxas=%S/Inputs/no_ptxas -Rpass=tawa %s %tawa_link -o %t 2>&1 | FileCheck %s
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 %t
#include <math.h>
#include <tawa.h>

enum { D = 224, E = 256, L = 144 };

// CHECK: variant 0: tile(128, 64, 224) consumers(2) {{.*}}; Q loaded by TMA
#pragma tawa kernel precision(fp8)
static void attention(int n, const tawa_e4m3 Q[n][D], const tawa_e4m3 K[n][D], const tawa_e4m3 V[n][E],
                      float O[n][E]) {
  for (int i = 0; i < n; i++) {
    float s[n], max = -INFINITY, sum = 0;
    for (int j = 0; j < n; j++) {
      s[j] = 0;
      for (int d = 0; d < D; d++) s[j] += tawa_float(Q[i][d]) * tawa_float(K[j][d]);
      max = fmaxf(max, s[j]);
    }
    for (int j = 0; j < n; j++) sum += s[j] = expf(s[j] - max);
    for (int e = 0; e < E; e++) {
      O[i][e] = 0;
      for (int j = 0; j < n; j++) O[i][e] += s[j] / sum * tawa_float(V[j][e]);
    }
  }
}

static tawa_e4m3 queries[L][D], keys[L][D], values[L][E];
static float output[L][E];

static tawa_e4m3 draw(float most) {
  static unsigned state = 1;
  state = state * 1664525 + 1013904223;
  return tawa_to_e4m3(most * ((float)(state >> 8) * 0x1p-23F - 1));
}

int main(void) {
  for (int i = 0; i < L; i++) {
    for (int d = 0; d < D; d++) queries[i][d] = draw(0.5F), keys[i][d] = draw(1);
    for (int e = 0; e < E; e++) values[i][e] = draw(2);
  }
  attention(L, queries, keys, values, output);
  // In one run, the short accumulator would lose the last 96 terms beside the first.
  for (int i = 0; i < L; i++)
    for (int d = 0; d < D; d++) {
      queries[i][d] = tawa_to_e4m3(d ? 0.125F : 32);
      keys[i][d] = tawa_to_e4m3(d == 0 ? 32 : d >= 128 && i % 16 == 0 ? 0.5F : 0);
    }
  attention(L, queries, keys, values, output);
}
