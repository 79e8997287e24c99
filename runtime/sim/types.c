#include "runtime/sim/types.h"

#include "passes/support/arena.h"

#include <math.h>

#define INTEGER(name, kind, bits, parts) {name, kind, bits, parts, 0, 0, false}
#define INTEGERS(bits)                                                                                       \
  INTEGER("b" #bits, TYPE_BITS, bits, 1), INTEGER("u" #bits, TYPE_UNSIGNED, bits, 1),                        \
      INTEGER("s" #bits, TYPE_SIGNED, bits, 1)

static const Type types[] = {
    INTEGERS(32),
    INTEGERS(64),
    INTEGERS(16),
    INTEGERS(8),
    INTEGER("u16x2", TYPE_UNSIGNED, 16, 2),
    INTEGER("s16x2", TYPE_SIGNED, 16, 2),
    INTEGER("pred", TYPE_PREDICATE, 1, 1),
    {"f32", TYPE_FLOAT, 32, 1, 8, 23, false},
    {"f64", TYPE_FLOAT, 64, 1, 11, 52, false},
    {"tf32", TYPE_FLOAT, 32, 1, 8, 10, false},
    {"f16", TYPE_FLOAT, 16, 1, 5, 10, false},
    {"f16x2", TYPE_FLOAT, 16, 2, 5, 10, false},
    {"bf16", TYPE_FLOAT, 16, 1, 8, 7, false},
    {"bf16x2", TYPE_FLOAT, 16, 2, 8, 7, false},
    {"e4m3", TYPE_FLOAT, 8, 1, 4, 3, true},
    {"e4m3x2", TYPE_FLOAT, 8, 2, 4, 3, true},
    {"e5m2", TYPE_FLOAT, 8, 1, 5, 2, false},
    {"e5m2x2", TYPE_FLOAT, 8, 2, 5, 2, false},
};

const Type *type_named(const char *name, size_t length) {
  for (const Type *type = types; type < types + COUNT_OF(types); type++)
    if (!strncmp(type->name, name, length) && !type->name[length]) return type;
  return NULL;
}

static unsigned unused_bits(const Type *type) { return type->bits - 1 - type->exponent - type->mantissa; }
static int lowest_exponent(const Type *type) { return 2 - (1 << (type->exponent - 1)); }
static uint64_t quiet_nan(const Type *type) { return low_bits(type->exponent + type->mantissa); }

static uint64_t largest_finite(const Type *type) {
  return (type->finite ? quiet_nan(type) : low_bits(type->exponent) << type->mantissa) - 1;
}

static uint64_t with_sign(const Type *type, bool negative, uint64_t magnitude) {
  return ((uint64_t)negative << (type->bits - 1)) | (magnitude << unused_bits(type));
}

double format_value(const Type *type, uint64_t bits) {
  if (type->bits == 64) return as_double(bits);
  if (type->exponent == 8)
    return as_float((bits >> unused_bits(type)) << (23 - type->mantissa)); // f32 cut short
  if (type->exponent == 5) return half_value(bits << (16 - type->bits));   // f16 cut short
  uint64_t magnitude = bits & quiet_nan(type);
  double value = magnitude == quiet_nan(type) ? NAN : half_value(magnitude << 7) * 0x1p8;
  return bits >> (type->bits - 1) & 1 ? -value : value;
}

uint64_t format_flush(const Type *type, uint64_t bits) {
  uint64_t magnitude = bits & low_bits(type->bits - 1);
  return magnitude >> (type->mantissa + unused_bits(type)) ? bits : bits - magnitude;
}

// Rounds significand * 2^exponent.
static uint64_t round_scaled(const Type *type, bool negative, uint64_t significand, int exponent,
                             Rounding rounding, bool saturate) {
  if (!significand) return with_sign(type, negative, 0);
  int leading = __builtin_clzll(significand);
  int above = exponent + 63 - leading - lowest_exponent(type); // negative for a subnormal result
  int dropped = 63 - (int)type->mantissa + (above < 0 ? -above : 0);
  if (dropped > 66) dropped = 66;
  __uint128_t all = significand << leading, half = (__uint128_t)1 << (dropped - 1),
              rest = all & (2 * half - 1);
  uint64_t kept = (uint64_t)(all >> dropped);
  bool outward = rounding == (negative ? ROUND_DOWN : ROUND_UP);
  bool nearest = rounding == ROUND_NEAREST || rounding == ROUND_NEAREST_AWAY;
  bool tie_goes_up = rounding == ROUND_NEAREST_AWAY || kept % 2;
  kept += nearest ? rest > half || (rest == half && tie_goes_up) : outward && rest;
  uint64_t magnitude = ((uint64_t)(above < 0 ? 0 : above) << type->mantissa) + kept;
  if (magnitude > largest_finite(type))
    magnitude = largest_finite(type) + (!saturate && (nearest || outward));
  return with_sign(type, negative, magnitude);
}

uint64_t format_round(const Type *type, double value, Rounding rounding, bool saturate) {
  uint64_t bits = double_bits(value);
  if (type->bits == 64) return bits;
  if (isnan(value)) return with_sign(type, false, quiet_nan(type));
  if (isinf(value)) return with_sign(type, value < 0, largest_finite(type) + !saturate);
  int field = (int)(bits >> 52 & 0x7ff);
  uint64_t significand = (bits & low_bits(52)) | ((uint64_t)(field != 0) << 52);
  return round_scaled(type, bits >> 63, significand, (field ? field : 1) - 1075, rounding, saturate);
}

uint64_t format_round_integer(const Type *type, bool negative, uint64_t magnitude, Rounding rounding) {
  return round_scaled(type, negative, magnitude, 0, rounding, false);
}
