// A mixture-of-experts projection: rows offset[e] to offset[e + 1] - 1 of X meet expert e's weights. Only the
// kernel reads the offsets, and an expert may get no rows. Usage: gemm_grouped [experts most_rows N K]
#include "example.h"

#pragma tawa kernel
void gemm_grouped(int E, int T, int N, int K, const int offset[E + 1], const __bf16 X[T][K],
                  const __bf16 W[E][N][K], __bf16 Y[T][N]) {
  for (int e = 0; e < E; e++)
    for (int t = offset[e]; t < offset[e + 1]; t++)
      for (int j = 0; j < N; j++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += (float)X[t][k] * W[e][j][k];
        Y[t][j] = sum;
      }
}

int main(int argc, char **argv) {
  int E = size_argument(argc, argv, 1, 4), most_rows = size_argument(argc, argv, 2, 200);
  int N = size_argument(argc, argv, 3, 328), K = size_argument(argc, argv, 4, 136);
  if (most_rows > INT_MAX / E) fail("the rows of all the experts must fit an int");
  int *offset = allocate((size_t)E + 1, sizeof *offset);
  for (int e = 0; e < E; e++) offset[e + 1] = offset[e] + (e % 3 == 1 ? 0 : most_rows - (most_rows / E * e));
  int T = offset[E];
  void *X = random_bfloat((size_t)T * K, 1), *W = random_bfloat((size_t)E * N * K, 1);
  void *Y = allocate((size_t)T * N, sizeof(__bf16));
  gemm_grouped(E, T, N, K, offset, X, W, Y);
  print_bfloat("Y", Y, (size_t)T * N);
  free(offset), free(X), free(W), free(Y);
}
