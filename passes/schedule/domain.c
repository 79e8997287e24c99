#include "passes/schedule/domain.h"

static Step rewrite_step(Graph *g, const Step *step, RewriteRule *rule, void *context) {
  Step result = {.variables = step->variables};
  LIST_EACH (store, step->stores) {
    store.guard = expr_rewrite(g, store.guard, rule, context);
    store.offset = expr_rewrite(g, store.offset, rule, context);
    store.value = expr_rewrite(g, store.value, rule, context);
    LIST_PUSH(graph_arena(g), result.stores, store);
  }
  return result;
}

typedef struct Renaming {
  Graph *g;
  ExprList from, to;
} Renaming;

static void add_name(Renaming *r, Expr *from, Expr *to) {
  LIST_PUSH(graph_arena(r->g), r->from, from);
  LIST_PUSH(graph_arena(r->g), r->to, to);
}

static Expr *renamed(void *context, Expr *e) {
  const Renaming *r = context;
  return expr_substitute(r->g, e, r->from.items, r->to.items, r->from.count);
}

static Expr *with_range(Graph *g, Expr *variable, Range range) {
  return expr_variable(g, variable->role, variable->number, range.lo, range.hi);
}

static Range range_of(Expr *variable) { return (Range){variable->lo, variable->hi}; }
static bool is_fixed(Expr *variable) {
  return launch_can_compute(variable->lo) && launch_can_compute(variable->hi);
}
static bool range_uses(Expr *variable, Expr *other) {
  return expr_depends_on(variable->lo, other) || expr_depends_on(variable->hi, other);
}

// ---- Merging

// Two variables as the digits of one.
typedef struct Merger {
  Expr *outer, *inner, *merged, *length;
} Merger;

static Merger merger_of(Graph *g, Expr *outer, Expr *inner) {
  Expr *length = index_sub(g, inner->hi, inner->lo);
  Expr *count = index_max(g, index_sub(g, outer->hi, outer->lo), index_constant(g, 0));
  Expr *merged = expr_fresh_variable(g, inner->lo, index_add(g, inner->lo, index_mul(g, count, length)));
  return (Merger){outer, inner, merged, length};
}

// The outer digit cancels wherever its stride is the inner one's times that one's length.
static Expr *without_inner(Graph *g, Expr *e, Merger m) {
  return expr_at(g, e, m.inner,
                 index_sub(g, m.merged, index_mul(g, index_sub(g, m.outer, m.outer->lo), m.length)));
}

static Expr *merge_sums(void *context, Expr *e) {
  Graph *g = context;
  Expr *term = e->kind == EXPR_REDUCE ? e->operands[REDUCE_TERM] : NULL;
  if (!term || term->kind != EXPR_REDUCE || term->reducer != e->reducer) return NULL;
  Expr *outer = e->operands[LOOP_VARIABLE], *inner = term->operands[LOOP_VARIABLE];
  if (!is_fixed(outer) || !is_fixed(inner)) return NULL;
  Merger m = merger_of(g, outer, inner);
  term = without_inner(g, term->operands[REDUCE_TERM], m);
  if (expr_depends_on(term, outer)) return NULL;
  graph_set_source(g, e->source);
  return expr_reduce(g, e->reducer, m.merged, term);
}

static Expr *with_merged_sums(void *context, Expr *e) {
  return expr_rewrite_upwards(context, e, merge_sums, context);
}

static bool loops_use(Expr *e, Expr *variable, Arena *arena, Map *seen) {
  if (!e->bound.count || !expr_depends_on(e, variable) || map_get(seen, e)) return false;
  map_put(arena, seen, e, e);
  bool found = e->kind == EXPR_REDUCE || e->kind == EXPR_FOLD;
  for (unsigned i = 0; i < e->count && !found; i++) found = loops_use(e->operands[i], variable, arena, seen);
  return found;
}

// An epilogue may still use the digits, which a division gives back.
static bool merge_pair(Graph *g, Step *step, unsigned first) {
  Expr *outer = step->variables.items[first], *inner = step->variables.items[first + 1];
  if (!is_fixed(outer) || !is_fixed(inner)) return false;
  LIST_EACH (variable, step->variables)
    if (range_uses(variable, outer) || range_uses(variable, inner)) return false;
  Merger m = merger_of(g, outer, inner);
  LIST_EACH (store, step->stores)
    if (expr_depends_on(without_inner(g, store.offset, m), outer) ||
        expr_depends_on(without_inner(g, store.guard, m), outer) ||
        loops_use(without_inner(g, store.value, m), outer, graph_arena(g), &(Map){0}))
      return false;

  Expr *digit = index_add(g, outer->lo, index_div(g, index_sub(g, m.merged, inner->lo), m.length));
  Renaming digits = {.g = g};
  add_name(&digits, outer, digit);
  add_name(&digits, inner, expr_at(g, without_inner(g, inner, m), outer, digit));
  Step merged = rewrite_step(g, step, renamed, &digits);
  merged.variables = (ExprList){0};
  LIST_EACH (variable, step->variables)
    if (variable != outer)
      LIST_PUSH(graph_arena(g), merged.variables, variable == inner ? m.merged : variable);
  *step = merged;
  return true;
}

Step merge_variables(Graph *g, const Step *step) {
  Step merged = rewrite_step(g, step, with_merged_sums, g);
  for (unsigned inner = merged.variables.count; inner-- > 1;) merge_pair(g, &merged, inner - 1);
  return merged;
}

// ---- Guards as ranges, and ranges as guards

// Leaves in the range only the values at which the condition holds, unless those form no range.
static bool narrow(Graph *g, Range *range, Expr *variable, Expr *condition) {
  if (!expr_depends_on(condition, variable)) {
    range->hi = expr_select(g, condition, range->hi, range->lo);
    return true;
  }
  int64_t slope = 0;
  Expr *excess = condition->kind == EXPR_POSITIVE ? condition->operands[0] : NULL;
  Expr *coefficient = excess ? index_coefficient(g, excess, variable) : NULL;
  if (!coefficient || !expr_is_integer(coefficient, &slope)) return false;
  if (slope == -1) range->hi = index_min(g, range->hi, index_add(g, excess, variable));
  if (slope == 1) range->lo = index_max(g, range->lo, index_offset(g, index_sub(g, variable, excess), 1));
  return slope == 1 || slope == -1;
}

// `a < b`, as one comparison for each arm of their maxima and minima.
static Expr *all_less(Graph *g, Expr *a, Expr *b) {
  if (a->kind == EXPR_MAX) return expr_and(g, all_less(g, a->operands[0], b), all_less(g, a->operands[1], b));
  if (b->kind == EXPR_MIN) return expr_and(g, all_less(g, a, b->operands[0]), all_less(g, a, b->operands[1]));
  return index_less(g, a, b);
}

static ExprList common_guards(Graph *g, const Step *step) {
  Expr *common = step->stores.items[0].guard;
  LIST_EACH (store, step->stores)
    common = expr_without_conjuncts(g, common, expr_without_conjuncts(g, common, store.guard));
  return expr_conjuncts(g, common);
}

// A variable is named by its range, so those whose ranges use it change with it.
static void set_range(Graph *g, Step *step, Plane *plane, Expr *changed, Range range) {
  Renaming names = {.g = g};
  ExprList variables = {0};
  LIST_EACH (variable, step->variables) {
    Range own = variable == changed ? range : range_of(variable);
    own = (Range){renamed(&names, own.lo), renamed(&names, own.hi)};
    bool same = own.lo == variable->lo && own.hi == variable->hi;
    LIST_PUSH(graph_arena(g), variables, same ? variable : with_range(g, variable, own));
    if (!same) add_name(&names, variable, variables.items[variables.count - 1]);
  }
  *step = rewrite_step(g, step, renamed, &names);
  step->variables = variables;
  *plane = (Plane){renamed(&names, plane->row), renamed(&names, plane->column)};
}

typedef struct Knowledge {
  Graph *g;
  Plane plane;
  Expr *condition;
} Knowledge;

static Expr *taken_as_true(void *context, Expr *e) {
  const Knowledge *known = context;
  return expr_replace(known->g, e, known->condition, expr_bool(known->g, true));
}

// Tiles that such a guard empties then take no block's time.
static void absorb_guards(Graph *g, Step *step, Plane *plane, bool of_columns) {
  Expr *variable = of_columns ? plane->column : plane->row, *other = of_columns ? plane->row : plane->column;
  Range range = range_of(variable);
  ExprList guards = common_guards(g, step);
  LIST_EACH (guard, guards)
    if (guard->reads_memory && !guard->bound.count && !expr_depends_on(guard, other) &&
        narrow(g, &range, variable, guard))
      *step = rewrite_step(g, step, taken_as_true, &(Knowledge){g, *plane, guard});
  if (range.lo == variable->lo && range.hi == variable->hi) return;
  Expr *any = expr_and(g, index_less(g, variable->lo, variable->hi), index_less(g, other->lo, other->hi));
  set_range(g, step, plane, variable,
            (Range){expr_guard_loads(g, range.lo, any), expr_guard_loads(g, range.hi, any)});
}

static bool drop_empty_rows(Graph *g, Step *step, Plane *plane) {
  Range rows = range_of(plane->row);
  ExprList needs = expr_conjuncts(g, all_less(g, plane->column->lo, plane->column->hi));
  LIST_EACH (need, needs)
    if (!range_proves(g, expr_bool(g, true), need) && !narrow(g, &rows, plane->row, need)) return false;
  set_range(g, step, plane, plane->row, rows);
  return true;
}

// The least or greatest value that a bound takes over the rows. Null unless some row is known to attain it.
static Expr *attained(Graph *g, Expr *bound, Expr *row, bool highest) {
  Expr *extreme = (highest ? range_highest : range_lowest)(g, bound, row, row->lo, row->hi);
  bool at_an_end = extreme == expr_at(g, bound, row, row->lo) ||
                   extreme == expr_at(g, bound, row, index_offset(g, row->hi, -1));
  return at_an_end ? extreme : NULL;
}

static bool rows_leave_no_gap(Graph *g, Plane plane) {
  Range here = range_of(plane.column);
  if (!expr_depends_on(here.lo, plane.row) || !expr_depends_on(here.hi, plane.row)) return true;
  Expr *below = index_offset(g, plane.row, 1);
  Range next = {expr_at(g, here.lo, plane.row, below), expr_at(g, here.hi, plane.row, below)};
  return range_proves(g, expr_and(g, all_less(g, here.lo, here.hi), all_less(g, next.lo, next.hi)),
                      expr_and(g, index_at_most(g, next.lo, here.hi), index_at_most(g, here.lo, next.hi)));
}

// What varies along one side only is also evaluated at some point of the triangle, and needs no guard.
static Expr *guard_outside(void *context, Expr *e) {
  const Knowledge *inside = context;
  if (!expr_depends_on(e, inside->plane.row) || !expr_depends_on(e, inside->plane.column)) return e;
  bool strays = e->kind == EXPR_LOAD || e->kind == EXPR_FOLD;
  if (e->kind == EXPR_REDUCE)
    strays = range_uses(e->operands[LOOP_VARIABLE], inside->plane.row) ||
             range_uses(e->operands[LOOP_VARIABLE], inside->plane.column);
  return strays ? expr_guard_loads(inside->g, e, inside->condition) : NULL;
}

// A triangle's bounds may have put the contiguous variable first, which a rectangle's need not.
static void order_by_stride(Graph *g, const Step *step, Plane *plane) {
  Store store = step->stores.items[0];
  if (index_coefficient(g, store.offset, plane->row) == index_constant(g, ir_bytes(store.value->type)))
    *plane = (Plane){plane->column, plane->row};
}

static bool fill_triangle(Graph *g, Step *step, Plane *plane) {
  if (!drop_empty_rows(g, step, plane) || !rows_leave_no_gap(g, *plane)) return false;
  Range own = range_of(plane->column);
  Range hull = {attained(g, own.lo, plane->row, false), attained(g, own.hi, plane->row, true)};
  if (!hull.lo || !hull.hi) return false;
  set_range(g, step, plane, plane->column, hull);

  Expr *inside = expr_bool(g, true), *column = plane->column;
  ExprList edges = expr_conjuncts(
      g, expr_and(g, all_less(g, own.lo, index_offset(g, column, 1)), all_less(g, column, own.hi)));
  LIST_EACH (edge, edges)
    if (expr_depends_on(edge, plane->row)) inside = expr_and(g, inside, edge);
  *step = rewrite_step(g, step, guard_outside, &(Knowledge){g, *plane, inside});
  for (unsigned i = 0; i < step->stores.count; i++)
    step->stores.items[i].guard = expr_and(g, step->stores.items[i].guard, inside);
  order_by_stride(g, step, plane);
  return true;
}

bool is_rectangular(const Step *step, Plane plane) {
  LIST_EACH (variable, step->variables)
    if (range_uses(variable, plane.row) || range_uses(variable, plane.column)) return false;
  return true;
}

bool make_rectangular(Graph *g, Step *step, Plane *plane) {
  bool all_fixed = true;
  LIST_EACH (variable, step->variables) {
    if (range_uses(variable, plane->column) ||
        (variable != plane->column && range_uses(variable, plane->row)))
      return false;
    all_fixed = all_fixed && is_fixed(variable);
  }
  if (range_uses(plane->column, plane->row)) return fill_triangle(g, step, plane);
  // A range is worked out even where another is empty, so the others must be ones that stop the launch.
  if (all_fixed) {
    absorb_guards(g, step, plane, false);
    absorb_guards(g, step, plane, true);
  }
  return true;
}

Range guarded_columns(Graph *g, const Step *step, Plane plane) {
  Range range = range_of(plane.column);
  ExprList guards = common_guards(g, step);
  LIST_EACH (guard, guards)
    if (expr_depends_on(guard, plane.row) && expr_depends_on(guard, plane.column) && !guard->bound.count)
      narrow(g, &range, plane.column, guard);
  return range;
}
