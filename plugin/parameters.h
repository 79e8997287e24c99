// Clauses that arrive in the course of a list of passes: as a pass's parameters, or as the flags of a later
// run of opt. Neither may undo what an earlier pass has built on.
#ifndef TAWA_PARAMETERS_H
#define TAWA_PARAMETERS_H

#include "plugin/pipeline.h"

// From `depth=3;without=skip:lazy`, the clauses that hold while the pass runs. Null if the kernel keeps them
// instead, or after an error.
const char *take_parameters(Kernel *k, const Pass *pass, const char *parameters);
// Adds this run's flags to the history.
void take_flags(Kernel *k);

#endif
