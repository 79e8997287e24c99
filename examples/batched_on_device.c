// C[b] = A[b] B[b] on device memory, where the call returns at once, with the schedule chosen by clauses.
// Usage: batched_on_device [batch M N K]
#include "example.h"

#include <tawa.h>

#pragma tawa kernel tile(128, 128, 64) depth(5)
void batched(int batch, int M, int N, int K, const _Float16 A[batch][M][K], const _Float16 B[batch][K][N],
             float C[batch][M][N]) {
  for (int b = 0; b < batch; b++)
    for (int i = 0; i < M; i++)
      for (int j = 0; j < N; j++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += (float)A[b][i][k] * B[b][k][j];
        C[b][i][j] = sum;
      }
}

static void *random_on_device(size_t count) {
  void *host = random_half(count, 1), *device = tawa_alloc(count * sizeof(_Float16));
  tawa_copy(device, host, count * sizeof(_Float16));
  free(host);
  return device;
}

int main(int argc, char **argv) {
  int batch = size_argument(argc, argv, 1, 3), M = size_argument(argc, argv, 2, 200);
  int N = size_argument(argc, argv, 3, 136), K = size_argument(argc, argv, 4, 152);
  size_t count = (size_t)batch * M * N;
  void *A = random_on_device((size_t)batch * M * K), *B = random_on_device((size_t)batch * K * N);
  void *C = tawa_alloc(count * sizeof(float)), *result = allocate(count, sizeof(float));
  batched(batch, M, N, K, A, B, C);
  tawa_copy(result, C, count * sizeof(float)); // waits for the kernel
  print_float("C", result, count);
  tawa_free(A), tawa_free(B), tawa_free(C), free(result);
}
