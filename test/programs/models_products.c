// Kernels from models whose products are not plain, each in a style of its own.
// REQUIRES: long
// RUN: %tawa_cc -O2 -mllvm -tawa-split=1 -mllvm -tawa-tile=64,32,128 -Rpass=tawa %s %tawa_link -o %t 2> %t.remarks
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SMS=3 TAWA_CHECK=1 %t
// RUN: FileCheck %s < %t.remarks
#include "Inputs/models.h"

// Top-1 routing, with the chosen expert's probability.
// CHECK: variant 0: tile(
// CHECK: route_v0_0 is launched
#pragma tawa kernel
static void route(int tokens, int width, const __bf16 *x, const __bf16 *gate, int *expert, float *weight) {
  enum { EXPERTS = 16 };
  for (int t = 0; t < tokens; t++) {
    float logit[EXPERTS] = {0}, best = -INFINITY, total = 0;
    for (int e = 0; e < EXPERTS; e++)
      for (int c = 0; c < width; c++) logit[e] += (float)x[t * width + c] * (float)gate[e * width + c];
    for (int e = 0; e < EXPERTS; e++)
      if (logit[e] > best) best = logit[e], expert[t] = e;
    for (int e = 0; e < EXPERTS; e++) total += expf(logit[e] - best);
    weight[t] = 1 / total;
  }
}
TRY(route, M, K, bfloats(M *K), bfloats(16 * K), below(M, 1), floats(M))

static float dot(const half *a, const half *b, int n) {
  float sum = 0;
  while (n-- > 0) sum += (float)*a++ * *b++;
  return sum;
}

// CHECK: variant 0: tile(
// CHECK: lora_v0_0 is launched
#pragma tawa kernel
static void lora(int M, int N, int K, int R, float alpha, const half *X, const half *W, const half *A,
                 const half *B, half *Y) {
  for (int i = 0; i < M; i++) {
    half low[R];
    for (int r = 0; r < R; r++) low[r] = (half)dot(X + i * K, A + r * K, K);
    for (int j = 0; j < N; j++)
      Y[i * N + j] = (half)(dot(X + i * K, W + j * K, K) + alpha * dot(low, B + j * R, R));
  }
}
TRY(lora, M, N, K, 16, 0.5F, halves(M *K), halves(N *K), halves(16 * K), halves(N * 16), halves(M *N))

// CHECK: variant 0: tile(
// CHECK: conv3x3_v0_0 is launched
#pragma tawa kernel
static void conv3x3(int H, int W, int C, int F, const half in[C][H][W], const half w[F][C][3][3],
                    const float bias[F], half out[F][(H + 1) / 2][(W + 1) / 2]) {
  for (int f = 0; f < F; f++)
    for (int y = 0; y < H; y += 2)
      for (int x = 0; x < W; x += 2) {
        float a = bias[f];
        for (int c = 0; c < C; c++)
          for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
              if ((unsigned)(y + dy) < (unsigned)H && (unsigned)(x + dx) < (unsigned)W)
                a += (float)in[c][y + dy][x + dx] * w[f][c][dy + 1][dx + 1];
        out[f][y / 2][x / 2] = (half)(a > 0 ? a : 0);
      }
}
TRY(conv3x3, M, 5, K, N, halves(M * 5 * K), halves(N * K * 9), floats(N), halves(N * M * 3))

// CHECK: variant 0: tile(
// CHECK: kmeans_v0_0 is launched
#pragma tawa kernel
static void kmeans(int n, int clusters, int d, const half *points, const half *centres, int *label,
                   float *distance) {
  for (int p = 0; p < n; p++) {
    distance[p] = FLT_MAX, label[p] = -1;
    for (int c = 0; c < clusters; c++) {
      float pp = 0, pc = 0, cc = 0;
      for (int k = 0; k < d; k++) {
        float a = points[p * d + k], b = centres[c * d + k];
        pp += a * a, pc += a * b, cc += b * b;
      }
      float squared = pp - 2 * pc + cc;
      if (squared < distance[p]) distance[p] = squared, label[p] = c;
    }
  }
}
TRY(kmeans, M, N, K, halves(M *K), halves(N *K), below(M, 1), floats(M))

// Linear attention in its quadratic form, with a gate's running sum as the decay.
// CHECK: variant 0: tile(
// CHECK: gated_linear_v0_0 is launched
#pragma tawa kernel
static void gated_linear(int T, const __bf16 q[][64], const __bf16 k[][64], const __bf16 v[][64],
                         const float *decay, const __bf16 gate[][64], __bf16 o[][64]) {
  for (int t = 0; t < T; t++) {
    float acc[64] = {0};
    for (int s = t; s >= 0; s--) {
      float a = 0;
      for (int d = 0; d < 64; d++) a += (float)q[t][d] * (float)k[s][d];
      a *= expf(decay[t] - decay[s]);
      for (int d = 0; d < 64; d++) acc[d] += a * (float)v[s][d];
    }
    for (int d = 0; d < 64; d++) o[t][d] = (__bf16)(acc[d] / (1 + expf(-(float)gate[t][d])));
  }
}
TRY(gated_linear, M, bfloats(M * 64), bfloats(M * 64), bfloats(M * 64), floats(M), bfloats(M * 64),
    bfloats(M * 64))

// CHECK: variant 0: tile(
// CHECK: quantised_v0_0 is launched
#pragma tawa kernel
static void quantised(int M, int N, int K, const half *X, const int8_t *W, const float *scales, half *Y) {
  for (int m = 0; m < M; m++) {
    float peak = 1e-5F;
    for (int k = 0; k < K; k++) peak = fmaxf(peak, fabsf(X[m * K + k]));
    int8_t q[K + 1];
    for (int k = 0; k < K; k++) q[k] = (int8_t)lrintf(X[m * K + k] * (127 / peak));
    for (int n = 0; n < N; n++) {
      int32_t acc = 0;
      for (int k = 0; k < K; k++) acc += q[k] * W[n * K + k];
      Y[m * N + n] = (half)((float)acc * peak / 127 * scales[n]);
    }
  }
}
TRY(quantised, M, N, K, halves(M *K), bytes(N *K), floats(N), halves(M *N))

// CHECK: variant 0: tile(
// CHECK: rbf_v0_0 is launched
#pragma tawa kernel
static void rbf(int n, int d, float gamma, const half X[n][d], float G[n][n]) {
  float norm[n + 1];
  for (int i = 0; i < n; i++) {
    norm[i] = 0;
    for (int k = 0; k < d; k++) norm[i] += (float)X[i][k] * X[i][k];
  }
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      float s = 0;
      for (int k = 0; k < d; k++) s += (float)X[i][k] * X[j][k];
      G[i][j] = G[j][i] = expf(-gamma * (norm[i] + norm[j] - 2 * s));
    }
    G[i][i] = 1;
  }
}
TRY(rbf, M, K, 0.01F, halves(M *K), floats(M *M))

static int bucket(int distance) {
  int side = distance > 0 ? 16 : 0, far = abs(distance);
  if (far < 8) return side + far;
  int coarse = 8 + (far >= 12) + (far >= 16) + (far >= 23) + far / 32;
  return side + (coarse < 15 ? coarse : 15);
}

// CHECK: variant 0: tile(
// CHECK: t5_v0_0 is launched
#pragma tawa kernel
static void t5(int L, int S, int H, const half Q[L][H][64], const half K[S][H][64], const half V[S][H][64],
               const float bias[32][H], half O[L][H][64]) {
  for (int h = 0; h < H; h++)
    for (int i = 0; i < L; i++) {
      float p[S + 1], top = -INFINITY, sum = 0;
      for (int j = 0; j < S; j++) {
        p[j] = bias[bucket(j - i)][h];
        for (int d = 0; d < 64; d++) p[j] += (float)Q[i][h][d] * K[j][h][d];
        top = fmaxf(top, p[j]);
      }
      for (int j = 0; j < S; j++) sum += p[j] = expf(p[j] - top);
      for (int d = 0; d < 64; d++) {
        float o = 0;
        for (int j = 0; j < S; j++) o += p[j] / sum * V[j][h][d];
        O[i][h][d] = (half)o;
      }
    }
}
TRY(t5, M, N, 2, halves(M * 128), halves(N * 128), halves(N * 128), floats(64), halves(M * 128))

int main(void) {
  try_route();
  try_lora();
  try_conv3x3();
  try_kmeans();
  try_gated_linear();
  try_quantised();
  try_rbf();
  try_t5();
}
