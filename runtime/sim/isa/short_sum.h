// How the tensor cores add up 8-bit floats. The 32 products of a step and the sum so far are aligned to the
// largest exponent among them, and cut off 13 bits below it. Their sum is cut to 14 bits too.
#ifndef TAWA_SIM_SHORT_SUM_H
#define TAWA_SIM_SHORT_SUM_H

#include "runtime/sim/types.h"

enum { SHORT_SUM_TERMS = 32 };

typedef struct ShortFactor {
  const Type *type;
  const float *values;
  size_t stride; // from one term to the next
} ShortFactor;

// Adds one row of `a` times a multiple of 8 neighbouring columns of `b` to `sums`.
void short_sum(ShortFactor a, ShortFactor b, unsigned columns, float *sums);

#endif
