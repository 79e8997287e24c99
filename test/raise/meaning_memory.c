// Temporaries, outputs that are read back, and stores that overlap mean what they do in C.
// RUN: sh %S/Inputs/check.sh %build/test/check_formulas %s %t
#include "Inputs/kernels.h"

KERNEL(accumulate_in_output) { FOR(k, K) FOR(i, M) FOR(j, N) C[i * ld + j] += A[i * K + k] * B[k * N + j]; }
KERNEL(scale_accumulate_clamp) {
  if (flag == 0)
    FOR(i, M) FOR(j, N) C[i * ld + j] = 0;
  else if (flag != 1)
    FOR(j, N) FOR(i, M) C[i * ld + j] *= (float)flag;
  FOR(i, M) FOR(k, K) FOR(j, N) C[i * ld + j] -= A[i * K + k] * B[k * N + j];
  FOR(i, M) FOR(j, N) if (j < i) C[i * ld + j] = fmaxf(C[i * ld + j], 0);
}
KERNEL(natural_memset_then_accumulate) {
  memset(C, 0, sizeof(float) * M * N);
  FOR(j, N) FOR(k, K) FOR(i, M) C[i * N + j] += A[i * K + k] * B[k * N + j];
  FOR(n, M * N) D[n] = C[n] + 1;
}
KERNEL(natural_rows_by_memcpy) {
  FOR(i, M) {
    float row[N + 1];
    memset(row, 0, sizeof row);
    FOR(k, K) FOR(j, N) row[j] += A[i * K + k] * B[k * N + j];
    memcpy(C + i * ld, row, N * sizeof *row);
    memset(small + i * 3, flag, 2 * sizeof *small);
  }
}
KERNEL(natural_scratch_from_malloc) {
  float *t = malloc(sizeof(float) * (M * K + 1)), *u = calloc(N + 1, sizeof *u);
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): an early return is what is tested
  if (!t) return;
  FOR(i, M) FOR(k, K) t[k * M + i] = A[i * K + k];
  FOR(i, M) FOR(j, N) FOR(k, K) u[j] += t[k * M + i] * B[j];
  FOR(j, N) C[j] = u[N - 1 - j];
  free(t);
  free(u);
}
KERNEL(scratch_in_an_argument) {
  FOR(i, M) {
    FOR(k, K) D[k] = A[i * K + k] * 2;
    float s = 0;
    FOR(k, K) s += D[K - 1 - k] * B[k];
    C[i] = s;
  }
}
KERNEL(reversed_rows) {
  FOR(i, M) FOR(j, N) D[i * N + j] = A[i * N + j];
  FOR(i, M) FOR(j, N) C[i * N + j] = D[i * N + N - 1 - j];
}
KERNEL(shifted_reads) {
  FOR(i, M) FOR(j, N) D[i * N + j] = A[i * N + j] + 1;
  FOR(i, M) FOR(j, N) C[i * N + j] = D[i * N + j + 1] + D[i * N + j - 1] + D[(i + 1) * N + j];
}
KERNEL(border_then_interior) {
  FOR(i, M + 2) FOR(j, N + 2) C[i * (N + 2) + j] = 0;
  FOR(i, M) FOR(j, N) C[(i + 1) * (N + 2) + j + 1] = A[i * N + j];
  if (flag) C[0] = 5;
}
KERNEL(triangles) {
  FOR(i, M) for (int j = i; j < M; j++) C[i * ld + j] = A[i] * B[j];
  FOR(i, M) FOR(j, i) C[i * ld + j] = C[j * ld + i];
}
KERNEL(transposed_accumulation) {
  FOR(i, M) for (int j = MAX(i - flag, 0); j <= i; j++) FOR(d, K) {
    C[j * K + d] += A[i * K + d];
    D[i * K + d] += B[j * K + d];
  }
}
KERNEL(sliding_accumulation) { FOR(i, M) FOR(j, N) C[i + j] += A[i] * B[j]; }
KERNEL(last_write_wins) { FOR(i, M) FOR(j, N) if (small[i] > 1) C[j] = A[i * N + j]; }
KERNEL(skipped_zeros) {
  FOR(i, M) FOR(k, K) {
    float a = A[i * K + k];
    if (a == 0) continue;
    FOR(j, N) C[i * N + j] += a * B[k * N + j];
  }
}
KERNEL(nan_maximum_in_output) { FOR(i, M) FOR(j, N) if (A[i * N + j] > C[j]) C[j] = A[i * N + j]; }
KERNEL(reset_in_first_iteration) {
  FOR(k, K) FOR(i, M) {
    if (k == 0) C[i] = B[i];
    C[i] += A[i * K + k];
    D[i] = k ? D[i] + A[k] : A[0];
  }
}
KERNEL(store_in_last_iteration) {
  FOR(i, M) {
    float s = 0;
    FOR(k, K) {
      s += A[i * K + k];
      D[i] = s;
      if (k == K - 1) C[i] = s * 2;
    }
  }
}
KERNEL(rotation_in_place) {
  FOR(i, M) FOR(j, N) {
    float x = C[i * ld + j], y = C[i * ld + j + N];
    C[i * ld + j] = x * A[j] - y * B[j];
    C[i * ld + j + N] = x * B[j] + y * A[j];
    float u = D[2 * (i * N + j)], v = D[2 * (i * N + j) + 1];
    D[2 * (i * N + j)] = v;
    D[2 * (i * N + j) + 1] = u;
  }
}
KERNEL(swap_arrays) {
  FOR(i, M) {
    float t = C[i];
    C[i] = D[i];
    D[i] = t;
  }
}
KERNEL(one_half_from_the_other) { FOR(i, M) C[ld + i] = C[i]; }
KERNEL(strides_in_any_order) { FOR(b, K) FOR(i, M) FOR(j, N) C[b * N + i * ld * 3 + j] = A[b + i + j]; }
KERNEL(loaded_ranges) {
  FOR(t, 12) FOR(j, N) C[t * N + j] = 9;
  FOR(e, M)
  for (int t = start[e]; t < start[e + 1]; t++) FOR(k, K) FOR(j, N) D[t * N + j] += A[t * K + k] * B[e];
  FOR(e, M)
  FOR(i, start[e + 1] - start[e]) FOR(j, N) C[(start[e] + i) * N + j] = D[(start[e] + i) * N + j] + (float)i;
}
KERNEL(gather_from_temporary) {
  FOR(i, M) {
    float t[16] = {0};
    FOR(j, N) t[j] = A[i * N + j];
    C[i] = t[small[i]];
  }
}
KERNEL(natural_stale_temporary) {
  float t[16] = {1, 2, 3};
  FOR(i, M) {
    FOR(j, N) t[j] = A[i * N + j];
    C[i] = t[small[i]];
  }
}
KERNEL(guarded_loads) {
  FOR(i, M) {
    float t[12];
    FOR(j, N) t[j] = small[j] ? A[i * N + j] : 0;
    FOR(j, N) C[i * N + j] = j + 1 < N && B[j] > 0 ? t[j + 1] : j > 0 ? t[j - 1] : 4;
  }
}
KERNEL(chosen_pointers) {
  const float *in = flag & 1 ? A + 1 : B, *bias = flag == 2 ? NULL : B;
  float *out = flag & 2 ? C : D;
  FOR(i, M) {
    const float *row = bias ? bias + i : NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): A is compared with null, but never is null
    out[i] = (i & 1 ? in : A)[i] + (row ? *row : 0) + (A ? A[9] : 1);
  }
}
static const float table[] = {1, -2, 4, 8, 0.5F};
KERNEL(tables) {
  const int order[4] = {3, 1, 0, 2};
  FOR(i, M) C[i] = table[small[i]] * A[order[i % 4]];
}
typedef struct {
  float x, y;
} Pair;
typedef struct {
  int row, column;
} Place;
typedef struct {
  _Float16 scale;
  signed char q[2];
} Block;
static Pair turn(Pair p) { return (Pair){-p.y, p.x}; }
static Place place(int i, int j) { return (Place){j, i}; }
static float at(const float *a, Place p, int ld) { return a[p.row * ld + p.column]; }
KERNEL(structs) {
  FOR(i, M) FOR(j, N) {
    Pair p = turn((Pair){at(A, place(i, j), ld), B[j]});
    Place to = place(j, i);
    ((Pair *)C)[to.row * N + to.column].x = p.x;
    ((Pair *)C)[to.row * N + to.column].y = p.y;
  }
  FOR(i, M) {
    Block *block = (Block *)small + i;
    block->scale = H[i];
    FOR(j, 2) block->q[j] = (signed char)A[2 * i + j];
  }
}
KERNEL(bits_of_floats) {
  FOR(i, M) {
    uint32_t bits;
    memcpy(&bits, &A[i], sizeof bits);
    bits ^= 0x80000000U;
    memcpy(&C[i], &bits, sizeof bits);
    memcpy(&D[i], (const char *)B + 4 * i, 4);
  }
}
KERNEL(tiles) {
  for (int m = 0; m < M; m += 4)
    for (int n = 0; n < N; n += 2) {
      float acc[4][2] = {0};
      for (int k = 0; k < K; k += 4) {
        float a[4][4], b[2][4];
        FOR(i, 4) FOR(x, 4) a[i][x] = m + i < M && k + x < K ? A[(m + i) * K + k + x] : 0;
        FOR(j, 2) FOR(x, 4) b[j][x] = n + j < N && k + x < K ? B[(n + j) * K + k + x] : flag;
        FOR(i, 4) FOR(j, 2) FOR(x, 4) acc[i][j] += a[i][x] * b[j][x];
      }
      FOR(i, MIN(4, M - m)) FOR(j, 2) if (n + j < N) C[(m + i) * ld + n + j] = acc[i][j];
    }
}
KERNEL(diagonal) {
  FOR(i, M) {
    FOR(j, M) C[i * ld + j] += A[i] * A[j];
    C[i * ld + i] += 1;
  }
  FOR(i, M) FOR(j, N) D[i * N + j] *= 2;
  if (N > 0) FOR(i, M) D[i * N] = 7;
}
KERNEL(bounds_loaded_in_a_loop_that_may_be_empty) {
  FOR(i, M) FOR(k, K) {
    FOR(j, small[i]) C[i * 8 + j] += A[k];
    D[start[1]] += 1;
  }
}
KERNEL(collisions_with_a_pattern) { FOR(i, M) C[i * i % 7 + i] = A[i]; }
KERNEL(groups_fall_on_one_element) {
  FOR(i, M) {
    FOR(j, N) C[i / (flag + 1) * N + j] += A[i * N + j];
    D[i % 3] = B[i];
  }
}
KERNEL(flat_epilogue) {
  FOR(i, M) FOR(j, N) C[i * N + j] = B[j];
  FOR(i, M) FOR(k, K) FOR(j, N) C[i * N + j] += A[i * K + k] * B[k * N + j];
  FOR(n, M * N) if (C[n] < 0) C[n] = 0;
}

KERNEL(natural_windows_copied_out) {
  FOR(b, flag) {
    float columns[2 * M * N + 1];
    memset(columns, 0, sizeof(float) * 2 * M * N);
    FOR(tap, 2)
    FOR(y, M)
    FOR(x, N)
    if (y + tap > 0 && x + tap < N) columns[(tap * M + y) * N + x] = A[b + (y + tap - 1) * N + x + tap];
    FOR(tap, 2) FOR(j, M * N) C[b * M * N + j] += B[tap] * columns[tap * M * N + j];
  }
}

KERNEL(load_skipped_by_a_product) {
  FOR(i, M) {
    float kept = 0;
    FOR(j, N) {
      float score = 0;
      FOR(k, K) score += (float)H[i * K + k] * H[j * K + k];
      if (score > 0) kept += A[j];
    }
    C[i] = kept;
  }
}

KERNEL(mask_read_under_its_own_flag) {
  FOR(i, M) {
    int any = 0;
    FOR(j, N) if (A[i * N + j] > 1) any = 1;
    float sum = 0;
    FOR(j, N) {
      float score = 0;
      FOR(k, K) score += (float)H[i * K + k] * H[j * K + k];
      sum += score + (any ? A[i * N + j] : 0);
    }
    C[i] = sum;
  }
}

KERNEL(natural_rows_from_loaded_starts) {
  FOR(i, M)
  for (int j = small[i]; j < N; j++) C[i * N + j] = A[j];
}
