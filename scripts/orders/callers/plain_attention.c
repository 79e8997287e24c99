// Calls that reach each path of the benchmark's attention: ragged tiles, several for a block, a single step,
// and arrays that TMA cannot load. The scores are so spread that a guessed maximum is sometimes wrong.
#include "examples/example.h"

#ifndef SIZE
enum { SIZE = 128, GROUP = 1 };
#endif
enum { SPREAD = 5 };

void plain_attention(int B, int H, int L, const void *Q, const void *K, const void *V, void *O);

static void attend(int length, size_t skew) {
  size_t count = ((size_t)GROUP * length * SIZE) + skew;
  _Float16 *Q = random_half(count, SPREAD), *K = random_half(count, SPREAD), *V = random_half(count, 1);
  void *O = allocate(count, sizeof *Q);
  plain_attention(1, GROUP, length, Q + skew, K + skew, V + skew, O);
  free(Q), free(K), free(V), free(O);
}

int main(void) {
  attend(390, 0);
  attend(20, 0);
  attend(130, 1);
}
