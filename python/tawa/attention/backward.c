// The gradients of forward.c. The weights are computed again, from its log-sum-exp.
#include "scores.h"

#pragma tawa kernel
void attention_backward(int B, int Lq, int Lk, int H, int Hkv, const T Q[restrict B][Lq][H][D],
                        const T K[restrict B][Lk][Hkv][D], const T V[restrict B][Lk][Hkv][DV],
                        MASK_PARAMETERS, float scale, float cap, int start, int window,
                        const T O[restrict B][Lq][H][DV], const float lse[restrict B][H][Lq],
                        const T dO[restrict B][Lq][H][DV], float dQ[restrict B][Lq][H][D],
                        float dK[restrict B][Lk][Hkv][D], float dV[restrict B][Lk][Hkv][DV]) {
  for (int b = 0; b < B; b++) {
    for (int j = 0; j < Lk; j++)
      for (int kv = 0; kv < Hkv; kv++) {
        for (int d = 0; d < D; d++) dK[b][j][kv][d] = 0;
        for (int d = 0; d < DV; d++) dV[b][j][kv][d] = 0;
      }

    for (int h = 0; h < H; h++)
      for (int i = 0; i < Lq; i++) {
        int kv = h / (H / Hkv);
        float delta = dot(DV, dO[b][i][h], O[b][i][h]);
        for (int d = 0; d < D; d++) dQ[b][i][h][d] = 0;

        for (int j = 0; j < Lk; j++) {
          if ((CAUSAL && j > start + i) || (WINDOWED && j <= start + i - window)) continue;
          float score = capped(dot(D, Q[b][i][h], K[b][j][kv]) * scale, cap);
          float weight = expf(BIASED(score, b, i, j) - lse[b][h][i]), p = IS_KEPT(b, i, j) ? weight : 0;
          float slope = CAPPED ? scale * (1 - (score / cap) * (score / cap)) : scale;
          float ds = p * (dot(DV, dO[b][i][h], V[b][j][kv]) - delta) * slope;
          for (int d = 0; d < D; d++) {
            dQ[b][i][h][d] += ds * K[b][j][kv][d];
            dK[b][j][kv][d] += ds * Q[b][i][h][d];
          }
          for (int d = 0; d < DV; d++) dV[b][j][kv][d] += p * dO[b][i][h][d];
        }
      }
  }
}
