// Causal FlashAttention, with the tile loops and the online softmax written out, and no word of warps.
// Usage: tile_attention [heads length]
#include "example.h"

#include <math.h>

enum { D = 128, BM = 128, BN = 128 };

#pragma tawa kernel
void attention(int H, int L, float scale, const _Float16 Q[H][L][D], const _Float16 K[H][L][D],
               const _Float16 V[H][L][D], _Float16 O[H][L][D]) {
#pragma tawa grid
  for (int h = 0; h < H; h++)
#pragma tawa grid
    for (int m = 0; m < L; m += BM) {
      _Float16 q[BM][D];
      float acc[BM][D] = {0}, max[BM], sum[BM] = {0};
      TAWA_LOAD(q, Q[h], L, D, m, 0);
      for (int i = 0; i < BM; i++) max[i] = -INFINITY;

#pragma tawa pipeline
      for (int n = 0; n < m + BM && n < L; n += BN) {
        _Float16 k[BN][D], v[BN][D], p[BM][BN];
        float s[BM][BN] = {0};
        TAWA_LOAD(k, K[h], L, D, n, 0);
        TAWA_LOAD(v, V[h], L, D, n, 0);
        TAWA_DOT_NT(s, q, k);
        for (int i = 0; i < BM; i++) {
          float top = max[i];
          for (int j = 0; j < BN; j++) {
            s[i][j] = n + j <= m + i ? s[i][j] * scale : -INFINITY;
            top = fmaxf(top, s[i][j]);
          }
          float repair = expf(max[i] - top);
          max[i] = top;
          sum[i] *= repair;
          for (int d = 0; d < D; d++) acc[i][d] *= repair;
          for (int j = 0; j < BN; j++) {
            float weight = expf(s[i][j] - top);
            sum[i] += weight;
            p[i][j] = (_Float16)weight;
          }
        }
        TAWA_DOT_NN(acc, p, v);
      }

      for (int i = 0; i < BM; i++)
        for (int d = 0; d < D; d++) acc[i][d] /= sum[i];
      TAWA_STORE(O[h], L, D, m, 0, acc);
    }
}

int main(int argc, char **argv) {
  int H = size_argument(argc, argv, 1, 2), L = size_argument(argc, argv, 2, 400);
  size_t count = (size_t)H * L * D;
  void *Q = random_half(count, 2), *K = random_half(count, 2), *V = random_half(count, 1);
  void *O = allocate(count, sizeof(_Float16));
  attention(H, L, 1 / sqrtf(D), Q, K, V, O);
  print_half("O", O, count);
  free(Q), free(K), free(V), free(O);
}
