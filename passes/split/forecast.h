// How long a launch of plain products will take, as an expression of the arguments.
// docs/split.md says what it was fitted to.
#ifndef TAWA_SPLIT_FORECAST_H
#define TAWA_SPLIT_FORECAST_H

#include "passes/split/split.h"

typedef struct Forecast {
  const Splitting *splitting; // whose sizes are all known at launch
  Expr *pieces;
  bool multicasts;
  bool loads_by_threads; // a matrix of the epilogue
} Forecast;

// In picoseconds, less what all launches take alike. It wraps only for a call that would take hours.
Expr *forecast_time(Graph *g, Forecast forecast);

#endif
