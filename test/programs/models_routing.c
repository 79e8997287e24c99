// Kernels that choose, as models write them: routers, padded lists, a median, greedy decoding and paged
// caches.
// REQUIRES: long
// RUN: %tawa_cc -O2 -mllvm -tawa-split=1 -Rpass=tawa -Rpass-missed=tawa %s %tawa_link -o %t 2> %t.remarks
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SMS=3 TAWA_CHECK=1 %t
// RUN: FileCheck %s < %t.remarks
#include "Inputs/models.h"

// The arrays are the host's, so the plan must bound what `p[best]` reads.
// CHECK: weights is computed by threads
// CHECK-NOT: runs in order
#pragma tawa kernel
static void route(int tokens, int experts, const float *gating, float *weights, int *ids) {
  for (int t = 0; t < tokens; t++) {
    float p[experts], top = -INFINITY, total = 0;
    for (int e = 0; e < experts; e++) top = fmaxf(top, gating[t * experts + e]);
    for (int e = 0; e < experts; e++) p[e] = expf(gating[t * experts + e] - top);
    for (int k = 0; k < 2; k++) {
      int best = 0;
      for (int e = 1; e < experts; e++)
        if (p[e] > p[best]) best = e;
      ids[2 * t + k] = best;
      total += weights[2 * t + k] = p[best];
      p[best] = -1;
    }
    for (int k = 0; k < 2; k++) weights[2 * t + k] /= total;
  }
}
TRY(route, M, N + 2, floats(M *(N + 2)), floats(2 * M), below(2 * M, 1))

// CHECK: word is computed by threads
#pragma tawa kernel
static void nearest(int rows, int codes, const float *distance, const int *words, int *word) {
  for (int i = 0; i < rows; i++) {
    int best = -1;
    for (int j = 0; j < codes; j++)
      if (best < 0 || distance[i * codes + j] < distance[i * codes + best]) best = j;
    word[i] = best < 0 ? 0 : words[best];
  }
}
TRY(nearest, M, N, floats(M *N), below(N, 1000), below(M, 1))

// CHECK: pooled is computed by threads
#pragma tawa kernel
static void mean_until_padding(int B, int T, int D, const int *tokens, const float *table, float *pooled,
                               int *labels) {
  for (int b = 0; b < B; b++) {
    int t = 0;
    memset(pooled + b * D, 0, D * sizeof *pooled);
    for (; t < T && tokens[b * T + t]; t++) {
      labels[b * T + t] = tokens[b * T + t];
      for (int d = 0; d < D; d++) pooled[b * D + d] += table[tokens[b * T + t] * D + d];
    }
    for (int d = 0; d < D; d++) pooled[b * D + d] /= (float)t + 1;
    for (; t < T; t++) labels[b * T + t] = -100;
  }
}
TRY(mean_until_padding, M, N, K, below(M *N, 9), floats(9 * K), floats(M *K), below(M *N, 1))

// CHECK: median is computed by threads
#pragma tawa kernel
static void median_of_nine(int n, const int8_t *x, int8_t *median) {
  for (int i = 0; i < n; i++) {
    int8_t p[9];
    memcpy(p, x + i, sizeof p);
    for (int a = 0; a < 5; a++)
      for (int b = a + 1; b < 9; b++)
        if (p[b] < p[a]) {
          int8_t less = p[b];
          p[b] = p[a];
          p[a] = less;
        }
    median[i] = p[4];
  }
}
TRY(median_of_nine, M, bytes(M + 8), bytes(M))

static float from_bfloat_bits(uint16_t bits) {
  union {
    uint32_t bits;
    float real;
  } wide = {(uint32_t)bits << 16};
  return wide.real;
}

// CHECK: a launch before runs this loop on the tensor cores
// CHECK: x,W loaded by TMA
#pragma tawa kernel
static void greedy(int B, int V, int K, const uint16_t *x, const uint16_t *W, int *token) {
  for (int b = 0; b < B; b++) {
    float best = -INFINITY;
    token[b] = 0;
    for (int v = 0; v < V; v++) {
      float logit = 0;
      for (int k = 0; k < K; k++) logit += from_bfloat_bits(x[b * K + k]) * from_bfloat_bits(W[v * K + k]);
      if (logit > best) best = logit, token[b] = v;
    }
  }
}
TRY(greedy, M, N, K, bfloats(M *K), bfloats(N *K), below(M, 1))

// A loop over pages round one over slots, with a scale for each value. Remarks use the C's names, though the
// function has several variables of each.
// CHECK: 'acc' is fused with 'm':
// CHECK: variant 0: tile(
#pragma tawa kernel
static void paged(int B, int page, const half Q[B][4][64], const half *keys, const half *values,
                  const half *scales, const int *first, const int *table, const int *in_last,
                  half O[B][4][64]) {
  for (int m = 0; m < B; m++)
    for (int acc = 0; acc < 256; acc++) O[m][acc / 64][acc % 64] = 0;
  for (int b = 0; b < B; b++)
    for (int h = 0; h < 4; h++) {
      float m = -INFINITY, acc[64] = {0};
      for (int p = first[b]; p < first[b + 1]; p++)
        for (int t = 0; t < (p == first[b + 1] - 1 ? in_last[b] : page); t++) {
          int slot = table[p] * page + t;
          float s = 0;
          for (int d = 0; d < 64; d++) s += (float)Q[b][h][d] * keys[slot * 64 + d];
          float top = fmaxf(m, s), repair = expf(m - top), weight = expf(s - top);
          for (int d = 0; d < 64; d++)
            acc[d] = acc[d] * repair + weight * scales[slot] * values[slot * 64 + d];
          m = top;
        }
      for (int d = 0; d < 64; d++) O[b][h][d] = (half)acc[d];
    }
}
TRY(paged, M % 5, N + 1, halves(5 * 256), halves(9 * (N + 1) * 64), halves(9 * (N + 1) * 64),
    halves(9 * (N + 1)), rising(6, 8), below(48, 9), below(5, N + 2), halves(5 * 256))

int main(void) {
  try_route();
  try_nearest();
  try_mean_until_padding();
  try_median_of_nine();
  try_greedy();
  try_paged();
}
