// C = alpha A B + beta C as BLAS has it: column-major, with leading dimensions, in bf16 with a float result.
// Sizes that are no multiple of 8 rule out TMA, and the producer's threads load instead.
// Usage: gemm_blas [M N K]
#include "example.h"

#pragma tawa kernel
void gemm_blas(int M, int N, int K, float alpha, const __bf16 *A, int lda, const __bf16 *B, int ldb,
               float beta, float *C, int ldc) {
  for (int j = 0; j < N; j++) {
    for (int i = 0; i < M; i++) C[i + j * ldc] *= beta;
    for (int k = 0; k < K; k++)
      for (int i = 0; i < M; i++) C[i + j * ldc] += alpha * A[i + k * lda] * B[k + j * ldb];
  }
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 203), N = size_argument(argc, argv, 2, 150);
  int K = size_argument(argc, argv, 3, 133);
  void *A = random_bfloat((size_t)M * K, 1), *B = random_bfloat((size_t)K * N, 1);
  void *C = random_float((size_t)M * N, 1);
  gemm_blas(M, N, K, 0.5F, A, M, B, K, -2, C, M);
  print_float("C", C, (size_t)M * N);
  free(A), free(B), free(C);
}
