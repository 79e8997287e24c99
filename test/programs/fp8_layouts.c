// Products of 8-bit floats: each mix of formats, each layout, 8-bit results, and the ways of loading them.
// RUN: %same_as_c
#include "Inputs/exact.h"

#define PRAGMA(text) _Pragma(#text)

#define PRODUCT(name, clauses, First, Second, Out, a, b, round)                                              \
  PRAGMA(tawa kernel clauses)                                                                                \
  static void name(int M, int N, int K, const First *A, const Second *B, typeof(Out) *C) {                   \
    for (int i = 0; i < M; i++)                                                                              \
      for (int j = 0; j < N; j++) {                                                                          \
        float sum = 0;                                                                                       \
        for (int k = 0; k < K; k++) sum += tawa_float(A[a]) * tawa_float(B[b]);                              \
        C[i * N + j] = round(sum);                                                                           \
      }                                                                                                      \
  }

// CHECK: tile(192, 128, 128) consumers(3) cluster(2) persistent(1); A,B loaded by TMA
// CHECK: A,B loaded by threads
PRODUCT(nt, , tawa_e4m3, tawa_e4m3, _Float16, (i * K) + k, (j * K) + k, (_Float16))
// CHECK: tile(128, 256, 128) consumers(2) cluster(2) persistent(1); A,B loaded by TMA
PRODUCT(fast, precision(fast), tawa_e4m3, tawa_e5m2, tawa_e4m3, (i * K) + k, (j * K) + k, tawa_to_e4m3)
// CHECK: tile(192, 128, 128) consumers(3) cluster(2) persistent(1); A,B loaded by TMA into a ring of 3 x 56
PRODUCT(nn, , tawa_e5m2, tawa_e4m3, tawa_e5m2, (i * K) + k, (k * N) + j, tawa_to_e5m2)
// CHECK: tile(192, 96, 96) consumers(3) cluster(2) persistent(1); A,B loaded by TMA
PRODUCT(tn, tile(192, 96, 96), tawa_e5m2, tawa_e5m2, float, (k * M) + i, (k * N) + j, (float))
// Rows of 48 bytes are too short for TMA's swizzles.
// CHECK: tile(64, 48, 64) consumers(1) cluster(2) persistent(1); A,B loaded by threads
PRODUCT(narrow, tile(64, 48, 64), tawa_e4m3, tawa_e4m3, tawa_e4m3, (k * M) + i, (k * N) + j, tawa_to_e4m3)
// CHECK: tile(128, 64, 64) consumers(2)
PRODUCT(unspecialized, specialize(0) tile(128, 64, 64), tawa_e4m3, tawa_e4m3, float, (i * K) + k, (k * N) + j,
        (float))
// Both 16-bit types hold every 8-bit float.
// CHECK: tile(128, 256, 64)
PRODUCT(mixed, , __bf16, tawa_e4m3, float, (i * K) + k, (j * K) + k, (float))

#define RUN(name, first, second, out)                                                                        \
  do {                                                                                                       \
    void *A = small_##first(M * K), *B = small_##second(K * N), *C = blank_##out(M * N);                     \
    name(M, N, K, A, B, C);                                                                                  \
    show_##out(C, M * N);                                                                                    \
  } while (0)

int main(void) {
  static const int sizes[][3] = {{256, 400, 656}, {144, 208, 48}, {67, 77, 150}};
  for (int s = 0; s < 3; s++) {
    int M = sizes[s][0], N = sizes[s][1], K = sizes[s][2];
    RUN(nt, e4m3, e4m3, half);
    RUN(fast, e4m3, e5m2, e4m3);
    RUN(nn, e5m2, e4m3, e5m2);
    RUN(tn, e5m2, e5m2, float);
    RUN(narrow, e4m3, e4m3, e4m3);
    RUN(unspecialized, e4m3, e4m3, float);
    RUN(mixed, bfloat, e4m3, float);
  }
}
