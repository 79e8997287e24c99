#include "passes/split/forecast.h"

#include "intrinsics/target.h"
#include "passes/schedule/renaming.h"
#include "passes/split/pieces.h"

#include <math.h>

// All are in picoseconds. A multiprocessor takes these for a byte that it multiplies into one output, a byte
// that it loads, and an output that it finishes. A lone consumer also waits, for each byte of a term.
static const double multiplying = 0.112, loading = 5.9, finishing = 49.9, waiting = 139;
// The whole GPU takes these for a byte from L2, from memory, and of a piece's results.
static const double from_l2 = 0.0218, from_memory = 0.29, merging = 0.404;
static const double cluster_start = 594e3, merge_start = 1459e3;
// The share of the shorter bound that the longer one does not hide.
static const double unhidden = 0.285;
// A guess, and not fitted: how many times as long it takes to finish an output whose threads wait for a load.
static const double thread_loads = 3;

enum { FRACTION = 4096 };

// A launch's conditions have only integers.
static Expr *times(Graph *g, Expr *count, double factor) {
  Expr *scaled = index_scale(g, count, llround(factor * FRACTION));
  return index_div(g, scaled, index_constant(g, FRACTION));
}

static Expr *parts(Graph *g, Expr *length, unsigned each) {
  return index_div(g, index_offset(g, length, each - 1), index_constant(g, each));
}

// One side of the output.
typedef struct Cut {
  Expr *length, *tiles;
  Expr *used; // of a tile
} Cut;

static Cut cut(Graph *g, Expr *variable, unsigned side) {
  Expr *length = counted(g, index_sub(g, variable->hi, variable->lo));
  return (Cut){length, parts(g, length, side), index_min(g, length, index_constant(g, side))};
}

static Expr *count_planes(Graph *g, const Splitting *s) {
  Expr *count = index_constant(g, 1);
  LIST_EACH (variable, s->step.variables)
    if (variable != s->tiling->plane.row && variable != s->tiling->plane.column)
      count = counted(g, index_mul(g, count, counted(g, index_sub(g, variable->hi, variable->lo))));
  return count;
}

static Expr *term_bytes(Graph *g, TermBytes bytes, Expr *rows, Expr *columns) {
  return index_add(g, index_scale(g, rows, bytes.row), index_scale(g, columns, bytes.column));
}

static Expr *time_of_term(Graph *g, const Tiling *tiling, TermBytes bytes, Cut rows, Cut columns) {
  double product = (multiplying * tiling->rows * tiling->columns) + (tiling->rows == MMA_ROWS ? waiting : 0);
  return index_max(g, index_constant(g, llround(product * bytes.multiplied)),
                   times(g, term_bytes(g, bytes, rows.used, columns.used), loading));
}

static Expr *overlapped(Graph *g, Expr *a, Expr *b) {
  return index_add(g, index_max(g, a, b), times(g, index_min(g, a, b), unhidden));
}

static Expr *only_if(Graph *g, Expr *condition, Expr *time) {
  return expr_select(g, condition, time, index_constant(g, 0));
}

Expr *forecast_time(Graph *g, Forecast f) {
  const Tiling *tiling = f.splitting->tiling;
  TermBytes bytes;
  weigh_products(g, tiling, &bytes);
  Cut rows = cut(g, tiling->plane.row, tiling->rows), columns = cut(g, tiling->plane.column, tiling->columns);
  Expr *planes = count_planes(g, f.splitting), *terms = counted(g, longest_range(g, f.splitting));
  Expr *all_terms = index_mul(g, planes, terms), *shares = index_mul(g, planes, f.pieces);
  Expr *rounds = parts(g, index_mul(g, shares, index_mul(g, rows.tiles, columns.tiles)), MULTIPROCESSORS);
  Expr *steps = parts(g, terms, tiling->sum_length);
  if (f.pieces != index_constant(g, 1))
    steps = short_quotient(g, index_add(g, steps, index_offset(g, f.pieces, -1)), f.pieces);

  Expr *busy = index_mul(g, index_mul(g, rounds, index_scale(g, steps, tiling->sum_length)),
                         time_of_term(g, tiling, bytes, rows, columns));
  Expr *distinct = index_mul(g, all_terms, term_bytes(g, bytes, rows.length, columns.length));
  Expr *loaded = index_mul(g, all_terms,
                           term_bytes(g, bytes, index_mul(g, rows.length, columns.tiles),
                                      index_mul(g, columns.length, rows.tiles)));
  Expr *outputs = index_mul(g, rounds, index_mul(g, rows.used, columns.used));
  Expr *partial =
      index_scale(g, index_mul(g, shares, index_mul(g, rows.length, columns.length)), sizeof(float));
  Expr *pairs_up = index_less(g, index_rem(g, rows.tiles, index_constant(g, 2)), index_constant(g, 1));

  // Nothing hides the traffic from L2, whose power slows the clock.
  Expr *time = index_add(g, overlapped(g, busy, times(g, distinct, from_memory)), times(g, loaded, from_l2));
  time = index_add(g, time,
                   index_scale(g, outputs, llround(finishing * (f.loads_by_threads ? thread_loads : 1))));
  if (f.multicasts)
    time = index_add(g, time, only_if(g, pairs_up, index_constant(g, llround(cluster_start))));
  return index_add(g, time,
                   only_if(g, index_less(g, index_constant(g, 1), f.pieces),
                           index_offset(g, times(g, partial, merging), llround(merge_start))));
}
