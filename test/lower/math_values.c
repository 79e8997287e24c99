// Every supported function gets through NVPTX and ptxas, and in the simulator agrees with the C library.
// RUN: %tawa_cc -O1 %s %tawa_link -o %t && env TAWA_DEVICE=sim %t
// With no errno, Clang turns most of the calls into intrinsics.
// RUN: %tawa_cc -O1 -fno-math-errno %s %tawa_link -o %t && env TAWA_DEVICE=sim %t
#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <stdio.h>

// clang-format off: it indents each line of a list further than the last
#define UNARY(X) \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(ceil) X(cos) X(cosh) X(erf) X(erfc) X(exp) \
  X(exp10) X(exp2) X(expm1) X(fabs) X(floor) X(ilogb) X(lgamma) X(llrint) X(llround) X(log) X(log10) X(log1p) \
  X(log2) X(logb) X(lrint) X(lround) X(nearbyint) X(rint) X(round) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) \
  X(tgamma) X(trunc)
#define BINARY(X) \
  X(atan2) X(copysign) X(fdim) X(fmax) X(fmin) X(fmod) X(hypot) X(ldexp) X(nextafter) X(pow) X(remainder) X(scalbn)
// clang-format on
#define ONE(name) {#name, name##f(f), name(d)},
#define TWO(name) {#name, name##f(f, 3), name(d, 3)},
#define PUT_ONE(name) floats[at] = name##f(f), doubles[at++] = name(d);
#define PUT_TWO(name) floats[at] = name##f(f, 3), doubles[at++] = name(d, 3);

#pragma tawa kernel
static void all(float f, double d, float *floats, double *doubles) {
  int at = 0;
  UNARY(PUT_ONE) BINARY(PUT_TWO)
}

#pragma tawa kernel
static void exponentials(int n, const float *x, float *y) {
  for (int i = 0; i < n; i++) y[i] = expf(x[i]);
}

static int differs(const char *name, double x, double got, double want, double bound) {
  if (got == want || (isnan(got) && isnan(want))) return 0;
  if (isfinite(want) && fabs(got - want) <= bound * fabs(want) + FLT_TRUE_MIN) return 0;
  printf("%s(%a) is %a, not %a\n", name, x, got, want);
  return 1;
}

static int check_all(float f, double d) {
  struct {
    const char *name;
    float in_float;
    double in_double;
  } want[] = {UNARY(ONE) BINARY(TWO)};
  enum { COUNT = sizeof want / sizeof *want };
  float floats[COUNT];
  double doubles[COUNT];
  all(f, d, floats, doubles);
  int failures = 0;
  for (int i = 0; i < COUNT; i++) {
    double bound = __builtin_strcmp(want[i].name, "tanh") ? 0x1p-20 : 0x1p-10;
    failures += differs(want[i].name, f, floats[i], want[i].in_float, bound);
    failures += differs(want[i].name, d, doubles[i], want[i].in_double, 0x1p-49);
  }
  return failures;
}

static int check_exponentials(void) {
  enum { COUNT = 20000, SPECIAL = 11 };
  static float x[COUNT] = {NAN,    INFINITY, -INFINITY,     FLT_MAX,      -FLT_MAX, 1e30F,
                           -1e30F, 3e7F,     0x1.62e42ep6F, 0x1.62e43p6F, 0};
  static float y[COUNT];
  for (int i = SPECIAL; i < COUNT; i++) x[i] = -106 + 196.0F * i / COUNT;
  exponentials(COUNT, x, y);
  int failures = 0;
  for (int i = 0; i < COUNT; i++) failures += differs("expf", x[i], y[i], expf(x[i]), 0x1p-20);
  return failures;
}

int main(void) { return check_all(0.625F, 0.625) + check_all(-4.5F, 7.5) + check_exponentials() != 0; }
