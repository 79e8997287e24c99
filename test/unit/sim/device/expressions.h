// C expressions that are compiled both for the host and, by NVPTX with libdevice, for the simulator.
// EXACT(name, type, expression of a, b and c) must give the same bits on both.
// LIBM(function, arguments, ulps) may differ by libdevice's documented error, for float and double.

#define INTEGER(T, U, bits)                                                                                  \
  EXACT(add_##T, T, (U)a + (U)b - (U)c)                                                                      \
  EXACT(multiply_##T, T, 1ULL * a * b + c)                                                                   \
  EXACT(divide_##T, T, b == 0 || b == (T) - 1 ? c : a / b ^ a % b)                                           \
  EXACT(divide_by_constant_##T, T, a / 7 ^ b % 100 ^ c / 16)                                                 \
  EXACT(shift_##T, T, (a >> (b & ((bits) - 1))) ^ (T)(1ULL * c << (b & ((bits) - 1))))                       \
  EXACT(rotate_##T, T, __builtin_rotateleft##bits(a, b))                                                     \
  EXACT(field_##T, T, (a >> 3 & 0x1f) | (b & 0x60))                                                          \
  EXACT(clamp_##T, T, a < b ? b : (c < a ? c : a))                                                           \
  EXACT(count_##T, T, __builtin_popcountg((U)a) + __builtin_clzg((U)b, 1) + __builtin_ctzg((U)c, 2))         \
  EXACT(reverse_##T, T, __builtin_bitreverse##bits(a) ^ __builtin_bswap64(b) >> (64 - (bits)))               \
  EXACT(saturate_##T, T, __builtin_elementwise_add_sat(a, b))                                                \
  EXACT(wide_##T, T, ((__uint128_t)a * (__uint128_t)b + (__uint128_t)c) >> (bits))                           \
  EXACT(through_float_##T, T, (float)(a >> 2) + (double)(b >> 2))                                            \
  EXACT(table_##T, T, ({                                                                                     \
          T t[] = {a, b, c, 5};                                                                              \
          t[c & 3];                                                                                          \
        }))

#define REAL(T)                                                                                              \
  EXACT(add_##T, T, (T)(a + b) - c)                                                                          \
  EXACT(multiply_##T, T, (T)(a * b) / c)                                                                     \
  EXACT(choose_##T, T, a < b ? -c : !(a >= c) ? b : a)                                                       \
  EXACT(truncate_##T, T, a > -16384 && a < 16384 ? (T)(short)a : b)                                          \
  EXACT(narrow_##T, T, (T)(float)a + (T)(float)(_Float16)(float)b)

INTEGER(int8_t, uint8_t, 8)
INTEGER(uint8_t, uint8_t, 8)
INTEGER(int16_t, uint16_t, 16)
INTEGER(uint16_t, uint16_t, 16)
INTEGER(int32_t, uint32_t, 32)
INTEGER(uint32_t, uint32_t, 32)
INTEGER(int64_t, uint64_t, 64)
INTEGER(uint64_t, uint64_t, 64)
REAL(_Float16)
REAL(__bf16)
REAL(float)
REAL(double)

LIBM(fma, (a, b, c), 0)
LIBM(fmod, (a, b), 0)
LIBM(remainder, (a, b), 0)
LIBM(fdim, (a, b), 0)
LIBM(copysign, (a, b), 0)
LIBM(nextafter, (a, b), 0)
LIBM(sqrt, (a), 1)
LIBM(round, (a), 0)
LIBM(rint, (a), 0)
LIBM(floor, (a), 0)
LIBM(logb, (a), 0)
LIBM(cbrt, (a), 1)
LIBM(hypot, (a, b), 3)
LIBM(exp, (a), 2)
LIBM(exp2, (a), 2)
LIBM(expm1, (a), 1)
LIBM(log, (a), 1)
LIBM(log2, (a), 1)
LIBM(log10, (a), 2)
LIBM(log1p, (a), 1)
LIBM(pow, (a, b), 4)
LIBM(sin, (a), 2)
LIBM(cos, (a), 2)
LIBM(tan, (a), 4)
LIBM(asin, (a), 2)
LIBM(acos, (a), 2)
LIBM(atan2, (a, b), 3)
LIBM(sinh, (a), 3)
LIBM(cosh, (a), 2)
LIBM(tanh, (a), 2)
LIBM(asinh, (a), 3)
LIBM(atanh, (a), 3)
LIBM(erf, (a), 2)
LIBM(erfc, (a), 5)
LIBM(tgamma, (a), 10)
