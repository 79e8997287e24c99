// Refutes systems of linear inequalities over the integers.
#ifndef TAWA_FORMULA_LINEAR_H
#define TAWA_FORMULA_LINEAR_H

#include <stdbool.h>
#include <stdint.h>

enum { LINEAR_MAX_COLUMNS = 48, LINEAR_MAX_ROWS = 256 };

// `constant + sum of coefficient * unknown >= 0`.
typedef struct Inequality {
  int64_t coefficients[LINEAR_MAX_COLUMNS], constant;
  uint64_t reasons; // the caller's bits, for the assumptions that it rests on
} Inequality;

// True if there is no solution; `reasons` then has the bits of the rows that showed it. False proves nothing.
bool linear_refute(const Inequality *rows, unsigned count, unsigned columns, uint64_t *reasons);

#endif
