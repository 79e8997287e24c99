// C = A B^T in fp16, with the tiles written out. Usage: tile_gemm [M N K]
#include "example.h"

#include <tawa.h>

#pragma tawa kernel
void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]) {
#pragma tawa grid
  for (int m = 0; m < M; m += 128)
#pragma tawa grid
    for (int n = 0; n < N; n += 256) {
      float acc[128][256] = {0};
#pragma tawa pipeline depth(4)
      for (int k = 0; k < K; k += 64) {
        _Float16 a[128][64], b[256][64];
        TAWA_LOAD(a, A, M, K, m, k); // zero outside M x K
        TAWA_LOAD(b, B, N, K, n, k);
        TAWA_DOT_NT(acc, a, b);
      }
      TAWA_STORE(C, M, N, m, n, acc);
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
