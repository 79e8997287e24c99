// A kernel with all that the host's flags touch: arithmetic that may be checked, a VLA, a helper, a table,
// library calls, and a call through a pointer.
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const float weights[4] = {1, 2, 3, 4};
static float weigh(float v, int i) { return v * weights[i & 3]; }

#pragma tawa kernel
void rows(int M, int N, const float x[M][N], float y[M]) {
  for (int i = 0; i < M; i++) {
    float row[N], sums[2];
    memset(sums, 0, sizeof sums);
    memcpy(row, x[i], N * sizeof(float));
    for (int j = 0; j < 3; j++) sums[1] += weigh(fabsf(row[j]), abs(j - 2));
    y[i] = sums[0] + sums[1];
  }
}

int main(void) {
  float x[2][3] = {{1, -2, 3}, {4, 5, -6}}, y[2];
  __typeof__(rows) *volatile call = rows;
  call(2, 3, x, y);
  return y[0] != 10 || y[1] != 28;
}
