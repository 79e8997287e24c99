#include "kernels.h"

#include <math.h>

#pragma tawa kernel
void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] = sum;
    }
}

#pragma tawa kernel
void attention(int H, int L, const _Float16 Q[H][L][HEAD], const _Float16 K[H][L][HEAD],
               const _Float16 V[H][L][HEAD], _Float16 O[H][L][HEAD]) {
  for (int h = 0; h < H; h++)
    for (int i = 0; i < L; i++) {
      float score[L], max = -INFINITY, sum = 0;
      for (int j = 0; j <= i; j++) {
        float dot = 0;
        for (int d = 0; d < HEAD; d++) dot += (float)Q[h][i][d] * K[h][j][d];
        score[j] = dot / sqrtf(HEAD);
        max = fmaxf(max, score[j]);
      }
      for (int j = 0; j <= i; j++) sum += expf(score[j] - max);
      for (int d = 0; d < HEAD; d++) {
        float acc = 0;
        for (int j = 0; j <= i; j++) acc += expf(score[j] - max) / sum * V[h][j][d];
        O[h][i][d] = (_Float16)acc;
      }
    }
}

#pragma tawa kernel
void wrap(int M, int N, const _Float16 X[M][N], _Float16 Y[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) Y[i][j] = (_Float16)(((int)X[i][j] % 3 + 3) % 3 - 1);
}
