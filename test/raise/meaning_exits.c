// Loops that leave early on a test of data give the C's results, and read nothing after they have left.
// RUN: sh %S/Inputs/check.sh %build/test/check_formulas %s %t
#include "Inputs/kernels.h"

KERNEL(nan_length_to_a_sentinel) {
  FOR(i, M) {
    int t = 0;
    while (t < N && A[i * N + t] < 2) t++;
    small[i] = t;
  }
}

KERNEL(data_before_the_bound) {
  int t = K;
  while (start[t] < 3 && t < N) t++;
  *small = t;
}

KERNEL(sum_to_a_sentinel) {
  FOR(i, M) FOR(j, K) {
    float sum = 0;
    FOR(t, N) {
      if (!small[i * N + t]) break;
      sum += B[small[i * N + t] * K + j];
    }
    C[i * K + j] = sum;
  }
}

KERNEL(copy_with_the_sentinel) {
  FOR(i, M) for (const float *from = A + i * N; from != A + (i + 1) * N && N > 0; from++) {
    C[from - A] = *from;
    if (*from == 2) break;
  }
}

KERNEL(sample) {
  FOR(i, M) {
    float below = 0;
    int chosen = -1;
    for (int j = N - 1; j >= 0; j--) {
      below += fabsf(A[i * N + j]);
      if (below > B[i] + 3) {
        chosen = j;
        break;
      }
    }
    small[i] = chosen, C[i] = below;
  }
}

KERNEL_OF(size_t, natural_escape_time) {
  for (size_t i = 0; i < M; i++) {
    float z = 0;
    size_t steps = 0;
    for (; steps < N && fabsf(z) < 9; steps++) z = z * z + A[i];
    C[i] = z, small[i] = (int)steps;
  }
}

static int compare(int n, const float *a, const float *b) {
  FOR(j, n) {
    if (a[j] > b[j] + 2) return 1;
    if (b[j + 1] == 2) return -j;
  }
  return 7;
}

KERNEL(two_ways_out) { FOR(i, M) if (start[i] & 1) small[i] = compare(N, A + i * N, B + i); }

KERNEL(leaves_the_outer_loop) {
  FOR(i, M) {
    if (!small[i]) return;
    FOR(j, N) C[i * N + j] = A[j];
  }
}

KERNEL(natural_break_on_any_test_of_indices) {
  FOR(i, M) {
    float chunks = 0, band = 0;
    FOR(j, N) {
      if (j / 2 > i / 2) break;
      chunks += A[i * N + j];
    }
    FOR(j, N) {
      if (abs(j - i) < 2) break;
      band += B[j];
    }
    C[i] = chunks - band;
  }
}

KERNEL(natural_unequal_to_a_minimum) {
  FOR(i, M)
  for (int j = 0; j != MIN(i + 1, N); j++) C[i * N + j] = A[j];
}
