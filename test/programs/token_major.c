// Where each token's grouped heads lie together, tiles are still filled with tokens.
// RUN: %plain_cc -O2 %s %tawa_link -o %t.plain && %t.plain > %t.want
// RUN: %tawa_cc -O2 -mllvm -tawa-timeline -mllvm -tawa-ptxas=%S/Inputs/no_ptxas -mllvm -tawa-split=1 \
// RUN:   -mllvm -tawa-save=%t.saved %s %tawa_link -o %t
// RUN: env TAWA_DEVICE=sim TAWA_TIMELINE=%t.json %t > %t.got 2> %t.ran && cmp %t.want %t.got
// RUN: FileCheck %s --check-prefix=PACKED < %t.ran
// RUN: FileCheck %s < %t.saved/causal.plan
// RUN: FileCheck %s < %t.saved/constant_group.plan
#include "Inputs/exact.h"

enum { D = 16 };

#define MIX(name, GROUP, END)                                                                                \
  static void name(int T, int H, int G, const _Float16 Q[T][H][GROUP][D], const _Float16 K[T][H][D],         \
                   float O[T][H][GROUP][D]) {                                                                \
    for (int h = 0; h < H; h++)                                                                              \
      for (int g = 0; g < (GROUP); g++)                                                                      \
        for (int i = 0; i < T; i++)                                                                          \
          for (int j = 0; j < (END); j++) {                                                                  \
            float score = 0;                                                                                 \
            for (int d = 0; d < D; d++) score += (float)Q[i][h][g][d] * K[j][h][d];                          \
            for (int d = 0; d < D; d++) O[i][h][g][d] += (float)(_Float16)score * K[j][h][d];                \
          }                                                                                                  \
  }

// The box in which Q is loaded has 128 of the T tokens.
// CHECK: (variant 0)
// CHECK: (base a3) {{.*}} (dimension a0 v{{[0-9]+}} 128)
// CHECK: (variant 1)
#pragma tawa kernel
MIX(causal, G, i + 1)

#pragma tawa kernel
MIX(constant_group, 2, T) // NOLINT(misc-unused-parameters): G

// PACKED: any_group({{.*}}), variant 1
#pragma tawa kernel
MIX(any_group, G, T)

int main(void) {
  enum { T = 100, G = 2, COUNT = T * G * D };
  void *Q = small_half(COUNT), *K = small_half(COUNT), *O = small_float(COUNT);
  causal(T, 1, G, Q, K, O);
  constant_group(T, 1, G, Q, K, O);
  any_group(T, 1, G, Q, K, O);
  show_float(O, COUNT);
}
