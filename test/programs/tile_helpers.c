// Kernels made of the tile helpers reach TMA and the tensor cores, as loops written out do.
// RUN: %same_as_c
#include "Inputs/exact.h"

#include <math.h>
#include <tawa.h>

#define PRODUCT(name, dot, a_shape, a_window, b_shape, b_window)                                             \
  _Pragma("tawa kernel") static void name(int M, int N, int K, int stride, const _Float16 *A,                \
                                          const _Float16 *B, float *C) {                                     \
    for (int m = 0; m < M; m += 128)                                                                         \
      for (int n = 0; n < N; n += 64) {                                                                      \
        float acc[128][64];                                                                                  \
        TAWA_FILL(acc, 1);                                                                                   \
        for (int k = 0; k < K; k += 32) {                                                                    \
          _Float16 a a_shape, b b_shape;                                                                     \
          LOAD(a, A, stride, a_window);                                                                      \
          LOAD(b, B, stride, b_window);                                                                      \
          dot(acc, a, b);                                                                                    \
        }                                                                                                    \
        TAWA_STORE_STRIDED(C, stride, M, N, m, n, acc);                                                      \
      }                                                                                                      \
  }
#define LOAD(...) TAWA_LOAD_STRIDED(__VA_ARGS__)
#define WINDOW(...) __VA_ARGS__

// CHECK-COUNT-3: variant 0: tile({{.*}} A,B loaded by TMA
PRODUCT(nn, TAWA_DOT_NN, [128][32], WINDOW(M, K, m, k), [32][64], WINDOW(K, N, k, n))
PRODUCT(nt, TAWA_DOT_NT, [128][32], WINDOW(M, K, m, k), [64][32], WINDOW(N, K, n, k))
PRODUCT(tn, TAWA_DOT_TN, [32][128], WINDOW(K, M, k, m), [32][64], WINDOW(K, N, k, n))

// Each tile starts three columns early, so the first is partly before the matrix.
#pragma tawa kernel
static void statistics(int M, int N, const _Float16 X[M][N], float *tops, float *sums) {
#pragma tawa grid
  for (int m = 0; m < M; m += 64) {
    float top[64], sum[64] = {0};
    TAWA_FILL_VECTOR(top, -INFINITY);
#pragma tawa pipeline
    for (int n = 0; n < N; n += 16) {
      float x[64][16];
      TAWA_LOAD(x, X, M, N, m, n - 3);
      TAWA_ROW_MAX(top, x);
      TAWA_ROW_SUM(sum, x);
    }
    for (int i = 0; i < 64 && m + i < M; i++) tops[m + i] = top[i], sums[m + i] = sum[i];
  }
}

enum { STRIDE = 152, ALL = STRIDE * STRIDE };

int main(void) {
  void *A = small_half(ALL), *B = small_half(ALL);
  typeof(nn) *products[] = {nn, nt, tn};
  for (int p = 0; p < 3; p++) {
    float *C = blank_float(ALL);
    products[p](139, 77, 101, STRIDE, A, B, C);
    show_float(C, ALL);
  }
  for (int N = 2; N < 50; N += 45) {
    float *results = blank_float(2 * STRIDE);
    statistics(70, N, A, results, results + STRIDE);
    show_float(results, 2 * STRIDE);
  }
}
