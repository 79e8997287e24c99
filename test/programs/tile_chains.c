// Loops of product, thread work and product that are no attention get the coarse pipeline too.
// RUN: %close_to_c
#include "Inputs/flash.h"

enum { D = 64 };

// CHECK: this product runs a step late
// CHECK: variant 0: tile(128, 128, 64) {{.*}}Down loaded by TMA{{.*}}Up loaded by TMA{{.*}}X loaded by TMA
#pragma tawa kernel
static void perceptron(int M, int F, const _Float16 X[M][D], const _Float16 Up[F][D],
                       const _Float16 Down[F][D], _Float16 Y[M][D]) {
  enum { BM = 128, BF = 128 };
#pragma tawa grid
  for (int m = 0; m < M; m += BM) {
    _Float16 x[BM][D], up[BF][D], down[BF][D], hidden[BM][BF];
    float acc[BM][D] = {0};
    load_rows(BM, D, x, M, X, m);
#pragma tawa pipeline
    for (int f = 0; f < F; f += BF) {
      load_rows(BF, D, up, F, Up, f), load_rows(BF, D, down, F, Down, f);
      for (int i = 0; i < BM; i++)
        for (int j = 0; j < BF; j++) hidden[i][j] = (_Float16)fmaxf(dot(D, x[i], up[j]), 0);
      for (int i = 0; i < BM; i++)
        for (int j = 0; j < BF; j++)
          for (int d = 0; d < D; d++) acc[i][d] += (float)hidden[i][j] * down[j][d];
    }
    for (int i = 0; i < BM && m + i < M; i++)
      for (int d = 0; d < D; d++) Y[m + i][d] = (_Float16)acc[i][d];
  }
}

// Two first products, written with no tiles at all.
// CHECK: this product runs a step late
#pragma tawa kernel
static void gated(int M, int F, const _Float16 X[M][D], const _Float16 Gate[F][D], const _Float16 Up[F][D],
                  const _Float16 Down[F][D], float Y[M][D]) {
  for (int i = 0; i < M; i++)
    for (int d = 0; d < D; d++) {
      float sum = 0;
      for (int f = 0; f < F; f++) {
        float gate = dot(D, X[i], Gate[f]);
        sum += gate / (1 + expf(-gate)) * dot(D, X[i], Up[f]) * Down[f][d];
      }
      Y[i][d] = sum;
    }
}

// Reductions along either side of a product, whose own sum has a loop of its own.
// CHECK: variant 0: {{.*}}A,B loaded by TMA
#pragma tawa kernel
static void extremes(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], float row_max[M],
                     float column_squares[N]) {
  for (int i = 0; i < M; i++) row_max[i] = -INFINITY;
  for (int j = 0; j < N; j++) column_squares[j] = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float product = dot(K, A[i], B[j]);
      row_max[i] = fmaxf(row_max[i], product);
      column_squares[j] += product * product;
    }
}

int main(void) {
  enum { ALL = 1 << 16 };
  void *X = random_halves(ALL, 1), *Gate = random_halves(ALL, 0.25F), *Up = random_halves(ALL, 0.25F);
  void *Down = random_halves(ALL, 1), *Y = random_halves(ALL, 0), *Z = random_halves(ALL, 0);
  static const int hidden[] = {440, 128, 3, 0};
  for (int i = 0; i < 4; i++) {
    perceptron(450, hidden[i], X, Up, Down, Y);
    gated(150, hidden[i], X, Gate, Up, Down, Z);
    extremes(150, hidden[i], 136, X, Up, Z, Y);
  }
}
