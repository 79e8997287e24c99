// C[b] = A[b] B[b].
#pragma tawa kernel
void batched(int batch, int M, int N, int K, const _Float16 A[batch][M][K], const _Float16 B[batch][K][N],
             _Float16 C[batch][M][N]) {
  for (int b = 0; b < batch; b++)
    for (int i = 0; i < M; i++)
      for (int j = 0; j < N; j++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += (float)A[b][i][k] * B[b][k][j];
        C[b][i][j] = sum;
      }
}
