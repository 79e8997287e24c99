// An error from a pass reads like one of Clang's own, at any level and without -g.
// DEFINE: %{check} = -c -o %t.o %s 2>&1 | FileCheck %s --implicit-check-not=error: --strict-whitespace
// RUN: not %tawa_cc -O0 %{check}
// RUN: not %tawa_cc -O3 %{check}
// RUN: not %tawa_cc -O2 -g %{check}

// Tracking the lines leaves no debug information behind.
// RUN: %tawa_cc -DCORRECT -S -o - %s | FileCheck %s --check-prefix=BARE
// BARE-NOT: {{^[[:space:]]*(\.section.*\.debug_|\.loc[[:space:]])}}

float unknown(float);
#ifdef CORRECT
#define unknown
#endif

#pragma tawa kernel
void calls(int n, float *x) {
  // CHECK: locations.c:[[@LINE+3]]:38: error: {{.*}}'unknown'
  // CHECK-NEXT: {{^}}   [[@LINE+2]] |   for (int i = 0; i < n; i++) x[i] = unknown(x[i]) + 1;
  // CHECK-NEXT: {{^}}      |                                      ^
  for (int i = 0; i < n; i++) x[i] = unknown(x[i]) + 1;
}
