// FlashAttention over N heads, with the tile loops and the online softmax written out.
// The file that includes this defines NAME, CAUSAL, the type Input, and NARROW, which rounds a float to it.
#include <math.h>
#include <tawa.h>

enum { D = 128, BM = 128, BN = 128 };

static void load(int rows, Input tile[rows][D], int L, const Input from[L][D], int first) {
  for (int i = 0; i < rows; i++)
    for (int d = 0; d < D; d++) tile[i][d] = first + i < L ? from[first + i][d] : (Input){0};
}

#pragma tawa kernel
void NAME(int N, int L, const Input Q[N][L][D], const Input K[N][L][D], const Input V[N][L][D],
          _Float16 O[N][L][D]) {
  const float scale = 0.08838834764f; // 1 / sqrt(D)
#pragma tawa grid
  for (int h = 0; h < N; h++)
#pragma tawa grid
    for (int m = 0; m < L; m += BM) {
      Input q[BM][D];
      load(BM, q, L, Q[h], m);
      float acc[BM][D] = {0}, max[BM], sum[BM] = {0};
      for (int i = 0; i < BM; i++) max[i] = -INFINITY;

#pragma tawa pipeline
      for (int n = 0; (!CAUSAL || n < m + BM) && n < L; n += BN) {
        Input k[BN][D], v[BN][D], p[BM][BN];
        load(BN, k, L, K[h], n);
        load(BN, v, L, V[h], n);
        for (int i = 0; i < BM; i++) {
          float s[BN], top = max[i];
          for (int j = 0; j < BN; j++) {
            float dot = 0;
            for (int d = 0; d < D; d++) dot += tawa_float(q[i][d]) * tawa_float(k[j][d]);
            s[j] = (CAUSAL ? n + j <= m + i : n + j < L) ? dot * scale : -INFINITY;
            top = fmaxf(top, s[j]);
          }
          float repair = expf(max[i] - top);
          max[i] = top;
          sum[i] *= repair;
          for (int d = 0; d < D; d++) acc[i][d] *= repair;
          for (int j = 0; j < BN; j++) {
            float weight = expf(s[j] - top);
            sum[i] += weight;
            p[i][j] = NARROW(weight);
          }
        }
        for (int i = 0; i < BM; i++)
          for (int j = 0; j < BN; j++)
            for (int d = 0; d < D; d++) acc[i][d] += tawa_float(p[i][j]) * tawa_float(v[j][d]);
      }

      for (int i = 0; i < BM; i++)
        if (m + i < L)
          for (int d = 0; d < D; d++) O[h][m + i][d] = acc[i][d] / sum[i];
    }
}
