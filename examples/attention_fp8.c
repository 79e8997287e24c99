// Causal attention over N heads of 8-bit floats, at the tile level. Usage: attention_fp8 [N L]
#include "example.h"

#include <math.h>

enum { D = 128, BM = 128, BN = 128 };

// `scale` includes those of Q and K.
#pragma tawa kernel
void attention_fp8(int N, int L, float scale, float v_scale, const tawa_e4m3 Q[N][L][D],
                   const tawa_e4m3 K[N][L][D], const tawa_e4m3 V[N][L][D], _Float16 O[N][L][D]) {
#pragma tawa grid
  for (int h = 0; h < N; h++)
#pragma tawa grid
    for (int m = 0; m < L; m += BM) {
      tawa_e4m3 q[BM][D];
      TAWA_LOAD(q, Q[h], L, D, m, 0);
      float acc[BM][D] = {0}, max[BM], sum[BM] = {0};
      TAWA_FILL_VECTOR(max, -INFINITY);

#pragma tawa pipeline
      for (int n = 0; n < m + BM && n < L; n += BN) {
        tawa_e4m3 k[BN][D], v[BN][D], p[BM][BN];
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
            p[i][j] = tawa_to_e4m3(weight);
          }
        }
        TAWA_DOT_NN(acc, p, v);
      }

      for (int i = 0; i < BM; i++)
        for (int d = 0; d < D; d++) acc[i][d] *= v_scale / sum[i];
      TAWA_STORE(O[h], L, D, m, 0, acc);
    }
}

int main(int argc, char **argv) {
  int N = size_argument(argc, argv, 1, 2), L = size_argument(argc, argv, 2, 301);
  size_t count = (size_t)N * L * D;
  void *Q = random_e4m3(count, 2), *K = random_e4m3(count, 2), *V = random_e4m3(count, 4);
  void *O = allocate(count, sizeof(_Float16));
  attention_fp8(N, L, 1 / sqrtf(D), 0.5F, Q, K, V, O);
  print_half("O", O, count);
  free(Q), free(K), free(V), free(O);
}
