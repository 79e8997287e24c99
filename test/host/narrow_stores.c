// ptxas converts a float whose low bits are stored straight from its register, so no store may be narrower.
// RUN: %tawa_cc -O2 -mllvm -tawa-save=%t.saved %s %tawa_link -o %t && env TAWA_DEVICE=sim TAWA_CHECK=1 %t
// RUN: cat %t.saved/*.ptx | FileCheck %s --implicit-check-not='st.{{.*}}32 {{.*}}], %%rd' \
// RUN:   --implicit-check-not='st.{{.*}}16 {{.*}}], %%r{{d?[0-9]}}' --implicit-check-not='st.{{.*}}8 {{.*}}], %%r'
#include <string.h>

// CHECK-DAG: cvt.u32.u64 low0, %rd{{[0-9]+}}; st.global.b32 {{.*}}], low0;
// CHECK-DAG: cvt.u16.u32 low0, %r{{[0-9]+}}; st.global.b16 {{.*}}], low0;
#pragma tawa kernel
static void low_bits(int n, const double *x, const float *y, int *words, short *halves, char *bytes) {
  for (int i = 0; i < n; i++) {
    double wide = x[i] * 0.3;
    float narrow = y[i] * 0.3F;
    long wide_bits;
    int bits;
    memcpy(&wide_bits, &wide, sizeof wide);
    memcpy(&bits, &narrow, sizeof narrow);
    words[2 * i] = (int)wide_bits;
    halves[2 * i] = (short)bits;
    bytes[2 * i] = (char)bits;
  }
}

int main(void) {
  int words[4];
  short halves[4];
  char bytes[4];
  low_bits(2, (double[]){1, 5}, (float[]){3, 7}, words, halves, bytes);
}
