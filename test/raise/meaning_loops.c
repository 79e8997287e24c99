// However its loops are spelt, a kernel's formula means what its C means.
// RUN: sh %S/Inputs/check.sh %build/test/check_formulas %s %t
#include "Inputs/kernels.h"

KERNEL(inclusive_bounds) {
  for (int i = 1; i <= M; i++)
    for (int j = N - 1; j >= 0; j--) {
      float s = 0;
      for (int k = K; k-- > 0;) s += A[(i - 1) * K + k] * B[k * N + j];
      C[(i - 1) * ld + j] = s;
    }
}
KERNEL(natural_not_equal) {
  for (int i = 0; i != M; ++i)
    for (const float *a = A + i * K, *end = a + K; a != end; a++) C[i] += *a;
}
KERNEL(steps) {
  for (int i = 1; i < M; i += 3)
    for (int j = N; j > 0; j -= 2) C[i * 16 + j] = A[i] + (float)j;
}
KERNEL(step_from_argument) {
  for (int i = 0; i < M; i += flag + 1) C[i] = A[i];
}
KERNEL(do_while) {
  int i = 0;
  do {
    float s = 0;
    int k = 0;
    do s += A[i * 16 + k];
    while (++k < K);
    C[i] = s + (float)k;
  } while (++i < M);
}
KERNEL(break_before_work) {
  FOR(i, M) {
    float s = 0;
    FOR(j, N) {
      float scale[2] = {1, 2};
      if (j > i) break;
      s += A[i * N + j] * scale[j & 1];
    }
    C[i] = s;
  }
}
KERNEL(break_after_work) {
  FOR(i, M) {
    float s = 0;
    int j;
    for (j = 0; j < N; j++) {
      s += A[i * N + j];
      D[i * N + j] = 1;
      if (j == i) break;
      s += B[j];
    }
    C[i] = s * (float)j;
  }
}
KERNEL(break_if_flag) {
  FOR(i, M) FOR(j, N) {
    if (flag && j > i) break;
    C[i * N + j] = A[j];
  }
}
KERNEL(break_at_argument) {
  FOR(j, N) {
    if (j == K) break;
    C[j] = A[j];
  }
}
KERNEL(continue_in_while) {
  FOR(i, M) {
    float s = 0;
    int k = -1;
    while (++k < K) {
      if (small[k] == 2) continue;
      if (k < i) continue;
      s += A[i * K + k];
    }
    C[i] = s;
  }
}
KERNEL(early_returns) {
  if (M == 0 || flag == 3) return;
  for (int i = 0;; i++) {
    if (i >= M) return;
    C[i] = A[i];
    if (i == N) break;
  }
  D[0] = 1;
}
KERNEL(goto_out_of_nest) {
  FOR(i, M) {
    if (i == K) goto out;
    FOR(j, N) C[i * N + j] = A[j];
  }
  D[1] = 2;
out:
  D[0] = 1;
}
KERNEL(switches) {
  FOR(i, M) {
    float x = A[i];
    switch (flag) {
    case 0: x += 1; // falls through
    case 1: x *= 2; break;
    case 2: continue;
    default: x = B[i];
    }
    switch (i % 3) {
    case 1: C[i] = x; break;
    default: C[i] = -x;
    }
  }
}
KERNEL(pointer_bumps) {
  const float *a = A;
  float *c = C;
  FOR(i, M) {
    FOR(j, N) {
      const float *b = B + j;
      float s = 0;
      FOR(k, K) s += *a++ * *b, b += N;
      a -= K > 0 ? K : 0;
      *c++ = s;
    }
    a += K;
  }
}
KERNEL(running_index) {
  int n = 0;
  FOR(i, M) FOR(j, N) FOR(k, K) C[n++] = A[k * 16 + j] + (float)i;
  D[0] = (float)n;
}
KERNEL(pointer_with_stride) {
  FOR(j, N) {
    float s = 0;
    for (const float *p = B + j; p < B + K * N; p += N) s += *p;
    C[j] = s;
  }
}
KERNEL(loaded_bounds) {
  FOR(i, M) {
    float s = 0;
    for (int j = 0; j < N && j < small[i]; j++) s += A[i * N + j];
    for (int j = start[i]; j < start[i + 1]; j += 2) s += B[j];
    C[i] = s;
  }
}
KERNEL(empty_loop_reads_nothing) {
  FOR(i, M) {
    float last = 7;
    FOR(k, K) last = A[i] * B[k];
    C[i] = last;
  }
}
KERNEL(two_counters) {
  for (int i = 0, j = N - 1; i < j; i++, j--) C[i] = A[j];
}
KERNEL_OF(unsigned, natural_unsigned) {
  for (unsigned i = 0; i < M; i++)
    for (unsigned j = N; j-- > 0;) {
      float s = 0;
      for (unsigned k = K - 1; k < K; k--) s += A[i * K + k] * B[k * N + j];
      C[i * ld + j] = s;
    }
}
KERNEL_OF(size_t, natural_size_t) {
  for (size_t i = M; i > 0; i--)
    for (size_t j = 0; j < N; j++) {
      float s = 0;
      for (size_t k = j - flag; k < j; k++) s += A[k];
      for (size_t k = 0; k < K / 2; k++) s += B[k];
      if (j <= i) C[(i - 1) * ld + j] = s;
    }
}
KERNEL_OF(unsigned, natural_padding_by_wrap) {
  for (unsigned i = 0; i < M; i++) {
    float s = 0;
    for (unsigned k = 0; k < K; k++) {
      unsigned at = i + k - flag;
      if (at < N) s += A[at] * B[k];
    }
    C[i] = s + (i > 0 ? A[(i - 1) * ld] : 0);
  }
}
KERNEL(narrow_counters) {
  // NOLINTNEXTLINE(bugprone-too-small-loop-variable): that is what is tested
  for (short i = 0; i < M; i++) {
    unsigned char ring = 250;
    float s = 0;
    for (unsigned char k = 0; k < 9; k++) s += A[ring++] * (float)k;
    C[i] = s;
  }
}
KERNEL(hashes) {
  FOR(i, M) FOR(j, N) {
    uint32_t h = (uint32_t)(i * N + j) * 2654435761U + (uint32_t)ld;
    uint64_t w = (uint64_t)i * 0x1000000000000001U * 9 + (uint64_t)h * h;
    C[i * N + j] =
        (h >> 7) < 0x1000000 ? A[h % 13] : B[(w >> 3) % 11] + (float)(w < 1ULL << 63) + A[(i - 3) & 7];
  }
}
KERNEL(natural_flat) {
  FOR(n, M * N) C[n % N * M + n / N] = A[n];
  FOR(n, M * N * K) D[n] = A[n / (N * K)] + B[n / K % N] * (float)(n % K);
}
KERNEL(packed_in_panels) { FOR(i, M) FOR(j, N) C[(i / 4 * N + j) * 4 + i % 4] = A[i * N + j]; }
KERNEL(blocked) {
  for (int kk = 0; kk < K; kk += 4)
    for (int ii = 0; ii < M; ii += 4)
      for (int jj = 0; jj < N; jj += 2)
        for (int i = ii; i < MIN(ii + 4, M); i++)
          for (int k = kk; k < kk + 4 && k < K; k++)
            FOR(j, 2) if (jj + j < N) C[i * ld + jj + j] += A[i * K + k] * B[k * N + jj + j];
}
KERNEL(blocked_by_argument) {
  int b = flag + 1;
  for (int ii = 0; ii < M; ii += b)
    for (int i = ii; i < MIN(ii + b, M); i++) {
      float s = 0;
      for (int kk = 0; kk < K; kk += b)
        for (int k = kk; k < MIN(kk + b, K); k++) s += A[i * K + k];
      C[i] = s + (float)ii;
    }
}
KERNEL(blocks_with_gaps_and_overlaps) {
  for (int ii = 0; ii < M; ii += 4)
    for (int i = ii; i < ii + 3; i++) C[i] = A[i];
  for (int ii = 0; ii < M; ii += 2)
    for (int i = ii; i < ii + 3; i++) D[i] += (float)ii;
  float s = 0;
  for (int kk = 0; kk < K; kk += 4) FOR(k, 3) s += A[kk + k];
  for (int kk = 0; kk < K; kk += 2) FOR(k, 3) s += B[kk + k];
  G[0] = (_Float16)s;
}
KERNEL(unrolled) {
  FOR(i, M) {
    float s0 = 0, s1 = 0, s2 = 0, t = 0;
    int k = 0;
    for (; k + 2 < K; k += 3)
      s0 += A[i * K + k] * B[k], s1 += A[i * K + k + 1] * B[k + 1], s2 += A[i * K + k + 2] * B[k + 2];
    for (; k < K; k++) s0 += A[i * K + k] * B[k];
    for (k = 0; k < (N & ~1); k += 2) t += A[k] + A[k + 1];
    for (; k < N; k++) t += A[k + flag];
    C[i] = s0 + s1 + s2;
    D[i] = t;
  }
}
KERNEL(two_rows_at_once) {
  int i = 0;
  for (; i + 1 < M; i += 2) FOR(j, N) C[i * ld + j] = A[j], C[(i + 1) * ld + j] = B[j];
  for (; i < M; i++) FOR(j, N) C[i * ld + j] = 3;
}
KERNEL(blocks_backwards) {
  for (int ii = 0; ii < M; ii += 2)
    for (int i = ii; i < ii + 2 && i < M; i++) C[9 - i] = A[i];
  for (int ii = (M + 3) / 4 - 1; ii >= 0; ii--)
    for (int i = MIN(4 * ii + 4, M) - 1; i >= 4 * ii; i--) D[i] = A[i];
}
KERNEL(natural_unsigned_under_a_cap) {
  for (unsigned i = 0; i < 8; i++)
    if (i < M) FOR(j, N) C[i * ld + j] = A[j];
}
KERNEL(numbered_tiles) {
  FOR(tile, K) {
    int m = tile / 3 * 2, n = tile % 3 * 4;
    for (int i = m; i < MIN(m + 2, M); i++)
      for (int j = n; j < MIN(n + 4, N); j++) C[i * 16 + j] = A[i] + B[j];
  }
}
