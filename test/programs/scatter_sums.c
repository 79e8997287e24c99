// Sums and extrema through an index, with what comes before and after them.
// RUN: %same_as_c
#include "Inputs/indices.h"

#include <math.h>
#include <string.h>

// CHECK: counts is computed by threads: a map, with atomic updates
#pragma tawa kernel deterministic
static void histogram(int n, const uint8_t *x, int counts[256]) {
  FOR(v, 256) counts[v] = 0;
  FOR(i, n) counts[x[i]]++;
}

// CHECK: dW is computed by threads: a map, 4 elements at a time, with atomic updates
#pragma tawa kernel
static void embedding_gradient(int n, int V, int D, const int *token, const half dY[n][D], float dW[V][D]) {
  memset(dW, 0, sizeof(float) * V * D);
  FOR(i, n) FOR(d, D) dW[token[i]][d] += dY[i][d];
}

#pragma tawa kernel
static void segment_means(int n, int S, int D, const int *segment, const float x[n][D], float y[S][D]) {
  int *sizes = calloc(S, sizeof *sizes);
  FOR(s, S) FOR(d, D) y[s][d] = 0;
  FOR(i, n) {
    if (segment[i] < 0) continue;
    sizes[segment[i]]++;
    FOR(d, D) y[segment[i]][d] += x[i][d];
  }
  FOR(s, S) FOR(d, D) y[s][d] = y[s][d] * 64 + (float)sizes[s];
  free(sizes);
}

// The rows may repeat, though their lengths are loaded as those of ranges are.
#pragma tawa kernel
static void ragged_rows(int n, int D, const int *row, const int *length, const float x[n][D], float y[][D]) {
  FOR(i, n) FOR(d, length[i]) y[row[i]][d] += x[i][d];
}

// Each entry of a symmetric matrix counts twice, and the two may meet.
#pragma tawa kernel
static void symmetric_product(int n, const int *row, const int *column, const double *value, const double *x,
                              double *y) {
  FOR(e, n) {
    y[row[e]] += value[e] * x[column[e]];
    y[column[e]] -= value[e] * x[row[e]];
    if (value[e] > 0) y[column[e]] += 3;
  }
}

#pragma tawa kernel
static void extrema(int n, const int *key, const int *x, const float *z, int *most, unsigned *least,
                    int *last, float *top, float *bottom) {
  FOR(i, n) {
    int k = key[i];
    if (x[i] * i > most[k]) most[k] = x[i] * i;
    least[k] = (unsigned)x[i] < least[k] ? (unsigned)x[i] : least[k];
    if (i > last[k]) last[k] = i;
    top[k] = fmaxf(top[k], z[i]);
    if (z[i] < bottom[k]) bottom[k] = z[i];
  }
}

// Each row is cleared, counted and read in one iteration. The total is taken before and after.
#pragma tawa kernel
static void shares(int B, int n, int V, const int x[B][n], int64_t counts[B][V], float y[B][V],
                   float *totals) {
  int64_t before = 0, after = 0;
  FOR(b, B) FOR(v, V) before += counts[b][v];
  FOR(b, B) {
    FOR(v, V) counts[b][v] = 0;
    FOR(i, n) counts[b][x[b][i]] += i;
    FOR(v, V) y[b][v] = (float)counts[b][v];
  }
  FOR(b, B) FOR(v, V) after += counts[b][v];
  totals[0] = (float)before;
  totals[1] = (float)after;
}

#pragma tawa kernel
static void bin(int n, int bins, float scale, const float *x, int *inside, int *clamped) {
  FOR(i, n) {
    int b = (int)(x[i] * scale) + i % 7;
    if (b >= 0 && b < bins) inside[b]++;
    if (b < 0) b = 0;
    if (b >= bins) b = bins - 1;
    clamped[b]++;
  }
}

static void try_extrema(int n, const int *key) {
  int *most = small_int(32), *least = small_int(32), *last = small_int(32);
  float *z = small_float(n + 9), *top = small_float(32), *bottom = small_float(32);
  FOR(i, n) z[i] *= (float)i;
  z[8] = top[5] = bottom[10] = NAN;
  extrema(n, key, small_int(n), z, most, (unsigned *)least, last, top, bottom);
  show_int(most, 32);
  show_int(least, 32);
  show_int(last, 32);
  show_float(top, 32);
  show_float(bottom, 32);
}

static void try(int n, int D) {
  enum { KEYS = 23 };
  size_t count = (size_t)(KEYS + 3) * (D + 3) + 256;
  int *key = repeating(n, KEYS), *counts = blank_int(count);
  void *y = blank_float(count), *doubles = small_double(KEYS);
  histogram(n, any_bytes(n), counts);
  bin(n, 5, 2.5F, small_float(n), counts, counts + 10);
  show_int(counts, count);
  embedding_gradient(n, KEYS + 1, D, key, small_half((size_t)n * D), y);
  show_float(y, count);
  segment_means(n, KEYS + 2, D, with_holes(n, repeating(n, KEYS)), small_float((size_t)n * D), y);
  show_float(y, count);
  if (D) ragged_rows(n, D, key, repeating(n, D), small_float((size_t)n * D), y);
  show_float(y, count);
  symmetric_product(n, key, repeating(n, 6), small_double(n), small_double(KEYS), doubles);
  show_double(doubles, KEYS);
  try_extrema(n, key);
  static int64_t wide[3][KEYS];
  float totals[2];
  shares(3, n / 3, KEYS, (void *)key, wide, y, totals);
  show_float(y, count);
  show_float(totals, 2);
}

int main(void) {
  try(0, 8);
  try(5, 0);
  try(33, 7);
  try(700, 40);
}
