#include "passes/lower/math.h"

#include <string.h>

// By the name of the double form.
static const char *const libm[] = {
    "acos",     "acosh",  "asin",      "asinh",     "atan", "atan2",     "atanh", "cbrt",  "ceil",
    "copysign", "cos",    "cosh",      "erf",       "erfc", "exp",       "exp10", "exp2",  "expm1",
    "fabs",     "fdim",   "floor",     "fma",       "fmax", "fmin",      "fmod",  "hypot", "ilogb",
    "ldexp",    "lgamma", "llrint",    "llround",   "log",  "log10",     "log1p", "log2",  "logb",
    "lrint",    "lround", "nearbyint", "nextafter", "pow",  "remainder", "rint",  "round", "scalbn",
    "sin",      "sinh",   "sqrt",      "tan",       "tanh", "tgamma",    "trunc"};

bool libm_is_supported(const char *name) {
  for (size_t i = 0; i < COUNT_OF(libm); i++) {
    size_t length = strlen(libm[i]);
    if (strncmp(name, libm[i], length) == 0 && (!name[length] || strcmp(name + length, "f") == 0))
      return true;
  }
  return false;
}

bool lower_math(Kernel *k) {
  (void)k;
  return false;
}
