// Kernels that compile quickly, with parameters of every kind.
#include <stdbool.h>
#include <stdint.h>
#include <tawa.h>

#pragma tawa kernel
void scale(int M, int N, float by, const float X[M][N], float Y[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) Y[i][j] = by * X[i][j];
}

#pragma tawa kernel
void scalars(bool flag, signed char c, unsigned short s, long l, _Float16 h, __bf16 b, float stream,
             double lambda, double out[8]) {
  out[0] = flag, out[1] = c, out[2] = s, out[3] = (double)l, out[4] = h, out[5] = b, out[6] = stream,
  out[7] = lambda;
}

#pragma tawa kernel
void convolve(int L, int T, const float X[L + T - 1], const float W[T], float Y[L]) {
  for (int i = 0; i < L; i++)
    for (int t = 0; t < T; t++) Y[i] += X[i + t] * W[t];
}

#pragma tawa kernel
void copy(int n, int step, const float *x, const float *bias, float *y) {
  for (int i = 0; i < n; i++) y[i] = x[i * step] + (bias ? bias[i] : 0);
}

#pragma tawa kernel
void gather(int n, const int32_t at[n], const float *x, float y[n]) {
  for (int i = 0; i < n; i++) y[i] = x[at[i]];
}

struct Pair {
  float re, im;
};

#pragma tawa kernel
void real_parts(int n, int group, const struct Pair z[n], const float by[n / group], float y[n]) {
  for (int i = 0; i < n; i++) y[i] = z[i].re * by[i / group];
}

#pragma tawa kernel
void by_value(struct Pair z, float *y) { *y = z.re; }
