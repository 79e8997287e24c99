// Arrays of more than 2^31 elements, too large for the simulator: run it on a GPU. Each row of A is the same
// few values, so every element of C is known without running the loops.
#include <stdio.h>
#include <stdlib.h>

#pragma tawa kernel
static void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] = (_Float16)sum;
    }
}

enum { PERIOD = 7 };

static size_t wrong_elements(int M, int N, int K) {
  _Float16 (*A)[K] = malloc(sizeof *A * M), (*B)[K] = malloc(sizeof *B * N), (*C)[N] = malloc(sizeof *C * M);
  if (!A || !B || !C) abort();
  _Float16 values[PERIOD * PERIOD];
  for (int i = 0; i < PERIOD * PERIOD; i++) values[i] = (_Float16)i;
  for (int i = 0; i < M; i++)
    for (int k = 0; k < K; k++) A[i][k] = values[i % PERIOD];
  for (int j = 0; j < N; j++)
    for (int k = 0; k < K; k++) B[j][k] = values[k == K - 1 ? j % PERIOD : 0];
  gemm(M, N, K, (const void *)A, (const void *)B, C);
  size_t wrong = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) wrong += C[i][j] != values[i % PERIOD * (j % PERIOD)];
  printf("%d x %d x %d: %zu wrong\n", M, N, K, wrong);
  free(A), free(B), free(C);
  return wrong;
}

int main(void) {
  enum { TALL = (1 << 24) + (1 << 20) };
  // First by TMA, then by threads.
  return wrong_elements(TALL, 128, 128) + wrong_elements(TALL, 127, 127) != 0;
}
