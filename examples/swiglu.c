// Y = SiLU(X Wg^T) * (X Wu^T): two products in one loop, which share their loads of X.
// Usage: swiglu [M N K]
#include "example.h"

#include <math.h>

#pragma tawa kernel
void swiglu(int M, int N, int K, const __bf16 X[M][K], const __bf16 Wg[N][K], const __bf16 Wu[N][K],
            __bf16 Y[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float gate = 0, up = 0;
      for (int k = 0; k < K; k++) {
        gate += (float)X[i][k] * Wg[j][k];
        up += (float)X[i][k] * Wu[j][k];
      }
      Y[i][j] = gate / (1 + expf(-gate)) * up;
    }
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 200), N = size_argument(argc, argv, 2, 296);
  int K = size_argument(argc, argv, 3, 264);
  void *X = random_bfloat((size_t)M * K, 1), *Y = allocate((size_t)M * N, sizeof(__bf16));
  void *Wg = random_bfloat((size_t)N * K, 0.25F), *Wu = random_bfloat((size_t)N * K, 0.25F);
  swiglu(M, N, K, X, Wg, Wu, Y);
  print_bfloat("Y", Y, (size_t)M * N);
  free(X), free(Wg), free(Wu), free(Y);
}
