// Proves claims about indices by refuting their negation: it splits on disjunctions, and hands each case to
// linear elimination, with one unknown for each product of atoms.
#include "passes/formula/graph.h"
#include "passes/formula/linear.h"

#include <stdlib.h>

// A proof that takes more than its share of the graph's work is given up.
enum { MAX_WORK = 20000, MAX_SPLITS = 63, MAX_PRODUCT_ROWS = 120, LARGE = 1 << 30 };

typedef struct Literal {
  Expr *condition;
  uint64_t reasons; // a bit for each enclosing case that it comes from
} Literal;

typedef struct Prover {
  Graph *g;
  Arena *scratch;
  Map seen;
  ExprList axioms, type_limits;
  bool has_large_constant; // else the limits of wide types cannot matter
  LIST(Literal) literals, clauses;
  ExprList monomials;
  Inequality *rows;
  unsigned row_count;
  uint64_t deadline;
} Prover;

// ---- What the atoms mean

static void explore(Prover *p, Expr *condition);

static void add_axiom(Prover *p, Expr *axiom) {
  if (expr_is_true(axiom)) return;
  LIST_PUSH(p->scratch, p->axioms, axiom);
  explore(p, axiom);
}

static Expr *implies(Graph *g, Expr *a, Expr *b) { return expr_or(g, expr_not(g, a), b); }

static bool is_small_and_linear(Graph *g, Expr *index) {
  Terms terms = index_terms(g, index);
  LIST_EACH (term, terms)
    if (term.atoms.count > 1 || term.coefficient >= LARGE || term.coefficient <= -LARGE) return false;
  return true;
}

static void describe_division(Prover *p, Expr *quotient, Expr *a, Expr *b, bool rounds_down) {
  Graph *g = p->g;
  Expr *zero = index_constant(g, 0), *rest = index_sub(g, a, index_mul(g, quotient, b));
  Expr *natural = expr_in_range(g, rest, zero, b);
  if (!expr_is_op(quotient, LLVMSDiv) && !is_small_and_linear(g, a)) return; // a hash, which wraps
  if (rounds_down) {
    add_axiom(p, natural);
    return;
  }
  if (!expr_is_integer(b, NULL))
    natural = expr_and(g, natural, expr_in_range(g, quotient, zero, index_offset(g, a, 1)));
  Expr *divides = index_less(g, zero, b);
  add_axiom(p, implies(g, expr_and(g, divides, index_at_most(g, zero, a)), natural));
  if (!expr_is_op(quotient, LLVMSDiv)) return;
  Expr *negative =
      expr_and(g, expr_in_range(g, index_scale(g, rest, -1), zero, b), index_at_most(g, quotient, zero));
  add_axiom(p, implies(g, expr_and(g, divides, index_at_most(g, a, zero)), negative));
}

static void describe_extension(Prover *p, Expr *atom) {
  Graph *g = p->g;
  unsigned width = expr_integer_width(atom->operands[0]);
  if (width > 32) return;
  int64_t count = (int64_t)(1ULL << width), lo = atom->opcode == LLVMSExt ? -count / 2 : 0;
  Expr *limits = expr_in_range(g, atom, index_constant(g, lo), index_constant(g, lo + count));
  if (width < 32)
    add_axiom(p, limits);
  else
    LIST_PUSH(p->scratch, p->type_limits, limits);
  if (!lo) add_axiom(p, index_at_most(g, index_constant(g, 0), atom));
}

static void describe_operation(Prover *p, Expr *atom) {
  Graph *g = p->g;
  Expr *a = atom->operands[0], *b = atom->operands[atom->count - 1], *zero = index_constant(g, 0);
  int64_t constant = -1;
  expr_is_integer(b, &constant);
  switch (atom->opcode) {
  case LLVMSExt:
  case LLVMZExt: describe_extension(p, atom); break;
  case LLVMSDiv:
  case LLVMUDiv:
    describe_division(p, atom, a, b, false);
    if (atom->opcode == LLVMUDiv && constant > 1) add_axiom(p, index_at_most(g, zero, atom));
    break;
  case LLVMSRem:
    add_axiom(p, implies(g, index_less(g, zero, b),
                         index_equal(g, atom, index_sub(g, a, index_mul(g, index_div(g, a, b), b)))));
    break;
  case LLVMURem: add_axiom(p, implies(g, index_less(g, zero, b), expr_in_range(g, atom, zero, b))); break;
  case LLVMAShr:
  case LLVMLShr:
    if (constant <= 0 || constant > 30) break;
    describe_division(p, atom, a, index_constant(g, (int64_t)(1ULL << (uint64_t)constant)),
                      atom->opcode == LLVMAShr);
    if (atom->opcode == LLVMLShr) add_axiom(p, index_at_most(g, zero, atom));
    break;
  case LLVMAnd:
    if (constant >= 0 && constant < INT64_MAX)
      add_axiom(p, expr_in_range(g, atom, zero, index_offset(g, b, 1)));
    break;
  default: break;
  }
}

// One element that is loaded under two guards has one value where both hold.
static void describe_guarded_load(Prover *p, Expr *atom) {
  Graph *g = p->g;
  Expr *load = atom->kind == EXPR_OP && atom->count == 1 ? atom->operands[0] : atom;
  if (load->kind != EXPR_LOAD || expr_is_true(load->operands[LOAD_GUARD])) return;
  Expr *plain =
      expr_load(g, load->type, load->operands[LOAD_ARRAY], load->operands[LOAD_OFFSET], expr_bool(g, true));
  add_axiom(p,
            implies(g, load->operands[LOAD_GUARD], index_equal(g, atom, expr_replace(g, atom, load, plain))));
}

static void describe_atom(Prover *p, Expr *atom) {
  Graph *g = p->g;
  Expr *const *x = atom->operands;
  if (atom->kind == EXPR_VARIABLE && atom->lo) add_axiom(p, index_at_most(g, atom->lo, atom));
  if (atom->kind == EXPR_VARIABLE && atom->hi) add_axiom(p, index_less(g, atom, atom->hi));
  if (atom->kind == EXPR_OP) describe_operation(p, atom);
  if (atom->kind == EXPR_SELECT) {
    add_axiom(p, implies(g, x[SELECT_CONDITION], index_equal(g, atom, x[SELECT_THEN])));
    add_axiom(p, expr_or(g, x[SELECT_CONDITION], index_equal(g, atom, x[SELECT_OTHERWISE])));
  }
  if (atom->kind == EXPR_MIN || atom->kind == EXPR_MAX) {
    int64_t sign = atom->kind == EXPR_MIN ? 1 : -1;
    Expr *zero = index_constant(g, 0);
    Expr *first = index_scale(g, index_sub(g, x[0], atom), sign),
         *second = index_scale(g, index_sub(g, x[1], atom), sign);
    add_axiom(p, expr_and(g, index_at_most(g, zero, first), index_at_most(g, zero, second)));
    add_axiom(p, expr_or(g, index_at_most(g, first, zero), index_at_most(g, second, zero)));
  }
  describe_guarded_load(p, atom);
}

static bool is_small_leaf(Expr *e) {
  int64_t value;
  return e->kind == EXPR_ARGUMENT ? expr_integer_width(e)
                                  : expr_is_integer(e, &value) && value > -LARGE && value < LARGE;
}

// Arguments compared as data, as in `if (n == 0) return`. Null for any other condition.
static Expr *as_inequalities(Graph *g, Expr *e) {
  if (e->kind != EXPR_COMPARE || !is_small_leaf(e->operands[0]) || !is_small_leaf(e->operands[1]))
    return NULL;
  bool is_unsigned = e->predicate >= LLVMIntUGT && e->predicate <= LLVMIntULE;
  LLVMOpcode extension = is_unsigned ? LLVMZExt : LLVMSExt;
  Expr *a = expr_unary(g, extension, e->operands[0], g->index),
       *b = expr_unary(g, extension, e->operands[1], g->index);
  Expr *zero = index_constant(g, 0), *meaning = index_compare(g, e->predicate, a, b);
  return is_unsigned ? implies(g, expr_and(g, index_at_most(g, zero, a), index_at_most(g, zero, b)), meaning)
                     : meaning;
}

static bool is_new(Prover *p, Expr *e) {
  if (map_get(&p->seen, e)) return false;
  map_put(p->scratch, &p->seen, e, e);
  return true;
}

static void explore(Prover *p, Expr *condition) {
  if (!is_new(p, condition)) return;
  if (expr_is_op(condition, LLVMAnd) || expr_is_op(condition, LLVMOr)) {
    explore(p, condition->operands[0]);
    explore(p, condition->operands[1]);
  }
  Expr *meaning = as_inequalities(p->g, condition);
  if (meaning) explore(p, meaning);
  if (condition->kind != EXPR_POSITIVE) return;
  Terms terms = index_terms(p->g, condition->operands[0]);
  LIST_EACH (term, terms) {
    p->has_large_constant |= term.coefficient >= LARGE || term.coefficient <= -LARGE;
    LIST_EACH (atom, term.atoms)
      if (is_new(p, atom)) describe_atom(p, atom);
  }
}

// ---- One case

// Adds `index >= least`.
static void add_row(Prover *p, Expr *index, int64_t least, uint64_t reasons) {
  Inequality row = {.constant = -least, .reasons = reasons};
  Terms terms = index_terms(p->g, index);
  LIST_EACH (term, terms) {
    if (!term.atoms.count && __builtin_sub_overflow(term.coefficient, least, &row.constant)) return;
    if (!term.atoms.count) continue;
    Expr *monomial = term.atoms.count == 1 ? term.atoms.items[0] : index_of_term(p->g, (Term){1, term.atoms});
    unsigned column = 0;
    while (column < p->monomials.count && p->monomials.items[column] != monomial) column++;
    if (column == LINEAR_MAX_COLUMNS) return;
    if (column == p->monomials.count) LIST_PUSH(p->scratch, p->monomials, monomial);
    row.coefficients[column] = term.coefficient;
  }
  if (p->row_count < LINEAR_MAX_ROWS) p->rows[p->row_count++] = row;
}

static bool refute_rows(Prover *p, uint64_t *reasons) {
  p->g->work += p->row_count;
  return linear_refute(p->rows, p->row_count, p->monomials.count, reasons);
}

typedef struct Sign {
  int64_t least; // 1, 0, or -1 if the atom may be negative
  uint64_t reasons;
} Sign;

static Sign sign_of(Prover *p, Map *known, Expr *atom) {
  Sign *sign = map_get(known, atom);
  if (sign) return *sign;
  sign = ARENA_NEW(p->scratch, Sign, 1);
  unsigned count = p->row_count;
  for (sign->least = 1; sign->least >= 0; sign->least--) {
    add_row(p, index_scale(p->g, atom, -1), 1 - sign->least, 0);
    bool refuted = refute_rows(p, &sign->reasons);
    p->row_count = count;
    if (refuted) break;
  }
  map_put(p->scratch, known, atom, sign);
  return *sign;
}

static bool is_small_linear_fact_about(Prover *p, Expr *fact, Expr *atom) {
  if (fact->kind != EXPR_POSITIVE || !is_small_and_linear(p->g, fact->operands[0])) return false;
  Terms terms = index_terms(p->g, fact->operands[0]);
  LIST_EACH (term, terms)
    if (exprs_contain(term.atoms, atom)) return true;
  return false;
}

// From i < M and N > 0 comes i*N + N <= M*N: what is known of one factor, times the others.
static void multiply_facts(Prover *p, Map *signs, Expr *monomial, Expr *atom) {
  Graph *g = p->g;
  Expr *others = index_whole_part(g, monomial, atom);
  Sign sign = {.least = 1};
  ExprList factors = index_terms(g, others).items[0].atoms;
  LIST_EACH (factor, factors) {
    Sign own = sign_of(p, signs, factor);
    if (own.least < 0) return;
    sign = (Sign){sign.least * own.least, sign.reasons | own.reasons};
  }
  LIST_EACH (fact, p->literals) {
    if (p->row_count >= MAX_PRODUCT_ROWS || !is_small_linear_fact_about(p, fact.condition, atom)) continue;
    Expr *product =
        index_mul(g, index_offset(g, fact.condition->operands[0], -1), index_offset(g, others, -sign.least));
    add_row(p, product, 0, fact.reasons | sign.reasons);
  }
}

static bool refute_with_products(Prover *p, uint64_t *reasons) {
  unsigned count = p->row_count, columns = p->monomials.count;
  Map signs = {0};
  bool refuted = false;
  // The second round follows the products that the first brought in.
  for (unsigned round = 0, at = 0; round < 2 && !refuted; round++) {
    unsigned before = p->row_count;
    for (unsigned end = p->monomials.count; at < end; at++) {
      Expr *monomial = p->monomials.items[at];
      ExprList atoms = index_terms(p->g, monomial).items[0].atoms;
      if (atoms.count > 1)
        LIST_EACH (atom, atoms) multiply_facts(p, &signs, monomial, atom);
    }
    refuted = p->row_count > before && refute_rows(p, reasons);
  }
  p->row_count = count;
  p->monomials.count = columns;
  return refuted;
}

// ---- The search

// False where the condition contradicts an earlier one outright.
static bool assume(Prover *p, Expr *condition, uint64_t because, uint64_t *reasons) {
  if (expr_is_op(condition, LLVMAnd))
    return assume(p, condition->operands[0], because, reasons) &&
           assume(p, condition->operands[1], because, reasons);
  *reasons = because;
  if (condition->kind == EXPR_CONSTANT) return expr_is_true(condition);
  if (expr_is_op(condition, LLVMOr)) {
    LIST_PUSH(p->scratch, p->clauses, (Literal){condition, because});
    return true;
  }
  Expr *negation = expr_not(p->g, condition);
  LIST_EACH (literal, p->literals) {
    *reasons = because | literal.reasons;
    if (literal.condition == condition || literal.condition == negation)
      return literal.condition == condition;
  }
  LIST_PUSH(p->scratch, p->literals, (Literal){condition, because});
  if (condition->kind == EXPR_POSITIVE) add_row(p, condition->operands[0], 1, because);
  Expr *meaning = as_inequalities(p->g, condition);
  return !meaning || assume(p, meaning, because, reasons);
}

static bool refute(Prover *p, unsigned split, uint64_t *reasons) {
  if (++p->g->work > p->deadline) return false;
  if (refute_rows(p, reasons)) return true;
  if (split == p->clauses.count || split == MAX_SPLITS) return refute_with_products(p, reasons);
  Literal clause = p->clauses.items[split];
  ExprList cases = expr_disjuncts(p->g, clause.condition);
  uint64_t own = 1ULL << split, all = 0;
  Prover saved = *p;
  LIST_EACH (one, cases) {
    bool refuted = !assume(p, one, clause.reasons | own, reasons) || refute(p, split + 1, reasons);
    p->literals.count = saved.literals.count;
    p->clauses.count = saved.clauses.count;
    p->monomials.count = saved.monomials.count;
    p->row_count = saved.row_count;
    // A refutation that did not use this case serves for the others too.
    if (!refuted || !(*reasons & own)) return refuted;
    all |= *reasons;
  }
  *reasons = all & ~own;
  return true;
}

static bool prove(Graph *g, Expr *given, Expr *claim) {
  Prover p = {g, .scratch = arena_create(), .deadline = g->work + MAX_WORK};
  p.rows = ARENA_NEW(p.scratch, Inequality, LINEAR_MAX_ROWS);
  add_axiom(&p, expr_not(g, claim));
  add_axiom(&p, given);
  if (p.has_large_constant)
    LIST_EACH (limits, p.type_limits) LIST_PUSH(p.scratch, p.axioms, limits);
  uint64_t reasons;
  bool refuted = false;
  LIST_EACH (axiom, p.axioms) refuted = refuted || !assume(&p, axiom, 0, &reasons);
  refuted = refuted || refute(&p, 0, &reasons);
  arena_destroy(p.scratch);
  return refuted;
}

bool range_proves(Graph *g, Expr *given, Expr *claim) {
  if (expr_is_true(claim) || claim == given) return true;
  if (expr_is_op(claim, LLVMAnd))
    return range_proves(g, given, claim->operands[1]) && range_proves(g, given, claim->operands[0]);
  if (graph_is_exhausted(g)) return false;
  Map *answers = map_get(&g->proofs, given);
  if (!answers) map_put(g->arena, &g->proofs, given, answers = ARENA_NEW(g->arena, Map, 1));
  Expr *answer = map_get(answers, claim);
  if (!answer) map_put(g->arena, answers, claim, answer = expr_bool(g, prove(g, given, claim)));
  return expr_is_true(answer);
}
