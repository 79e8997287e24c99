// C = A B^T of 8-bit floats, with a scale for each 128 terms of a row of A, and for each 128 x 128 block of
// B. Usage: gemm_fp8 [M N K]
#include "example.h"

enum { BLOCK = 128 };

static int blocks(int length) { return (length + BLOCK - 1) / BLOCK; }

#pragma tawa kernel
void gemm_fp8(int M, int N, int K, const tawa_e4m3 A[M][K], const tawa_e4m3 B[N][K],
              const float a_scale[M][blocks(K)], const float b_scale[blocks(N)][blocks(K)], __bf16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++)
        sum +=
            tawa_float(A[i][k]) * a_scale[i][k / BLOCK] * tawa_float(B[j][k]) * b_scale[j / BLOCK][k / BLOCK];
      C[i][j] = (__bf16)sum;
    }
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 200), N = size_argument(argc, argv, 2, 264);
  int K = size_argument(argc, argv, 3, 400);
  void *A = random_e4m3((size_t)M * K, 448), *B = random_e4m3((size_t)N * K, 448);
  void *a_scale = random_float((size_t)M * blocks(K), 0.01F),
       *b_scale = random_float((size_t)blocks(N) * blocks(K), 0.01F);
  void *C = allocate((size_t)M * N, sizeof(__bf16));
  gemm_fp8(M, N, K, A, B, a_scale, b_scale, C);
  print_bfloat("C", C, (size_t)M * N);
  free(A), free(B), free(a_scale), free(b_scale), free(C);
}
