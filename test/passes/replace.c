// Another plugin's pass stands in for one of ours, under Clang.
// RUN: llvm-config --includedir | sed 's/^/-I/' > %t.flags
// RUN: clang -shared -fPIC @%t.flags -I%build/include/tawa_passes %s -L%build/lib -ltawa \
// RUN:   -Wl,-rpath,%build/lib -o %t.so
// RUN: not %quick_cc -c %S/Inputs/gemm.c -o %t.o -fplugin=%t.so \
// RUN:   -mllvm -tawa-passes='tawa-prepare..tawa-lower-launch,no-fp8' 2>&1 | FileCheck %s
// CHECK: warning: gemm has no 8-bit floats to lower
// CHECK: error: the list of passes must go on with tawa-lower-math
#include <plugin/pass.h>

static bool no_fp8(Kernel *k) {
  kernel_warning(k, NULL, "%s has no 8-bit floats to lower", kernel_name(k));
  return false;
}

__attribute__((constructor)) static void register_pass(void) {
  static const Pass pass = {"no-fp8", no_fp8, .needs = "tawa-lower-launch", .replaces = "tawa-lower-fp8"};
  tawa_register_pass(&pass);
}
