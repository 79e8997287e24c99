// The formulas of stores through an index.
// RUN: %front %s | %raise | FileCheck %s
// RUN: %front -O2 %s | %raise | FileCheck %s
#include <string.h>

#define FOR(i, n) for (int(i) = 0; (i) < (n); (i)++)

// A parameter hides a constant of its name, and blocks are put together again.
// CHECK-LABEL: formula of blocked
// CHECK-NEXT: scatter i0 in [0, M), i1 in [0, N)
// CHECK-NEXT: C[N*row[i0] + i1] = A[i0*N + i1]
enum { C = 3 };
#pragma tawa kernel distinct(C)
void blocked(int M, int N, const int *row, const float A[M][N], float C[][N]) {
  for (int m = 0; m < M; m += 64)
    for (int i = m; i < m + 64 && i < M; i++) FOR(j, N) C[row[i]][j] = A[i][j];
}

// Tests of the index keep the sequences apart, where no type does.
// CHECK-LABEL: formula of tested
// CHECK-NEXT: scatter i0 in [0, B), i1 in [0, D) if (at[i0] < T) && (0 <= at[i0])
#pragma tawa kernel
void tested(int B, int T, int D, const int *at, const float *x, float *cache) {
  FOR(b, B) {
    if (at[b] >= 0 && at[b] < T) FOR(d, D) cache[(b * T + at[b]) * D + d] = x[b * D + d];
  }
}

// CHECK-LABEL: formula of heads_first
// CHECK-NEXT: scatter i0 in [0, B), i1 in [0, H), i2 in [0, 8)
#pragma tawa kernel
void heads_first(int B, int H, int T, const int *at, const float x[B][H][8], float cache[H][B][T][8]) {
  FOR(b, B) FOR(h, H) FOR(d, 8) cache[h][b][at[b]][d] = x[b][h][d];
}

// The loop over k plainly returns to its elements, so the clause does not speak of it.
// CHECK-LABEL: formula of sum_outermost
// CHECK-NEXT: scatter i0 in [0, M) if 0 < K
// CHECK-NEXT: y[(row[i0] if 0 < K)] sum= sum(k0 in [0, K), x[
#pragma tawa kernel distinct(y)
void sum_outermost(int M, int K, const int *row, const float x[K][M], float *y) {
  FOR(k, K) FOR(i, M) y[row[i]] += x[k][i];
}

// What needs no sum does not wait for it.
// CHECK-LABEL: formula of phases
// CHECK-NEXT: store i0 in [0, 256)
// CHECK-NEXT: counts[i0] = 0
// CHECK-NEXT: store i0 in [0, n)
// CHECK-NEXT: twice[i0] =
// CHECK-NEXT: then
// CHECK-NEXT: scatter i0 in [0, n)
// CHECK-NEXT: counts[x[i0]] sum= 1
// CHECK-NEXT: then
// CHECK-NEXT: store i0 in [0, n)
// CHECK-NEXT: shared[i0] = counts[x[i0]]
// CHECK-NEXT: then
// CHECK-NEXT: scatter i0 in [0, n)
// CHECK-NEXT: counts[x[i0]] sum= -2
#pragma tawa kernel
void phases(int n, const int *x, int *counts, int *shared, int *twice) {
  memset(counts, 0, 256 * sizeof *counts);
  FOR(i, n) counts[x[i]]++;
  FOR(i, n) shared[i] = counts[x[i]];
  FOR(i, n) counts[x[i]] -= 2;
  FOR(i, n) twice[i] = 2 * x[i];
}

// Ranges with one loaded end between them overlap, whatever the pragma grants of loaded lengths.
// CHECK-LABEL: formula of suffixes
// CHECK-NEXT: scatter i0 in [0, M), i1 in [start[i0], N)
#pragma tawa kernel
void suffixes(int M, int N, const int *start, const float x[M][N], float *y) {
  FOR(i, M) for (int j = start[i]; j < N; j++) y[j] += x[i][j];
}

// CHECK-LABEL: formula of windows
// CHECK-NEXT: scatter i0 in [0, M), i1 in [start[i0], start[i0] + min(N - start[i0], 3))
#pragma tawa kernel
void windows(int M, int N, const int *start, const float x[M][N], float *y) {
  FOR(i, M) for (int j = start[i]; j < start[i] + 3 && j < N; j++) y[j] += x[i][j];
}

// The rows past the last have no length to load.
// CHECK-LABEL: formula of ragged_blocks
// CHECK-NEXT: i1 in [0, (length[i0] if i0 < rows[0])) if i0 < rows[0]
#pragma tawa kernel
void ragged_blocks(int N, const int *rows, const int *length, float y[][N]) {
  for (int block = 0; block < *rows; block += 16)
    for (int i = block; i < block + 16 && i < *rows; i++) FOR(j, length[i]) y[i][j] = (float)j;
}
