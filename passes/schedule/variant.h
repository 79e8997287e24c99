// One way to run a kernel: steps that are launched in order, the conditions under which the runtime may take
// them, and the scratch arrays through which they hand values on.
#ifndef TAWA_SCHEDULE_VARIANT_H
#define TAWA_SCHEDULE_VARIANT_H

#include "passes/schedule/schedule.h"

typedef LIST(Step) Steps;

typedef struct Scratch {
  Expr *array, *bytes;
} Scratch;

typedef struct Variant {
  Kernel *k;
  Graph *graph;
  Steps steps;
  LIST(Condition) conditions;
  LIST(Scratch) scratch;
} Variant;

// The same conditions and scratch arrays, with no steps yet. The two grow apart.
Variant variant_without_steps(const Variant *variant);
// `holds` must be computable at launch. `text` says what must be true, in the user's names.
void variant_require(Variant *variant, Expr *holds, const char *text);
// An array for stores and loads, aligned to 256 bytes, whose size must be computable at launch. It starts
// each call with unknown contents. A step may read only what earlier steps wrote.
Expr *variant_add_scratch(Variant *variant, const char *name, Expr *bytes);
bool is_scratch(Expr *array);
// Whether the first reads a scratch array that the second writes, and so must stay in a later launch.
bool step_waits_for(Graph *g, const Step *reader, const Step *writer);

// The function of one step, with the builder in front of its return. The scope binds the arguments and the
// scratch arrays.
Scope variant_open_step(const Variant *variant, unsigned number, unsigned step);
// Deletes what stood for scratch arrays, once every step is built.
void forget_scratch(Kernel *k);

#endif
