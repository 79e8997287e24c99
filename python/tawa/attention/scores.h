// What the forward and the backward kernel agree on: which keys a query sees, and their scores.
// kernels.py sets these macros:
//   T                the element type
//   D, DV            the head sizes of keys and of values
//   CAUSAL           query i stands at key start + i, and sees none after it
//   WINDOWED         and only the last `window` up to there
//   CAPPED           scores are squashed into (-cap, cap)
//   MASK             one of the four below
#include <math.h>
#include <stdint.h>

#define MASK_NONE 0
#define MASK_KEYS 1  // a byte for each key of a sequence
#define MASK_PAIRS 2 // a byte for each query and key
#define MASK_ADDED 3 // a float for each query and key

#ifndef T // so that the sources compile as they stand
#define T __bf16
#define D 128
#define DV 128
#define CAUSAL 1
#define WINDOWED 0
#define CAPPED 0
#define MASK MASK_KEYS
#endif

// A mask's rows are W long, which is Lk or more, so that they can be aligned for TMA.
#if MASK == MASK_NONE
#define MASK_PARAMETERS const void *mask
#define IS_KEPT(b, i, j) 1
#elif MASK == MASK_KEYS
#define MASK_PARAMETERS int W, const uint8_t mask[restrict B][W]
#define IS_KEPT(b, i, j) mask[b][j]
#elif MASK == MASK_PAIRS
#define MASK_PARAMETERS int W, const uint8_t mask[restrict B][Lq][W]
#define IS_KEPT(b, i, j) mask[b][i][j]
#else
#define MASK_PARAMETERS int W, const float mask[restrict B][Lq][W]
// Scores are rounded away beside so low a float, so backward.c could not rebuild a whole row of them.
#define IS_KEPT(b, i, j) (!(mask[b][i][j] <= -0x1p24F))
#endif

#if MASK == MASK_ADDED
#define BIASED(score, b, i, j) ((score) + mask[b][i][j])
#else
#define BIASED(score, b, i, j) (score)
#endif

static float dot(int n, const T *a, const T *b) {
  float sum = 0;
  for (int d = 0; d < n; d++) sum += (float)a[d] * b[d];
  return sum;
}

static float capped(float score, float cap) { return CAPPED ? cap * tanhf(score / cap) : score; }
