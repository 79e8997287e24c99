#include "passes/schedule/reach.h"

#include "passes/fuse/bounds.h"
#include "passes/fuse/terms.h"

// Rows whose own range is empty have no say.
static Expr *extreme_by_search(Graph *g, Expr *variable, Expr *row, Range rows, bool highest) {
  Expr *bound = highest ? variable->hi : variable->lo, *each = expr_fresh_variable(g, rows.lo, rows.hi);
  if (!expr_depends_on(bound, row)) return bound;
  bound = expr_select(g, index_less(g, variable->lo, variable->hi), bound,
                      index_constant(g, highest ? INT32_MIN * 1024LL : INT32_MAX * 1024LL));
  return expr_reduce(g, highest ? REDUCE_MAX : REDUCE_MIN, each, expr_at(g, bound, row, each));
}

static Range hull_of(Graph *g, Expr *variable, Expr *row, Range rows) {
  return (Range){range_lowest(g, variable->lo, row, rows.lo, rows.hi),
                 range_highest(g, variable->hi, row, rows.lo, rows.hi)};
}

// Most ranges hold their own row, which spares the search.
static Expr *some_row_reaches(Graph *g, Expr *in_row, Expr *index, Expr *row, Expr *given, Range rows) {
  Expr *closed = closed_for_some(g, in_row, row);
  if (closed) return range_decide(g, given, closed);
  Expr *is_a_row = expr_in_range(g, index, row->lo, row->hi);
  Expr *own = expr_and(g, is_a_row, expr_guard_loads(g, expr_at(g, in_row, row, index), is_a_row));
  if (range_proves(g, given, own)) return expr_bool(g, true);
  return expr_or(g, own, holds_for_some(g, in_row, row, rows.lo, expr_select(g, own, rows.lo, rows.hi)));
}

// A bound matters only where `given` holds, but is computed regardless, so its loads must keep their guards.
static Expr *simplify_bound(Graph *g, Expr *given, Expr *bound) {
  Expr *simpler = range_simplify(g, given, bound);
  ExprList before = expr_collect(g, bound, EXPR_LOAD), after = expr_collect(g, simpler, EXPR_LOAD);
  LIST_EACH (load, after)
    if (!exprs_contain(before, load)) return bound;
  return simpler;
}

Reach reach_of(Graph *g, Expr *variable, Expr *index, Expr *row, Range rows, Expr *origin) {
  Expr *always = expr_bool(g, true), *has_rows = index_less(g, row->lo, row->hi);
  Expr *runs = arms_less(g, variable->lo, variable->hi), *some_run = closed_for_some(g, runs, row);
  some_run = some_run ? range_decide(g, has_rows, some_run) : always;
  Expr *given = expr_and(g, has_rows, some_run);

  Reach r = {.tile = hull_of(g, variable, row, rows),
             .whole = hull_of(g, variable, row, (Range){row->lo, row->hi})};
  bool is_searched = !r.tile.lo || !r.tile.hi || !r.whole.lo || !r.whole.hi;
  if (is_searched)
    r.whole = r.tile = (Range){extreme_by_search(g, variable, row, rows, false),
                               extreme_by_search(g, variable, row, rows, true)};
  r.whole = (Range){simplify_bound(g, given, r.whole.lo), simplify_bound(g, given, r.whole.hi)};
  if (origin) r.whole.lo = origin;
  if (!range_proves(g, expr_and(g, has_rows, index_less(g, r.whole.lo, r.whole.hi)), some_run) ||
      !range_proves(g, expr_and(g, expr_not(g, some_run), range_facts(g, &row, 1)),
                    index_at_most(g, r.tile.hi, r.whole.lo)))
    r.tile.hi = expr_select(g, some_run, r.tile.hi, r.whole.lo);

  given = expr_and(g, given, index_at_most(g, r.whole.lo, index));
  Expr *in_row = arms_within(g, index, variable), *below = index_less(g, index, r.whole.hi);
  r.in_row = range_decide(g, given, in_row);
  r.runs = range_decide(g, given, runs);
  r.in_any = below;
  // Ranges that share an end leave no gap.
  if (!is_searched || (expr_depends_on(variable->lo, row) && expr_depends_on(variable->hi, row)))
    r.in_any = expr_and(g, below, some_row_reaches(g, in_row, index, row, expr_and(g, given, below), rows));
  return r;
}
