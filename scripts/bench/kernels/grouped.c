// A mixture of experts: rows offset[e] .. offset[e + 1] - 1 meet expert e's weights.
#pragma tawa kernel
void grouped(int E, int T, int N, int K, const int offset[E + 1], const __bf16 X[T][K],
             const __bf16 W[E][N][K], __bf16 Y[T][N]) {
  for (int e = 0; e < E; e++)
    for (int t = offset[e]; t < offset[e + 1]; t++)
      for (int j = 0; j < N; j++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += (float)X[t][k] * W[e][j][k];
        Y[t][j] = sum;
      }
}
