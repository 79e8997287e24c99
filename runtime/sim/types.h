// PTX's types, and the bits of its floating-point formats.
#ifndef TAWA_SIM_TYPES_H
#define TAWA_SIM_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum TypeKind { TYPE_BITS, TYPE_UNSIGNED, TYPE_SIGNED, TYPE_FLOAT, TYPE_PREDICATE } TypeKind;

typedef struct Type {
  const char *name;
  TypeKind kind;
  unsigned bits, parts;        // f16x2 is two parts of 16 bits
  unsigned exponent, mantissa; // bits in each field; tf32 leaves the lowest of its 32 unused
  bool finite;                 // has no infinity
} Type;

// In the order of PTX's rn, rz, rm and rp, then rna.
typedef enum Rounding { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY } Rounding;

// Null if there is no such type.
const Type *type_named(const char *name, size_t length);

static inline bool type_is(const Type *type, const char *name) { return !strcmp(type->name, name); }
static inline bool type_is_integer(const Type *type) { return type->kind <= TYPE_SIGNED; }
static inline unsigned type_bytes(const Type *type) { return type->bits * type->parts / 8; }
static inline uint64_t low_bits(uint64_t count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// Registers hold anything above their width, so whoever cares extends them first.
typedef struct Width {
  uint64_t mask, sign; // `sign` is 0 for an unsigned type
  uint64_t bits;
} Width;

static inline Width width_of(const Type *type) {
  uint64_t mask = low_bits(type->bits);
  return (Width){mask, type->kind == TYPE_SIGNED ? mask - mask / 2 : 0, type->bits};
}

static inline uint64_t extend(Width width, uint64_t value) {
  return ((value & width.mask) ^ width.sign) - width.sign;
}

static inline float as_float(uint64_t bits) {
  uint32_t low = (uint32_t)bits;
  float value;
  memcpy(&value, &low, sizeof value);
  return value;
}

static inline uint64_t float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline double as_double(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint64_t double_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// Free of branches, so that loops over it vectorise.
static inline float half_value(uint64_t bits) {
  uint32_t magnitude = (uint32_t)(bits & 0x7fff), sign = (uint32_t)(bits & 0x8000) << 16;
  uint32_t rebias = magnitude >= 0x7c00 ? 224U << 23 : 112U << 23;
  uint32_t subnormal = (uint32_t)float_bits((float)(int32_t)magnitude * 0x1p-24F);
  return as_float(sign | (magnitude < 0x400 ? subnormal : (magnitude << 13) + rebias));
}

// These work on the part in the low bits.
double format_value(const Type *type, uint64_t bits);
uint64_t format_flush(const Type *type, uint64_t bits); // a subnormal becomes zero
uint64_t format_round(const Type *type, double value, Rounding rounding, bool saturate);
uint64_t format_round_integer(const Type *type, bool negative, uint64_t magnitude, Rounding rounding);

#endif
