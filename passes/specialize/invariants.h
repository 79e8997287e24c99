// Takes out of a role's code the scalars that are the same all through it.
#ifndef TAWA_SPECIALIZE_INVARIANTS_H
#define TAWA_SPECIALIZE_INVARIANTS_H

#include "passes/kernel.h"

// Moves them from the blocks that `start` dominates to the end of its own dominator.
void hoist_invariants(Kernel *k, LLVMBasicBlockRef start);

#endif
