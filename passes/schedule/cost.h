// The cost model: what a step of a tile program's loops asks of a multiprocessor, and how long that takes.
// docs/fusion.md has the timings that it was fitted to.
#ifndef TAWA_SCHEDULE_COST_H
#define TAWA_SCHEDULE_COST_H

#include "passes/kernel.h"

// A smaller gain is within the model's error.
#define WORTHWHILE_GAIN 1.06

typedef struct Cost {
  bool fits;            // in registers and shared memory
  unsigned depth;       // of the deepest worthwhile rings
  double cycles;        // for one step of each loop
  unsigned least_bytes; // of shared memory, with one slot in each ring
} Cost;

// Of a function in the tile IR that has not been specialised.
Cost cost_of(Kernel *k);

#endif
