// A decoder block of Llama's kind, over one sequence.
#ifndef BLOCK_H
#define BLOCK_H

enum { HEAD = 128 };

// Each key head serves a group of query heads, and the width is that of all the query heads.
typedef struct Shape {
  int tokens, key_heads, group, hidden;
} Shape;

// The block's arrays, all of bf16.
typedef enum Array {
  ATTENTION_GAIN,
  W_QUERY,
  W_KEY,
  W_VALUE,
  W_ATTENDED,
  MLP_GAIN,
  W_GATE,
  W_UP,
  W_DOWN,
  // From here on they have a row for each token.
  ROTATIONS,
  INPUT,
  // The block writes the rest, in this order.
  ATTENTION_NORMED,
  QUERIES,
  KEYS,
  VALUES,
  ATTENDED,
  RESIDUAL,
  MLP_NORMED,
  GATED,
  OUTPUT,
  ARRAYS
} Array;

// block.c gives the first with the plugin, and the second without it.
void block(Shape shape, void *const arrays[ARRAYS]);
void plain_block(Shape shape, void *const arrays[ARRAYS]);

#endif
