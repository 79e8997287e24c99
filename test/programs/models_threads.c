// Kernels from models and numerical code that need no tensor cores, each in a style of its own.
// REQUIRES: long
// RUN: %tawa_cc -O0 -mllvm -tawa-split=1 -Rpass=tawa %s %tawa_link -o %t 2> %t.remarks
// RUN: env TAWA_DEVICE=sim TAWA_SIM_SMS=3 TAWA_CHECK=1 %t
// RUN: FileCheck %s < %t.remarks
#include "Inputs/models.h"

// Rotates the new keys, and appends keys and values to each sequence's cache. A count is 0 or 1.
// CHECK: rope_append_v0_0 is launched
#pragma tawa kernel
static void rope_append(int B, int H, int D, int capacity, const int *position, const int *count,
                        const half *k, const half *v, half *keys, half *values) {
  for (int b = 0; b < B; ++b)
    for (int h = 0; h < H; ++h)
      for (int t = position[b]; t < position[b] + count[b]; ++t) {
        size_t from = ((size_t)b * H + h) * 2 * D, to = (((size_t)b * H + h) * capacity + t) * 2 * D;
        for (int d = 0; d < 2 * D; ++d) {
          float angle = (float)t * powf(10000, -(float)(d % D) / (float)D);
          float partner = d < D ? -k[from + d + D] : k[from + d - D];
          keys[to + d] = (half)(k[from + d] * cosf(angle) + partner * sinf(angle));
        }
        memcpy(values + to, v + from, 2 * sizeof(half) * D);
      }
}
TRY(rope_append, M, 2, K, 5, below(M, 5), below(M, 2), halves(M * 4 * K), halves(M * 4 * K),
    halves(M * 20 * K), halves(M * 20 * K))

// Mamba's causal convolution.
// CHECK: depthwise_v0_0 is launched
#pragma tawa kernel
static void depthwise(size_t C, size_t T, const half *restrict x, const float w[][4], const float *bias,
                      half *restrict y) {
  for (size_t c = 0; c != C; ++c)
    for (size_t t = 0; t != T; ++t) {
      float a = bias ? bias[c] : 0;
      for (size_t tap = 0; tap < 4; ++tap)
        if (t + tap >= 3) a += w[c][tap] * x[c * T + t + tap - 3];
      y[c * T + t] = (half)(a / (1 + expf(-a)));
    }
}
TRY(depthwise, M, N, halves(M *N), floats(M * 4), K % 2 ? NULL : floats(M), halves(M *N))

// CHECK: covariance_v0_0 is launched
#pragma tawa kernel
static void covariance(int m, int n, const float data[n][m], float cov[m][m], float mean[m]) {
  int i, j, k;
  for (j = 0; j < m; j++) {
    mean[j] = 0;
    for (i = 0; i < n; i++) mean[j] += data[i][j];
    mean[j] /= (float)n;
  }
  for (i = 0; i < m; i++)
    for (j = i; j < m; j++) {
      cov[i][j] = 0;
      for (k = 0; k < n; k++) cov[i][j] += (data[k][i] - mean[i]) * (data[k][j] - mean[j]);
      cov[i][j] /= (float)n - 1;
    }
  for (i = 0; i < m; i++)
    for (j = i; j < m; j++) cov[j][i] = cov[i][j];
}
TRY(covariance, M, K, floats(M *K), floats(M *M), floats(M))

#define AT(a, i, j) a[(i) - 1 + ((j) - 1) * (long)nx]
// CHECK: jacobi_v0_0 is launched
#pragma tawa kernel
static void jacobi(int nx, int ny, const double *u, double *next, double *residual) {
  *residual = 0;
  for (int j = 2; j <= ny - 1; j++)
    for (int i = 2; i <= nx - 1; i++) {
      AT(next, i, j) = 0.25 * (AT(u, i - 1, j) + AT(u, i + 1, j) + AT(u, i, j - 1) + AT(u, i, j + 1));
      *residual = fmax(*residual, fabs(AT(next, i, j) - AT(u, i, j)));
    }
}
TRY(jacobi, M, N, doubles(M *N), doubles(M *N), doubles(1))

typedef struct Moments {
  float mean, square;
} Moments;

// With the gradient clipped by its norm, and then cleared.
// CHECK: adam_v0_0 is launched
#pragma tawa kernel
static void adam(long n, int step, float rate, float *p, float *g, Moments *state, __bf16 *copy) {
  double norm = 0;
  for (long i = 0; i < n; i++) norm += g[i] * g[i];
  const float clip = fminf(1, 1 / ((float)sqrt(norm) + 1e-6F));
  for (long i = 0; i < n; i++) {
    Moments m = state[i];
    m.mean = 0.9F * m.mean + 0.1F * clip * g[i];
    m.square = 0.99F * fabsf(m.square) + 0.01F * (clip * g[i]) * (clip * g[i]);
    p[i] -= rate * m.mean / (1 - powf(0.9F, (float)step)) / (sqrtf(m.square) + 1e-8F);
    state[i] = m, copy[i] = (__bf16)p[i], g[i] = 0;
  }
}
TRY(adam, M *N, 3, 0.1F, floats(M *N), floats(M *N), floats(2 * M * N), bfloats(M *N))

// CHECK: embedding_bag_v0_0 is launched
#pragma tawa kernel
static void embedding_bag(int64_t bags, int64_t width, const int *offsets, const int *ids, const half *table,
                          float *out) {
  for (int64_t b = 0; b < bags; b++, out += width) {
    memset(out, 0, width * sizeof *out);
    int count = 0;
    for (const int *id = ids + offsets[b]; id < ids + offsets[b + 1]; id++) {
      if (*id == 0) continue; // padding
      count++;
      for (int64_t d = 0; d < width; d++) out[d] += table[*id * width + d];
    }
    if (count)
      for (int64_t d = 0; d < width; d++) out[d] /= (float)count;
  }
}
TRY(embedding_bag, M, N, rising(M + 1, 5), below(5 * M + 5, 7), halves(7 * N), floats(M *N))

// CHECK: group_norm_v0_0 is launched
#pragma tawa kernel
static void group_norm(int C, int G, int pixels, const half *x, const float *gain, half *y, float *rstd) {
  const int per = C / G;
  for (int g = 0; g < G; g++) {
    float sum = 0, squares = 0;
    for (int i = 0; i < per * pixels; i++) {
      float v = x[g * per * pixels + i];
      sum += v, squares += v * v;
    }
    float n = (float)(per * pixels), mean = sum / n;
    rstd[g] = 1 / sqrtf(squares / n - mean * mean + 1e-5F);
    for (int c = g * per; c < (g + 1) * per; c++)
      for (int p = 0; p < pixels; p++)
        y[c * pixels + p] = (half)((x[c * pixels + p] - mean) * rstd[g] * gain[c]);
  }
}
TRY(group_norm, 3 * M, 3, N, halves(3 * M * N), floats(3 * M), halves(3 * M * N), floats(3))

// CHECK: softmax_backward_v0_0 is launched
#pragma tawa kernel
static void softmax_backward(unsigned rows, unsigned n, const half *y, half *grad) {
  for (; rows; rows--, y += n, grad += n) {
    float inner = 0;
    for (unsigned j = n; j--;) inner += (float)y[j] * grad[j];
    for (unsigned j = 0; j < n; j++) grad[j] = (half)(y[j] * (grad[j] - inner));
  }
}
TRY(softmax_backward, M, N, halves(M *N), halves(M *N))

typedef struct Vector {
  float x, y, z;
} Vector;

static Vector plus(Vector a, float t, Vector b) {
  return (Vector){a.x + t * b.x, a.y + t * b.y, a.z + t * b.z};
}

// CHECK: nbody_v0_0 is launched
#pragma tawa kernel
static void nbody(int n, float dt, const Vector *at, const float *mass, Vector *velocity) {
  for (int i = 0; i < n; i++) {
    Vector pull = {0, 0, 0};
    for (int j = 0; j < n; j++) {
      if (j == i) continue;
      Vector r = plus(at[j], -1, at[i]);
      pull = plus(pull, mass[j] * powf(r.x * r.x + r.y * r.y + r.z * r.z + 0.1F, -1.5F), r);
    }
    velocity[i] = plus(velocity[i], dt, pull);
  }
}
TRY(nbody, M, 0.1F, floats(3 * M), floats(M), floats(3 * M))

// The pool's loops hold a window whose start moves with the loops between them.
// CHECK: conv_pool_v0_0 is launched
#pragma tawa kernel
static void conv_pool(int H, int C, int F, const half in[H][6][C], const half w[F][3][3][C],
                      float out[H / 2][3][F]) {
  for (int y = 0; y < H / 2; y++)
    for (int x = 0; x < 3; x++)
      for (int f = 0; f < F; f++) {
        float best = 0;
        for (int py = 0; py < 2; py++)
          for (int px = 0; px < 2; px++) {
            float a = 0;
            for (int r = 0; r < 3; r++)
              for (int s = 0; s < 3; s++) {
                int iy = 2 * y + py + r - 1, ix = 2 * x + px + s - 1;
                if (iy < 0 || iy >= H || ix < 0 || ix >= 6) continue;
                for (int c = 0; c < C; c++) a += (float)in[iy][ix][c] * w[f][r][s][c];
              }
            best = fmaxf(best, a);
          }
        out[y][x][f] = best;
      }
}
TRY(conv_pool, M % 12, K, N, halves(72 * K), halves(9 * N * K), floats(18 * N))

int main(void) {
  try_rope_append();
  try_depthwise();
  try_covariance();
  try_jacobi();
  try_adam();
  try_embedding_bag();
  try_group_norm();
  try_softmax_backward();
  try_nbody();
  try_conv_pool();
}
