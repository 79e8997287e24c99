// Host arrays, which the simulator and the CPU both take, and a comparison with what a test expects.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <stdio.h>
#include <stdlib.h>

enum { M = 70, N = 72, K = 40, ROOM = 3 * M * N, UNTOUCHED = -77 };

// Small multiples of 1/4, so that products and short sums are exact.
template <typename T> T *input(int seed) {
  T *x = (T *)malloc(ROOM * sizeof(T));
  for (int i = 0; i < ROOM; i++) x[i] = (T)(float)(((i * 7 + i / 13 + seed) % 9 - 4) * 0.25);
  return x;
}

template <typename T> T *output() {
  T *x = (T *)malloc(ROOM * sizeof(T));
  for (int i = 0; i < ROOM; i++) x[i] = (T)(float)UNTOUCHED;
  return x;
}

// All of the array is compared, so `expected` says where nothing may be written too. Then it is reset.
template <typename T, typename Expected>
void expect(const char *name, T *x, Expected expected, float slack = 0) {
  int wrong = 0;
  for (int i = 0; i < ROOM; i++) {
    float want = (float)(T)(float)expected(i / N, i % N), got = (float)x[i];
    if (!(fabsf(got - want) <= slack * (1 + fabsf(want))) && !wrong++)
      fprintf(stderr, "%s: element %d is %g, not %g\n", name, i, got, want);
    x[i] = (T)(float)UNTOUCHED;
  }
  fprintf(stderr, "%s: %d wrong\n", name, wrong);
}
