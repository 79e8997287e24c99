// A write that meets itself in other iterations is given elements that are the same in all of them: its hull.
#include "passes/raise/raiser.h"

#include <stdlib.h>

// Beyond this, a constant stride is taken for the length of a row, and not for the step of a window.
enum { MAX_WINDOW_STEP = 8 };

static Expr *loop_variable(const Summary *s) { return s->loop->scope.variable; }

// ---- Windows

typedef struct Slide {
  unsigned position;
  Expr *step; // how far along that variable each iteration moves, or null
} Slide;

// As `if (i * stride + j < N)` does, which shows that the sum of the two is one index.
static bool is_clipped(Raiser *r, Expr *inner, Expr *variable, Expr *step) {
  ExprList limits = limits_of(r, inner->hi, EXPR_MIN);
  LIST_EACH (limit, limits)
    if (!expr_depends_on(index_add(r->g, limit, index_mul(r->g, step, variable)), variable)) return true;
  return false;
}

// Along the coarsest variable that will do.
static Slide find_slide(Summary *s, const Store *store) {
  Graph *g = s->r->g;
  Expr *stride = index_coefficient(g, store->offset, loop_variable(s));
  Slide best = {0};
  LIST_EACH (inner, store->variables) {
    Expr *own = index_coefficient(g, store->offset, inner);
    Expr *step = stride && own ? index_exact_quotient(g, stride, own) : NULL;
    if (!step || expr_is_zero(step) || (best.step && order_strides(g, best.step, step) >= 0)) continue;
    if (expr_is_integer(step, NULL) ||
        (expr_is_known_at_launch(step) && is_clipped(s->r, inner, loop_variable(s), step)))
      best = (Slide){at_inner, step};
  }
  return best;
}

// Whether it only adds to its element, and so can be an atomic update.
static bool is_plain_sum(Summary *s, const Store *store) {
  if (!expr_is_op(store->value, LLVMFAdd) && !expr_is_op(store->value, LLVMAdd)) return false;
  for (unsigned i = 0; i < 2; i++) {
    Expr *old = store->value->operands[i];
    if (inherited_array(s->r, &s->loop->scope, old) && old->operands[LOAD_OFFSET] == store->offset &&
        !expr_depends_on(store->value->operands[!i], s->loop->scope.marker))
      return true;
  }
  return false;
}

bool has_dilated_taps(Summary *s, const Store *store) {
  Graph *g = s->r->g;
  Expr *variable = loop_variable(s), *stride = index_coefficient(g, store->offset, variable);
  if (!variable->hi->reads_memory || !stride || expr_is_zero(stride) || !is_plain_sum(s, store)) return false;
  LIST_EACH (inner, store->variables) {
    Expr *own = index_coefficient(g, store->offset, inner),
         *ratio = own ? index_exact_quotient(g, own, stride) : NULL;
    int64_t dilation;
    if (ratio && expr_is_integer(ratio, &dilation) && llabs(dilation) > 1 &&
        llabs(dilation) <= MAX_WINDOW_STEP)
      return true;
  }
  return false;
}

bool adds_overlapping_windows(Summary *s, const Store *store) {
  Raiser *r = s->r;
  if (!store_depends_on(store, s->loop->scope.marker)) return false;
  Slide slide = find_slide(s, store);
  if (!slide.step) return has_dilated_taps(s, store);
  Expr *inner = store->variables.items[slide.position], *width = index_sub(r->g, inner->hi, inner->lo);
  int64_t step, unit = 0;
  Terms terms = index_terms(r->g, width);
  LIST_EACH (term, terms) unit = greatest_common_divisor(unit, term.coefficient);
  if (width->reads_memory ||
      (expr_is_integer(slide.step, &step) && (step < 0 || step > MAX_WINDOW_STEP * unit)))
    return false;
  Expr *given = expr_and(r->g, s->loop->scope.facts, store_domain(r, store));
  return !is_known(r, given, index_at_most(r->g, width, slide.step));
}

// ---- Divisions

// With these signs a quotient rises with the loop, so the iterations that share one are a range.
static void require_positive(Summary *s, Footprint *footprint, Expr *number, const char *role) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Expr *given = expr_and(g, s->loop->scope.facts, store_domain(r, &footprint->once)),
       *claim = index_less(g, index_constant(g, 0), number);
  const char *text = arena_printf(r->arena, "the %s %s must be positive", role, expr_text(g, number));
  if (expr_is_known_at_launch(claim) && !is_negative_stride(g, number) &&
      (is_known(r, given, claim) || require(r, given, claim, ANY_LOOPS, text)))
    footprint->signs = expr_and(g, footprint->signs, claim);
}

static bool is_division_of_iteration(const Summary *s, Expr *e) {
  return (expr_is_op(e, LLVMSDiv) || expr_is_op(e, LLVMSRem)) && newest_variable(e) == loop_variable(s);
}

// `y[i / 2]` is `y[x]`, for the one x that is i / 2.
static void pin(Summary *s, Footprint *footprint, Expr *division) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Store *store = &footprint->always;
  Expr *pinned = expr_fresh_variable(g, division, index_offset(g, division, 1));
  Expr *offset = expr_replace(g, store->offset, division, pinned);
  if (offset == store->offset) return;
  *store = with_outer_variable(r, *store, pinned);
  store->offset = offset;
  LIST_PUSH(r->arena, footprint->divisions, division);
  require_positive(s, footprint, division->operands[1], "divisor");
  Expr *slope = index_coefficient(g, division->operands[0], loop_variable(s));
  if (slope) require_positive(s, footprint, slope, "factor");
}

// A window that starts with the iteration's chunk is solved as `i / W * W`, also where the C has `i - i % W`.
static Expr *with_quotients(Summary *s, Footprint *footprint, Expr *bound) {
  Graph *g = s->r->g;
  ExprList operations = expr_collect(g, bound, EXPR_OP);
  LIST_EACH (operation, operations) {
    if (!is_division_of_iteration(s, operation) || operation->reads_memory) continue;
    Expr *a = operation->operands[0], *b = operation->operands[1];
    require_positive(s, footprint, b, "divisor");
    if (operation->opcode == LLVMSRem)
      bound = expr_replace(g, bound, operation, index_sub(g, a, index_mul(g, index_div(g, a, b), b)));
  }
  return bound;
}

static void put_quotients_in_bounds(Summary *s, Footprint *footprint) {
  Store *store = &footprint->write.store;
  for (unsigned i = 0; i < store->variables.count; i++) {
    Expr *own = store->variables.items[i];
    Expr *lo = with_quotients(s, footprint, own->lo), *hi = with_quotients(s, footprint, own->hi);
    if (lo != own->lo || hi != own->hi) *store = with_range(s->r, *store, i, lo, hi);
  }
}

static void pin_divisions(Summary *s, Footprint *footprint) {
  Terms terms = index_terms(s->r->g, footprint->always.offset);
  LIST_EACH (term, terms)
    LIST_EACH (atom, term.atoms)
      if (is_division_of_iteration(s, atom)) pin(s, footprint, atom);
}

// ---- Ranges

// Whether a run of this length along the variable is a whole part of each coarser step in the offset.
static bool fits_in_rows(Graph *g, Expr *offset, Expr *variable, Expr *length) {
  Expr *stride = index_coefficient(g, offset, variable);
  if (!stride) return false;
  Terms terms = index_terms(g, index_sub(g, offset, index_mul(g, stride, variable)));
  LIST_EACH (term, terms) {
    Term factor = {.coefficient = term.coefficient};
    LIST_EACH (atom, term.atoms)
      if (!atom->free.count) LIST_PUSH(graph_arena(g), factor.atoms, atom);
    Expr *other = index_of_term(g, factor);
    if (factor.atoms.count < term.atoms.count && !index_exact_quotient(g, stride, other) &&
        !index_exact_quotient(g, other, index_mul(g, stride, length)))
      return false;
  }
  return true;
}

// Where the C clips a window to a row, the hull may as well start with the row, wherever the first window
// does.
static Expr *start_of_row(Summary *s, const Store *store, Expr *own, Expr *lo, Expr *hi) {
  Raiser *r = s->r;
  ExprList starts = limits_of(r, own->lo, EXPR_MAX), ends = limits_of(r, hi, EXPR_MIN);
  LIST_EACH (start, starts)
    LIST_EACH (end, ends)
      if (!expr_depends_on(start, loop_variable(s)) && !start->reads_memory &&
          fits_in_rows(r->g, store->offset, own, index_sub(r->g, end, start)))
        return start;
  return lo;
}

// `(M * N - 1) / N + 1` is M, where both are positive.
static Expr *without_exact_division(Graph *g, Expr *facts, Expr *hi) {
  Expr *last = index_offset(g, hi, -1);
  Expr *count = expr_is_op(last, LLVMSDiv)
                    ? index_exact_quotient(g, index_offset(g, last->operands[0], 1), last->operands[1])
                    : NULL;
  return count && range_proves(g, facts, index_at_most(g, hi, count)) ? count : hi;
}

// The C loads a bound such as `len[j]` only for a j that some iteration has.
static void guard_inner_bounds(Summary *s, Store *store, unsigned position, Expr *within) {
  Raiser *r = s->r;
  Expr *facts =
      expr_and(r->g, s->loop->scope.parent->facts, range_facts(r->g, store->variables.items, position + 1));
  for (unsigned i = position + 1; i < store->variables.count; i++) {
    Expr *inner = store->variables.items[i], *own = store->variables.items[position];
    if (!loads_by(r, inner->lo, own) && !loads_by(r, inner->hi, own)) continue;
    Expr *reached = holds_sometime(s, loop_variable(s), within, facts);
    *store = with_range(r, *store, i, expr_guard_loads(r->g, inner->lo, reached),
                        expr_guard_loads(r->g, inner->hi, reached));
  }
}

// The variable over every value that it has in any iteration, with a guard for those that it has in this one.
static bool widen(Summary *s, Footprint *footprint, unsigned position) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Store *store = &footprint->always;
  const Scope *scope = &s->loop->scope;
  Expr *variable = scope->variable, *own = store->variables.items[position];
  if (!expr_depends_on(own->lo, variable) && !expr_depends_on(own->hi, variable)) return true;
  Expr *lo = range_lowest(g, own->lo, variable, variable->lo, variable->hi);
  Expr *hi = range_highest(g, own->hi, variable, variable->lo, variable->hi);
  if (!lo || !hi) return false;
  Expr *needs = expr_and(g, footprint->signs, launch_part(r, index_less(g, own->lo, own->hi)));
  Expr *within = expr_and(g, needs, split_range(r, own));
  store->guard = expr_and(g, expr_guard_loads(g, store->guard, within), within);
  Expr *runs = range_decide(g, scope->parent->facts, index_less(g, variable->lo, variable->hi));
  Expr *facts = lo->reads_memory || hi->reads_memory ? scope->parent->facts : scope->facts;
  facts = expr_and(g, facts, needs);
  lo = range_simplify(g, facts, expr_guard_loads(g, lo, runs));
  hi = without_exact_division(g, facts, range_simplify(g, facts, expr_guard_loads(g, hi, runs)));
  *store = with_range(r, *store, position, start_of_row(s, store, own, lo, hi), hi);
  guard_inner_bounds(s, store, position, expr_at(g, within, own, store->variables.items[position]));
  return true;
}

bool hold_still(Summary *s, Footprint *footprint) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Store *store = &footprint->always;
  footprint->signs = expr_bool(g, true);
  put_quotients_in_bounds(s, footprint);
  *store = footprint->write.store;
  store->value = footprint->once.value;
  ExprList variables = store->variables;
  pin_divisions(s, footprint);
  // `y[i + j]` stays where it is as i runs, if j is counted from the start of y.
  Slide slide = {.step = index_constant(g, 0)};
  if (expr_depends_on(store->offset, loop_variable(s))) slide = find_slide(s, store);
  if (!slide.step) return false;
  Expr *shift = index_mul(g, slide.step, loop_variable(s));
  if (!expr_is_zero(shift)) *store = shift_variable(r, *store, slide.position, shift);
  for (unsigned i = 0; i < store->variables.count; i++)
    if (!widen(s, footprint, i)) return false;
  LIST_EACH (variable, store->variables)
    LIST_PUSH(r->arena, footprint->point,
              at_variable == slide.position ? index_sub(g, variable, shift) : variable);
  Store hull = *store;
  hull.guard = invariant_part(s, hull.guard);
  return (store->variables.items == variables.items && hull.guard == store->guard) ||
         is_one_to_one(r, &hull, s->loop->scope.facts);
}
