// A kernel for each expression. A thread's three operands are 8 bytes apart, and its result replaces the
// first.
#include <stdint.h>

#define EXACT(name, T, ...)                                                                                  \
  __attribute__((device_kernel)) void test_##name(uint64_t (*all)[3]) {                                      \
    uint64_t *own = all[__nvvm_read_ptx_sreg_tid_x()];                                                       \
    __attribute__((unused)) T a = *(T *)own, b = *(T *)(own + 1), c = *(T *)(own + 2);                       \
    *(T *)own = (T)(__VA_ARGS__);                                                                            \
  }

#define EACH(...) __VA_ARGS__
#define CALL(function, T, arguments)                                                                         \
  T __nv_##function(DECLARE(T, EACH arguments));                                                             \
  EXACT(function, T, __nv_##function arguments)
#define DECLARE(T, ...) FOURTH(__VA_ARGS__, THREE, TWO, ONE, _)(T)
#define FOURTH(a, b, c, d, ...) d
#define ONE(T) T
#define TWO(T) T, T
#define THREE(T) T, T, T
#define LIBM(function, arguments, ulps) CALL(function##f, float, arguments) CALL(function, double, arguments)

#include "expressions.h"
