// Arguments of every kind reach both the device code and the original loops, from kernels of every linkage.
// RUN: %plain_cc %s -o %t.plain && %t.plain > %t.want
// RUN: %tawa_cc -O0 -g %s %tawa_link -o %t.O0
// RUN: %tawa_cc -O2 -fPIC -shared %s %tawa_link -o %t.so && %plain_cc %t.so -o %t.O2
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 %t.O0 | diff - %t.want
// RUN: env TAWA_DEVICE=sim %t.O2 | diff - %t.want
// RUN: env TAWA_DEVICE=cpu %t.O2 | diff - %t.want

// RUN: %tawa_cc -O2 -S -emit-llvm %s -o - | FileCheck %s
// CHECK: @caller.tawa.ptx = {{.*}}.target sm_90a{{.*}}.entry caller
// The loops of a kernel that calls a kernel stay on the CPU.
// CHECK-LABEL: define internal void @caller.tawa.loops(
// CHECK-NOT: call {{.*}}@{{tawa_launch|fill\(}}
// CHECK: {{^}}}

#include <stdbool.h>
#include <stdio.h>

enum { N = 5 };
struct View {
  int count;
  float *data;
  short steps[2];
  double scale;
};
struct Pair {
  float re, im;
};
struct Sizes {
  int count, first;
};
struct __attribute__((packed)) Packed {
  char tag;
  int value;
};

#pragma tawa kernel
void scalars(bool flag, signed char c, unsigned short s, long l, _Float16 h, float f, double d, float *x) {
  for (int i = 0; i < N; i++) x[i] = (flag ? c : -c) + s + l + (float)h + f + (float)d + i;
}

#pragma tawa kernel
static void structs(struct View v, struct Pair z, struct Packed p) {
  for (int i = 0; i < v.count; i++) v.data[i] = i * v.steps[1] * (float)v.scale + z.re - z.im + p.value;
}

#pragma tawa kernel
static inline void größe(struct Sizes s, float *x) {
  for (int i = s.first; i < s.count; i++) x[i] = -i;
}

#pragma tawa kernel
void fill(float value, float *restrict x) {
  for (int i = 0; i < N; i++) x[i] = value;
}

static void through_helper(float value, float *x) { fill(value + 1, x); }

#pragma tawa kernel
void caller(float value, float *x) { through_helper(2 * value, x); }

static void print(const float *x) {
  for (int i = 0; i < N; i++) printf("%g%c", x[i], i + 1 < N ? ' ' : '\n');
}

int main(void) {
  float x[N];
  scalars(true, -3, 60000, -70000, 0.5, 0.25F, 8, x), print(x);
  structs((struct View){N, x, {1, -7}, 0.5}, (struct Pair){3, 1}, (struct Packed){'a', 100}), print(x);
  größe((struct Sizes){4, 2}, x), print(x);
  caller(4, x), print(x);
  fill(2, x), print(x);
}
