// A float factor that comes from a product is rounded for the tensor cores, unless precision(exact) forbids
// it.
// RUN: %tawa_cc -Rpass=tawa -c %s -o %t.o -DCLAUSES= 2>&1 | FileCheck %s
// RUN: %tawa_cc -Rpass=tawa -c %s -o %t.o '-DCLAUSES=precision(exact)' 2>&1 \
// RUN:   | FileCheck %s --check-prefix EXACT --implicit-check-not=rounded

// EXACT: remark: variant 0:
#pragma tawa kernel CLAUSES
void chain(int M, int F, const _Float16 X[M][32], const _Float16 U[F][32], const _Float16 W[F][32],
           float Y[M][32]) {
  for (int i = 0; i < M; i++)
    for (int d = 0; d < 32; d++) {
      float sum = 0;
      // CHECK: rounding.c:[[#@LINE+1]]:{{[0-9]+}}: remark: the float factor of this product is rounded
      for (int f = 0; f < F; f++) {
        float hidden = 0;
        for (int k = 0; k < 32; k++) hidden += (float)X[i][k] * U[f][k];
        sum += hidden * W[f][d];
      }
      Y[i][d] = sum;
    }
}
