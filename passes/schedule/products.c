#include "passes/schedule/products.h"

#include "passes/schedule/integers.h"
#include "passes/schedule/scales.h"
#include "passes/support/map.h"
#include "passes/tile/types.h"

// Keeps a term that doubles at each level from being expanded for ever.
enum { MOST_MONOMIALS = 16, MOST_FACTORS = 16 };
enum { TF32_MASK = -(1 << 13) };

// multiplier / divisor * (mask ? a * b : 0), where only the last three vary along the sum.
typedef struct Monomial {
  Expr *multiplier, *divisor, *mask;
  ExprList varying;
  unsigned factors_seen;
} Monomial;
typedef LIST(Monomial) Monomials;

static bool is_float_sum(Expr *e) {
  return e->kind == EXPR_REDUCE && e->reducer == REDUCE_SUM && LLVMGetTypeKind(e->type) == LLVMFloatTypeKind;
}

static bool is_integer_sum(Expr *e) {
  return e->kind == EXPR_REDUCE && e->reducer == REDUCE_SUM && expr_integer_width(e) >= 8 &&
         expr_integer_width(e) <= 32;
}

bool varies_in(Expr *e, Plane plane) {
  return expr_depends_on(e, plane.row) || expr_depends_on(e, plane.column);
}

bool has_one_range(Expr *loop, Plane plane) {
  return !varies_in(loop->operands[LOOP_LO], plane) && !varies_in(loop->operands[LOOP_HI], plane);
}

static bool is_masked(Expr *e) {
  return e->kind == EXPR_SELECT && expr_is_zero(e->operands[SELECT_OTHERWISE]);
}

LLVMTypeRef factor_type(Expr *e) {
  if (is_masked(e)) return factor_type(e->operands[SELECT_THEN]);
  return expr_is_op(e, LLVMFPExt) && type_is_factor(e->operands[0]->type) ? e->operands[0]->type : NULL;
}

static Fp8 factor_format(Expr *e) {
  return is_masked(e) ? factor_format(e->operands[SELECT_THEN]) : expr_fp8(e, DECODE);
}

static Expr *factor_bits(Graph *g, Expr *e) {
  if (!is_masked(e)) return e->operands[0];
  Expr *bits = factor_bits(g, e->operands[SELECT_THEN]);
  return expr_select(g, e->operands[SELECT_CONDITION], bits, expr_zero(g, bits->type));
}

Expr *cut_to_tf32(Graph *g, Expr *e) {
  LLVMTypeRef word = LLVMInt32TypeInContext(LLVMGetTypeContext(e->type));
  Expr *mask = expr_constant(g, LLVMConstInt(word, TF32_MASK, true));
  return expr_unary(g, LLVMBitCast, expr_binary(g, LLVMAnd, expr_unary(g, LLVMBitCast, e, word), mask),
                    e->type);
}

// What was so cut, or null.
static Expr *tf32_factor(Graph *g, Expr *e) {
  if (!expr_is_op(e, LLVMBitCast) || !expr_is_op(e->operands[0], LLVMAnd)) return NULL;
  Expr *whole = expr_unary(g, LLVMBitCast, e->operands[0]->operands[0], e->type);
  return cut_to_tf32(g, whole) == e ? whole : NULL;
}

Expr *narrow_exactly(Graph *g, Expr *e, LLVMTypeRef type) {
  if (expr_is_op(e, LLVMFPExt) && e->operands[0]->type == type) return e->operands[0];
  Expr *rounded = expr_unary(g, LLVMFPTrunc, e, type);
  if (expr_fp8(e, DECODE) || (as_integer(g, e) && as_integer(g, rounded))) return rounded;
  Expr *kept = is_masked(e) ? narrow_exactly(g, e->operands[SELECT_THEN], type) : NULL;
  return kept ? expr_select(g, e->operands[SELECT_CONDITION], kept, expr_zero(g, type)) : NULL;
}

static bool spans(Expr *factor, Expr *own, Expr *other, Expr *variable) {
  return expr_depends_on(factor, own) && expr_depends_on(factor, variable) && !expr_depends_on(factor, other);
}

static bool pair_up(Graph *g, Expr *x, Expr *y, Expr *variable, Plane plane, Factors *factors) {
  Expr *a = expr_depends_on(x, plane.row) ? x : y, *b = a == x ? y : x;
  LLVMTypeRef type = factor_type(a) ? factor_type(a) : factor_type(b);
  if (!spans(a, plane.row, plane.column, variable) || !spans(b, plane.column, plane.row, variable))
    return false;
  *factors = (Factors){0};
  if (expr_integer_width(a)) {
    factors->a = as_byte(g, a, &factors->a_unsigned);
    factors->b = as_byte(g, b, &factors->b_unsigned);
  } else if (factor_format(a) && factor_format(b)) {
    *factors =
        (Factors){factor_bits(g, a), factor_bits(g, b), factor_format(a), .b_format = factor_format(b)};
  } else if (type) {
    *factors = (Factors){.a = narrow_exactly(g, a, type), .b = narrow_exactly(g, b, type)};
  } else {
    *factors = (Factors){.a = tf32_factor(g, a), .b = tf32_factor(g, b)};
  }
  return factors->a && factors->b;
}

static bool pair_up_scaled(Graph *g, Expr *pair, Expr *scale, Expr *variable, Plane plane, Factors *factors) {
  if (!expr_is_op(pair, LLVMFMul) || !is_block_scale(g, scale, variable) ||
      !pair_up(g, pair->operands[0], pair->operands[1], variable, plane, factors))
    return false;
  factors->scale = scale;
  return true;
}

static bool add_pairs(Graph *g, Expr *term, Expr *variable, Plane plane, FactorList *list) {
  if (list->count == MOST_MONOMIALS) return false;
  if (expr_is_op(term, LLVMFAdd) || expr_is_op(term, LLVMAdd))
    return add_pairs(g, term->operands[0], variable, plane, list) &&
           add_pairs(g, term->operands[1], variable, plane, list);
  Factors factors;
  if (!expr_is_op(term, LLVMFMul) && !expr_is_op(term, LLVMMul)) return false;
  Expr *x = term->operands[0], *y = term->operands[1];
  if (!pair_up(g, x, y, variable, plane, &factors) && !pair_up_scaled(g, x, y, variable, plane, &factors) &&
      !pair_up_scaled(g, y, x, variable, plane, &factors))
    return false;
  LIST_PUSH(graph_arena(g), *list, factors);
  return true;
}

FactorList product_factors(Graph *g, Expr *sum, Plane plane) {
  FactorList list = {0};
  bool found = (is_float_sum(sum) || (is_integer_sum(sum) && expr_integer_width(sum) == 32)) &&
               has_one_range(sum, plane) &&
               add_pairs(g, sum->operands[REDUCE_TERM], sum->operands[LOOP_VARIABLE], plane, &list);
  return found ? list : (FactorList){0};
}

FactorList unscaled_factors(Graph *g, Expr *sum, Plane plane) {
  FactorList pairs = product_factors(g, sum, plane);
  LIST_EACH (pair, pairs)
    if (pair.scale || (is_integer_sum(sum) && pair.a->bound.count)) return (FactorList){0};
  return pairs;
}

static void find_outer(Graph *g, Expr *e, Plane plane, Map *seen, ExprList *found) {
  if (!e->bound.count || e->kind == EXPR_FOLD || map_get(seen, e)) return;
  map_put(graph_arena(g), seen, e, e);
  if (product_factors(g, e, plane).count || is_loop_over_products(g, e, plane))
    LIST_PUSH(graph_arena(g), *found, e);
  for (unsigned i = 0; e->kind != EXPR_REDUCE && i < e->count; i++)
    find_outer(g, e->operands[i], plane, seen, found);
}

ExprList outer_products(Graph *g, Expr *e, Plane plane) {
  ExprList found = {0};
  find_outer(g, e, plane, &(Map){0}, &found);
  return found;
}

// The search ends at the first product, so a node that it has seen holds none.
static bool holds_product(Graph *g, Expr *e, Plane plane, Map *seen) {
  if (!e->bound.count || e->kind == EXPR_FOLD || map_get(seen, e)) return false;
  map_put(graph_arena(g), seen, e, e);
  if (product_factors(g, e, plane).count) return true;
  if (e->kind == EXPR_REDUCE)
    return has_one_range(e, plane) && holds_product(g, e->operands[REDUCE_TERM], plane, seen);
  for (unsigned i = 0; i < e->count; i++)
    if (holds_product(g, e->operands[i], plane, seen)) return true;
  return false;
}

bool is_loop_over_products(Graph *g, Expr *e, Plane plane) {
  return e->kind == EXPR_REDUCE && !product_factors(g, e, plane).count &&
         holds_product(g, e, plane, &(Map){0});
}

static Expr *times(Graph *g, Expr *a, Expr *b) { return a ? expr_binary(g, LLVMFMul, a, b) : b; }
static Expr *plus(Graph *g, Expr *a, Expr *b) { return a ? expr_binary(g, LLVMFAdd, a, b) : b; }

static Monomial negated(Graph *g, Monomial m, LLVMTypeRef type) {
  m.multiplier = times(g, m.multiplier, expr_constant(g, LLVMConstReal(type, -1)));
  return m;
}

static void add_factor(Graph *g, Monomial *m, Expr *e, Expr *variable) {
  if (!expr_depends_on(e, variable)) {
    m->multiplier = times(g, m->multiplier, e);
  } else if (++m->factors_seen < MOST_FACTORS && expr_is_op(e, LLVMFMul)) {
    add_factor(g, m, e->operands[0], variable);
    add_factor(g, m, e->operands[1], variable);
  } else if (expr_is_op(e, LLVMFDiv) && !expr_depends_on(e->operands[1], variable)) {
    m->divisor = times(g, m->divisor, e->operands[1]);
    add_factor(g, m, e->operands[0], variable);
  } else if (expr_is_op(e, LLVMFDiv) && is_block_scale(g, e->operands[1], variable)) {
    Expr *one = expr_constant(g, LLVMConstReal(e->type, 1));
    LIST_PUSH(graph_arena(g), m->varying, expr_binary(g, LLVMFDiv, one, e->operands[1]));
    add_factor(g, m, e->operands[0], variable);
  } else if (expr_is_op(e, LLVMFNeg)) {
    *m = negated(g, *m, e->type);
    add_factor(g, m, e->operands[0], variable);
  } else {
    LIST_PUSH(graph_arena(g), m->varying, e);
  }
}

static void expand(Graph *g, Expr *term, Expr *variable, Monomial outer, Monomials *into) {
  if (into->count > MOST_MONOMIALS) return;
  if (expr_is_op(term, LLVMFAdd) || expr_is_op(term, LLVMFSub)) {
    expand(g, term->operands[0], variable, outer, into);
    expand(g, term->operands[1], variable, term->opcode == LLVMFSub ? negated(g, outer, term->type) : outer,
           into);
  } else if (is_masked(term)) {
    outer.mask = expr_and(g, outer.mask, term->operands[SELECT_CONDITION]);
    expand(g, term->operands[SELECT_THEN], variable, outer, into);
  } else {
    add_factor(g, &outer, term, variable);
    LIST_PUSH(graph_arena(g), *into, outer);
  }
}

// Takes the block scales out of the varying factors, and returns their product, or null.
static Expr *take_block_scales(Graph *g, Monomial *m, Expr *variable) {
  ExprList all = m->varying;
  Expr *scale = NULL;
  if (all.count <= 2) return NULL;
  m->varying = (ExprList){0};
  LIST_EACH (factor, all) {
    if (is_block_scale(g, factor, variable))
      scale = times(g, scale, factor);
    else
      LIST_PUSH(graph_arena(g), m->varying, factor);
  }
  return scale;
}

Expr *widened_factor(Graph *g, Expr *factor, Fp8 format, LLVMTypeRef wide) {
  if (factor->type == wide) return cut_to_tf32(g, factor);
  return format ? expr_decode(g, format, factor) : expr_unary(g, LLVMFPExt, factor, wide);
}

// Both factors are masked, since zero does not cancel an infinity in the other. Null if it is no product.
static Expr *bare_product(Graph *g, Monomial m, Expr *variable, Plane plane) {
  Factors factors;
  Expr *scale = take_block_scales(g, &m, variable);
  if (m.varying.count != 2 || varies_in(m.mask, plane) ||
      !pair_up(g, m.varying.items[0], m.varying.items[1], variable, plane, &factors))
    return NULL;
  // A scale must not meet the zero of a sum whose terms are all masked.
  if (!expr_is_true(m.mask) && (m.multiplier || m.divisor || scale)) return NULL;
  Expr *zero = expr_zero(g, factors.a->type);
  LLVMTypeRef wide = m.varying.items[0]->type;
  return times(g, scale,
               times(g, widened_factor(g, expr_select(g, m.mask, factors.a, zero), factors.a_format, wide),
                     widened_factor(g, expr_select(g, m.mask, factors.b, zero), factors.b_format, wide)));
}

// An empty sum is zero whatever its scale, and reads none of it.
static Expr *scaled(Graph *g, Expr *sum, Monomial m, Expr *variable) {
  if (!m.multiplier && !m.divisor) return sum;
  Expr *any = index_less(g, variable->lo, variable->hi);
  if (m.multiplier) sum = times(g, sum, expr_guard_loads(g, m.multiplier, any));
  if (m.divisor) sum = expr_binary(g, LLVMFDiv, sum, expr_guard_loads(g, m.divisor, any));
  return expr_select(g, any, sum, expr_zero(g, sum->type));
}

static bool same_scale(Monomial a, Monomial b) {
  return a.multiplier == b.multiplier && a.divisor == b.divisor;
}

typedef struct Exposure {
  Graph *g;
  Plane plane;
} Exposure;

// Monomials of one scale share a sum, and so an accumulator.
static Expr *expose_sum(void *context, Expr *e) {
  const Exposure *x = context;
  if (is_integer_sum(e) && has_one_range(e, x->plane)) return expose_integer_sum(x->g, e, x->plane);
  if (!is_float_sum(e) || !has_one_range(e, x->plane)) return NULL;
  Expr *variable = e->operands[LOOP_VARIABLE], *joined = join_scaled_blocks(x->g, e);
  Expr *total = joined ? expose_sum(context, joined) : NULL;
  if (total) return total;
  Monomials monomials = {0};
  expand(x->g, e->operands[REDUCE_TERM], variable, (Monomial){.mask = expr_bool(x->g, true)}, &monomials);
  if (monomials.count > MOST_MONOMIALS) return NULL;
  for (unsigned i = 0; i < monomials.count; i++) {
    Expr *term = NULL;
    bool first_of_scale = true;
    for (unsigned j = 0; j < monomials.count; j++) {
      if (!same_scale(monomials.items[i], monomials.items[j])) continue;
      Expr *product = bare_product(x->g, monomials.items[j], variable, x->plane);
      if (!product) return NULL;
      first_of_scale = first_of_scale && j >= i;
      term = plus(x->g, term, product);
    }
    if (first_of_scale)
      total = plus(x->g, total,
                   scaled(x->g, expr_reduce(x->g, REDUCE_SUM, variable, term), monomials.items[i], variable));
  }
  return total;
}

Expr *expose_products(Graph *g, Expr *e, Plane plane) {
  return expr_rewrite(g, e, expose_sum, &(Exposure){g, plane});
}
