// Sums that rounding touches agree with the C, and repeat bit for bit whichever warp runs first.
// RUN: %tawa_cc -O2 -Rpass=tawa -Rpass-missed=tawa %s %tawa_link -o %t 2> %t.remarks
// RUN: FileCheck %s < %t.remarks && not grep "runs in order" %t.remarks
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 TAWA_SIM_SEED=3 %t > %t.first
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SEED=7 %t | cmp - %t.first
// RUN: not %tawa_cc -DRAGGED -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=RAGGED
#include "Inputs/exact.h"

#include <math.h>

#ifndef RAGGED
// CHECK-DAG: x is computed by threads: 3 passes along each row, which stays in shared memory
#pragma tawa kernel
static void softmax_in_place(int M, int N, float *x) {
  for (int i = 0; i < M; i++) {
    float *row = x + (size_t)i * N, top = row[0], sum = 0;
    for (int j = 1; j < N; j++)
      if (row[j] > top) top = row[j];
    for (int j = 0; j < N; j++) sum += row[j] = expf(row[j] - top);
    for (int j = 0; j < N; j++) row[j] /= sum;
  }
}

// No crew shares the pivot, so it is read by a launch of its own.
// CHECK-DAG: a shared value is computed by threads: a map
#pragma tawa kernel
static void by_pivots(int M, int N, float x[M][N]) {
  for (int i = 0; i < M; i++) {
    float pivot = x[i][0];
    for (int j = 0; j < N; j++) x[i][j] /= pivot;
  }
}

// The scores are computed once, and not for each column of the result.
// CHECK-DAG: a shared value is computed by threads: 1 pass along each row
// CHECK-DAG: out is computed by threads: 2 passes down the columns
#pragma tawa kernel
static void causal_attention(int L, int D, const float x[L][D], float out[L][D]) {
  for (int i = 0; i < L; i++) {
    float score[L], top = -INFINITY, sum = 0;
    for (int j = 0; j <= i; j++) {
      score[j] = 0;
      for (int d = 0; d < D; d++) score[j] += x[i][d] * x[j][d];
      top = fmaxf(top, score[j]);
    }
    for (int j = 0; j <= i; j++) sum += expf(score[j] - top);
    for (int d = 0; d < D; d++) {
      out[i][d] = 0;
      for (int j = 0; j <= i; j++) out[i][d] += expf(score[j] - top) / sum * x[j][d];
    }
  }
}

// The pieces of its sum need the maximum, whose own pieces have the same range.
#pragma tawa kernel
static void shared_scores(int M, int N, int D, const float *q, const float x[N][D], float y[M][D]) {
  for (int i = 0; i < M; i++)
    for (int d = 0; d < D; d++) {
      float top = -INFINITY, total = 0, sum = 0;
      for (int j = 0; j < N; j++) {
        if (*q <= 0) continue;
        float score = 0;
        for (int e = 0; e < D; e++) score += *q * x[j][e];
        float grown = fmaxf(top, score), repair = expf(top - grown), weight = expf(score - grown);
        total = total * repair + weight, sum = sum * repair + weight * x[j][d], top = grown;
      }
      y[i][d] = sum / total;
    }
}

int main(void) {
  enum { COUNT = 100003 };
  float *x = blank_float(COUNT), *out = blank_float(COUNT);
  for (int i = 0; i < COUNT; i++) x[i] = 1.5F + sinf((float)i);
  shared_scores(3, 20, 8, x, (void *)x, (void *)out);
  causal_attention(37, 24, (void *)x, (void *)out);
  by_pivots(9, 1001, (void *)x);
  softmax_in_place(3, 33001, x + 1);
  show_float(x, COUNT);
  show_float(out, COUNT);
}
#else
#pragma tawa kernel
void ragged_pivots(const int *rows, int N, float x[][N]) {
  for (int i = 0; i < *rows; i++) {
    // RAGGED: thread_floats.c:[[#@LINE+1]]:{{.*}} error: this reads elements that the kernel overwrites at another point
    float pivot = x[i][0];
    for (int j = 0; j < N; j++) x[i][j] /= pivot;
  }
}
#endif
