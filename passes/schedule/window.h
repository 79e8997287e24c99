// Sees a load or a store as a tile of a strided array, which TMA can move.
#ifndef TAWA_SCHEDULE_WINDOW_H
#define TAWA_SCHEDULE_WINDOW_H

#include "passes/schedule/products.h"

// All but `position` is known at launch. The stride is in elements.
typedef struct Dimension {
  Expr *position, *extent, *stride;
} Dimension;

// The access touches array[base + sum of position x stride] wherever each position is in [0, extent) and
// `enabled` holds. The last two dimensions step with the plane's row and column.
typedef struct Window {
  Expr *array, *base, *enabled; // base is in bytes
  LLVMTypeRef element;
  LIST(Dimension) dimensions;
} Window;

// These return false where the access has no such form. The plane's column is the contiguous variable.
bool window_of_load(Graph *g, Expr *load, Plane plane, Window *window);
bool window_of_store(Graph *g, const Store *store, Plane plane, Window *window);

// Orders two variables of an operand so that the column is the one along which memory is most likely
// contiguous.
Plane storage_order(Graph *g, Expr *operand, Plane guess);

#endif
