// Conditions: sorted chains of `and` and `or`, with negation pushed down to the comparisons.
#include "passes/formula/graph.h"

static ExprList chain_members(Graph *g, LLVMOpcode opcode, Expr *e) {
  ExprList members = {0};
  if (e->kind == EXPR_CONSTANT && expr_is_true(e) == (opcode == LLVMAnd)) return members;
  if (expr_is_op(e, opcode)) members = chain_members(g, opcode, e->operands[0]);
  LIST_PUSH(g->arena, members, expr_is_op(e, opcode) ? e->operands[1] : e);
  return members;
}

ExprList expr_conjuncts(Graph *g, Expr *condition) { return chain_members(g, LLVMAnd, condition); }
ExprList expr_disjuncts(Graph *g, Expr *condition) { return chain_members(g, LLVMOr, condition); }

static Expr *chain(Graph *g, LLVMOpcode opcode, ExprList members) {
  sort_exprs(members);
  Expr *result = NULL;
  LIST_EACH (member, members) result = result ? graph_binary(g, opcode, result, member) : member;
  return result ? result : expr_bool(g, opcode == LLVMAnd);
}

static bool is_chain(Expr *e) { return expr_is_op(e, LLVMAnd) || expr_is_op(e, LLVMOr); }

// What is left of an inner chain beside these others: `a && (!a || b)` is `a && b`, and `a && (a || b)` is
// `a`.
static Expr *beside(Graph *g, Expr *inner, ExprList others) {
  ExprList members = chain_members(g, inner->opcode, inner), kept = {0};
  LIST_EACH (member, members) {
    if (exprs_contain(others, member)) return expr_bool(g, inner->opcode == LLVMOr);
    if (is_chain(member) || !exprs_contain(others, expr_not(g, member))) LIST_PUSH(g->arena, kept, member);
  }
  return kept.count == members.count ? inner : chain(g, inner->opcode, kept);
}

static Expr *join(Graph *g, LLVMOpcode opcode, Expr *a, Expr *b) {
  bool neutral = opcode == LLVMAnd;
  if (a->kind == EXPR_CONSTANT) return expr_is_true(a) == neutral ? b : a;
  if (b->kind == EXPR_CONSTANT) return expr_is_true(b) == neutral ? a : b;
  ExprList members = chain_members(g, opcode, a), added = chain_members(g, opcode, b);
  LIST_EACH (member, added) {
    if (!is_chain(member) && exprs_contain(members, expr_not(g, member))) return expr_bool(g, !neutral);
    if (!exprs_contain(members, member)) LIST_PUSH(g->arena, members, member);
  }
  LIST_EACH (member, members) {
    Expr *simpler = is_chain(member) ? beside(g, member, members) : member;
    if (simpler == member) continue;
    members.items[at_member] = members.items[--members.count];
    return join(g, opcode, chain(g, opcode, members), simpler);
  }
  return chain(g, opcode, members);
}

Expr *expr_and(Graph *g, Expr *a, Expr *b) { return join(g, LLVMAnd, a, b); }

Expr *expr_without_conjuncts(Graph *g, Expr *condition, Expr *known) {
  ExprList all = expr_conjuncts(g, condition), dropped = expr_conjuncts(g, known), kept = {0};
  LIST_EACH (conjunct, all)
    if (!exprs_contain(dropped, conjunct)) LIST_PUSH(g->arena, kept, conjunct);
  return chain(g, LLVMAnd, kept);
}

// What two paths share is factored out, so that where they meet again the guard is the one they left with.
Expr *expr_or(Graph *g, Expr *a, Expr *b) {
  if (a->kind == EXPR_CONSTANT || b->kind == EXPR_CONSTANT) return join(g, LLVMOr, a, b);
  Expr *only_a = expr_without_conjuncts(g, a, b), *only_b = expr_without_conjuncts(g, b, a);
  Expr *shared = expr_without_conjuncts(g, a, only_a);
  if (only_a == expr_not(g, only_b)) return shared;
  return expr_and(g, shared, join(g, LLVMOr, only_a, only_b));
}

static Expr *negate(Graph *g, Expr *a) {
  if (a->kind == EXPR_CONSTANT) return expr_bool(g, !expr_is_true(a));
  if (a->kind == EXPR_POSITIVE) return index_at_most(g, a->operands[0], index_constant(g, 0));
  if (a->kind == EXPR_COMPARE)
    return expr_compare(g, predicate_inverse(a->predicate), a->operands[0], a->operands[1]);
  if (expr_is_op(a, LLVMXor) && expr_is_true(a->operands[1])) return a->operands[0];
  if (!is_chain(a)) return graph_binary(g, LLVMXor, a, expr_bool(g, true));
  ExprList members = chain_members(g, a->opcode, a);
  for (unsigned i = 0; i < members.count; i++) members.items[i] = expr_not(g, members.items[i]);
  return chain(g, a->opcode == LLVMAnd ? LLVMOr : LLVMAnd, members);
}

Expr *expr_not(Graph *g, Expr *a) {
  Expr *negation = map_get(&g->negations, a);
  if (!negation) map_put(g->arena, &g->negations, a, negation = negate(g, a));
  return negation;
}

Expr *expr_in_range(Graph *g, Expr *index, Expr *lo, Expr *hi) {
  return expr_and(g, index_at_most(g, lo, index), index_less(g, index, hi));
}
