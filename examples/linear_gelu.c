// Y = GELU(X W^T + bias) + residual: any C after the sum becomes the product's epilogue.
// Usage: linear_gelu [M N K]
#include "example.h"

#include <math.h>

static float gelu(float x) { return 0.5F * x * (1 + tanhf(0.7978845608F * (x + 0.044715F * x * x * x))); }

#pragma tawa kernel
void linear_gelu(int M, int N, int K, const _Float16 X[M][K], const _Float16 W[N][K], const float bias[N],
                 const _Float16 residual[M][N], _Float16 Y[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = bias[j];
      for (int k = 0; k < K; k++) sum += (float)X[i][k] * W[j][k];
      Y[i][j] = gelu(sum) + residual[i][j];
    }
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 250), N = size_argument(argc, argv, 2, 520);
  int K = size_argument(argc, argv, 3, 200);
  void *X = random_half((size_t)M * K, 1), *W = random_half((size_t)N * K, 0.25F), *bias = random_float(N, 1);
  void *residual = random_half((size_t)M * N, 1), *Y = allocate((size_t)M * N, sizeof(_Float16));
  linear_gelu(M, N, K, X, W, bias, residual, Y);
  print_half("Y", Y, (size_t)M * N);
  free(X), free(W), free(bias), free(residual), free(Y);
}
