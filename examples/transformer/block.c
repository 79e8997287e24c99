// Every layer is plain loops under a pragma.
#include "block.h"

#include <math.h>

#pragma tawa kernel
static void rms_norm(int T, int C, const __bf16 X[T][C], const __bf16 gain[C], __bf16 Y[T][C]) {
  for (int t = 0; t < T; t++) {
    float squares = 0;
    for (int c = 0; c < C; c++) squares += (float)X[t][c] * X[t][c];
    float scale = 1 / sqrtf(squares / C + 1e-5F);
    for (int c = 0; c < C; c++) Y[t][c] = X[t][c] * scale * gain[c];
  }
}

static float dot(int n, const __bf16 a[n], const __bf16 b[n]) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += (float)a[i] * b[i];
  return sum;
}

#pragma tawa kernel
static void linear(int T, int N, int K, const __bf16 X[T][K], const __bf16 W[N][K], __bf16 Y[T][N]) {
  for (int t = 0; t < T; t++)
    for (int n = 0; n < N; n++) Y[t][n] = dot(K, X[t], W[n]);
}

#pragma tawa kernel
static void add_linear(int T, int N, int K, const __bf16 X[T][K], const __bf16 W[N][K],
                       const __bf16 residual[T][N], __bf16 Y[T][N]) {
  for (int t = 0; t < T; t++)
    for (int n = 0; n < N; n++) Y[t][n] = residual[t][n] + dot(K, X[t], W[n]);
}

// Rotary embeddings, in place. A token's row of rotations has its cosines, then its sines.
#pragma tawa kernel
static void rotate(int T, int H, const __bf16 rotations[T][2][HEAD / 2], __bf16 X[T][H][2][HEAD / 2]) {
  for (int t = 0; t < T; t++)
    for (int h = 0; h < H; h++)
      for (int d = 0; d < HEAD / 2; d++) {
        float x = X[t][h][0][d], y = X[t][h][1][d], cosine = rotations[t][0][d], sine = rotations[t][1][d];
        X[t][h][0][d] = x * cosine - y * sine;
        X[t][h][1][d] = x * sine + y * cosine;
      }
}

#pragma tawa kernel
static void attend(int T, int H, int group, const __bf16 Q[T][H * group][HEAD], const __bf16 K[T][H][HEAD],
                   const __bf16 V[T][H][HEAD], __bf16 O[T][H * group][HEAD]) {
  for (int h = 0; h < H * group; h++)
    for (int i = 0; i < T; i++) {
      float weight[T], max = -INFINITY, sum = 0;
      for (int j = 0; j <= i; j++) {
        weight[j] = dot(HEAD, Q[i][h], K[j][h / group]) / sqrtf(HEAD);
        max = fmaxf(max, weight[j]);
      }
      for (int j = 0; j <= i; j++) {
        weight[j] = expf(weight[j] - max);
        sum += weight[j];
      }
      for (int d = 0; d < HEAD; d++) {
        float mixed = 0;
        for (int j = 0; j <= i; j++) mixed += weight[j] * V[j][h / group][d];
        O[i][h][d] = mixed / sum;
      }
    }
}

#pragma tawa kernel
static void swiglu(int T, int N, int K, const __bf16 X[T][K], const __bf16 Wg[N][K], const __bf16 Wu[N][K],
                   __bf16 Y[T][N]) {
  for (int t = 0; t < T; t++)
    for (int n = 0; n < N; n++) {
      float gate = dot(K, X[t], Wg[n]);
      Y[t][n] = gate / (1 + expf(-gate)) * dot(K, X[t], Wu[n]);
    }
}

void block(Shape shape, void *const a[ARRAYS]) {
  int T = shape.tokens, H = shape.key_heads, heads = H * shape.group, C = heads * HEAD;
  rms_norm(T, C, a[INPUT], a[ATTENTION_GAIN], a[ATTENTION_NORMED]);
  linear(T, C, C, a[ATTENTION_NORMED], a[W_QUERY], a[QUERIES]);
  linear(T, H * HEAD, C, a[ATTENTION_NORMED], a[W_KEY], a[KEYS]);
  linear(T, H * HEAD, C, a[ATTENTION_NORMED], a[W_VALUE], a[VALUES]);
  rotate(T, heads, a[ROTATIONS], a[QUERIES]);
  rotate(T, H, a[ROTATIONS], a[KEYS]);
  attend(T, H, shape.group, a[QUERIES], a[KEYS], a[VALUES], a[ATTENDED]);
  add_linear(T, C, C, a[ATTENDED], a[W_ATTENDED], a[INPUT], a[RESIDUAL]);

  rms_norm(T, C, a[RESIDUAL], a[MLP_GAIN], a[MLP_NORMED]);
  swiglu(T, shape.hidden, C, a[MLP_NORMED], a[W_GATE], a[W_UP], a[GATED]);
  add_linear(T, C, shape.hidden, a[GATED], a[W_DOWN], a[RESIDUAL], a[OUTPUT]);
}
