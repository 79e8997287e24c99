// Rounding to bfloat16, which the loops of a kernel call for, and which libgcc lacks before GCC 13.
#include <math.h>
#include <stdint.h>
#include <string.h>

// A __bf16 is returned as a _Float16 is.
#define PROVIDES(symbol) __asm__(symbol) __attribute__((visibility("default"), weak))
_Float16 bfloat_of_float(float x) PROVIDES("__truncsfbf2");
_Float16 bfloat_of_double(double x) PROVIDES("__truncdfbf2");

static _Float16 round_bits(uint32_t bits, int is_nan) {
  uint16_t top = is_nan ? bits >> 16U | 0x40U : (bits + 0x7fff + (bits >> 16U & 1U)) >> 16U;
  _Float16 result;
  memcpy(&result, &top, sizeof top);
  return result;
}

static uint32_t bits_of(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

_Float16 bfloat_of_float(float x) { return round_bits(bits_of(x), isnan(x)); }

// An inexact float is made odd, so that it is never taken for a tie.
_Float16 bfloat_of_double(double x) {
  float near = (float)x;
  uint32_t towards_zero = bits_of(near) - (fabs((double)near) > fabs(x));
  return round_bits(towards_zero | (near != x), isnan(x));
}
