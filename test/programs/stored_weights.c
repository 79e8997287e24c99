// A launch stores a softmax's weights for a product. Their total reads them, so it must not join that launch,
// though the two share the maximum.
// RUN: %tawa_cc -O2 -mllvm -tawa-ptxas=%S/Inputs/no_ptxas %s %tawa_link -o %t
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 %t
#include "Inputs/indices.h"

#include <math.h>

#pragma tawa kernel without(skip) precision(tf32) split(1)
static void attend(int N, int n, const float k[N][n], const float v[N][N], float y[N][N]) {
  FOR(i, N) {
    float top = -INFINITY, total = 0, row[N];
    FOR(j, N) {
      float dot = 0;
      FOR(d, n) dot += k[j][d];
      row[j] = j <= i ? dot : -INFINITY;
      top = fmaxf(top, row[j]);
    }
    FOR(j, N) total += row[j] = expf(row[j] - top);
    FOR(d, N) {
      float sum = 0;
      FOR(j, N) sum += row[j] * v[j][d];
      y[i][d] = sum / total;
    }
  }
}

int main(void) {
  enum { N = 8 };
  attend(N, 4, small_float((size_t)N * 4), small_float((size_t)N * N), blank_float((size_t)N * N));
}
