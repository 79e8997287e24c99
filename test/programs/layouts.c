// Every layout of the factors and the result, under tile shapes that between them use each swizzle, one to
// three consumers, several blocks of rows for each, and every cluster size. RUN: %same_as_c
#include "Inputs/exact.h"

#define PRAGMA(text) _Pragma(#text)
#define ROWS(array, row, column, width) (array)[(row) * (width) + (column)]
#define COLUMNS(array, row, column, height) (array)[(column) * (height) + (row)]

#define PRODUCT(name, clauses, In, Out, a, b, c)                                                             \
  PRAGMA(tawa kernel clauses)                                                                                \
  static void name(int M, int N, int K, const void *first, const void *second, void *result) {               \
    const In *A = first, *B = second;                                                                        \
    typeof(Out) *C = result;                                                                                 \
    for (int i = 0; i < M; i++)                                                                              \
      for (int j = 0; j < N; j++) {                                                                          \
        float sum = 0;                                                                                       \
        for (int k = 0; k < K; k++) sum += (float)(a) * (b);                                                 \
        (c) = (Out)sum;                                                                                      \
      }                                                                                                      \
  }

// CHECK: tile(128, 256, 64) consumers(2) cluster(2) persistent(1); first,second loaded by TMA into a ring of 4
// CHECK: first,second loaded by threads
PRODUCT(tt, , _Float16, _Float16, COLUMNS(A, i, k, M), COLUMNS(B, k, j, K), ROWS(C, i, j, N))
// CHECK: tile(192, 96, 32) consumers(3) cluster(2) persistent(1); second,first loaded by TMA
PRODUCT(column_major, tile(192, 96, 32), _Float16, _Float16, COLUMNS(A, i, k, M), COLUMNS(B, k, j, K),
        COLUMNS(C, i, j, M))
// CHECK: tile(64, 48, 16) consumers(1) cluster(2) persistent(0); first,second loaded by TMA into a ring of 2
PRODUCT(narrow, tile(64, 48, 16) depth(2) mma_depth(2) persistent(0), _Float16, _Float16, ROWS(A, i, k, K),
        ROWS(B, k, j, N), ROWS(C, i, j, N))
// CHECK: tile(256, 96, 96) consumers(2) cluster(1)
PRODUCT(tall, tile(256, 96, 96) cluster(1) depth(3) mma_depth(3), __bf16, float, COLUMNS(A, i, k, M),
        ROWS(B, k, j, N), ROWS(C, i, j, N))
// CHECK: tile(64, 128, 128) consumers(1) cluster(4) persistent(1); first,second loaded by TMA into a ring of 1
PRODUCT(four_blocks, tile(64, 128, 128) cluster(4) depth(1), __bf16, float, ROWS(A, i, k, K),
        COLUMNS(B, k, j, K), ROWS(C, i, j, N))
// CHECK: tile(384, 32, 64) consumers(3)
PRODUCT(very_tall, tile(384, 32, 64) consumers(3), __bf16, float, ROWS(A, i, k, K), ROWS(B, k, j, N),
        ROWS(C, i, j, N))

typedef void Product(int M, int N, int K, const void *A, const void *B, void *C);

int main(void) {
  static const int sizes[][3] = {{256, 272, 392}, {328, 200, 72}, {131, 77, 150}};
  Product *of_halves[] = {tt, column_major, narrow}, *of_bfloats[] = {tall, four_blocks, very_tall};
  for (int s = 0; s < 3; s++)
    for (int p = 0; p < 3; p++) {
      int M = sizes[s][0], N = sizes[s][1], K = sizes[s][2];
      void *halves = blank_half(M * N), *floats = blank_float(M * N);
      of_halves[p](M, N, K, small_half(M * K), small_half(K * N), halves);
      show_half(halves, M * N);
      of_bfloats[p](M, N, K, small_bfloat(M * K), small_bfloat(K * N), floats);
      show_float(floats, M * N);
    }
}
