// tawa-print-passes: writes what the passes declare to standard output, as a table with tabs.
#ifndef TAWA_LISTING_H
#define TAWA_LISTING_H

#include "passes/support/arena.h"

#include <stdbool.h>

// Returns false, as the IR does not change.
bool print_passes(Arena *arena);

#endif
