// Kernels for PyTorch's operators.
#include <tawa.h>

#pragma tawa kernel
void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
      C[i][j] = (_Float16)sum;
    }
}

#pragma tawa kernel
void widen(int n, const tawa_e4m3 x[n], __bf16 y[n]) {
  for (int i = 0; i < n; i++) y[i] = (__bf16)tawa_float(x[i]);
}

#pragma tawa kernel
void weigh(int M, int N, double by, const double X[M][N], const double W[N], double Y[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) Y[i][j] = by * X[i][j] * X[i][j] * W[j];
}

#pragma tawa kernel
void weigh_backward(int M, int N, double by, const double X[M][N], const double W[N], const double dY[M][N],
                    double dX[M][N], double dW[N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      dX[i][j] = 2 * by * X[i][j] * W[j] * dY[i][j];
      dW[j] += by * X[i][j] * X[i][j] * dY[i][j];
    }
}

#pragma tawa kernel
void weigh_backward_x(int M, int N, double by, const double X[M][N], const double W[N], const double dY[M][N],
                      double dX[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) dX[i][j] = 2 * by * X[i][j] * W[j] * dY[i][j];
}
