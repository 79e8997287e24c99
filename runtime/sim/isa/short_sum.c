#include "runtime/sim/isa/short_sum.h"

#include "runtime/sim/isa/isa.h"

#include <math.h>

enum { KEPT_BITS = 13, FLOAT_FRACTION_BITS = 23, EXPONENT_MASK = 0x7f800000, STRIP = 8 };

// The value of the exponent field alone. A subnormal number has that of the least normal one.
INLINED float power_of(float value, float least) {
  float power = as_float(float_bits(value) & EXPONENT_MASK);
  return power < least && value != 0 ? least : power;
}

static float least_normal(const Type *type) { return ldexpf(1, 2 - (1 << (type->exponent - 1))); }

INLINED void add_to_strip(ShortFactor a, ShortFactor b, const float least[2], float *sums) {
  float top[STRIP], exact[STRIP], scale[STRIP], units[STRIP];
  for (unsigned i = 0; i < STRIP; i++) {
    exact[i] = sums[i];
    top[i] = power_of(sums[i], 0);
  }
  for (size_t k = 0; k < SHORT_SUM_TERMS; k++)
    for (unsigned i = 0; i < STRIP; i++) {
      float x = a.values[k * a.stride], y = b.values[k * b.stride + i];
      float power = power_of(x, least[0]) * power_of(y, least[1]);
      top[i] = power > top[i] ? power : top[i];
      exact[i] += x * y;
    }
  for (unsigned i = 0; i < STRIP; i++) {
    scale[i] = (1 << KEPT_BITS) / (top[i] > 0x1p-100F ? top[i] : 0x1p-100F);
    units[i] = truncf(sums[i] * scale[i]);
  }
  for (size_t k = 0; k < SHORT_SUM_TERMS; k++)
    for (unsigned i = 0; i < STRIP; i++)
      units[i] += truncf(a.values[k * a.stride] * b.values[k * b.stride + i] * scale[i]);
  for (unsigned i = 0; i < STRIP; i++) {
    uint64_t kept = float_bits(units[i] / scale[i]) & ~low_bits(FLOAT_FRACTION_BITS - KEPT_BITS);
    sums[i] = isfinite(exact[i]) ? as_float(kept) : exact[i];
  }
}

VECTORISED static void add_to_row(ShortFactor a, ShortFactor b, unsigned columns, float *sums) {
  float least[] = {least_normal(a.type), least_normal(b.type)};
  for (unsigned column = 0; column < columns; column += STRIP, b.values += STRIP)
    add_to_strip(a, b, least, sums + column);
}

void short_sum(ShortFactor a, ShortFactor b, unsigned columns, float *sums) {
  add_to_row(a, b, columns, sums);
}
