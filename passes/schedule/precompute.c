#include "passes/schedule/precompute.h"

#include "intrinsics/target.h"
#include "passes/fuse/terms.h"
#include "passes/schedule/ahead.h"
#include "passes/schedule/operands.h"
#include "passes/schedule/renaming.h"
#include "passes/schedule/riders.h"

// A dearer element takes longer to make than to multiply, even in the widest tile.
enum { DEAREST_OPERAND = 20 };
// The tensor cores add up about this many terms while memory takes one result and gives it back.
enum { TERMS_A_STORE = 1024 };

typedef struct Replacement {
  Expr *from, *to;
} Replacement;
typedef LIST(Replacement) Replacements;

static Expr *replaced(void *context, Expr *e) {
  LIST_EACH (one, *(const Replacements *)context)
    if (one.from == e) return one.to;
  return NULL;
}

static bool is_dear(const Search *s, Expr *factor, Plane along, bool is_first, bool is_nested) {
  const Operand *operand = plan_operand(s->g, factor, along);
  if (operand) return !is_first || operand->cost > DEAREST_OPERAND;
  if (!is_plain_factor(s->g, factor, along)) return true;
  return is_nested && !is_loadable(s->g, factor, storage_order(s->g, factor, along));
}

static void take_factor(Search *s, Expr *factor, Plane along, Replacements *found) {
  if (replaced(found, factor)) return;
  Plane stored = ir_bytes(factor->type) == 2 ? storage_order(s->g, factor, along) : along;
  Expr *across = ir_bytes(factor->type) == 2 // the tensor cores take those in either order
                     ? load_if_stored(s, factor, layout_for(s, factor, (Plane){stored.column, stored.row}))
                     : NULL;
  kernel_remark(s->variant->k, along.column->source ? along.column->source : factor->source,
                "a launch before this product computes one of its factors");
  LIST_PUSH(graph_arena(s->g), *found,
            (Replacement){factor, across ? across : load_ahead(s, factor, layout_for(s, factor, stored))});
}

static void find_dear_factors(Search *s, ExprList products, bool is_nested, Replacements *found) {
  LIST_EACH (product, products) {
    Expr *variable = product->operands[LOOP_VARIABLE];
    if (!is_fixed(variable)) continue;
    Search inner = search_within(s, variable);
    FactorList pairs = product_factors(s->g, product, s->plane);
    if (!pairs.count) {
      // What is found in this loop is not computed where it is empty, so that serves nothing outside it.
      Replacements within = {0};
      LIST_EACH (outer, *found) LIST_PUSH(graph_arena(s->g), within, outer);
      find_dear_factors(&inner, outer_products(s->g, product->operands[REDUCE_TERM], s->plane), true,
                        &within);
      if (within.count > found->count)
        LIST_PUSH(graph_arena(s->g), *found,
                  (Replacement){product, expr_rewrite(s->g, product, replaced, &within)});
    }
    LIST_EACH (pair, pairs) {
      Plane a = {s->plane.row, variable}, b = {s->plane.column, variable};
      if (is_dear(s, pair.a, a, true, is_nested)) take_factor(&inner, pair.a, a, found);
      if (is_dear(s, pair.b, b, false, is_nested)) take_factor(&inner, pair.b, b, found);
    }
    search_leave(s, &inner);
  }
}

// Each thread would run such a loop for each of its rows or columns, in every tile.
static Expr *side_loop_ahead(void *context, Expr *e) {
  Search *s = context;
  if (!e->bound.count || exprs_contain(s->riders, e)) return e;
  if (e->kind != EXPR_REDUCE && e->kind != EXPR_RESULT) return NULL;
  if (expr_depends_on(e, s->plane.row) && expr_depends_on(e, s->plane.column))
    return e->kind == EXPR_REDUCE && is_fixed(e->operands[LOOP_VARIABLE]) ? search_term(s, e, side_loop_ahead)
                                                                          : NULL;
  for (unsigned i = 0; i < e->free.count; i++)
    if (!exprs_contain(s->variables, e->free.items[i])) return NULL;
  if (e->kind == EXPR_REDUCE && is_short_loop(s->g, e)) return e;
  kernel_remark(s->variant->k, e->source, "a launch before the product runs this loop");
  return load_ahead(s, e, layout_for(s, e, (Plane){0}));
}

// `tiling` has the step's products.
static void add_after_its_factors(Variant *variant, const Step *step, const Tiling *tiling, bool may_ride) {
  Graph *g = variant->graph;
  Search s = {variant, g, tiling->plane, tiling->step.variables, .before = {0}};
  Replacements dear = {0};
  find_dear_factors(&s, step_products(g, &tiling->step, tiling->plane), false, &dear);
  Step rest = rewrite_step(g, &tiling->step, replaced, &dear);
  // Not every variant has riders, and they round otherwise than a launch before.
  if (may_ride && !variant->k->clauses.deterministic) s.riders = possible_riders(g, &rest, tiling->plane);
  rest = rewrite_step(g, &rest, side_loop_ahead, &s);
  LIST_EACH (before, s.before) add_with_steps_before(variant, &before);
  if (s.has_found) explain_rounding(variant->k, tiling->loops.rounded);
  LIST_PUSH(variant->k->arena, variant->steps, s.has_found ? rest : *step);
}

static bool has_fixed_products(const Variant *variant, const Step *step, Tiling *tiling) {
  return choose_products(variant->k, variant->graph, step, tiling) && all_are_fixed(tiling->step.variables);
}

void add_with_steps_before(Variant *variant, const Step *step) {
  Tiling tiling;
  if (has_fixed_products(variant, step, &tiling) &&
      !find_loop_tiling(variant->k, variant->graph, step, TMA_FOR_NONE, &(Tiling){0}))
    add_after_its_factors(variant, step, &tiling, true);
  else
    LIST_PUSH(variant->k->arena, variant->steps, *step);
}

Variant without_riders(const Variant *variant) {
  Variant result = variant_without_steps(variant);
  LIST_EACH (step, variant->steps) {
    Tiling tiling;
    if (has_fixed_products(variant, &step, &tiling) &&
        possible_riders(variant->graph, &tiling.step, tiling.plane).count &&
        !find_loop_tiling(variant->k, variant->graph, &step, TMA_FOR_NONE, &(Tiling){0}))
      add_after_its_factors(&result, &step, &tiling, false);
    else
      LIST_PUSH(variant->k->arena, result.steps, step);
  }
  return result;
}

// ---- Chains of products

// What one loop of tiles would do again for each element of the factors, and what storing them would take.
typedef struct Chain {
  Search search;
  Expr *repeated_terms, *bytes;
} Chain;

// `other` is the side of the result that the factor lacks.
static bool add_link(Chain *chain, Expr *factor, Expr *variable, Expr *other) {
  Graph *g = chain->search.g;
  ExprList sums = expr_collect(g, factor, EXPR_REDUCE);
  Expr *repeats =
      index_div(g, index_offset(g, natural_length(g, other), -1), index_constant(g, MMA_MAX_COLUMNS));
  LIST_EACH (sum, sums) {
    Expr *along = sum->operands[LOOP_VARIABLE];
    if (!is_fixed(along) || !is_fixed(variable) || is_row_reduction(g, sum)) return false;
    chain->repeated_terms =
        index_add(g, chain->repeated_terms, index_mul(g, repeats, natural_length(g, along)));
  }
  Search inner = search_within(&chain->search, variable);
  if (sums.count)
    chain->bytes =
        index_add(g, chain->bytes, layout_bytes(g, layout_for(&inner, factor, (Plane){0}), factor->type));
  return true;
}

Expr *add_unchained(Variant *variant, const Step *step) {
  Graph *g = variant->graph;
  Tiling tiling;
  if (variant->k->clauses.written[0] || step_is_in_place(step) || !has_fixed_products(variant, step, &tiling))
    return NULL;
  Plane plane = tiling.plane;
  Chain chain = {
      {variant, g, plane, tiling.step.variables, .before = {0}}, index_constant(g, 0), index_constant(g, 0)};
  ExprList products = step_products(g, &tiling.step, plane);
  LIST_EACH (product, products) {
    FactorList pairs = product_factors(g, product, plane);
    LIST_EACH (pair, pairs)
      if (!add_link(&chain, pair.a, product->operands[LOOP_VARIABLE], plane.column) ||
          !add_link(&chain, pair.b, product->operands[LOOP_VARIABLE], plane.row))
        return NULL;
  }
  Expr *pays = index_less(g, index_constant(g, TERMS_A_STORE), chain.repeated_terms);
  if (expr_is_zero(pays) || !find_loop_tiling(variant->k, g, step, TMA_FOR_NONE, &(Tiling){0})) return NULL;
  add_after_its_factors(variant, step, &tiling, true);
  return expr_and(g, pays, index_at_most(g, chain.bytes, index_constant(g, MOST_BYTES_AHEAD)));
}
