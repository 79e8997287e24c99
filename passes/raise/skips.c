// A load that the C skips on account of a product's value, as under `if (score == -INFINITY) continue`, could
// not be a factor of the next product. Its guard keeps what the masks within that value say, and no more.
#include "passes/raise/raiser.h"

#include <float.h>
#include <math.h>

static bool holds_product(Graph *g, Expr *e) {
  ExprList sums = e->bound.count ? expr_collect(g, e, EXPR_REDUCE) : (ExprList){0};
  LIST_EACH (sum, sums) {
    ExprList loads = expr_own_loads(g, sum->operands[REDUCE_TERM]);
    unsigned factors = 0;
    LIST_EACH (load, loads) factors += is_short_load(load);
    if (sum->reducer == REDUCE_SUM && factors > 1) return true;
  }
  return false;
}

static bool is_test_of_product(Graph *g, Expr *e) {
  return e->kind == EXPR_COMPARE && is_real_constant(e->operands[1], NULL) &&
         holds_product(g, e->operands[0]);
}

// A condition with no product in it, without which `e` is `value`: zero or -inf. Products are taken as
// finite.
static Expr *needed_to_differ(Graph *g, Expr *e, double value) {
  Expr *const *x = e->operands;
  if (!e->bound.count) return expr_compare(g, LLVMRealUNE, e, real_like(g, e, value));
  if (e->kind == EXPR_SELECT && !x[SELECT_CONDITION]->bound.count)
    return expr_select(g, x[SELECT_CONDITION], needed_to_differ(g, x[SELECT_THEN], value),
                       needed_to_differ(g, x[SELECT_OTHERWISE], value));
  if (is_function(e, "maxnum") && is_minus_infinity(x[1]) && value != 0)
    return needed_to_differ(g, x[0], value);
  if (is_exponential(e) && value == 0) return needed_to_differ(g, x[0], -INFINITY);
  if (expr_is_op(e, LLVMFAdd) && value != 0)
    return expr_and(g, needed_to_differ(g, x[0], value), needed_to_differ(g, x[1], value));
  if (expr_is_op(e, LLVMFMul) && value == 0)
    return expr_and(g, x[0]->bound.count ? needed_to_differ(g, x[0], 0) : expr_bool(g, true),
                    x[1]->bound.count ? needed_to_differ(g, x[1], 0) : expr_bool(g, true));
  bool follows_first = expr_is_op(e, value == 0 ? LLVMFDiv : LLVMFSub) || expr_is_op(e, LLVMFPExt) ||
                       expr_is_op(e, LLVMFPTrunc);
  return follows_first ? needed_to_differ(g, x[0], value) : expr_bool(g, true);
}

static Expr *masks_of_test(Graph *g, Expr *test) {
  Expr *e = test->operands[0], *masks = expr_bool(g, true);
  for (unsigned i = 0; i < 2; i++) {
    double value = i ? 0 : -INFINITY;
    if (expr_is_zero(expr_compare(g, test->predicate, real_like(g, e, value), test->operands[1])))
      masks = expr_and(g, masks, needed_to_differ(g, e, value));
  }
  return masks;
}

typedef struct Settled {
  Graph *g;
  bool is_in_sum; // of products; the loads of any other code keep their guards
  Expr *test;
} Settled;

static bool is_sum_of_products(Graph *g, Expr *e) {
  return e->kind == EXPR_REDUCE && holds_product(g, e->operands[REDUCE_TERM]);
}

static Expr *guard_rule(void *context, Expr *e) {
  const Settled *s = context;
  Graph *g = s->g;
  if (!s->is_in_sum)
    return is_sum_of_products(g, e) ? expr_rewrite_upwards(g, e, guard_rule, &(Settled){g, true, s->test})
                                    : NULL;
  if (e->kind != EXPR_LOAD || !exprs_contain(expr_conjuncts(g, e->operands[LOAD_GUARD]), s->test))
    return NULL;
  Expr *others = expr_without_conjuncts(g, e->operands[LOAD_GUARD], s->test);
  return expr_with_guard(g, e, expr_and(g, others, masks_of_test(g, s->test)));
}

// A guard also makes its load zero, so it loses a test only where that is known to hold.
static Expr *where_known(Settled s, Expr *known, Expr *e) {
  ExprList tests = expr_conjuncts(s.g, known);
  LIST_EACH (test, tests) {
    s.test = test;
    if (is_test_of_product(s.g, test))
      e = (s.is_in_sum ? expr_rewrite_upwards : expr_rewrite)(s.g, e, guard_rule, &s);
  }
  return e;
}

static Expr *select_rule(void *context, Expr *e) {
  const Settled *s = context;
  if (e->kind != EXPR_SELECT || !e->operands[SELECT_CONDITION]->bound.count) return NULL;
  Expr *const *x = e->operands, *holds = x[SELECT_CONDITION], *fails = expr_not(s->g, holds);
  return expr_select(s->g, where_known(*s, fails, where_known(*s, holds, holds)),
                     where_known(*s, holds, x[SELECT_THEN]), where_known(*s, fails, x[SELECT_OTHERWISE]));
}

// Where `condition` says that some step of a loop set a flag or raised a count: that loop's term. Else null.
static Expr *loop_of_witnesses(Expr *condition) {
  Expr *e = condition->count ? condition->operands[0] : condition;
  bool is_nonzero = condition->kind == EXPR_COMPARE && expr_is_zero(condition->operands[1]) &&
                    (condition->predicate == LLVMIntNE || condition->predicate == LLVMIntSGT);
  if (condition->kind == EXPR_POSITIVE && expr_is_op(e, LLVMSExt))
    e = e->operands[0];
  else if (!is_nonzero)
    return NULL;
  return e->kind == EXPR_REDUCE && expr_integer_width(e) >= 32 &&
                 (e->reducer == REDUCE_SUM || e->reducer == REDUCE_UNSIGNED_MAX)
             ? e
             : NULL;
}

// The c of a term that is `c ? 1 : 0`, or null.
static Expr *witness_at(Graph *g, Expr *loop, Expr *variable) {
  Expr *term = expr_at(g, loop->operands[REDUCE_TERM], loop->operands[LOOP_VARIABLE], variable);
  if (expr_is_op(term, LLVMZExt) && expr_integer_width(term->operands[0]) == 1) return term->operands[0];
  Expr *witness = expr_compare(g, LLVMIntEQ, term, expr_constant(g, LLVMConstInt(term->type, 1, false)));
  return witness == expr_compare(g, LLVMIntNE, term, expr_zero(g, term->type)) ? witness : NULL;
}

typedef struct Witness {
  Graph *g;
  Expr *flag, *witness;
  ExprList loads; // the witness's own, which the flag's loop has made
} Witness;

static Expr *witness_rule(void *context, Expr *e) {
  const Witness *w = context;
  Graph *g = w->g;
  if (e->kind == EXPR_LOAD) {
    Expr *guard = expr_without_conjuncts(g, e->operands[LOAD_GUARD], w->flag);
    Expr *load = expr_with_guard(g, e, guard);
    return exprs_contain(w->loads, load) ? load : NULL;
  }
  bool is_witnessed = expr_is_op(e, LLVMAnd) && e->type == w->flag->type &&
                      expr_is_true(expr_without_conjuncts(g, w->witness, e));
  return is_witnessed ? expr_without_conjuncts(g, e, w->flag) : NULL;
}

// Elsewhere the flag in a guard may be what makes a load zero.
static Expr *under_flag(void *context, Expr *e) {
  const Witness *w = context;
  Graph *g = w->g;
  Expr *const *x = e->operands, *condition = e->kind == EXPR_SELECT ? x[SELECT_CONDITION] : e;
  if (condition->type != w->flag->type || !exprs_contain(expr_conjuncts(g, condition), w->flag)) return NULL;
  condition = expr_rewrite_upwards(g, condition, witness_rule, context);
  if (e->kind != EXPR_SELECT) return condition;
  return expr_select(g, condition, expr_rewrite_upwards(g, x[SELECT_THEN], witness_rule, context),
                     expr_rewrite(g, x[SELECT_OTHERWISE], under_flag, context));
}

// A test that some key is unmasked is idle at a key that is.
static Expr *drop_witnessed_flags(Graph *g, Expr *reduction) {
  Expr *variable = reduction->operands[LOOP_VARIABLE], *term = reduction->operands[REDUCE_TERM];
  ExprList loads = expr_collect(g, term, EXPR_LOAD), flags = {0};
  LIST_EACH (load, loads) {
    ExprList conjuncts = expr_conjuncts(g, load->operands[LOAD_GUARD]);
    LIST_EACH (flag, conjuncts)
      if (loop_of_witnesses(flag) && !exprs_contain(flags, flag)) LIST_PUSH(graph_arena(g), flags, flag);
  }
  LIST_EACH (flag, flags) {
    Expr *loop = loop_of_witnesses(flag), *witness = witness_at(g, loop, variable);
    if (witness && range_proves(g, range_facts(g, &variable, 1),
                                expr_in_range(g, variable, loop->operands[LOOP_LO], loop->operands[LOOP_HI])))
      term = expr_rewrite(g, term, under_flag, &(Witness){g, flag, witness, expr_own_loads(g, witness)});
  }
  return term;
}

// `test ? weight : 0` with no select, or null: where the weight is zero anyway, or would be under a maximum
// that is kept finite.
static Expr *absorb_test(Graph *g, Expr *test, Expr *weight) {
  Expr *tested = test->operands[0], *seed;
  Exponential x;
  double rate = 1;
  if (test->predicate != LLVMRealUNE) return NULL;
  if (tested == weight && expr_is_zero(test->operands[1])) return weight;
  if (!is_minus_infinity(test->operands[1]) || !as_exponential(g, weight, &x) || x.score != tested ||
      (x.rate && (!is_real_constant(x.rate, &rate) || rate <= 0)) || float_width(weight->type) != 32 ||
      !seeded_maximum(x.shift, &seed))
    return NULL;
  return expr_replace(g, weight, x.shift,
                      reducer_combine(g, REDUCE_MAX, larger_seed(g, seed, real_like(g, seed, -FLT_MAX)),
                                      seeded_maximum(x.shift, &seed)));
}

// The masks within a test stay round the term, and the rest of it goes to the weight alone.
static Expr *with_tests_on_weight(Graph *g, Expr *term, Expr *variable) {
  if (term->kind != EXPR_SELECT || !expr_is_zero(term->operands[SELECT_OTHERWISE])) return term;
  Expr *weight = term->operands[SELECT_THEN], *zero = term->operands[SELECT_OTHERWISE], *other = NULL;
  Expr *condition = expr_bool(g, true);
  for (unsigned i = 0; i < 2 && !other && expr_is_op(weight, LLVMFMul); i++) {
    if (weight->operands[i]->bound.count) continue;
    other = weight->operands[i];
    weight = weight->operands[!i];
  }
  ExprList conjuncts = expr_conjuncts(g, term->operands[SELECT_CONDITION]);
  LIST_EACH (test, conjuncts) {
    bool moves = is_test_of_product(g, test) && expr_depends_on(test, variable) && weight->bound.count;
    condition = expr_and(g, condition, moves ? masks_of_test(g, test) : test);
    Expr *absorbed = moves ? absorb_test(g, test, weight) : weight;
    weight = absorbed ? absorbed : expr_select(g, test, weight, zero);
  }
  return expr_select(g, condition, real_times(g, weight, other), zero);
}

typedef struct Mask {
  Graph *g;
  ExprList conjuncts;
} Mask;

static Expr *addend_rule(void *context, Expr *e) {
  const Mask *m = context;
  if (e->kind == EXPR_LOAD || e->kind == EXPR_REDUCE) return e;
  for (unsigned i = 0; i < 2 && expr_is_op(e, LLVMFAdd); i++) {
    Expr *addend = e->operands[i], *const *x = addend->operands;
    if (addend->kind != EXPR_SELECT) continue;
    if ((expr_is_zero(x[SELECT_THEN]) && exprs_contain(m->conjuncts, x[SELECT_CONDITION])) ||
        (expr_is_zero(x[SELECT_OTHERWISE]) &&
         exprs_contain(m->conjuncts, expr_not(m->g, x[SELECT_CONDITION]))))
      return expr_rewrite(m->g, e->operands[!i], addend_rule, context);
  }
  return NULL;
}

// A mask that is also added to the score, as 0 or -inf, adds nothing to the terms that it keeps.
static Expr *without_added_masks(Graph *g, Expr *term) {
  if (term->kind != EXPR_SELECT) return term;
  Expr *const *x = term->operands;
  Mask mask = {g, expr_conjuncts(g, x[SELECT_CONDITION])};
  return expr_select(g, x[SELECT_CONDITION], expr_rewrite(g, x[SELECT_THEN], addend_rule, &mask),
                     x[SELECT_OTHERWISE]);
}

static Expr *sum_rule(void *context, Expr *e) {
  Raiser *r = context;
  Graph *g = r->g;
  if (!is_sum_of_products(g, e)) return NULL;
  Expr *term =
      expr_rewrite_upwards(g, drop_witnessed_flags(g, e), select_rule, &(Settled){g, .is_in_sum = true});
  Expr *variable = e->operands[LOOP_VARIABLE], *of_row = expr_bool(g, true);
  term = without_added_masks(g, with_tests_on_weight(g, term, variable));
  // A test of the whole row, such as that it has any key, is made once.
  if (e->reducer == REDUCE_SUM && term->kind == EXPR_SELECT &&
      expr_is_zero(term->operands[SELECT_OTHERWISE])) {
    Expr *const *x = term->operands;
    ExprList conjuncts = expr_conjuncts(g, conjuncts_without(r, x[SELECT_CONDITION], variable));
    LIST_EACH (test, conjuncts)
      if (is_test_of_product(g, test)) of_row = expr_and(g, of_row, test);
    term = expr_select(g, expr_without_conjuncts(g, x[SELECT_CONDITION], of_row), x[SELECT_THEN],
                       x[SELECT_OTHERWISE]);
  }
  return expr_select(g, outside_loop(g, of_row, variable), reduction_of(g, e, variable, term),
                     expr_zero(g, e->type));
}

Expr *settle_skips(Raiser *r, Expr *guard, Expr *e) {
  Settled outside = {r->g, .is_in_sum = false};
  e = expr_rewrite_upwards(r->g, where_known(outside, guard, e), select_rule, &outside);
  return expr_rewrite_upwards(r->g, e, sum_rule, r);
}
