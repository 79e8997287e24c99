// The coarse pipeline waits for products of integers as it does for those of floats.
// RUN: %same_as_c
#include "Inputs/exact.h"

#include <math.h>

enum { D = 32, RAGGED = 40 };

// CHECK: this product runs a step late
#pragma tawa kernel tile(64, 32, 32) split(1)
static void rectified(int L, const int8_t Q[][2 * D], const int8_t K[][2 * D], const _Float16 V[][D],
                      float O[][D]) {
  for (int i = 0; i < L; i++)
    for (int j = 0; j < L; j++) {
      int score = 0;
      for (int d = 0; d < RAGGED; d++) score += Q[i][d] * K[j][d];
      _Float16 weight = (_Float16)fmaxf((float)score, 0);
      for (int d = 0; d < D; d++) O[i][d] += (float)weight * V[j][d];
    }
}

int main(void) {
  enum { L = 100, COUNT = L * D };
  void *Q = small_byte(2UL * COUNT), *K = small_byte(2UL * COUNT), *V = small_half(COUNT),
       *O = small_float(COUNT);
  rectified(L, Q, K, V, O);
  show_float(O, COUNT);
}
