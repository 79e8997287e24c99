// Holds an order of passes to what they declare. A module with no history is left to the passes' own checks.
#ifndef TAWA_ORDER_H
#define TAWA_ORDER_H

#include "plugin/pipeline.h"

// Reports why the pass cannot run next.
void check_order(Kernel *k, const Pass *pass);
// Reports a pass that must still run before code is generated.
PassFunction check_complete;

#endif
