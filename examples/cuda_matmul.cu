// The textbook CUDA matmul, C = A B with one thread an output. Usage: cuda_matmul [M N K]
#include "cuda_example.h"

#pragma tawa kernel
__global__ void matmul(int M, int N, int K, const __half *A, const __half *B, __half *C) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || column >= N) return;
  float sum = 0;
  for (int k = 0; k < K; k++) sum += __half2float(A[row * K + k]) * __half2float(B[k * N + column]);
  C[row * N + column] = __float2half(sum);
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 500), N = size_argument(argc, argv, 2, 328);
  int K = size_argument(argc, argv, 3, 328);
  Matrix A(M, K), B(K, N), C(M, N);
  dim3 block(16, 16), grid((N + 15) / 16, (M + 15) / 16);
  run([&](cudaStream_t stream) { matmul<<<grid, block, 0, stream>>>(M, N, K, A.data, B.data, C.data); });
  return compare(C, M, N, K, [&](size_t i, size_t j, size_t k) {
    return float(A.host[i * K + k]) * float(B.host[k * N + j]);
  });
}
