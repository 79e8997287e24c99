// Products whose results are reduced again, or overwrite a factor, still run on the tensor cores.
// REQUIRES: long
// RUN: %tawa_cc -O2 -mllvm -tawa-split=1 -mllvm -tawa-tile=64,32,32 -Rpass=tawa %s %tawa_link -o %t 2> %t.remarks
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SMS=3 TAWA_CHECK=1 %t
// RUN: FileCheck %s < %t.remarks
#include "Inputs/models.h"

// CLIP's loss: a cross-entropy along the rows of the logits, and one along their columns.
// CHECK: a launch before runs this loop on the tensor cores
// CHECK: contrastive_v0_0 is launched
#pragma tawa kernel
static void contrastive(int n, int d, float scale, const half *image, const half *text, float *loss) {
  float *logits = malloc(sizeof(float) * n * n), total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < d; k++) s = fmaf(image[i * d + k], text[j * d + k], s);
      logits[i * n + j] = s * scale;
    }
  for (int i = 0; i < n; i++) {
    float row = 0, column = 0;
    for (int j = 0; j < n; j++) row += expf(logits[i * n + j]), column += expf(logits[j * n + i]);
    total += logf(row) + logf(column) - 2 * logits[i * n + i];
  }
  *loss = total / (float)(2 * n);
  free(logits);
}
TRY(contrastive, M, K, 0.1F, halves(M *K), halves(M *K), floats(1))

// ColBERT's score: each query token's best match in a document, summed.
// CHECK: a launch before runs this loop on the tensor cores
// CHECK: maxsim_v0_0 is launched
#pragma tawa kernel
static void maxsim(int docs, int queries, const int *length, const half *Q, const half *D, float *score) {
  for (int doc = 0; doc < docs; doc++) {
    score[doc] = 0;
    for (int q = 0; q < queries; q++) {
      float best = -1e9F;
      for (int t = 0; t < length[doc]; t++) {
        float s = 0;
        for (int k = 0; k < 128; k++) s += (float)Q[q * 128 + k] * D[(doc * 40 + t) * 128 + k];
        best = s > best ? s : best;
      }
      score[doc] += best;
    }
  }
}
TRY(maxsim, 3, M, below(3, 40), halves(M * 128), halves(120 * 128), floats(3))

// How much attention each key gets, by which a cache is pruned.
// CHECK: a launch before runs this loop on the tensor cores
// CHECK: key_scores_v0_0 is launched
#pragma tawa kernel
static void key_scores(int L, int S, const half Q[L][64], const half K[S][64], float *heavy) {
  for (int j = 0; j < S; j++) heavy[j] = 0;
  for (int i = 0; i < L; i++) {
    float p[S + 1], top = -INFINITY, sum = 0;
    for (int j = 0; j < S; j++) {
      p[j] = 0;
      for (int d = 0; d < 64; d++) p[j] += (float)Q[i][d] * K[j][d];
      top = fmaxf(top, p[j]);
    }
    for (int j = 0; j < S; j++) sum += expf(p[j] - top);
    for (int j = 0; j < S; j++) heavy[j] += expf(p[j] - top) / sum;
  }
}
TRY(key_scores, M, N, halves(M * 64), halves(N * 64), floats(N))

// CHECK: a launch before runs this loop on the tensor cores
// CHECK: gate_in_place_v0_0 is launched
#pragma tawa kernel
static void gate_in_place(int M, int N, int K, half x[M][K], const half c[N][K]) {
  for (int i = 0; i < M; i++) {
    float best = 1;
    for (int j = 0; j < N; j++) {
      float s = 0;
      for (int k = 0; k < K; k++) s += (float)x[i][k] * c[j][k];
      best = fmaxf(best, s);
    }
    for (int k = 0; k < K; k++) x[i][k] = (half)(x[i][k] / best);
  }
}
TRY(gate_in_place, M, N, K, halves(M *K), halves(N *K))

int main(void) {
  try_contrastive();
  try_maxsim();
  try_key_scores();
  try_gate_in_place();
}
