// The limits that raise/limits.c and host/signatures.c leave, each passed by a little.
// RUN: not %cc -S -o /dev/null %s 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %grow nested_calls=70 outputs=65 softmaxes=22 layers=20 > %t.c
// RUN: not %cc -S -o /dev/null %t.c 2>&1 | FileCheck %s --check-prefix=GROWN --implicit-check-not=error:
// GROWN: .c:{{[0-9:]+}} error: inlining 'level{{[0-9]+}}' takes the kernel past {{.*}} 64 nested calls
// GROWN: .c:{{[0-9:]+}} error: the kernel's variants have more than 64 steps in all
// GROWN: .c:{{[0-9:]+}} error: the kernel's formula is too large to schedule
// GROWN: .c:{{[0-9:]+}} error: this store needs too long a chain of sums within sums

// clang-format off: the errors are matched by line
#define EACH4(f, name) f(name##0) f(name##1) f(name##2) f(name##3)
#define EACH16(f, name) EACH4(f, name##0) EACH4(f, name##1) EACH4(f, name##2) EACH4(f, name##3)
#define EACH64(f, name) EACH16(f, name##0) EACH16(f, name##1) EACH16(f, name##2) EACH16(f, name##3)

#define READ(digits) v += x[n * (digits) + i];
#pragma tawa kernel
void many_loads(int n, const float *x, float *y) {
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: the kernel has more than 256 different loads and stores
  for (int i = 0; i < n; i++) { float v = 0; EACH64(READ, 1) EACH64(READ, 2) EACH64(READ, 3) EACH64(READ, 4) y[i] = v; }
}

#define ARRAY(name) const float *name,
#define CHOOSE(name) if (*(name) > 0) chosen = name;
#pragma tawa kernel
void many_targets(EACH16(ARRAY, x) const float *chosen, float *y) {
  EACH16(CHOOSE, x)
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: this pointer may point into more than 16 arrays
  *y = *chosen;
}

#define STATE(name) float name = 1;
#define STEP(name) name = last = (name) * last + 1;
#pragma tawa kernel
void many_states(int n, float *y) {
  STATE(last) EACH64(STATE, s)
  // CHECK: limits.c:[[@LINE+1]]:{{[0-9]+}}: error: this loop carries a whole array, or more than 32 values
  for (int i = 0; i < n; i++) { EACH64(STEP, s) }
  *y = last;
}
