// A product that stays serial would be worked out for all 64 rows of a tile that holds one.
// RUN: %tawa_cc -O2 -Rpass=tawa -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='tile of its own'
#include <math.h>

// CHECK: y is computed by threads
#pragma tawa kernel
void floored(int B, int M, int N, const int first[B], const int at[N], const _Float16 q[48],
             const _Float16 k[B][2][48], const double v[B][N][48], float y[B][M][48]) {
  for (int b = 0; b < B; b++)
    for (int i = 0; i < M; i++) {
      float s[N], top = -1e30F, total = 0;
      for (int j = N - 1; j >= first[b]; j--) {
        float dot = 0;
        for (int d = 0; d < 48; d++) dot += (float)q[d] * k[b][j % 2][d];
        s[j] = j >= i + 20 ? dot : -1e9F;
        if (s[j] > top) top = s[j];
      }
      for (int j = first[b]; j < N; j++) total += s[j] = expf(s[j] - top);
      for (int d = 0; d < 48; d++) {
        float sum = 0;
        for (int j = first[b]; j < N; j++) sum += s[j] / total * v[b][at[j]][d];
        y[b][i][d] = sum;
      }
    }
}
