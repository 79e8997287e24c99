// C = A B as the textbook CUDA kernel, with one thread an output.
#include <cuda_fp16.h>

#pragma tawa kernel
__global__ void matmul(int M, int N, int K, const __half *A, const __half *B, __half *C) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || column >= N) return;
  float sum = 0;
  for (int k = 0; k < K; k++) sum += __half2float(A[row * K + k]) * __half2float(B[k * N + column]);
  C[row * N + column] = __float2half(sum);
}

extern "C" void gemm_cuda(int M, int N, int K, const __half *A, const __half *B, __half *C,
                          cudaStream_t stream) {
  matmul<<<dim3((N + 15) / 16, (M + 15) / 16), dim3(16, 16), 0, stream>>>(M, N, K, A, B, C);
}
