// One kernel under every kind of size and stride that a caller may pass.
// RUN: %same_as_c
#include "Inputs/exact.h"

typedef struct Strides {
  long batch, row, column;
} Strides;

// CHECK: variant 0: {{.*}} A,B loaded by TMA
// CHECK: variant 1: {{.*}} A,B loaded by threads
#pragma tawa kernel
static void strided(long batch, long M, long N, long K, const _Float16 *A, Strides a, const _Float16 *B,
                    Strides b, _Float16 *C, long c_batch, long c_row) {
  for (long n = 0; n < batch; n++)
    for (long i = 0; i < M; i++)
      for (long j = 0; j < N; j++) {
        float sum = 0;
        for (long k = 0; k < K; k++)
          sum += (float)A[n * a.batch + i * a.row + k * a.column] * B[n * b.batch + j * b.row + k * b.column];
        C[n * c_batch + i * c_row + j] = (_Float16)sum;
      }
}

enum { BATCH = 2, SIDE = 144, PLANE = SIDE * SIDE, ALL = BATCH * PLANE, LAST_ROW = PLANE - SIDE };

typedef struct Case {
  long M, N, K, a_start;
  Strides a, b;
  long c_start, c_row;
} Case;

int main(void) {
  const Strides dense = {PLANE, SIDE, 1};
  const Case cases[] = {
      {SIDE, SIDE, SIDE, 0, dense, dense, 0, SIDE},
      {130, 67, 70, 0, dense, dense, 0, SIDE},                       // rows end within 16 bytes
      {130, 67, 70, 0, dense, dense, 1, 67},                         // only the result is unaligned
      {130, 72, 70, 3, dense, dense, 0, SIDE},                       // only A is
      {130, 72, 70, 0, dense, {0, SIDE, 1}, 0, SIDE},                // one B for the whole batch
      {130, 72, 70, 0, {PLANE, 0, 1}, dense, 0, SIDE},               // one row for the whole of A
      {130, 72, 70, 0, {PLANE, 1, SIDE}, {PLANE, SIDE, 2}, 0, SIDE}, // transposed, and every other column
      {130, 72, 70, LAST_ROW, {PLANE, -SIDE, 1}, dense, 0, SIDE},
      {130, 72, 70, 0, dense, dense, LAST_ROW, -SIDE},
      {1, 1, 1, 0, {PLANE, 7, 9}, {PLANE, -3, 5}, 0, 0}, // strides that are never taken
      {130, 72, 0, 0, dense, dense, 0, SIDE},
      {130, 72, -9, 0, dense, dense, 0, SIDE},
      {0, 72, 70, 0, dense, dense, 0, SIDE},
      {-130, -72, 70, 0, dense, dense, 0, SIDE},
  };
  const _Float16 *A = small_half(ALL), *B = small_half(ALL);
  for (const Case *c = cases; c < cases + sizeof cases / sizeof *cases; c++) {
    _Float16 *C = blank_half(ALL);
    strided(BATCH, c->M, c->N, c->K, A + c->a_start, c->a, B, c->b, C + c->c_start, PLANE, c->c_row);
    show_half(C, ALL);
  }
}
