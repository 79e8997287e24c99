// Calls that reach each path of the benchmark's GEMM: ragged tiles, several for a block, a sum of one step,
// and rows that TMA cannot load.
#include "examples/example.h"

void gemm_nt(int M, int N, int K, const void *A, const void *B, void *C);

int main(void) {
  static const int shapes[][3] = {{392, 264, 200}, {136, 264, 8}, {70, 41, 133}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    size_t M = shapes[i][0], N = shapes[i][1], K = shapes[i][2];
    void *A = random_half(M * K, 1), *B = random_half(N * K, 1), *C = allocate(M * N, sizeof(_Float16));
    gemm_nt(shapes[i][0], shapes[i][1], shapes[i][2], A, B, C);
    free(A), free(B), free(C);
  }
}
