// Stream-K: a tile program whose sums take only a stretch of their steps, and collect the rest. tawa-stream
// says which stretch.
#ifndef TAWA_SPLIT_STREAM_H
#define TAWA_SPLIT_STREAM_H

#include "passes/schedule/variant.h"
#include "passes/split/share.h"

enum {
  MOST_HELPERS_A_TILE = 3, // its owner adds their sums one after another
  PARKING_STEPS = 3,       // what it costs a helper to park a sum
};

// Whether all that the step's tiles sum is products in one loop, whose range is known at launch.
bool can_stream(const Kernel *k, Graph *g, const Step *step);
// Appends the step, and gives the variant the memory in which its sums are parked.
void add_streamed_step(Variant *variant, Step step);

// This piece of work's part of the products' loop. It is never empty.
Share stretch_of_loop(Scope *scope, const Tiling *tiling, Expr *product);
// Adds to each of the products' sums what other blocks have parked for it.
void collect_sums(Scope *scope, const Tiling *tiling, ExprList products, LLVMValueRef *sums);

#endif
