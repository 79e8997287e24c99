// What a tile-level kernel's own loops say of its schedule.
#ifndef TAWA_SCHEDULE_WRITTEN_H
#define TAWA_SCHEDULE_WRITTEN_H

#include "passes/kernel.h"

// Makes the clauses of the kernel's `pipeline` loops its own, where its pragma has no such clause, and notes
// the steps of two `grid` loops and a `pipeline` loop in k->clauses.written.
void adopt_loop_pragmas(Kernel *k);

#endif
