// RUN: %tawa_cc -O2 -S -emit-llvm -Xclang -disable-llvm-passes -fstack-protector-all %s -o %t.ll
// RUN: %tawa_opt -passes='tawa-extract<outer>' -S %t.ll \
// RUN:   | FileCheck %s --implicit-check-not=unrelated --implicit-check-not=target-cpu --implicit-check-not=ssp
// RUN: not %tawa_opt -passes='tawa-extract<absent>' -S %t.ll 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: the module has no kernel named 'absent'

// CHECK: target triple = "nvptx64-nvidia-cuda"
// CHECK-DAG: @table = internal constant [2 x float]
// CHECK-DAG: @changing = external {{.*}}global float
const float table[2] = {1, 2};
float changing = 3, unrelated_data = 4;
void unrelated(void) {}

// The linker may put another body in this one's place.
// CHECK-DAG: declare {{.*}} @replaceable(
__attribute__((weak)) float replaceable(float x) { return x; }

// CHECK-DAG: define internal void @inner(
#pragma tawa kernel
void inner(int i, float *x) { x[i] = replaceable(table[i] + changing); }

struct Problem {
  int rows;
  float *data;
  double scale;
};
struct Pair {
  float re, im;
};

// CHECK-DAG: define void @outer(i32 %p.rows, ptr %p.data, double %p.scale, float %z.0, float %z.1, i8 {{.*}}%c)
#pragma tawa kernel
void outer(struct Problem p, struct Pair z, char c) { (void)z, (void)c, inner(p.rows * p.scale, p.data); }
