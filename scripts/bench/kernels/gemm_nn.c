// C = A B: a linear layer's input gradient.
#pragma tawa kernel
void gemm_nn(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[K][N], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[k][j];
      C[i][j] = sum;
    }
}
