// Under specialize(0) the consumers fill their own ring, by TMA or, for odd strides, all of them together.
// RUN: %same_as_c
// RUN: rm -rf %t.saved && mkdir %t.saved && %tawa_cc -O2 -mllvm -tawa-save=%t.saved -c %s -o %t.o
// RUN: FileCheck %s --check-prefix=PTX --implicit-check-not=setmaxnreg --implicit-check-not=name=producer \
// RUN:   < %t.saved/chosen.ptx
#include "Inputs/exact.h"

#define PRAGMA(text) _Pragma(#text)
// NOLINTBEGIN(bugprone-macro-parentheses): clauses are not an expression
#define PRODUCT(name, clauses)                                                                               \
  PRAGMA(tawa kernel specialize(0) clauses)                                                                  \
  static void name(int M, int N, int K, const _Float16 *A, const _Float16 *B, _Float16 *C) {                 \
    for (int i = 0; i < M; i++)                                                                              \
      for (int j = 0; j < N; j++) {                                                                          \
        float sum = 0;                                                                                       \
        for (int k = 0; k < K; k++) sum += (float)A[i * K + k] * B[j * K + k];                               \
        C[i * N + j] = (_Float16)sum;                                                                        \
      }                                                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

// CHECK: consumers(2) cluster(2) persistent(1); A,B loaded by TMA {{.*}}; no producer
// CHECK: A,B loaded by threads {{.*}}; no producer
// PTX:   .maxntid 256
// PTX:   tawa.role name=consumer first_warp=0 warps=8
PRODUCT(chosen, )
// CHECK: consumers(1) cluster(1) persistent(0); A,B loaded by TMA into a ring of 1 {{.*}}; no producer
PRODUCT(simplest, tile(64, 64, 32) depth(1) cluster(1) persistent(0))
// CHECK: consumers(3) cluster(4) persistent(1); A,B loaded by TMA into a ring of 3 {{.*}}; no producer
PRODUCT(full_ring, tile(192, 32, 16) depth(3) mma_depth(3) cluster(4))

int main(void) {
  static const int sizes[][3] = {{768, 264, 200}, {328, 200, 8}, {200, 77, 150}, {70, 64, 0}};
  typeof(chosen) *products[] = {chosen, simplest, full_ring};
  for (int s = 0; s < 4; s++)
    for (int p = 0; p < 3; p++) {
      int M = sizes[s][0], N = sizes[s][1], K = sizes[s][2];
      void *C = blank_half(M * N);
      products[p](M, N, K, small_half(M * K), small_half(N * K), C);
      show_half(C, M * N);
    }
}
