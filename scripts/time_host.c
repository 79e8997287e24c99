// Times the host's part of a warm call with device pointers. Link it with bench/kernels/gemm_nt.c.
#include <math.h>
#include <stdio.h>
#include <tawa.h>
#include <time.h>

// So few calls do not fill the driver's queue.
enum { LOOPS = 9, CALLS = 200, MOST_BYTES = 1 << 28 };

void gemm_nt(int M, int N, int K, const void *A, const void *B, void *C);

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (1e6 * (double)now.tv_sec) + (1e-3 * (double)now.tv_nsec);
}

int main(void) {
  static const int shapes[][3] = {{1024, 1024, 256}, {4096, 4096, 512}, {16, 4096, 4096}, {128, 256, 16384}};
  void *A = tawa_alloc(MOST_BYTES), *B = tawa_alloc(MOST_BYTES), *C = tawa_alloc(MOST_BYTES);
  for (unsigned i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    int M = shapes[i][0], N = shapes[i][1], K = shapes[i][2];
    double best = INFINITY;
    for (int loop = 0; loop < LOOPS; loop++) {
      double start = microseconds();
      for (int call = 0; call < CALLS; call++) gemm_nt(M, N, K, A, B, C);
      best = fmin(best, (microseconds() - start) / CALLS);
      tawa_synchronize();
    }
    printf("%d %d %d: %.2f us\n", M, N, K, best);
  }
  return 0;
}
