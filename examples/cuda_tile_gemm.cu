// C = A B^T as a tile kernel: each block, of one thread, makes one tile. Usage: cuda_tile_gemm [M N K]
#include "cuda_example.h"

constexpr int BM = 128, BN = 256, BK = 64;

#pragma tawa kernel
__global__ void tile_gemm(int M, int N, int K, const __half *A, const __half *B, __half *C) {
  int m = blockIdx.y * BM, n = blockIdx.x * BN;
  float acc[BM][BN] = {};
#pragma tawa pipeline depth(4)
  for (int k = 0; k < K; k += BK) {
    __half a[BM][BK], b[BN][BK];
    for (int i = 0; i < BM; i++)
      for (int x = 0; x < BK; x++) a[i][x] = m + i < M && k + x < K ? A[(m + i) * K + k + x] : __half(0);
    for (int j = 0; j < BN; j++)
      for (int x = 0; x < BK; x++) b[j][x] = n + j < N && k + x < K ? B[(n + j) * K + k + x] : __half(0);
    for (int i = 0; i < BM; i++)
      for (int j = 0; j < BN; j++)
        for (int x = 0; x < BK; x++) acc[i][j] += float(a[i][x]) * float(b[j][x]);
  }
  for (int i = 0; i < BM && m + i < M; i++)
    for (int j = 0; j < BN && n + j < N; j++) C[(m + i) * N + n + j] = acc[i][j];
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 290), N = size_argument(argc, argv, 2, 280);
  int K = size_argument(argc, argv, 3, 328);
  Matrix A(M, K), B(N, K), C(M, N);
  dim3 grid((N + BN - 1) / BN, (M + BM - 1) / BM);
  run([&](cudaStream_t stream) { tile_gemm<<<grid, 1, 0, stream>>>(M, N, K, A.data, B.data, C.data); });
  return compare(C, M, N, K, [&](size_t i, size_t j, size_t k) {
    return float(A.host[i * K + k]) * float(B.host[j * K + k]);
  });
}
