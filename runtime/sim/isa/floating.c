// Floating-point arithmetic. In general an operation is done in double and rounded to its format; f32 to
// nearest has a direct way. The approximate functions give the C library's results.
#include "runtime/sim/isa/isa.h"

#include <fenv.h>
#include <math.h>

enum { MODE_RELU = 1, MODE_KEEP_NAN = 2, MODE_XORSIGN = 4, MODE_APPROXIMATE = 8 };

INLINED uint32_t flushed(uint32_t bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; }

// -0 counts as less than +0, and NaN loses to a number.
static inline float single_extreme(float x, float y, bool greater) {
  if (x == y) return as_float(greater ? float_bits(x) & float_bits(y) : float_bits(x) | float_bits(y));
  return isnan(y) || (greater ? x > y : x < y) ? x : y;
}

// Defines an f32 operation on x, y and z, without and with .ftz.
#define SINGLE(name, expression)                                                                             \
  INLINED uint64_t name(float x, __attribute__((unused)) float y, __attribute__((unused)) float z) {         \
    return float_bits(expression);                                                                           \
  }                                                                                                          \
  LANEWISE(name##_keeping, name(as_float(a), as_float(b), as_float(c)))                                      \
  LANEWISE(name##_flushing, flushed(name(as_float(flushed(a)), as_float(flushed(b)), as_float(flushed(c)))))
#define BOTH(name) {name##_keeping, name##_flushing}

SINGLE(add_single, x + y)
SINGLE(subtract_single, x - y)
SINGLE(multiply_single, (x * y))
SINGLE(divide_single, x / y)
SINGLE(fuse_single, __builtin_elementwise_fma(x, y, z))
SINGLE(minimum_single, single_extreme(x, y, false))
SINGLE(maximum_single, single_extreme(x, y, true))
SINGLE(exp2_single, exp2f(x))
LANEWISE(add_double, double_bits(as_double(a) + as_double(b)))
LANEWISE(multiply_double, double_bits(as_double(a) * as_double(b)))
LANEWISE(fuse_double, double_bits(__builtin_elementwise_fma(as_double(a), as_double(b), as_double(c))))

typedef double Formula(const Instruction *in, const double x[3]);

#define FORMULA(name, expression)                                                                            \
  static double name(const Instruction *in, const double x[3]) {                                             \
    (void)in;                                                                                                \
    return expression;                                                                                       \
  }

FORMULA(add, x[0] + x[1])
FORMULA(subtract, x[0] - x[1])
FORMULA(multiply, x[0] * x[1])
FORMULA(divide, in->mode & MODE_APPROXIMATE && fabs(x[1]) > 0x1p126 ? x[0] * copysign(0, x[1]) : x[0] / x[1])
FORMULA(negate, -x[0])
FORMULA(absolute, fabs(x[0]))
FORMULA(reciprocal, 1 / x[0])
FORMULA(root, sqrt(x[0]))
FORMULA(reciprocal_root, 1 / sqrt(x[0]))
FORMULA(sine, sin(x[0]))
FORMULA(cosine, cos(x[0]))
FORMULA(logarithm, log2(x[0]))
FORMULA(power, exp2(x[0]))
FORMULA(hyperbolic_tangent, tanh(x[0]))

// A narrow format is rounded a second time. Making an inexact sum odd keeps it from passing for a tie.
static double fuse(const Instruction *in, const double x[3]) {
  double sum = fma(x[0], x[1], x[2]);
  if (in->type->bits == 64 || in->rounding != ROUND_NEAREST || !isfinite(sum) || double_bits(sum) % 2)
    return sum;
  double product = x[0] * x[1], kept = sum - product, error = (product - (sum - kept)) + (x[2] - kept);
  return error == 0 ? sum : nextafter(sum, copysign(INFINITY, error));
}

static double extreme(const Instruction *in, const double x[3], bool greater) {
  double a = in->mode & MODE_XORSIGN ? fabs(x[0]) : x[0], b = in->mode & MODE_XORSIGN ? fabs(x[1]) : x[1];
  if (in->mode & MODE_KEEP_NAN && isunordered(a, b)) return NAN;
  double result = isnan(b) || (a == b ? !signbit(a) : a > b) == greater ? a : b;
  if (isnan(a)) result = b;
  return in->mode & MODE_XORSIGN && !signbit(x[0]) != !signbit(x[1]) ? -result : result;
}

FORMULA(minimum, extreme(in, x, false))
FORMULA(maximum, extreme(in, x, true))

typedef struct FloatOperation {
  const char *name, *shape;
  Formula *formula;
  Execute *single[2], *direct_double;
} FloatOperation;

static const FloatOperation operations[] = {
    {"add", "dvv", add, BOTH(add_single), add_double},
    {"sub", "dvv", subtract, BOTH(subtract_single), NULL},
    {"mul", "dvv", multiply, BOTH(multiply_single), multiply_double},
    {"div", "dvv", divide, BOTH(divide_single), NULL},
    {"fma", "dvvv", fuse, BOTH(fuse_single), fuse_double},
    {"mad", "dvvv", fuse, BOTH(fuse_single), fuse_double},
    {"min", "dvv", minimum, BOTH(minimum_single), NULL},
    {"max", "dvv", maximum, BOTH(maximum_single), NULL},
    {"neg", "dv", negate, {NULL}, NULL},
    {"abs", "dv", absolute, {NULL}, NULL},
    {"rcp", "dv", reciprocal, {NULL}, NULL},
    {"sqrt", "dv", root, {NULL}, NULL},
    {"rsqrt", "dv", reciprocal_root, {NULL}, NULL},
    {"sin", "dv", sine, {NULL}, NULL},
    {"cos", "dv", cosine, {NULL}, NULL},
    {"lg2", "dv", logarithm, {NULL}, NULL},
    {"ex2", "dv", power, BOTH(exp2_single), NULL},
    {"tanh", "dv", hyperbolic_tangent, {NULL}, NULL},
};

double float_operand(const Instruction *in, const Type *type, uint64_t bits) {
  return format_value(type, in->flush ? format_flush(type, bits) : bits);
}

double clamp_to_unit(double value) { return value > 0 ? fmin(value, 1) : 0; }

static uint64_t compute_part(const Warp *warp, const Instruction *in, unsigned lane, unsigned shift) {
  double x[3] = {0};
  for (unsigned i = 1; i < in->operand_count; i++)
    x[i - 1] = float_operand(in, in->type, operand(warp, in, i, lane) >> shift);
  double value = ((const FloatOperation *)in->detail)->formula(in, x);
  if (in->saturate) value = clamp_to_unit(value);
  if (in->mode & MODE_RELU && value <= 0) value = 0;
  uint64_t bits = format_round(in->type, value, in->rounding, false);
  return (in->flush ? format_flush(in->type, bits) : bits) << shift;
}

static Step compute(Warp *warp, const Instruction *in, Lanes lanes) {
  static const int directions[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (in->rounding) fesetround(directions[in->rounding]);
  EACH_LANE (lane, lanes) {
    uint64_t upper = in->type->parts > 1 ? compute_part(warp, in, lane, in->type->bits) : 0;
    warp->rows[in->rows[0]][lane] = upper | compute_part(warp, in, lane, 0);
  }
  if (in->rounding) fesetround(FE_TONEAREST);
  return STEP_NEXT;
}

void take_float_modifiers(Decoder *d, Instruction *in) {
  int rounding = take_one_of(d, "rn rz rm rp");
  in->rounding = rounding < 0 ? ROUND_NEAREST : (Rounding)rounding;
  in->flush = take(d, "ftz");
  in->saturate = take(d, "sat");
}

static void decode_operation(Decoder *d, Instruction *in) {
  const FloatOperation *operation = operations;
  while (!token_is(&d->name, operation->name)) operation++;
  take_float_modifiers(d, in);
  take_main_type(d, in, FLOAT_TYPES);
  if (take(d, "relu")) in->mode |= MODE_RELU;
  if (take(d, "NaN")) in->mode |= MODE_KEEP_NAN;
  if (take(d, "xorsign") && take(d, "abs")) in->mode |= MODE_XORSIGN;
  if (take_one_of(d, "approx full") == 0 && operation->formula == divide) in->mode |= MODE_APPROXIMATE;
  read_operands(d, in, operation->shape);
  if (!in->mode && !in->rounding && !in->saturate && in->type->bits >= 32)
    in->execute = in->type->bits == 32 ? operation->single[in->flush] : operation->direct_double;
  if (!in->execute) in->execute = compute;

  in->detail = operation;
}

LANEWISE(copy_sign, (a & ~(w.mask >> 1)) | (b & w.mask >> 1))

static void decode_copysign(Decoder *d, Instruction *in) {
  take_main_type(d, in, "f32 f64");
  read_operands(d, in, "dvv");
  in->execute = copy_sign;
}

// PTX counts zero as normal.
static uint64_t test_class(const Instruction *in, const uint64_t x[4]) {
  double value = format_value(in->type, x[0]);
  bool subnormal = format_flush(in->type, x[0]) != x[0];
  const bool answers[] = {
      isfinite(value), isinf(value), !isnan(value), isnan(value), isfinite(value) && !subnormal, subnormal};
  return answers[in->mode];
}

static void decode_testp(Decoder *d, Instruction *in) {
  in->mode = need_one_of(d, "finite infinite number notanumber normal subnormal");
  take_main_type(d, in, "f32 f64");
  read_operands(d, in, "dv");
  USE_RULE(in, test_class);
}

const Opcode float_opcodes[] = {
    {"add", decode_operation},     {"sub", decode_operation},   {"mul", decode_operation},
    {"div", decode_operation},     {"fma", decode_operation},   {"mad", decode_operation},
    {"min", decode_operation},     {"max", decode_operation},   {"neg", decode_operation},
    {"abs", decode_operation},     {"rcp", decode_operation},   {"sqrt", decode_operation},
    {"sin", decode_operation},     {"rsqrt", decode_operation}, {"cos", decode_operation},
    {"lg2", decode_operation},     {"ex2", decode_operation},   {"tanh", decode_operation},
    {"copysign", decode_copysign}, {"testp", decode_testp},     {NULL, NULL},
};
