// A kernel that other files can call exports its parameters, as its definition declares them.
// RUN: env CHECK_ONLY=1 %tawa_cc -S -emit-llvm %s -o - | sed 's/\\22/"/g' \
// RUN:   | FileCheck %s --implicit-check-not=.tawa.signature
// RUN: env CHECK_ONLY=1 %tawa_cc -x c++ -S -emit-llvm %s -o - | FileCheck %s --check-prefix=CXX
#include <stdint.h>
#include <tawa.h>

// CXX: @_Z5first{{.*}}.tawa.signature = {{.*}}constant
#pragma tawa kernel
void first(float *y);
// CHECK: c"{"name":"first","parameters":[{"name":"y","shape":[4],"type":"float32"}]}\00"
// CHECK: @first.tawa.signature = {{.*}}constant { i64, ptr, ptr } { i64 1, ptr @first.tawa.object, ptr
void first(float y[4]) { y[0] = 1; }

#pragma tawa kernel
static void hidden(float *y) { y[0] = 2; }
void caller(float *y) { hidden(y); }

#ifndef __cplusplus
enum { D = 8 };
enum Mode { FAST = -1 };
typedef __bf16 Row[2 * D];
struct Block {
  int8_t values[5];
};

// CHECK: c"{"name":"kinds","parameters":[
// CHECK-SAME: {"name":"n","type":"uint64"},{"name":"k","type":"int16"},{"name":"mode","type":"int32"},
// CHECK-SAME: {"name":"block","type":"other"},
// CHECK-SAME: {"name":"rows","shape":{{\[\[}}"/",["+","n",1],"k"],16],"type":"bfloat16"},
// CHECK-SAME: {"name":"bytes","shape":[null,"k"],"type":"float8_e5m2"},
// CHECK-SAME: {"name":"blocks","shape":[null,null,5],"type":"uint8"},
// CHECK-SAME: {"name":"any","shape":[null],"type":"void"},
// CHECK-SAME: {"name":"z","shape":["n",2],"type":"float32"}]}
// CHECK: @kinds.tawa.signature =
#pragma tawa kernel
void kinds(size_t n, short k, enum Mode mode, struct Block block, const Row rows[(n + 1) / k],
           tawa_e5m2 (*bytes)[k], const struct Block blocks[(int)n][k ? 1 : 2], void *any,
           _Complex float z[restrict static n]) {}
#endif
