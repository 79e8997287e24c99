// What may follow a product: other tiles, several outputs, conditions, loops and long calls.
// RUN: %same_as_c
#include "Inputs/exact.h"

#include <math.h>

static float dot(int K, const _Float16 *a, const _Float16 *b) {
  float sum = 0;
  for (int k = 0; k < K; k++) sum += (float)a[k] * b[k];
  return sum;
}

// CHECK: variant 0: tile(128, 128, 64) {{.*}}C loaded by TMA into a ring of 1 x 64 KiB
#pragma tawa kernel
static void in_place(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], float beta,
                     float C[M][N], double before[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float old = beta != 0 ? C[i][j] : 0;
      C[i][j] = dot(K, A[i], B[j]) + beta * old;
      before[i][j] = old;
    }
}

// CHECK: variant 0: {{.*}} A,B loaded by TMA
#pragma tawa kernel tile(128, 64, 64)
static void some_bytes(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K],
                       const int8_t keep[M][N], const float *bias, int8_t C[M][N], int32_t signs[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = dot(K, A[i], B[j]);
      if (bias) sum += bias[j];
      if (keep[i][j] && j <= i) C[i][j] = (int8_t)fminf(fmaxf(sum, -5), 5);
      signs[i][j] = (sum > 0) - (sum < 0);
    }
}

// CHECK: variant 0: {{.*}} A,B loaded by TMA
#pragma tawa kernel tile(64, 64, 64)
static void distances(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], float D[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) D[i][j] = dot(K, A[i], A[i]) + dot(K, B[j], B[j]) - 2 * dot(K, A[i], B[j]);
}

// Too long to repeat for each of a thread's 128 elements, so it runs as a loop.
// CHECK: variant 0: tile(128, 256, 64) {{.*}}R loaded by TMA
#pragma tawa kernel
static void long_calls(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K],
                       const _Float16 R[M][N], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = dot(K, A[i], B[j]);
      C[i][j] = (_Float16)(fmodf(sum, (float)(j % 5 + 2)) + roundf(4 * sinf(sum)) + R[i][j]);
    }
}

// The sum is rounded before anything else is done to it.
// CHECK: variant 0: {{.*}} A,B loaded by TMA
#pragma tawa kernel tile(64, 64, 64)
static void in_halves(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      _Float16 rounded = (_Float16)dot(K, A[i], B[j]);
      C[i][j] = (_Float16)(fmaxf(rounded, 0) / 2);
    }
}

int main(void) {
  static const int sizes[][3] = {{200, 264, 72}, {131, 77, 72}, {70, 40, 35}};
  for (int s = 0; s < 3; s++) {
    int M = sizes[s][0], N = sizes[s][1], K = sizes[s][2], all = M * N;
    void *A = small_half(M * K), *B = small_half(N * K);
    for (int with = 0; with < 2; with++) {
      void *C = small_float(all), *before = blank_double(all), *bytes = blank_byte(all),
           *signs = blank_int(all);
      in_place(M, N, K, A, B, with ? -2 : 0, C, before);
      some_bytes(M, N, K, A, B, small_byte(all), with ? small_float(N) : NULL, bytes, signs);
      show_float(C, all), show_double(before, all), show_byte(bytes, all), show_int(signs, all);
    }
    void *D = blank_float(all), *C = blank_half(all);
    distances(M, N, K, A, B, D);
    long_calls(M, N, K, A, B, small_half(all), C);
    show_float(D, all), show_half(C, all);
    in_halves(M, N, K, A, B, C);
    show_half(C, all);
  }
}
