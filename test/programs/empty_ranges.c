// What is moved out of a loop reads nothing where that loop is empty: such arrays are null here.
// RUN: %same_as_c
#include "Inputs/exact.h"

#include <math.h>

enum { M = 8, D = 16, SIZE = M * D };

// CHECK: loaded by TMA
#pragma tawa kernel tile(64, 16, 32)
static void after_a_loaded_key(int N, const int *last, const _Float16 Q[M][D], const _Float16 K[N][D],
                               float O[M][D]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float score = 0;
      for (int d = 0; d < D; d++) score += (float)Q[i][d] * K[j][d];
      _Float16 weight = (_Float16)(j > *last ? score : 0);
      for (int d = 0; d < D; d++) O[i][d] += (float)weight * K[j][d];
    }
}

// CHECK: a shared value is computed by threads
#pragma tawa kernel
static void from_loaded_starts(int N, int K, const int *start, const float X[M][K], const float V[N][D],
                               float O[M][D]) {
  for (int i = 0; i < M; i++) {
    float top = 0, total = 0;
    for (int k = 0; k < K && start[i] < N; k++) total += X[i][k];
    for (int j = start[i]; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += X[i][k];
      top = fmaxf(top, sum * (float)j);
    }
    for (int d = 0; d < D; d++)
      for (int j = start[i]; j < N; j++) O[i][d] += V[j][d] * (top - total);
  }
}

// Its stores differ only in their number of coordinates.
#pragma tawa kernel tile(64, 16, 16)
static void whole_and_clipped(const int *width, const _Float16 A[M][D], float C[M][M], float E[M][M]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++)
      for (int d = 0; d < D; d++) C[i][j] += (float)A[i][d] * A[j][d];
  for (int i = 0; i < M; i++)
    for (int j = 0; j < *width; j++)
      for (int d = 0; d < D; d++) E[i][j] += (float)A[i][d] * A[j][d];
}

// One factor is computed ahead both for a product in two loops, and for the same product in none.
// CHECK: a launch before this product computes one of its factors
#pragma tawa kernel split(1)
static void in_and_out_of_loops(int N, int K, const _Float16 A[M][D], const _Float16 B[M / 2][D + 2],
                                const _Float16 X[M][N][K], float C[M][M], float E[M][M]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      float product = 0, total = 0;
      for (int d = 0; d < D; d++) product += (float)A[i][d] * B[j / 2][d + 2];
      for (int n = 0; n < N; n++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += product * X[i][n][k];
        if (sum > 0) total += (float)A[i][n] * A[j][n];
      }
      C[i][j] = product;
      E[i][j] = total;
    }
}

int main(void) {
  void *Q = small_half(SIZE), *K = small_half(SIZE), *O = small_float(SIZE), *other = small_float(SIZE);
  int starts[M] = {4, 5, 6, 7, 8, 4, 5, 6};
  after_a_loaded_key(M, starts, Q, K, O);
  after_a_loaded_key(0, NULL, NULL, NULL, O);
  from_loaded_starts(M, D, starts, small_float(SIZE), small_float(SIZE), O);
  from_loaded_starts(4, D, starts, NULL, NULL, O);
  whole_and_clipped(starts, Q, O, other);
  show_float(O, SIZE);
  show_float(other, SIZE);
  in_and_out_of_loops(M, 0, Q, K, NULL, O, other);
  show_float(O, SIZE);
}
