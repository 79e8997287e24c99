// RUN: not %tawa_cc -c %s -o /dev/null 2>&1 | FileCheck %s
// RUN: not %tawa_cc -DUNKNOWN -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=UNKNOWN
#include <tawa.h>

#ifdef UNKNOWN
// UNKNOWN: error: 'target' takes sm_90a, sm_80, sm_86, sm_89, sm_120, or several
#pragma tawa kernel target(sm_70)
#else
#pragma tawa kernel target(sm_80)
#endif
void widen(int n, const tawa_e4m3 *x, float *y) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} error: sm_80 has no instructions for 8-bit floats; these have: sm_90a, sm_89, sm_120
  for (int i = 0; i < n; i++) y[i] = tawa_float(x[i]);
}
