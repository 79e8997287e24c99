// One object holds a build for each target, and the runtime picks. Each gives the C's own results.
// RUN: %tawa_cc -O2 -mllvm -tawa-target=sm_80,sm_120 -mllvm -tawa-split=1 \
// RUN:   -mllvm -tawa-save=%t.saved %s %tawa_link -o %t 2>&1 | count 0
// RUN: FileCheck %s --check-prefix=AMPERE --implicit-check-not=wgmma --implicit-check-not=mbarrier \
// RUN:   < %t.saved/attend.sm_80.ptx
// RUN: FileCheck %s --check-prefix=BLACKWELL --implicit-check-not=wgmma < %t.saved/attend.sm_120.ptx
// AMPERE: .target sm_80
// AMPERE-DAG: cp.async.cg
// AMPERE-DAG: mma.sync
// BLACKWELL: .target sm_120a
// BLACKWELL-DAG: cp.async.bulk.tensor
// BLACKWELL-DAG: mma.sync

// DEFINE: %{sim} = env TAWA_DEVICE=sim TAWA_CHECK=1 TAWA_SIM_SMS=1
// RUN: %{sim} TAWA_SIM_GPUS=8.0 %t
// RUN: %{sim} TAWA_TARGET=sm_120 %t
// RUN: not --crash %{sim} TAWA_SIM_GPUS=8.0 TAWA_TARGET=sm_120 %t 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: TAWA_TARGET is 'sm_120', and the GPU has compute capability 8.0, but the kernel is compiled for sm_80, sm_120
// RUN: not --crash %{sim} TAWA_SIM_GPUS=8.6 %t 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: GPU 0 has compute capability 8.6, but kernels need 9.0 (Hopper) unless a target(...) clause names others
#include "../programs/Inputs/indices.h"

#include <math.h>

enum { D = 16 };

// Both factors lie across their sum, which goes round the ring several times.
#pragma tawa kernel tile(128, 16, 16) consumers(1) depth(3)
static void crosswise(int M, int N, int K, const half A[K][M], const half B[K][N], half C[M][N]) {
  FOR(i, M) FOR(j, N) {
    float sum = 0;
    FOR(k, K) sum += (float)A[k][i] * B[k][j];
    C[i][j] = sum;
  }
}

// Three rings, and a loop whose length varies from tile to tile. The clauses are for wgmma alone, and do not
// clash with those that the scheduler gives two blocks of sm_80.
#pragma tawa kernel mma_depth(2) stream(1)
static void attend(int L, const half Q[L][D], const half K[L][D], const half V[L][D], float O[L][D]) {
  FOR(i, L) {
    float total = 0, sums[D] = {0};
    FOR(j, i + 1) {
      float score = 0;
      FOR(d, D) score += (float)Q[i][d] * K[j][d];
      half weight = expf(score / 16);
      total += weight;
      FOR(d, D) sums[d] += (float)weight * V[j][d];
    }
    FOR(d, D) O[i][d] = sums[d] / total;
  }
}

int main(void) {
  const size_t M = 136, N = 24, K = 72, L = 140;
  crosswise(M, N, K, small_half(K * M), small_half(K * N), blank_half(M * N));
  // The stride of a lone row need not be aligned.
  crosswise(5, 3, 1, small_half(5), small_half(3), blank_half(15));
  attend(L, small_half(L * D), small_half(L * D), small_half(L * D), blank_float(L * D));
}
