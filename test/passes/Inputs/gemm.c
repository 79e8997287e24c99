#include "examples/example.h"

enum { M = 300, N = 16, K = 64 };

#pragma tawa kernel
void gemm(const _Float16 A[M][K], const _Float16 B[N][K], float C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] = sum;
    }
}

int main(void) {
  void *A = random_half((size_t)M * K, 1), *B = random_half((size_t)N * K, 1);
  void *C = allocate((size_t)M * N, sizeof(float));
  gemm(A, B, C);
  free(A), free(B), free(C);
}
