// Each whole kernel that the manual shows outside the tutorial agrees with its loops.
// DEFINE: %{sample} = sed -n '/^```c$/,/^```$/{/^```/!p}'
// RUN: %{sample} %root/README.md %root/docs/grouped.md %root/docs/scatter.md > %t.c
// RUN: %{sample} %root/docs/fp8.md | sed 's/void gemm(/void gemm_fp8(/' >> %t.c
// RUN: env TAWA_CLANG=%root/test/Inputs/quick_clang %build/bin/tawa-cc -O1 -I%root %t.c %s -lm -o %t
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SMS=2 TAWA_CHECK=1 %t 2>&1 | FileCheck %s
// CHECK: gemm ran on the simulator and agrees {{.*}} over 384 values
// CHECK: gemm_fp8 ran on the simulator and agrees {{.*}} over 384 values
// CHECK: gemm_grouped ran on the simulator and agrees {{.*}} over 384 values
// CHECK: append ran on the simulator and agrees {{.*}} over 128 values
#include "examples/example.h"

void gemm(int M, int N, int K, const void *A, const void *B, void *C);
void gemm_fp8(int M, int N, int K, const void *A, const void *B, float scale, void *C);
void gemm_grouped(int E, int T, int N, int K, const int *offset, const void *X, const void *W, void *Y);
void append(int n, int D, const int *slot, const void *k, const void *v, void *keys, void *values);

int main(void) {
  enum { M = 24, N = 16, K = 32, COUNT = 2 * M * K };
  static _Float16 out[COUNT], other_out[COUNT];
  void *halves = random_half(COUNT, 1), *bytes = random_e4m3(COUNT, 1), *bfloats = random_bfloat(COUNT, 1);
  gemm(M, N, K, halves, halves, out);
  gemm_fp8(M, N, K, bytes, bytes, 0.5F, out);
  gemm_grouped(2, M, N, K, (int[]){0, 7, M}, bfloats, bfloats, out);
  append(3, K, (int[]){5, -1, 2}, halves, halves, out, other_out);
  free(halves), free(bytes), free(bfloats);
}
