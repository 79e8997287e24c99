#include "problems.h"

#include "kernels.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tawa.h>

enum { CHECKED_ROWS = 8, SPOILT_VALUE = -7776 };

void give_up(const char *file, int line, const char *condition) {
  printf("FAILED at %s:%d: %s\n", file, line, condition);
  fflush(stdout);
  _Exit(1);
}

static size_t element_count(Matrix m) { return (size_t)m.rows * m.columns; }
static _Float16 *row_of(Matrix m, int row) { return m.host + (size_t)row * m.columns; }

size_t matrix_bytes(Matrix m) { return element_count(m) * sizeof *m.host; }

Matrix matrix_create(int rows, int columns, Place place) {
  Matrix m = {rows, columns, NULL, NULL};
  m.host = malloc(matrix_bytes(m));
  m.argument = place == ON_HOST ? m.host : tawa_alloc(matrix_bytes(m));
  EXPECT(m.host && m.argument);
  return m;
}

void matrix_destroy(Matrix m) {
  if (m.argument != m.host) tawa_free(m.argument);
  free(m.host);
}

void matrix_fill(Matrix m, Values values) {
  static _Atomic uint32_t fillings;
  uint32_t state = ++fillings * 0x9e3779b9;
  for (size_t i = 0; i < element_count(m); i++) {
    state = state * 1664525 + 1013904223;
    float value = values == WHOLE ? (float)((state >> 16) % 3) - 1 : (float)(state >> 8) * 0x1p-23F - 1;
    m.host[i] = (_Float16)(values == SPOILT ? SPOILT_VALUE : value);
  }
  EXPECT(m.argument == m.host || tawa_copy(m.argument, m.host, matrix_bytes(m)));
}

void matrix_fetch(Matrix m) {
  EXPECT(m.argument == m.host || tawa_copy(m.host, m.argument, matrix_bytes(m)));
}

bool matrix_is_spoilt(Matrix m) {
  matrix_fetch(m);
  for (size_t i = 0; i < element_count(m); i++)
    if (m.host[i] != SPOILT_VALUE) return false;
  return true;
}

static Problem filled(Problem p) {
  matrix_fill(p.A, p.values), matrix_fill(p.B, p.values), matrix_fill(p.C, SPOILT);
  return p;
}

Problem product_create(Shape s, Values values, unsigned on_host) {
  return filled((Problem){matrix_create(s.M, s.K, on_host & 1), matrix_create(s.N, s.K, on_host >> 1 & 1),
                          matrix_create(s.M, s.N, on_host >> 2 & 1), 0, values});
}

Problem attention_create(int heads, int length) {
  int rows = heads * length;
  return filled((Problem){matrix_create(rows, HEAD, ON_DEVICE), matrix_create(rows, HEAD, ON_DEVICE),
                          matrix_create(rows, HEAD, ON_DEVICE), length, FRACTIONS});
}

void problem_destroy(Problem p) { matrix_destroy(p.A), matrix_destroy(p.B), matrix_destroy(p.C); }

void problem_start(Problem p) {
  if (p.length)
    attention(p.A.rows / p.length, p.length, p.A.argument, p.B.argument, p.B.argument, p.C.argument);
  else
    gemm(p.C.rows, p.C.columns, p.A.columns, p.A.argument, p.B.argument, p.C.argument);
}

static float dot(const _Float16 *a, const _Float16 *b, int count) {
  float sum = 0;
  for (int k = 0; k < count; k++) sum += (float)a[k] * b[k];
  return sum;
}

static void product_row(Problem p, int row, float *out) {
  for (int j = 0; j < p.B.rows; j++) out[j] = dot(row_of(p.A, row), row_of(p.B, j), p.A.columns);
}

// The scores are too small to overflow.
static void attention_row(Problem p, int row, float *out) {
  float sum = 0;
  memset(out, 0, HEAD * sizeof *out);
  for (int key = row - row % p.length; key <= row; key++) {
    float weight = expf(dot(row_of(p.A, row), row_of(p.B, key), HEAD) / sqrtf(HEAD));
    sum += weight;
    for (int d = 0; d < HEAD; d++) out[d] += weight * row_of(p.B, key)[d];
  }
  for (int d = 0; d < HEAD; d++) out[d] /= sum;
}

static int checked_row(Matrix m, int turn) { return (m.rows - 1) * turn / (CHECKED_ROWS - 1); }

void problem_check(Problem p) {
  matrix_fetch(p.C);
  float want[p.C.columns], tolerance = p.values == WHOLE ? 0 : 0x1p-8F;
  for (int turn = 0; turn < CHECKED_ROWS; turn++) {
    int row = checked_row(p.C, turn);
    (p.length ? attention_row : product_row)(p, row, want);
    for (int j = 0; j < p.C.columns; j++)
      EXPECT(fabsf(row_of(p.C, row)[j] - want[j]) <= tolerance * (1 + fabsf(want[j])));
  }
}

void chain_start(Problem p, int rounds) {
  for (int round = 0; round < rounds; round++) {
    problem_start(p);
    wrap(p.C.rows, p.C.columns, p.C.argument, p.A.argument);
  }
}

void chain_check(Problem p, int rounds) {
  Matrix got = matrix_create(p.A.rows, p.A.columns, ON_HOST);
  EXPECT(tawa_copy(got.host, p.A.argument, matrix_bytes(got)));
  float sums[p.C.columns];
  for (int turn = 0; turn < CHECKED_ROWS; turn++) {
    int row = checked_row(p.A, turn);
    for (int round = 0; round < rounds; round++) {
      product_row(p, row, sums);
      for (int j = 0; j < p.B.rows; j++) row_of(p.A, row)[j] = (_Float16)(((int)sums[j] % 3 + 3) % 3 - 1);
    }
    for (int j = 0; j < got.columns; j++) EXPECT(row_of(got, row)[j] == row_of(p.A, row)[j]);
  }
  matrix_destroy(got);
}
