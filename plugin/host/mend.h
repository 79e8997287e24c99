// Rewrites what ptxas would misread in the PTX that LLVM prints.
#ifndef TAWA_HOST_MEND_H
#define TAWA_HOST_MEND_H

#include "passes/support/arena.h"

const char *ptx_mend(Arena *arena, const char *ptx);

#endif
