// Rows too far from the array's start for TMA's coordinates end the launch, and are not taken for other rows.
// RUN: %tawa_cc -O2 %s %tawa_link -o %t
// RUN: env TAWA_DEVICE=sim %t 1000000000
// RUN: env TAWA_DEVICE=sim %t -1000000000
// RUN: not --crash env TAWA_DEVICE=sim %t 4294967296 2>&1 | FileCheck %s
// CHECK: tawa: error: {{.*}} out of bounds {{.*}} at address 0x0,
#include <stdint.h>
#include <stdlib.h>

enum { SIDE = 16 };
typedef _Float16 Row[SIDE];

#pragma tawa kernel
static void rows(const long *range, const Row *X, const Row *W, float Y[][SIDE]) {
  for (long t = range[0]; t < range[1]; t++)
    for (int j = 0; j < SIDE; j++) {
      float sum = 0;
      for (int k = 0; k < SIDE; k++) sum += (float)X[t][k] * W[j][k];
      Y[t - range[0]][j] = sum;
    }
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  long first = strtol(argv[1], NULL, 10);
  static _Alignas(16) Row X[1] = {{3}}, W[SIDE] = {{5}};
  static float Y[1][SIDE];
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the array's start lies far outside it
  rows((const long[]){first, first + 1}, (const Row *)((uintptr_t)X - (first * sizeof(Row))), W, Y);
  return Y[0][0] != 15;
}
