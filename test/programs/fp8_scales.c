// Scales of a whole tensor, of each row and of each block, however the loops are written.
// RUN: %same_as_c
#include "Inputs/exact.h"

#define ELEMENTS                                                                                             \
  for (int i = 0; i < M; i++)                                                                                \
    for (int j = 0; j < N; j++)
#define KERNEL(name, Type)                                                                                   \
  _Pragma("tawa kernel") static void name(int M, int N, int K, const Type A[M][K], const Type B[N][K],       \
                                          const float a[M][(K + 127) / 128],                                 \
                                          const float b[N][(K + 127) / 128], float C[M][N])

// CHECK: variant 0: tile(192, 128, 128) {{.*}} A,B loaded by TMA
KERNEL(by_row, tawa_e4m3) {
  ELEMENTS {
    float sum = 0;
    for (int k = 0; k < K; k++) sum += tawa_float(A[i][k]) * a[i][0] * (tawa_float(B[j][k]) * b[j][0]);
    C[i][j] = sum * a[0][0];
  }
}

// CHECK: variant 0: tile(192, 128, 128) {{.*}} A,B loaded by TMA
KERNEL(in_one_loop, tawa_e4m3) {
  ELEMENTS {
    float sum = 0;
    for (int k = 0; k < K; k++)
      sum += tawa_float(A[i][k]) * a[i][k / 128] * (tawa_float(B[j][k]) * b[j / 128][k / 128]);
    C[i][j] = sum;
  }
}

// CHECK: variant 0: tile(192, 128, 128) {{.*}} A,B loaded by TMA
KERNEL(nested, tawa_e4m3) {
  ELEMENTS {
    float sum = 0;
    for (int first = 0; first < K; first += 128) {
      float part = 0;
      for (int k = first; k < K && k < first + 128; k++) part += tawa_float(A[i][k]) * tawa_float(B[j][k]);
      sum += part * a[i][first / 128] * b[j / 128][first / 128];
    }
    C[i][j] = sum;
  }
}

// CHECK: variant 0: tile(128, 128, 128) {{.*}} A,B loaded by TMA
KERNEL(whole_blocks, tawa_e4m3) {
  ELEMENTS {
    float sum = 0;
    for (int block = 0; block < K / 128; block++)
      for (int k = 128 * block; k < 128 * block + 128; k++)
        sum += a[i][block] * b[j][block] * tawa_float(A[i][k]) * tawa_float(B[j][k]);
    C[i][j] = sum;
  }
}

// CHECK: variant 0: tile(128, 128, 128) {{.*}} A,B loaded by TMA
KERNEL(in_tiles, tawa_e4m3) {
#pragma tawa grid
  for (int m = 0; m < M; m += 128)
#pragma tawa grid
    for (int n = 0; n < N; n += 128) {
      float sum[128][128] = {0};
#pragma tawa pipeline
      for (int k = 0; k < K; k += 128) {
        tawa_e4m3 left[128][128], right[128][128];
        float part[128][128] = {0};
        TAWA_LOAD(left, A, M, K, m, k);
        TAWA_LOAD(right, B, N, K, n, k);
        TAWA_DOT_NT(part, left, right);
        for (int i = 0; i < 128; i++)
          for (int j = 0; j < 128; j++) sum[i][j] += part[i][j] * (a[m / 128][k / 128] * b[n / 128][k / 128]);
      }
      TAWA_STORE(C, M, N, m, n, sum);
    }
}

// Blocks of 160 terms take five steps, and those of 48 columns end within a tile.
// CHECK: variant 0: tile(128, 128, 32) {{.*}} A,B loaded by TMA
KERNEL(odd_blocks, tawa_e4m3) {
  ELEMENTS {
    float sum = 0;
    for (int k = 0; k < K; k++)
      sum += tawa_float(A[i][k]) * tawa_float(B[j][k]) / a[i / 128][k / 160] * b[j / 48][k / 320];
    C[i][j] = sum;
  }
}

// CHECK: variant 0: tile(128, 128, 64) {{.*}} A,B loaded by TMA
KERNEL(of_halves, _Float16) {
  ELEMENTS {
    float sum = 0;
    for (int k = 0; k < K; k++) sum += (float)A[i][k] * (B[j][k] * b[j][k / 128]);
    C[i][j] = sum + a[i][0];
  }
}

// Powers of two keep the sums exact.
static void *scales(int count) {
  float *values = kept(count, sizeof *values);
  for (int i = 0; i < count; i++) values[i] = (float)(2 << (next_small() + 1)) / 4;
  return values;
}

int main(void) {
  static const int sizes[][3] = {{136, 272, 400}, {70, 140, 261}};
  typeof(by_row) *kernels[] = {by_row, in_one_loop, nested, whole_blocks, in_tiles, odd_blocks};
  for (int s = 0; s < 2; s++) {
    int M = sizes[s][0], N = sizes[s][1], K = sizes[s][2];
    void *a = scales(M * 4), *b = scales(N * 4), *A = small_e4m3(M * K), *B = small_e4m3(N * K);
    for (int n = 0; n <= 6; n++) {
      void *C = blank_float(M * N);
      if (n < 6)
        kernels[n](M, N, K, A, B, a, b, C);
      else
        of_halves(M, N, K, small_half(M * K), small_half(N * K), a, b, C);
      show_float(C, M * N);
    }
  }
}
