// Grouped-query attention, for prefill and decoding alike. A query that sees no key gets zeros.
#include "scores.h"

// A cache keeps each head's keys together, and a projection each token's.
#if HEADS_FIRST
#define KEY(array, b, j, h) array[b][h][j]
#else
#define KEY(array, b, j, h) array[b][j][h]
#endif

#pragma tawa kernel
void attention(int B, int Lq, int Lk, int H, int Hkv, const T Q[restrict B][Lq][H][D],
               const T KEY(K, restrict B, Lk, Hkv)[D], const T KEY(V, restrict B, Lk, Hkv)[DV],
               MASK_PARAMETERS, float scale, float cap, int start, int window, T O[restrict B][Lq][H][DV],
               float lse[restrict B][H][Lq]) {
  for (int b = 0; b < B; b++)
    for (int h = 0; h < H; h++)
      for (int i = 0; i < Lq; i++) {
        int kv = h / (H / Hkv), end = CAUSAL ? start + i + 1 : Lk;
        int first = WINDOWED && end > window ? end - window : 0;

        float s[Lk], max = -INFINITY;
        for (int j = first; j < end; j++) {
          float score = capped(dot(D, Q[b][i][h], KEY(K, b, j, kv)) * scale, cap);
          s[j] = IS_KEPT(b, i, j) ? BIASED(score, b, i, j) : -INFINITY;
          max = fmaxf(max, s[j]);
        }

        float sum = 0, acc[DV] = {0};
        for (int j = first; j < end; j++) {
          float p = IS_KEPT(b, i, j) ? expf(s[j] - max) : 0;
          sum += p;
          for (int d = 0; d < DV; d++) acc[d] += p * KEY(V, b, j, kv)[d];
        }

        for (int d = 0; d < DV; d++) O[b][i][h][d] = MASK != MASK_NONE && sum == 0 ? 0 : acc[d] / sum;
        lse[b][h][i] = max + logf(sum);
      }
}
