// Stream-K gives the C's own sums, whether the GPU holds more clusters than there are tails, or fewer.
// RUN: %same_as_c
// RUN: env TAWA_DEVICE=sim %t > %t.wide && cmp %t.want %t.wide
// RUN: not %tawa_cc -c -DSEALED %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=SEALED
// RUN: grep -ao 'entry layer_v[0-9a-z_]*\|griddepcontrol[a-z._]*\|fence.acq_rel.gpu' %t | tr '\n' ' ' \
// RUN:   | FileCheck %s --check-prefix=ORDER
// The owners wait where they collect, and again as they end. The helpers' fence orders the owners' start.
// ORDER: layer_v0_0 fence.acq_rel.gpu {{[^ ]*}}launch_dependents {{[^ ]*}}wait {{[^ ]*}}wait entry
// ORDER-SAME: layer_v0_0_tails {{[^ ]*}}wait fence.acq_rel.gpu {{[^ ]*}}launch_dependents
#include "Inputs/exact.h"

// CHECK-DAG: streamed.c:[[#@LINE+1]]:1: remark: variant 0 shares the steps of its last round
#pragma tawa kernel stream(1) tile(64, 16, 16)
static void layer(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], const float bias[N],
                  float C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = bias[j];
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] += sum;
    }
}

// Two sums of integers, two consumers, a batch, and a range that starts past zero.
// CHECK-DAG: streamed.c:[[#@LINE+1]]:1: remark: variant 0 shares the steps of its last round
#pragma tawa kernel stream(1) tile(128, 32, 32)
static void gated(int M, int K, const signed char *x, const signed char *up, const signed char *gate,
                  int *y) {
  for (int b = 0; b < 2; b++)
    for (int i = 0; i < M; i++)
      for (int j = 0; j < 40; j++) {
        int u = 0, g = 0;
        for (int k = 16; k < K; k++) {
          u += x[(b * M + i) * K + k] * up[j * K + k];
          g += x[(b * M + i) * K + k] * gate[j * K + k];
        }
        y[(b * M + i) * 40 + j] = g > 0 ? u : g;
      }
}

#ifdef SEALED
// SEALED: error: stream(1) shares a sum out {{.*}} cannot go with deterministic; drop one
#pragma tawa kernel stream(1) deterministic
#else
// CHECK-DAG: remark: stream(1) has no effect: it takes one launch of plain products
#pragma tawa kernel stream(1)
#endif
void twice(int n, float *x) {
  for (int i = 0; i < n; i++) x[i] *= 2;
}

// CHECK-DAG: streamed.c:[[@LINE+1]]:{{.*}} stream(1) has no effect
#pragma tawa kernel stream(1) tile(64, 32, 32)
void triangle(int N, const _Float16 A[N][32], float C[N][N]) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < 32; k++) sum += (float)A[i][k] * A[j][k];
      if (j <= i) C[i][j] = sum;
    }
}

static void run_layer(size_t M, size_t N, size_t K) {
  void *C = small_float(M * N);
  layer((int)M, (int)N, (int)K, small_half(M * K), small_half(N * K), small_float(N), C);
  show_float(C, M * N);
}

int main(void) {
  run_layer(5, 20, 1000);      // three helpers a tile
  run_layer(70, 330, 264);     // in clusters, whose helpers cross from one tile to the next
  run_layer(3, 16 * 120, 800); // a helper for ten tiles
  run_layer(3, 16 * 140, 200); // a whole round after the heads
  run_layer(3, 16 * 132, 200); // no last round to share
  run_layer(5, 20, 24);        // too short to share
  run_layer(0, 20, 24);
  const size_t M = 130, K = 528, N = 40;
  void *y = blank_float(2 * M * N);
  gated((int)M, (int)K, any_bytes(2 * M * K), any_bytes(N * K), any_bytes(N * K), y);
  for (size_t i = 0; i < 2 * M * N; i++) printf("%d\n", ((int *)y)[i]);
}
