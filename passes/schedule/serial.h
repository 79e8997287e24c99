// Tells the user of matrix products that threads work out term by term.
#ifndef TAWA_SCHEDULE_SERIAL_H
#define TAWA_SCHEDULE_SERIAL_H

#include "passes/formula/formula.h"

// Whether it is a sum with two loaded factors of 16 or 8 bits, each with rows that the other lacks.
bool is_serial_product(Graph *g, Expr *sum);
// Does nothing unless it is one.
void explain_serial_product(Kernel *k, Graph *g, Expr *sum);

#endif
