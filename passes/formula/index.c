// Indices as polynomials. The laws used for sums and products hold modulo 2^64 too, so i64 data obeys them.
#include "passes/formula/graph.h"

#include <stdlib.h>

// Beyond these a polynomial is kept whole, as an atom of the next, so that none grows exponentially.
enum { MAX_TERMS = 64, MAX_DEGREE = 7, FEW_TERMS = 4 };

static int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static int64_t wrapping_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

Expr *index_constant(Graph *g, int64_t value) {
  return expr_constant(g, LLVMConstInt(g->index, (uint64_t)value, true));
}

static void add_factors(Graph *g, Term *term, Expr *e) {
  if (expr_is_op(e, LLVMMul)) add_factors(g, term, e->operands[0]);
  Expr *factor = expr_is_op(e, LLVMMul) ? e->operands[1] : e;
  if (!expr_is_integer(factor, &term->coefficient)) LIST_PUSH(g->arena, term->atoms, factor);
}

static void add_terms(Graph *g, Terms *terms, Expr *e) {
  if (expr_is_op(e, LLVMAdd)) add_terms(g, terms, e->operands[0]);
  Term term = {.coefficient = 1};
  add_factors(g, &term, expr_is_op(e, LLVMAdd) ? e->operands[1] : e);
  term.atoms.capacity = term.atoms.count;
  if (term.coefficient) LIST_PUSH(g->arena, *terms, term);
}

Terms index_terms(Graph *g, Expr *index) {
  Terms *terms = map_get(&g->terms, index);
  if (terms) return *terms;
  terms = ARENA_NEW(g->arena, Terms, 1);
  add_terms(g, terms, index);
  terms->capacity = terms->count; // a caller that adds to the list gets a copy
  map_put(g->arena, &g->terms, index, terms);
  return *terms;
}

int64_t index_constant_part(Graph *g, Expr *index) {
  Terms terms = index_terms(g, index);
  return terms.count && !terms.items[terms.count - 1].atoms.count ? terms.items[terms.count - 1].coefficient
                                                                  : 0;
}

Expr *index_of_term(Graph *g, Term term) {
  Expr *product = NULL;
  LIST_EACH (atom, term.atoms) product = product ? graph_binary(g, LLVMMul, product, atom) : atom;
  if (!product || !term.coefficient) return index_constant(g, term.coefficient);
  return term.coefficient == 1 ? product
                               : graph_binary(g, LLVMMul, product, index_constant(g, term.coefficient));
}

// By falling degree, then by atoms: an order that products keep, as long division needs.
static int order_monomials(const void *left, const void *right) {
  const ExprList *a = &((const Term *)left)->atoms, *b = &((const Term *)right)->atoms;
  if (a->count != b->count) return a->count > b->count ? -1 : 1;
  for (unsigned i = 0; i < a->count; i++)
    if (a->items[i] != b->items[i]) return expr_order(a->items[i], b->items[i]);
  return 0;
}

static Expr *sum_terms(Graph *g, Term *terms, unsigned count) {
  qsort(terms, count, sizeof *terms, order_monomials);
  Expr *sum = NULL;
  for (unsigned i = 0; i < count;) {
    Term term = terms[i];
    for (i++; i < count && !order_monomials(&term, &terms[i]); i++)
      term.coefficient = wrapping_add(term.coefficient, terms[i].coefficient);
    if (term.coefficient)
      sum = sum ? graph_binary(g, LLVMAdd, sum, index_of_term(g, term)) : index_of_term(g, term);
  }
  return sum ? sum : index_constant(g, 0);
}

static Terms terms_within(Graph *g, Expr *e, unsigned most, unsigned degree) {
  Terms terms = index_terms(g, e);
  if (terms.count <= most && (!terms.count || terms.items[0].atoms.count <= degree)) return terms;
  return index_terms(g, graph_binary(g, LLVMOr, e, index_constant(g, 0)));
}

static Expr *add_multiple(Graph *g, Expr *a, Expr *b, int64_t factor) {
  Terms left = terms_within(g, a, MAX_TERMS, 2 * MAX_DEGREE),
        right = terms_within(g, b, MAX_TERMS, 2 * MAX_DEGREE);
  Term terms[2 * MAX_TERMS];
  unsigned count = 0;
  LIST_EACH (term, left) terms[count++] = term;
  LIST_EACH (term, right) terms[count++] = (Term){wrapping_mul(term.coefficient, factor), term.atoms};
  return sum_terms(g, terms, count);
}

Expr *index_add(Graph *g, Expr *a, Expr *b) { return add_multiple(g, a, b, 1); }
Expr *index_sub(Graph *g, Expr *a, Expr *b) { return add_multiple(g, a, b, -1); }
Expr *index_offset(Graph *g, Expr *a, int64_t by) { return index_add(g, a, index_constant(g, by)); }
Expr *index_scale(Graph *g, Expr *a, int64_t by) { return add_multiple(g, index_constant(g, 0), a, by); }

static Term multiply_terms(Graph *g, Term a, Term b) {
  Term product = {wrapping_mul(a.coefficient, b.coefficient), a.atoms};
  LIST_EACH (atom, b.atoms) LIST_PUSH(g->arena, product.atoms, atom);
  if (b.atoms.count) sort_exprs(product.atoms);
  return product;
}

Expr *index_mul(Graph *g, Expr *a, Expr *b) {
  Terms left = terms_within(g, a, MAX_TERMS, MAX_DEGREE);
  unsigned room = MAX_TERMS / (left.count ? left.count : 1);
  // In an index, one factor is short.
  Terms right = terms_within(g, b, left.count > FEW_TERMS && room > FEW_TERMS ? FEW_TERMS : room, MAX_DEGREE);
  Term terms[MAX_TERMS];
  unsigned count = 0;
  LIST_EACH (x, left)
    LIST_EACH (y, right) terms[count++] = multiply_terms(g, x, y);
  return sum_terms(g, terms, count);
}

static bool divide_term(Graph *g, Term term, Term divisor, Term *quotient) {
  if (term.coefficient == INT64_MIN || term.coefficient % divisor.coefficient) return false;
  *quotient = (Term){.coefficient = term.coefficient / divisor.coefficient};
  unsigned used = 0;
  LIST_EACH (atom, term.atoms) {
    if (used < divisor.atoms.count && atom == divisor.atoms.items[used])
      used++;
    else
      LIST_PUSH(g->arena, quotient->atoms, atom);
  }
  return used == divisor.atoms.count;
}

Expr *index_whole_part(Graph *g, Expr *index, Expr *divisor) {
  Terms by = index_terms(g, divisor);
  Expr *quotient = index_constant(g, 0);
  bool divided = by.count;
  for (unsigned steps = 0; divided && steps < 2 * MAX_TERMS; steps++) {
    Terms left = index_terms(g, index);
    Term part;
    divided = false;
    for (unsigned i = 0; i < left.count && !divided; i++)
      divided = divide_term(g, left.items[i], by.items[0], &part);
    if (!divided) break;
    quotient = index_add(g, quotient, index_of_term(g, part));
    index = index_sub(g, index, index_mul(g, index_of_term(g, part), divisor));
  }
  return quotient;
}

Expr *index_exact_quotient(Graph *g, Expr *index, Expr *divisor) {
  Expr *quotient = index_whole_part(g, index, divisor);
  return !expr_is_zero(divisor) && index_mul(g, quotient, divisor) == index ? quotient : NULL;
}

Expr *index_coefficient(Graph *g, Expr *index, Expr *variable) {
  Expr *coefficient = index_whole_part(g, index, variable);
  Expr *rest = index_sub(g, index, index_mul(g, coefficient, variable));
  return expr_depends_on(coefficient, variable) || expr_depends_on(rest, variable) ? NULL : coefficient;
}

// Nothing is cancelled here: these also divide i64 data, whose products wrap.
static Expr *divide(Graph *g, LLVMOpcode opcode, Expr *a, Expr *b) {
  int64_t x, y;
  if (!expr_is_integer(b, &y)) return expr_is_zero(a) ? a : graph_binary(g, opcode, a, b);
  if (y >= -1 && y <= 1) return index_scale(g, a, opcode == LLVMSDiv ? y : 0);
  if (expr_is_integer(a, &x)) return index_constant(g, opcode == LLVMSDiv ? x / y : x % y);
  return graph_binary(g, opcode, a, b);
}

Expr *index_div(Graph *g, Expr *a, Expr *b) { return divide(g, LLVMSDiv, a, b); }
Expr *index_rem(Graph *g, Expr *a, Expr *b) { return divide(g, LLVMSRem, a, b); }

static Expr *extremum(Graph *g, ExprKind kind, Expr *a, Expr *b) {
  int64_t x, y = 0;
  if ((expr_is_integer(a, &x) && expr_is_integer(b, &y)) || expr_is_integer(index_sub(g, a, b), &x))
    return (x < y) == (kind == EXPR_MIN) ? a : b;
  if (expr_order(a, b) > 0) return extremum(g, kind, b, a);
  return graph_intern(g, (struct Node){kind, g->index, .operands = (Expr *[]){a, b}, .count = 2});
}

Expr *index_min(Graph *g, Expr *a, Expr *b) { return extremum(g, EXPR_MIN, a, b); }
Expr *index_max(Graph *g, Expr *a, Expr *b) { return extremum(g, EXPR_MAX, a, b); }

int64_t greatest_common_divisor(int64_t a, int64_t b) {
  if (a == INT64_MIN || b == INT64_MIN) return 1;
  return b ? greatest_common_divisor(b, a % b) : llabs(a);
}

Expr *index_less(Graph *g, Expr *a, Expr *b) {
  Expr *excess = index_sub(g, b, a);
  Terms terms = index_terms(g, excess);
  int64_t divisor = 0, constant = 0;
  LIST_EACH (term, terms) {
    if (term.atoms.count)
      divisor = greatest_common_divisor(divisor, term.coefficient);
    else
      constant = term.coefficient;
  }
  if (!divisor) return expr_bool(g, constant > 0);
  if (divisor > 1) {
    excess =
        index_whole_part(g, index_sub(g, excess, index_constant(g, constant)), index_constant(g, divisor));
    excess = index_offset(g, excess, (constant / divisor) + (constant % divisor > 0));
  }
  return graph_intern(g, (struct Node){EXPR_POSITIVE, g->boolean, .operands = &excess, .count = 1});
}

Expr *index_at_most(Graph *g, Expr *a, Expr *b) { return index_less(g, a, index_offset(g, b, 1)); }
Expr *index_equal(Graph *g, Expr *a, Expr *b) {
  return expr_and(g, index_at_most(g, a, b), index_at_most(g, b, a));
}

Expr *index_compare(Graph *g, unsigned predicate, Expr *a, Expr *b) {
  switch (predicate) {
  case LLVMIntEQ: return index_equal(g, a, b);
  case LLVMIntNE: return expr_not(g, index_equal(g, a, b));
  case LLVMIntULT:
  case LLVMIntSLT: return index_less(g, a, b);
  case LLVMIntULE:
  case LLVMIntSLE: return index_at_most(g, a, b);
  default: return index_compare(g, predicate_swapped(predicate), b, a);
  }
}

enum { MOST_LIMITS = 8 };

void index_add_limits(Graph *g, ExprList *limits, Expr *limit, ExprKind kind) {
  Terms terms = index_terms(g, limit);
  LIST_EACH (term, terms) {
    Expr *atom = term.atoms.count == 1 ? term.atoms.items[0] : NULL;
    if (!atom || limits->count > MOST_LIMITS || (atom->kind != EXPR_MIN && atom->kind != EXPR_MAX) ||
        (atom->kind == kind) != (term.coefficient > 0))
      continue;
    for (unsigned i = 0; i < 2; i++)
      index_add_limits(
          g, limits,
          index_add(g, limit, index_scale(g, index_sub(g, atom->operands[i], atom), term.coefficient)), kind);
    return;
  }
  if (!exprs_contain(*limits, limit)) LIST_PUSH(g->arena, *limits, limit);
}
