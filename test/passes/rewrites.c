// A sum can follow its maximum only once its divisor has left it, so the order of those rewrites matters.
// RUN: %tawa_cc -S -emit-llvm -Xclang -disable-llvm-passes %s -o %t.ll
// DEFINE: %{opt} = %tawa_opt %t.ll -disable-output -tawa-split=1 -tawa-tile=64,32,32 -pass-remarks=tawa \
// DEFINE:   -pass-remarks-missed=tawa -passes=tawa-extract,tawa-prepare,tawa-tile
// RUN: %{opt}'<rewrites=divide:fuse:skip>' 2>&1 | FileCheck %s --check-prefix=FUSED
// FUSED: 'acc' is divided once
// FUSED: 'acc' is fused with 'max'
// RUN: %{opt}'<rewrites=fuse>' 2>&1 | FileCheck %s --check-prefix=APART
// APART: 'acc' takes a pass of its own, after 'sum'
// RUN: not %{opt}'<rewrites=fuse:fuse>' 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: 'rewrites' takes the words 'skip', 'hoist', 'divide' and 'fuse', each at most once
#include <math.h>

enum { D = 32, L = 128 };

#pragma tawa kernel
void attend(const _Float16 Q[L][D], const _Float16 K[L][D], const _Float16 V[L][D], _Float16 O[L][D]) {
  for (int i = 0; i < L; i++) {
    float score[L], max = -INFINITY, sum = 0;
    for (int j = 0; j < L; j++) {
      score[j] = 0;
      for (int d = 0; d < D; d++) score[j] += (float)Q[i][d] * K[j][d];
      max = fmaxf(max, score[j]);
    }
    for (int j = 0; j < L; j++) sum += expf(score[j] - max);
    for (int d = 0; d < D; d++) {
      float acc = 0;
      for (int j = 0; j < L; j++) acc += expf(score[j] - max) / sum * V[j][d];
      O[i][d] = (_Float16)acc;
    }
  }
}
