#include "passes/fuse/bounds.h"

enum { MOST_SPLITS = 4 };

// `variable / constant`, where that rounds down. Null if the index has none.
static Expr *block_of(Graph *g, Expr *index, Expr *variable) {
  if (!variable->lo) return NULL; // it may be negative
  ExprList operations = expr_collect(g, index, EXPR_OP);
  int64_t size = 0;
  LIST_EACH (operation, operations)
    if (operation->opcode == LLVMSDiv && operation->operands[0] == variable &&
        expr_is_integer(operation->operands[1], &size) && size > 0 &&
        range_proves(g, expr_bool(g, true), index_at_most(g, index_constant(g, 0), variable->lo)))
      return operation;
  return NULL;
}

static bool as_plain_bound(Graph *g, Expr *excess, Expr *variable, Bound *bound) {
  Expr *slope = index_coefficient(g, excess, variable);
  bound->is_upper = slope == index_constant(g, -1);
  bound->limit =
      bound->is_upper ? index_add(g, excess, variable) : index_offset(g, index_sub(g, variable, excess), 1);
  return bound->is_upper || slope == index_constant(g, 1);
}

bool as_bound(Graph *g, Expr *condition, Expr *variable, Bound *bound) {
  if (expr_is_op(condition, LLVMOr)) {
    Bound other;
    if (!as_bound(g, condition->operands[0], variable, bound) ||
        !as_bound(g, condition->operands[1], variable, &other) || other.is_upper != bound->is_upper)
      return false;
    bound->limit = (bound->is_upper ? index_max : index_min)(g, bound->limit, other.limit);
    return true;
  }
  if (condition->kind != EXPR_POSITIVE) return false;
  Expr *excess = condition->operands[0], *block = block_of(g, excess, variable);
  if (!block) return as_plain_bound(g, excess, variable, bound);
  Expr *number = expr_fresh_variable(g, NULL, NULL);
  if (!as_plain_bound(g, expr_replace(g, excess, block, number), number, bound)) return false;
  bound->limit = index_mul(g, bound->limit, block->operands[1]);
  return !expr_depends_on(bound->limit, variable);
}

Expr *arms_less(Graph *g, Expr *a, Expr *b) {
  Expr *e = a->kind == EXPR_MIN || a->kind == EXPR_MAX || a->kind == EXPR_SELECT ? a : b, *arms[2];
  if (e->kind != EXPR_MIN && e->kind != EXPR_MAX && e->kind != EXPR_SELECT) return index_less(g, a, b);
  for (unsigned i = 0; i < 2; i++) {
    Expr *arm = e->operands[e->count - 2 + i];
    arms[i] = e == a ? arms_less(g, arm, b) : arms_less(g, a, arm);
  }
  if (e->kind == EXPR_SELECT) return expr_select(g, e->operands[SELECT_CONDITION], arms[0], arms[1]);
  return ((e->kind == EXPR_MAX) == (e == a) ? expr_and : expr_or)(g, arms[0], arms[1]);
}

Expr *arms_within(Graph *g, Expr *index, Expr *variable) {
  return expr_and(g, arms_less(g, variable->lo, index_offset(g, index, 1)),
                  arms_less(g, index, variable->hi));
}

// A comparison that only rises or only falls holds somewhere if it does at one end.
static Expr *at_best_end(Graph *g, Expr *condition, Expr *variable, Expr *lo, Expr *hi) {
  if (condition->kind != EXPR_POSITIVE) return NULL;
  Expr *excess = condition->operands[0], *most = range_highest(g, excess, variable, lo, hi);
  bool attained = most == expr_at(g, excess, variable, lo) ||
                  most == expr_at(g, excess, variable, index_offset(g, hi, -1));
  return attained ? index_less(g, index_constant(g, 0), most) : NULL;
}

static Expr *eliminate(Graph *g, Expr *condition, Expr *variable, unsigned splits) {
  Expr *lo = variable->lo, *hi = variable->hi, *rest = expr_bool(g, true), *awkward = NULL;
  ExprList conjuncts = expr_conjuncts(g, condition);
  LIST_EACH (conjunct, conjuncts) {
    Bound bound;
    if (!expr_depends_on(conjunct, variable)) {
      rest = expr_and(g, rest, conjunct);
    } else if (as_bound(g, conjunct, variable, &bound)) {
      *(bound.is_upper ? &hi : &lo) =
          bound.is_upper ? index_min(g, hi, bound.limit) : index_max(g, lo, bound.limit);
    } else if (expr_is_op(conjunct, LLVMOr) && splits) {
      Expr *others = expr_without_conjuncts(g, condition, conjunct);
      Expr *a = eliminate(g, expr_and(g, others, conjunct->operands[0]), variable, splits - 1),
           *b = eliminate(g, expr_and(g, others, conjunct->operands[1]), variable, splits - 1);
      return a && b ? expr_or(g, a, b) : NULL;
    } else if (awkward) {
      return NULL;
    } else {
      awkward = conjunct;
    }
  }
  Expr *somewhere = awkward ? at_best_end(g, awkward, variable, lo, hi) : expr_bool(g, true);
  return somewhere ? expr_and(g, expr_and(g, rest, somewhere), arms_less(g, lo, hi)) : NULL;
}

Expr *closed_for_some(Graph *g, Expr *condition, Expr *variable) {
  return eliminate(g, condition, variable, MOST_SPLITS);
}

static bool counts_blocks(Graph *g, Expr *index) {
  Terms terms = index_terms(g, index);
  LIST_EACH (term, terms) {
    Expr *atom = term.atoms.count == 1 ? term.atoms.items[0] : NULL;
    if (atom && expr_is_op(atom, LLVMSDiv) && expr_is_integer(atom->operands[1], NULL)) return true;
  }
  return false;
}

static Expr *split_comparison(void *context, Expr *e) {
  Graph *g = context;
  if (e->kind != EXPR_POSITIVE || !counts_blocks(g, e->operands[0])) return NULL;
  ExprList least = {0}, greatest = {0};
  index_add_limits(g, &least, e->operands[0], EXPR_MIN);
  index_add_limits(g, &greatest, e->operands[0], EXPR_MAX);
  bool needs_all = least.count > 1;
  ExprList arms = needs_all ? least : greatest;
  Expr *result = expr_bool(g, needs_all);
  LIST_EACH (arm, arms)
    result = (needs_all ? expr_and : expr_or)(
        g, result, range_decide(g, expr_bool(g, true), index_less(g, index_constant(g, 0), arm)));
  return arms.count > 1 ? result : NULL;
}

Expr *split_block_tests(void *graph, Expr *e) {
  return e->bound.count ? expr_rewrite_upwards(graph, e, split_comparison, graph) : e;
}
