// C = A B^T in fp16, on ordinary host memory. Usage: gemm [M N K]
#include "example.h"

#pragma tawa kernel
void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] = sum;
    }
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 500), N = size_argument(argc, argv, 2, 328);
  int K = size_argument(argc, argv, 3, 328);
  void *A = random_half((size_t)M * K, 1), *B = random_half((size_t)N * K, 1);
  void *C = allocate((size_t)M * N, sizeof(_Float16));
  gemm(M, N, K, A, B, C);
  print_half("C", C, (size_t)M * N);
  free(A), free(B), free(C);
}
