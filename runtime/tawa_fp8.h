// The two 8-bit floating types, for C, C++ and CUDA. tawa.h includes this; it needs no library.
#ifndef TAWA_FP8_H
#define TAWA_FP8_H

#include <stdint.h>

#ifdef __CUDACC__
#define TAWA_INLINE static inline __attribute__((host, device))
#else
#define TAWA_INLINE static inline
#endif

// These are structures so that arithmetic on their bits does not compile. All bits zero is +0.

// Up to 448. It has NaN, and no infinity.
typedef struct tawa_e4m3 {
  uint8_t bits;
} tawa_e4m3;

// Up to 57344. It has NaN and infinities.
typedef struct tawa_e5m2 {
  uint8_t bits;
} tawa_e5m2;

// Integers alone do the work, so that no rounding mode or fast-math flag changes it.
TAWA_INLINE uint8_t tawa_fp8_round(float value, int fraction_bits, int bias, uint32_t largest) {
  uint32_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  uint32_t sign = bits >> 24 & 0x80, magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000) return 0x7f;
  int above = (int)(magnitude >> 23) - 128 + bias; // negative for a subnormal result
  int dropped = 23 - fraction_bits - (above < 0 ? above : 0);
  if (dropped > 24) return (uint8_t)sign;
  uint32_t significand = (magnitude & 0x7fffff) | 0x800000;
  uint32_t code = (significand + (1U << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
  if (above > 0) code += (uint32_t)above << fraction_bits;
  return (uint8_t)(sign | (code < largest ? code : largest));
}

TAWA_INLINE float tawa_fp8_widen(uint8_t code, int fraction_bits, int bias, uint32_t largest) {
  uint32_t magnitude = code & 0x7fU, bits = (magnitude << (23 - fraction_bits)) + ((127U - bias) << 23);
  if (magnitude > largest) bits = magnitude == 0x7c ? 0x7f800000 : 0x7fc00000;
  if (!(magnitude >> fraction_bits)) {
    float subnormal = (float)magnitude / (float)(1 << (bias + fraction_bits - 1));
    __builtin_memcpy(&bits, &subnormal, sizeof bits);
  }
  bits |= (code & 0x80U) << 24;
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// The compiler knows these four by name. They suit bytes that have another library's type.
TAWA_INLINE uint8_t tawa_e4m3_encode(float value) { return tawa_fp8_round(value, 3, 7, 0x7e); }
TAWA_INLINE uint8_t tawa_e5m2_encode(float value) { return tawa_fp8_round(value, 2, 15, 0x7b); }
TAWA_INLINE float tawa_e4m3_decode(uint8_t bits) { return tawa_fp8_widen(bits, 3, 7, 0x7e); }
TAWA_INLINE float tawa_e5m2_decode(uint8_t bits) { return tawa_fp8_widen(bits, 2, 15, 0x7b); }

// To the nearest, and to even on a tie. What is too large, even if infinite, becomes the largest finite value
// of its sign. NaN stays NaN.
TAWA_INLINE tawa_e4m3 tawa_to_e4m3(float value) {
  tawa_e4m3 rounded = {tawa_e4m3_encode(value)};
  return rounded;
}

TAWA_INLINE tawa_e5m2 tawa_to_e5m2(float value) {
  tawa_e5m2 rounded = {tawa_e5m2_encode(value)};
  return rounded;
}

// Exact.
TAWA_INLINE float tawa_from_e4m3(tawa_e4m3 value) { return tawa_e4m3_decode(value.bits); }
TAWA_INLINE float tawa_from_e5m2(tawa_e5m2 value) { return tawa_e5m2_decode(value.bits); }

// tawa_float(x) is x as a float, whether it has one of these types or an arithmetic one.
#ifdef __cplusplus
extern "C++" {
TAWA_INLINE float tawa_float(tawa_e4m3 value) { return tawa_from_e4m3(value); }
TAWA_INLINE float tawa_float(tawa_e5m2 value) { return tawa_from_e5m2(value); }
template <typename Number> TAWA_INLINE float tawa_float(Number value) { return static_cast<float>(value); }
}
#else
TAWA_INLINE float tawa_from_number(float value) { return value; }
#define tawa_float(x)                                                                                        \
  (__extension__ _Generic((x),                                                                               \
       tawa_e4m3: tawa_from_e4m3,                                                                            \
       tawa_e5m2: tawa_from_e5m2,                                                                            \
       default: tawa_from_number)(x))
#endif

#endif
