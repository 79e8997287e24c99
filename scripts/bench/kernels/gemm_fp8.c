// C = A B^T of e4m3 factors with a scale each.
#include <tawa.h>

#ifndef CLAUSES
#define CLAUSES
#endif

#pragma tawa kernel CLAUSES
void gemm_fp8(int M, int N, int K, const tawa_e4m3 A[M][K], const tawa_e4m3 B[N][K], const float *a_scale,
              const float *b_scale, _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += tawa_float(A[i][k]) * tawa_float(B[j][k]);
      C[i][j] = sum * (*a_scale * *b_scale);
    }
}
