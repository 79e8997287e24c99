#include "passes/schedule/nesting.h"

#include "intrinsics/target.h"
#include "passes/support/map.h"
#include "passes/tile/types.h"

unsigned short_length(Expr *loop) {
  int64_t length = 0;
  bool is_constant =
      expr_is_zero(loop->operands[LOOP_LO]) && expr_is_integer(loop->operands[LOOP_HI], &length);
  return is_constant && length > 1 && length <= MMA_MAX_COLUMNS ? (unsigned)length : 0;
}

static unsigned larger(unsigned a, unsigned b) { return a > b ? a : b; }

static unsigned deepest(Graph *g, Expr *e, Plane plane, Map *depths);

static unsigned nesting_of_reduction(Graph *g, Expr *e, Plane plane, Map *depths) {
  Plane along = {plane.row, e->operands[LOOP_VARIABLE]};
  if (!expr_depends_on(e, plane.column)) {
    unsigned inner = short_length(e) ? deepest(g, e->operands[REDUCE_TERM], along, depths) : 0;
    return inner ? inner + 1 : 0;
  }
  FactorList pairs = unscaled_factors(g, e, plane);
  unsigned nesting = pairs.count > 0;
  LIST_EACH (pair, pairs)
    if (short_length(e)) nesting = larger(nesting, 1 + deepest(g, pair.a, along, depths));
  return nesting;
}

// `depths` has the answers so far, by column and node, as many loops may share an inner one.
static unsigned deepest(Graph *g, Expr *e, Plane plane, Map *depths) {
  if (!e->bound.count || e->kind == EXPR_FOLD || !expr_depends_on(e, plane.row)) return 0;
  Map *known = map_under(graph_arena(g), depths, plane.column);
  unsigned *nesting = map_get(known, e);
  if (nesting) return *nesting;
  nesting = ARENA_NEW(graph_arena(g), unsigned, 1);
  if (e->kind == EXPR_REDUCE)
    *nesting = nesting_of_reduction(g, e, plane, depths);
  else
    for (unsigned i = 0; i < e->count; i++)
      *nesting = larger(*nesting, deepest(g, e->operands[i], plane, depths));
  map_put(graph_arena(g), known, e, nesting);
  return *nesting;
}

unsigned product_nesting(Graph *g, Expr *e, Plane plane) { return deepest(g, e, plane, &(Map){0}); }

typedef struct Exposure {
  Graph *g;
  Plane plane;
  Narrowings *rounded;
  Map *done; // by column and reduction
} Exposure;

static Expr *round_computed_factor(const Exposure *x, Expr *sum, Expr *term) {
  if (!x->rounded || sum->reducer != REDUCE_SUM || !expr_is_op(term, LLVMFMul)) return term;
  unsigned first = expr_depends_on(term->operands[0], x->plane.column);
  Expr *a = term->operands[first], *b = term->operands[!first];
  if (!is_widened(b) || is_widened(a) || expr_depends_on(a, x->plane.column) ||
      expr_depends_on(b, x->plane.row) ||
      !product_nesting(x->g, a, (Plane){x->plane.row, sum->operands[LOOP_VARIABLE]}))
    return term;
  return rounded_product(x->g, x->rounded, sum, a, b);
}

static Expr *expose_reduction(void *context, Expr *e) {
  Exposure *x = context;
  if (!e->bound.count || !expr_depends_on(e, x->plane.row)) return e;
  if (e->kind != EXPR_REDUCE) return NULL;
  Map *done = map_under(graph_arena(x->g), x->done, x->plane.column);
  if (map_get(done, e)) return map_get(done, e);
  Exposure along = *x;
  along.plane.column = e->operands[LOOP_VARIABLE];
  Expr *term = expr_rewrite(x->g, e->operands[REDUCE_TERM], expose_reduction, &along);
  bool spans_columns = expr_depends_on(e, x->plane.column);
  if (spans_columns) term = round_computed_factor(x, e, expr_rewrite(x->g, term, expose_reduction, x));
  Expr *exposed =
      expr_rebuild(x->g, e, (Expr *[]){along.plane.column, e->operands[LOOP_LO], e->operands[LOOP_HI], term});
  if (spans_columns) exposed = expose_products(x->g, exposed, x->plane);
  map_put(graph_arena(x->g), done, e, exposed);
  return exposed;
}

Expr *expose_nested_products(Graph *g, Expr *e, Plane plane, Narrowings *rounded) {
  return expr_rewrite(g, e, expose_reduction, &(Exposure){g, plane, rounded, &(Map){0}});
}
