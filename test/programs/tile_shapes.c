// Plain products choose among shapes of tile at launch. The timeline's summary says which variant ran.
// RUN: %plain_cc -O2 %s %tawa_link -o %t.plain && %t.plain > %t.want
// RUN: %tawa_cc -O2 -mllvm -tawa-timeline -mllvm -tawa-ptxas=%S/Inputs/no_ptxas -Rpass=tawa \
// RUN:   -fno-caret-diagnostics %s %tawa_link -o %t 2> %t.remarks
// RUN: grep 'variant [0-9]* has' %t.remarks | sort -s -t: -k2,2n | FileCheck %s --implicit-check-not=variant
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SMS=3 TAWA_TIMELINE=%t.json %t > %t.got 2> %t.ran && cmp %t.want %t.got
// RUN: grep variant %t.ran | FileCheck %s --check-prefix=RAN --implicit-check-not=variant
#include "Inputs/exact.h"

// CHECK: variant 1 has tiles of 128 x 192
// CHECK: variant 2 has tiles of 128 x 160
// CHECK: variant 3 has tiles of 128 x 128
// CHECK: variant 4 has tiles of 128 x 128, and may split the range
// CHECK: variant 5 has tiles of 128 x 112
// CHECK: variant 6 has tiles of 64 x 192
// CHECK: variant 7 has tiles of 64 x 128
// CHECK: variant 8 has tiles of 64 x 96
// CHECK: variant 9 has tiles of 64 x 80
// CHECK: variant 10 has tiles of 64 x 64, and may split the range
// CHECK: variant 11 has transposed tiles of 64 x 32
// CHECK: variant 12 has transposed tiles of 256 x 112
#pragma tawa kernel
static void layer(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], const float bias[N],
                  _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = bias[j];
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] += sum;
    }
}

#define BATCHED(name)                                                                                        \
  static void name(const __bf16 A[3][256][8], const __bf16 B[3][256][200], float C[3][8][200]) {             \
    for (int b = 0; b < 3; b++)                                                                              \
      for (int i = 0; i < 8; i++)                                                                            \
        for (int j = 0; j < 200; j++) {                                                                      \
          float sum = 0;                                                                                     \
          for (int k = 0; k < 256; k++) sum += (float)A[b][k][i] * B[b][k][j];                               \
          C[b][i][j] = sum;                                                                                  \
        }                                                                                                    \
  }

// Constant sizes leave only the quickest to compile.
// CHECK: variant 0 has transposed tiles of 64 x 16
#pragma tawa kernel
BATCHED(fixed)

// B lies along the columns, so each width is of whole panels.
// CHECK-COUNT-7: variant {{.}} has {{.*}}tiles of {{(64|128) x (32|64|128|192)[,;]}}
// CHECK: variant 8 has transposed tiles of 256 x 112
#pragma tawa kernel
static void crosswise(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[K][N], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[k][j];
      C[i][j] = sum;
    }
}

// These clauses keep the shapes away.
#pragma tawa kernel tile(64, 32, 32)
BATCHED(given)
#pragma tawa kernel split(1)
BATCHED(whole)

static void run_layer(size_t M, size_t N, size_t K) {
  void *C = small_half(M * N);
  layer((int)M, (int)N, (int)K, small_half(M * K), small_half(N * K), small_float(N), C);
  show_half(C, M * N);
}

static void run_batched(typeof(fixed) *kernel) {
  const size_t batch = 3, M = 8, N = 200, K = 256;
  void *C = blank_float(batch * M * N);
  kernel(small_bfloat(batch * K * M), small_bfloat(batch * K * N), C);
  show_float(C, batch * M * N);
}

int main(void) {
  run_layer(3, 200, 264); // RAN: variant 11, step 0
  // RAN: variant 10, step 0
  run_layer(5, 100, 4104);  // RAN: variant 10, step 1
  run_layer(60, 10400, 8);  // RAN: variant 9, step 0
  run_layer(100, 6000, 8);  // RAN: variant 8, step 0
  run_layer(190, 5000, 8);  // RAN: variant 7, step 0
  run_layer(300, 4600, 8);  // RAN: variant 6, step 0
  run_layer(250, 8400, 8);  // RAN: variant 3, step 0
  run_layer(250, 10200, 8); // RAN: variant 2, step 0
  // TMA cannot load C, so the usual tiles take it, and their threads do.
  run_layer(100, 6001, 8); // RAN: variant 13, step 0
  run_layer(3, 20, 9);     // RAN: variant 14, step 0
  run_layer(0, 20, 8);
  void *C = blank_half((size_t)3 * 72);
  crosswise(3, 72, 40, small_half((size_t)3 * 40), small_half((size_t)40 * 72), C); // RAN: variant 7, step 0
  show_half(C, (size_t)3 * 72);
  run_batched(fixed); // RAN: variant 0, step 0
  run_batched(given); // RAN: variant 0, step 0
  run_batched(whole); // RAN: variant 0, step 0
}
