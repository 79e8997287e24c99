// Sums that were unrolled by hand, into one accumulator or several, with or without a loop for the remainder.
#include "passes/fuse/terms.h"
#include "passes/raise/raiser.h"

enum { MAX_ADDENDS = 64 };

typedef struct Roller {
  Raiser *r;
  Expr *facts;
} Roller;

static bool is_sum(Expr *e) { return e && e->kind == EXPR_REDUCE && e->reducer == REDUCE_SUM; }

typedef struct Stretch {
  Graph *g;
  Expr *from, *to;
  int64_t factor; // to = factor * from
} Stretch;

static Expr *stretch_rule(void *context, Expr *e) {
  const Stretch *s = context;
  if (!expr_depends_on(e, s->from)) return e;
  Expr *slope = e->type == s->from->type ? index_coefficient(s->g, e, s->from) : NULL;
  Expr *finer = slope ? index_exact_quotient(s->g, slope, index_constant(s->g, s->factor)) : NULL;
  return finer ? index_add(s->g, index_sub(s->g, e, index_mul(s->g, slope, s->from)),
                           index_mul(s->g, finer, s->to))
               : NULL;
}

// The sum of f(k) whose terms these are, as f(n*t), f(n*t + 1) and so on, in any order. Else null.
static Expr *roll_up(Raiser *r, Expr *variable, ExprList terms) {
  Graph *g = r->g;
  if (terms.count < 2) return NULL;
  Expr *finer = expr_fresh_variable(g, index_scale(g, variable->lo, terms.count),
                                    index_scale(g, variable->hi, terms.count));
  LIST_EACH (first, terms) {
    Expr *term = expr_rewrite(g, first, stretch_rule, &(Stretch){g, variable, finer, terms.count});
    ExprList found = {0};
    for (unsigned i = 0; i < terms.count && !expr_depends_on(term, variable); i++) {
      Expr *next = expr_at(g, term, finer, index_offset(g, index_scale(g, variable, terms.count), i));
      if (!exprs_contain(terms, next) || exprs_contain(found, next)) break;
      LIST_PUSH(r->arena, found, next);
    }
    if (found.count == terms.count) return expr_reduce(g, REDUCE_SUM, finer, term);
  }
  return NULL;
}

// The addend at this position, with the later sums over its variable, as one sum. They are then struck out.
static bool roll_up_together(Raiser *r, ExprList addends, unsigned position) {
  Expr *variable = addends.items[position]->operands[LOOP_VARIABLE];
  ExprList terms = {0};
  LIST_EACH (addend, addends)
    if (is_sum(addend) && addend->operands[LOOP_VARIABLE] == variable)
      add_addends(r->g, addend->operands[REDUCE_TERM], MAX_ADDENDS, &terms);
  Expr *sum = roll_up(r, variable, terms);
  if (!sum) return false;
  LIST_EACH (addend, addends)
    if (is_sum(addend) && addend->operands[LOOP_VARIABLE] == variable) addends.items[at_addend] = NULL;
  addends.items[position] = sum;
  return true;
}

// One sum, if the second takes up the same terms where the first leaves off. Else null.
static Expr *join_ranges(const Roller *c, Expr *first, Expr *second) {
  if (first->bound.count != second->bound.count) return NULL; // cheap, as every pair of a chain is tried
  Graph *g = c->r->g;
  Expr *a = first->operands[LOOP_VARIABLE], *b = second->operands[LOOP_VARIABLE];
  Expr *middle = index_max(g, a->lo, a->hi), *shift = index_sub(g, middle, b->lo);
  ExprList own = expr_collect(g, first->operands[REDUCE_TERM], EXPR_LOAD),
           other = expr_collect(g, second->operands[REDUCE_TERM], EXPR_LOAD);
  if (!own.count || !other.count) return NULL;
  // The remainder's own spelling of where it starts is the one to compare by.
  Expr *slope = index_coefficient(g, own.items[0]->operands[LOAD_OFFSET], a), *start = NULL;
  LIST_EACH (load, other) {
    Expr *gap =
        index_sub(g, load->operands[LOAD_OFFSET], expr_at(g, own.items[0]->operands[LOAD_OFFSET], a, b));
    Expr *steps = slope ? index_exact_quotient(g, gap, slope) : NULL;
    if (steps && !expr_depends_on(steps, b) &&
        range_proves(g, expr_and(g, c->facts, index_less(g, b->lo, b->hi)), index_equal(g, steps, shift)))
      start = steps;
  }
  if (!start ||
      expr_at(g, first->operands[REDUCE_TERM], a, index_add(g, b, start)) != second->operands[REDUCE_TERM])
    return NULL;
  Expr *hi = index_add(g, b->hi, start),
       *exact = index_add(g, middle, index_max(g, index_sub(g, b->hi, b->lo), index_constant(g, 0)));
  hi = range_simplify(g, expr_and(g, c->facts, index_less(g, a->lo, exact)), hi);
  if (!range_proves(g, c->facts, index_equal(g, index_max(g, hi, a->lo), exact))) return NULL;
  Expr *whole = expr_fresh_variable(g, a->lo, hi);
  return expr_reduce(g, REDUCE_SUM, whole, expr_at(g, first->operands[REDUCE_TERM], a, whole));
}

static Expr *roll_rule(void *context, Expr *e) {
  const Roller *c = context;
  if (!e->bound.count || (!is_addition(e) && !is_sum(e))) return NULL;
  ExprList addends = {0};
  add_addends(c->r->g, e, MAX_ADDENDS, &addends);
  bool changed = false;
  LIST_EACH (addend, addends)
    if (is_sum(addend)) changed |= roll_up_together(c->r, addends, at_addend);
  for (unsigned i = 0; i < addends.count; i++)
    for (unsigned j = 0; j < addends.count && is_sum(addends.items[i]); j++) {
      Expr *joined =
          i != j && is_sum(addends.items[j]) ? join_ranges(c, addends.items[i], addends.items[j]) : NULL;
      if (!joined) continue;
      addends.items[i] = joined;
      addends.items[j] = NULL;
      changed = true;
    }
  Expr *total = NULL;
  LIST_EACH (addend, addends)
    if (changed && addend) total = total ? reducer_combine(c->r->g, REDUCE_SUM, total, addend) : addend;
  return total;
}

// From the root down, so that a chain of additions is first tried whole.
static Expr *whole_chain_rule(void *context, Expr *e) {
  if (!e->bound.count) return e;
  Expr *rolled = roll_rule(context, e);
  return rolled ? expr_rewrite(((const Roller *)context)->r->g, rolled, whole_chain_rule, context) : NULL;
}

Expr *roll_up_sums(Raiser *r, Expr *facts, Expr *e) {
  return expr_rewrite(r->g, e, whole_chain_rule, &(Roller){r, facts});
}
