// Y = ReLU(X Up^T) Down: two chained products, whose hidden layer never leaves the registers.
// Usage: tile_perceptron [rows hidden]
#include "example.h"

enum { D = 128, BM = 128, BF = 128 };

#pragma tawa kernel
void perceptron(int M, int F, const _Float16 X[M][D], const _Float16 Up[F][D], const _Float16 Down[F][D],
                _Float16 Y[M][D]) {
#pragma tawa grid
  for (int m = 0; m < M; m += BM) {
    _Float16 x[BM][D];
    float acc[BM][D] = {0};
    TAWA_LOAD(x, X, M, D, m, 0);
#pragma tawa pipeline
    for (int f = 0; f < F; f += BF) {
      _Float16 up[BF][D], down[BF][D], active[BM][BF];
      float hidden[BM][BF] = {0};
      TAWA_LOAD(up, Up, F, D, f, 0);
      TAWA_LOAD(down, Down, F, D, f, 0);
      TAWA_DOT_NT(hidden, x, up);
      for (int i = 0; i < BM; i++)
        for (int j = 0; j < BF; j++) active[i][j] = (_Float16)(hidden[i][j] > 0 ? hidden[i][j] : 0);
      TAWA_DOT_NN(acc, active, down);
    }
    TAWA_STORE(Y, M, D, m, 0, acc);
  }
}

int main(int argc, char **argv) {
  int M = size_argument(argc, argv, 1, 450), F = size_argument(argc, argv, 2, 330);
  void *X = random_half((size_t)M * D, 1), *Y = allocate((size_t)M * D, sizeof(_Float16));
  void *Up = random_half((size_t)F * D, 0.25F), *Down = random_half((size_t)F * D, 0.25F);
  perceptron(M, F, X, Up, Down, Y);
  print_half("Y", Y, (size_t)M * D);
  free(X), free(Up), free(Down), free(Y);
}
