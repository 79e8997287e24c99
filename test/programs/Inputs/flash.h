// The steps of FlashAttention over tiles, for kernels that put them together in different ways.
#ifndef FLASH_H
#define FLASH_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

// Rows [first, first + rows) of an array that has `length`, and zeros past its end.
static inline void load_rows(int rows, int width, _Float16 tile[rows][width], int length,
                             const _Float16 from[][width], int first) {
  for (int i = 0; i < rows; i++)
    for (int d = 0; d < width; d++) tile[i][d] = first + i < length ? from[first + i][d] : 0;
}

static inline float dot(int width, const _Float16 *a, const _Float16 *b) {
  float sum = 0;
  for (int d = 0; d < width; d++) sum += (float)a[d] * b[d];
  return sum;
}

// Takes one row's scores for a tile of keys into its running maximum, sum and output.
static inline void absorb(int keys, int width, const float *scores, const _Float16 v[keys][width], float *max,
                          float *sum, float *out) {
  float top = *max;
  for (int j = 0; j < keys; j++) top = fmaxf(top, scores[j]);
  float repair = expf(*max - top);
  *max = top;
  *sum *= repair;
  for (int d = 0; d < width; d++) out[d] *= repair;
  for (int j = 0; j < keys; j++) {
    float weight = expf(scores[j] - top);
    *sum += weight;
    for (int d = 0; d < width; d++) out[d] += weight * v[j][d];
  }
}

// Uniform in [-size, size), and kept until exit.
static inline void *random_halves(size_t count, float size) {
  static uint32_t state = 1;
  static _Float16 *all[64];
  static unsigned used;
  _Float16 *values = all[used++] = calloc(count, sizeof *values);
  if (!values) abort();
  for (size_t i = 0; i < count; i++) {
    state = state * 1664525 + 1013904223;
    values[i] = (_Float16)(size * ((float)(state >> 8) * 0x1p-23F - 1));
  }
  return values;
}

#endif
