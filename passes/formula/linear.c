// Fourier-Motzkin elimination. Dropping a row is always safe, so that answers overflow and a full table.
#include "passes/formula/linear.h"

#include "passes/formula/formula.h"

#include <string.h>

typedef struct System {
  Inequality rows[LINEAR_MAX_ROWS];
  unsigned count, columns;
  bool refuted;
  uint64_t reasons;
} System;

// Rounding the constant down is what makes this stronger than reasoning over the rationals.
static void add_row(System *s, Inequality row) {
  int64_t divisor = 0;
  for (unsigned c = 0; c < s->columns && divisor != 1; c++)
    if (row.coefficients[c]) divisor = greatest_common_divisor(divisor, row.coefficients[c]);
  if (!divisor && row.constant < 0 && (!s->refuted || row.reasons < s->reasons)) {
    s->refuted = true;
    s->reasons = row.reasons;
  }
  if (!divisor) return;
  for (unsigned c = 0; c < s->columns && divisor > 1; c++) row.coefficients[c] /= divisor;
  row.constant = (row.constant / divisor) - (row.constant % divisor < 0);
  for (unsigned r = 0; r < s->count; r++) {
    if (memcmp(s->rows[r].coefficients, row.coefficients, s->columns * sizeof(int64_t)) != 0) continue;
    if (row.constant < s->rows[r].constant) s->rows[r] = row;
    return;
  }
  if (s->count < LINEAR_MAX_ROWS) s->rows[s->count++] = row;
}

static bool cross_multiply(int64_t a, int64_t times, int64_t b, int64_t minus_times, int64_t *result) {
  return !__builtin_mul_overflow(a, times, &a) && !__builtin_mul_overflow(b, minus_times, &b) &&
         !__builtin_sub_overflow(a, b, result);
}

static void add_combination(System *s, const Inequality *lower, const Inequality *upper, unsigned column) {
  int64_t up = lower->coefficients[column], down = upper->coefficients[column];
  Inequality row = {.reasons = lower->reasons | upper->reasons};
  bool fits = cross_multiply(upper->constant, up, lower->constant, down, &row.constant);
  for (unsigned c = 0; c < s->columns && fits; c++)
    fits = cross_multiply(upper->coefficients[c], up, lower->coefficients[c], down, &row.coefficients[c]);
  if (fits) add_row(s, row);
}

// The one that makes the fewest new rows; those with larger coefficients wait, as they may yet be rounded.
static unsigned cheapest_column(const System *s) {
  unsigned best = 0;
  uint64_t best_cost = UINT64_MAX;
  for (unsigned c = 0; c < s->columns; c++) {
    uint64_t lowers = 0, uppers = 0;
    bool unit_lowers = true, unit_uppers = true;
    for (unsigned r = 0; r < s->count; r++) {
      int64_t coefficient = s->rows[r].coefficients[c];
      lowers += coefficient > 0;
      uppers += coefficient < 0;
      unit_lowers &= coefficient <= 1;
      unit_uppers &= coefficient >= -1;
    }
    uint64_t cost = lowers * uppers * (unit_lowers || unit_uppers ? 1 : LINEAR_MAX_ROWS);
    if (!(lowers + uppers) || cost >= best_cost) continue;
    best = c;
    best_cost = cost;
  }
  return best;
}

static void eliminate(System *s, Inequality *removed) {
  unsigned column = cheapest_column(s), kept = 0, count = 0;
  for (unsigned r = 0; r < s->count; r++) {
    if (s->rows[r].coefficients[column])
      removed[count++] = s->rows[r];
    else
      s->rows[kept++] = s->rows[r];
  }
  s->count = kept;
  for (unsigned a = 0; a < count; a++)
    for (unsigned b = 0; b < count && removed[a].coefficients[column] > 0 && s->count < LINEAR_MAX_ROWS; b++)
      if (removed[b].coefficients[column] < 0) add_combination(s, &removed[a], &removed[b], column);
}

bool linear_refute(const Inequality *rows, unsigned count, unsigned columns, uint64_t *reasons) {
  System s;
  Inequality removed[LINEAR_MAX_ROWS];
  s.count = 0;
  s.columns = columns;
  s.refuted = false;
  for (unsigned r = 0; r < count; r++) add_row(&s, rows[r]);
  while (s.count && !s.refuted) eliminate(&s, removed);
  if (s.refuted) *reasons = s.reasons;
  return s.refuted;
}
