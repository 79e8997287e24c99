// Scales that change along a sum only from one block to the next, as those of quantised operands do. A tile
// program multiplies by them once a step, after the step's product.
#ifndef TAWA_SCHEDULE_SCALES_H
#define TAWA_SCHEDULE_SCALES_H

#include "passes/schedule/outline.h"

// Every step of a sum is a multiple of this.
enum { LEAST_SCALE_BLOCK = 32 };

// The length of the runs of the variable, from its first value on, within which `e` does not change. Zero if
// it never changes.
unsigned constant_run(Graph *g, Expr *e, Expr *variable);
// Whether `e` changes with the variable, but only between runs that steps of a sum can divide.
bool is_block_scale(Graph *g, Expr *e, Expr *variable);

// A sum over blocks of a scale times the sum within a block, as one sum with a block scale. Else null.
Expr *join_scaled_blocks(Graph *g, Expr *e);

// Loads what it can of the scale of the step that `sum` spans, so that the loads run under the step's
// product. Returns the scope in which to compute with `*scale`, which it may rewrite.
Scope *prepare_scale(Scope *scope, Expr **scale, Extent extent, Side sum);

#endif
