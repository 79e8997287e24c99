// Past a limit there is an error, and below it no blow-up.
// RUN: not %tawa_cc -O2 -DPAST -ferror-limit=0 -c %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %front -O2 %s | %raise | FileCheck %s --check-prefix=BELOW

// clang-format off: the errors are matched by line
#define FOR(i, n) for (int(i) = 0; (i) < (n); (i)++)
#define TIMES4(x) x x x x
#define TIMES64(x) TIMES4(TIMES4(TIMES4(x)))

#ifdef PAST
#pragma tawa kernel
void deep_nest(int n, float *y) {
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: loops nest more than 16 deep here
  TIMES4(TIMES4(FOR(i, n))) FOR(j, n) y[j] += 1;
}

#pragma tawa kernel
void long_chain(float x, float *y) {
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: this value is a chain of more than 1000 operations
  TIMES64(TIMES4(TIMES4(x = x * x + 1;)))
  *y = x;
}

#pragma tawa kernel
void many_stores(float *y) {
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: there are more than 256 separate stores here
  TIMES64(TIMES4(*y++ = 1; *y++ = 2;))
}

// CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: inlining {{.*}} takes the kernel past 50000 instructions
static float f0(float x) { return x + 1; } static float f1(float x) { TIMES64(x = f0(x);) return x; } static float f2(float x) { TIMES64(x = f1(x);) return x; } static float f3(float x) { TIMES64(x = f2(x);) return x; }
#pragma tawa kernel
void many_calls(float x, float *y) { *y = f3(x); }

#pragma tawa kernel
void many_temporaries(int n, float *y) {
  float a[n], b[n];
  FOR(i, n) a[i] = i;
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: the kernel's formula grows too large here
  TIMES64(FOR(i, n) b[i] = a[i / 2] + a[i / 3]; FOR(i, n) a[i] = b[i / 5] * b[i / 7];) FOR(i, n) y[i] = a[i];
}
#else
// As a tree or a polynomial, each of these values would have millions of parts.
// BELOW-LABEL: formula of shared_values
// BELOW: y[i0] =
// BELOW: z[i0] =
#pragma tawa kernel
void shared_values(int n, const float *x, float *y, unsigned long *z) {
  FOR(i, n) {
    float v = x[i], sum = 0;
    unsigned long hash = i;
    TIMES64(v = v > 1 ? v * v : v + v;)
    TIMES4(TIMES4(hash = hash * hash + hash + n;))
    FOR(k, n) { TIMES64(if (x[k] > v) sum += x[k];) }
    y[i] = sum;
    z[i] = hash;
  }
}

// BELOW-LABEL: formula of deep_nest
// BELOW: y[i0] =
#pragma tawa kernel
void deep_nest(int n, float *y) { TIMES4(FOR(i, n) FOR(j, n) FOR(k, n)) FOR(a, n) FOR(b, n) FOR(c, n) FOR(d, n) y[d] += 1; }
#endif
