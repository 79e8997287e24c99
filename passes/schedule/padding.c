#include "passes/schedule/padding.h"

#include "intrinsics/target.h"
#include "passes/schedule/domain.h"

static Expr *with_guard(Graph *g, Expr *load, Expr *guard) {
  guard = expr_and(g, load->operands[LOAD_GUARD], guard);
  return expr_rebuild(g, load, (Expr *[]){load->operands[LOAD_ARRAY], load->operands[LOAD_OFFSET], guard});
}

typedef struct Overrun {
  Graph *g;
  Expr *variable, *guard;
} Overrun;

static Expr *guard_overrun(void *context, Expr *e) {
  const Overrun *o = context;
  return e->kind == EXPR_LOAD && expr_depends_on(e, o->variable) ? with_guard(o->g, e, o->guard) : NULL;
}

Expr *guard_loads_along(Graph *g, Expr *e, Expr *variable, Expr *guard) {
  return expr_rewrite_upwards(g, e, guard_overrun, &(Overrun){g, variable, guard});
}

bool bounds_an_inner_loop(Expr *e, Expr *variable) {
  for (unsigned i = 0; i < e->bound.count; i++)
    if (expr_depends_on(e->bound.items[i]->lo, variable) || expr_depends_on(e->bound.items[i]->hi, variable))
      return true;
  return false;
}

Expr *zero_outside(Graph *g, Expr *factor, Expr *inside) {
  if (factor->kind == EXPR_LOAD) return factor;
  if (expr_is_op(factor, LLVMFPExt) || expr_is_op(factor, LLVMFPTrunc) || expr_fp8(factor, DECODE) ||
      expr_fp8(factor, ENCODE))
    return expr_rebuild(g, factor, (Expr *[]){zero_outside(g, factor->operands[0], inside)});
  return expr_select(g, inside, factor, expr_zero(g, factor->type));
}

// ---- Blocks of rows

bool is_block_index(Graph *g, Expr *e, Expr *row) {
  return expr_is_op(e, LLVMSDiv) && e->operands[0] == index_sub(g, row, row->lo) &&
         expr_is_integer(e->operands[1], NULL);
}

// One that the bounds of a loop use, or null.
static Expr *find_block_index(Graph *g, Expr *e, Expr *row) {
  for (unsigned i = 0; i < 2 * e->bound.count; i++) {
    Expr *variable = e->bound.items[i / 2];
    ExprList operations = expr_collect(g, i % 2 ? variable->lo : variable->hi, EXPR_OP);
    LIST_EACH (operation, operations)
      if (is_block_index(g, operation, row)) return operation;
  }
  return NULL;
}

typedef struct Blocking {
  Expr *row, *index;    // the old variable, and its block
  Expr *block, *within; // the new variables
} Blocking;

// Null if rows past the end could load what the C does not.
static Expr *in_blocks(Graph *g, const Blocking *b, Expr *e) {
  Expr *row = index_add(g, index_add(g, b->row->lo, index_mul(g, b->block, b->within->hi)), b->within);
  e = expr_at(g, expr_replace(g, e, b->index, b->block), b->row, row);
  ExprList loads = expr_collect(g, e, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (expr_collect(g, load, EXPR_CARRIED).count) return NULL;
  if (bounds_an_inner_loop(e, b->within)) return NULL;
  return guard_loads_along(g, e, b->within, index_less(g, row, b->row->hi));
}

bool split_row_blocks(Graph *g, Step *step, Expr *row) {
  Expr *index = NULL, *zero = index_constant(g, 0);
  LIST_EACH (store, step->stores) index = index ? index : find_block_index(g, store.value, row);
  if (!index || !is_rectangular(step, (Plane){row, row})) return false;
  Expr *size = index->operands[1], *length = index_sub(g, row->hi, row->lo);
  Expr *count = index_div(g, index_offset(g, index_add(g, length, size), -1), size);
  Blocking b = {row, index, expr_fresh_variable(g, zero, count), expr_fresh_variable(g, zero, size)};
  Step split = {0};
  LIST_EACH (variable, step->variables) {
    if (variable == row) LIST_PUSH(graph_arena(g), split.variables, b.block);
    LIST_PUSH(graph_arena(g), split.variables, variable == row ? b.within : variable);
  }
  LIST_EACH (store, step->stores) {
    store.variables = split.variables;
    store.guard = in_blocks(g, &b, expr_and(g, store.guard, index_less(g, row, row->hi)));
    store.offset = in_blocks(g, &b, store.offset);
    store.value = in_blocks(g, &b, store.value);
    if (!store.guard || !store.offset || !store.value) return false;
    LIST_PUSH(graph_arena(g), split.stores, store);
  }
  *step = split;
  return true;
}

// ---- Clipped reductions

typedef struct Clip {
  Graph *g;
  Plane plane;
  Expr *last_row;
  Expr *length, *variable; // the constant, and the variable that runs up to it
  Expr *in_row, *in_tile;  // that the variable is in the range of this row, and in that of some row
  Expr *runs;              // that this row's range is not empty
} Clip;

// Parts the arms of a minimum. No row may reach further than the last.
static bool add_limit(Clip *c, Expr *hi, Expr *lo, ExprList *limits) {
  if (hi->kind == EXPR_MIN)
    return add_limit(c, hi->operands[0], lo, limits) && add_limit(c, hi->operands[1], lo, limits);
  Expr *limit = index_sub(c->g, hi, lo), *slope = index_coefficient(c->g, limit, c->plane.row);
  int64_t number = 0;
  if (!c->length && expr_is_integer(limit, &number) && number > 1 && number <= MMA_MAX_COLUMNS) {
    c->length = limit;
    return true;
  }
  LIST_PUSH(graph_arena(c->g), *limits, limit);
  return slope && expr_is_integer(slope, &number) && number >= 0 && !expr_depends_on(limit, c->plane.column);
}

// A load that is the same in all steps may be made in each, if the first or the last makes it.
static Expr *needed_by(const Clip *c, Expr *load) {
  Graph *g = c->g;
  for (unsigned i = 0; i < c->runs->free.count; i++) {
    Expr *step = c->runs->free.items[i];
    if (step->role != VARIABLE_BOUND || expr_depends_on(load, step)) continue;
    Expr *given = range_facts(g, (Expr *[]){step, c->plane.row}, 2);
    if (range_proves(g, given, expr_at(g, c->runs, step, step->lo)) ||
        range_proves(g, given, expr_at(g, c->runs, step, index_offset(g, step->hi, -1))))
      return expr_bool(g, true);
  }
  return c->runs;
}

static Expr *guard_clipped(void *context, Expr *e) {
  const Clip *c = context;
  if (e->kind != EXPR_LOAD) return NULL;
  Expr *guard = expr_depends_on(e, c->variable) ? c->in_row : needed_by(c, e);
  if (!expr_depends_on(e, c->plane.row)) guard = expr_at(c->g, guard, c->plane.row, c->last_row);
  // A neighbour that is padded already must stay the same node, or its product would be made twice.
  Expr *known = expr_and(c->g, e->operands[LOAD_GUARD], range_facts(c->g, e->free.items, e->free.count));
  return !expr_depends_on(e, c->variable) && range_proves(c->g, known, guard) ? NULL
                                                                              : with_guard(c->g, e, guard);
}

static Expr *masked_term(const Clip *c, Expr *reduction, Expr *term) {
  Graph *g = c->g;
  for (unsigned i = 0; i < 2 && reduction->reducer == REDUCE_SUM && expr_is_op(term, LLVMFMul); i++) {
    Expr *a = term->operands[i], *b = term->operands[!i];
    if (expr_depends_on(a, c->plane.row) && expr_depends_on(a, c->variable) &&
        expr_depends_on(b, c->plane.column) && expr_depends_on(b, c->variable) &&
        !expr_depends_on(b, c->plane.row))
      return expr_binary(g, LLVMFMul, zero_outside(g, a, c->in_row), zero_outside(g, b, c->in_tile));
  }
  return expr_select(g, c->in_row, term, reducer_identity(g, reduction->reducer, term->type));
}

static bool is_in_a_loop(Expr *e) {
  for (unsigned i = 0; i < e->free.count; i++)
    if (e->free.items[i]->role == VARIABLE_BOUND) return true;
  return false;
}

static Expr *pad_reduction(void *context, Expr *e) {
  Clip c = *(const Clip *)context;
  Graph *g = c.g;
  if (e->kind != EXPR_REDUCE || !is_in_a_loop(e->operands[LOOP_HI])) return NULL;
  Expr *old = e->operands[LOOP_VARIABLE], *lo = e->operands[LOOP_LO], *term = e->operands[REDUCE_TERM];
  ExprList limits = {0};
  if (expr_depends_on(lo, c.plane.row) || expr_depends_on(lo, c.plane.column) ||
      bounds_an_inner_loop(term, old) || !add_limit(&c, e->operands[LOOP_HI], lo, &limits) || !c.length ||
      !limits.count)
    return NULL;
  Expr *zero = index_constant(g, 0);
  c.variable = expr_fresh_variable(g, zero, c.length);
  c.in_row = expr_bool(g, true);
  LIST_EACH (limit, limits) c.in_row = expr_and(g, c.in_row, index_less(g, c.variable, limit));
  c.in_tile = expr_at(g, c.in_row, c.plane.row, c.last_row);
  c.runs = expr_at(g, c.in_row, c.variable, zero);
  term = expr_rewrite_upwards(g, expr_at(g, term, old, index_add(g, lo, c.variable)), guard_clipped, &c);
  return expr_reduce(g, e->reducer, c.variable, masked_term(&c, e, term));
}

Expr *pad_clipped_reductions(Graph *g, Expr *e, Plane plane, Expr *end) {
  return expr_rewrite_upwards(g, e, pad_reduction, &(Clip){g, plane, .last_row = index_offset(g, end, -1)});
}
