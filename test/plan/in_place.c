// An input may be the output itself only where the C reads each element before it writes it.
// RUN: %tawa_cc -O2 %s %tawa_link -o %t
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 %t | FileCheck %s
#include <stdio.h>
#include <tawa.h>

enum { N = 8 };

#pragma tawa kernel
static void read_then_summed(const float *X, float *Y) {
  for (int i = 0; i < N; i++) {
    Y[i] = X[i];
    for (int k = 0; k < N; k++) Y[i] += (float)k;
  }
}

#pragma tawa kernel
static void read_in_one_arm(int beta, const float *X, float *Y) {
  for (int i = 0; i < N; i++)
    if (beta == 0)
      Y[i] = 1;
    else
      Y[i] = 2 * X[i];
}

#pragma tawa kernel
static void cleared_first(const float *X, float *Y) {
  for (int i = 0; i < N; i++) Y[i] = 0;
  for (int i = 0; i < N; i++) Y[i] += X[i];
}

// Were the arrays apart, one load and one store would do.
#pragma tawa kernel
static void read_again(const float *X, float *Y) {
  for (int i = 0; i < N; i++) {
    Y[i] = 2 * X[i];
    Y[i] += X[i];
  }
}

#pragma tawa kernel
static void read_in_each_round(const float *X, float *Y) {
  for (int k = 0; k < N; k++)
    for (int i = 0; i < N; i++) Y[i] = X[i] + 1;
}

// CHECK-NOT: read_
// CHECK:      cleared_first: {{.*}}pass arrays that do not overlap
// CHECK-NEXT: read_again: {{.*}}pass arrays that do not overlap
// CHECK-NEXT: read_in_each_round: {{.*}}pass arrays that do not overlap
static void print(const char *message) { puts(message); }

int main(void) {
  float values[N] = {1, 2, 3, 4, 5, 6, 7, 8};
  tawa_set_error_handler(print);
  read_then_summed(values, values);
  read_in_one_arm(2, values, values);
  cleared_first(values, values);
  read_again(values, values);
  read_in_each_round(values, values);
}
