// Other variables, and other bounds, for the same points.
#include "passes/raise/raiser.h"

Expr *store_ranges(Raiser *r, const Store *store) {
  return range_facts(r->g, store->variables.items, store->variables.count);
}
Expr *store_domain(Raiser *r, const Store *store) {
  return expr_and(r->g, store_ranges(r, store), store->guard);
}

bool store_depends_on(const Store *store, Expr *variable) {
  LIST_EACH (own, store->variables)
    if (expr_depends_on(own->lo, variable) || expr_depends_on(own->hi, variable)) return true;
  return expr_depends_on(store->guard, variable) ||
         (store->offset && expr_depends_on(store->offset, variable)) ||
         expr_depends_on(store->value, variable);
}

bool is_negative_stride(Graph *g, Expr *stride) {
  return !expr_is_zero(stride) && index_terms(g, stride).items[0].coefficient < 0;
}

Store with_outer_variable(Raiser *r, Store store, Expr *variable) {
  ExprList variables = {0};
  LIST_PUSH(r->arena, variables, variable);
  LIST_EACH (inner, store.variables) LIST_PUSH(r->arena, variables, inner);
  store.variables = variables;
  return store;
}

static Store substitute_parts(Raiser *r, Store store, ExprList from, ExprList to) {
  Expr **parts[] = {&store.guard, &store.offset, &store.value};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (*parts[i]) *parts[i] = expr_substitute(r->g, *parts[i], from.items, to.items, from.count);
  return store;
}

Store rebind(Raiser *r, Store store, unsigned position, ExprList variables, Expr *value) {
  Graph *g = r->g;
  ExprList all = {0}, from = {0}, to = {0};
  LIST_EACH (variable, store.variables) {
    Expr *lo = expr_substitute(g, variable->lo, from.items, to.items, from.count);
    Expr *hi = expr_substitute(g, variable->hi, from.items, to.items, from.count);
    Expr *replacement = lo == variable->lo && hi == variable->hi ? variable : expr_fresh_variable(g, lo, hi);
    if (at_variable == position) {
      replacement = value;
      LIST_EACH (added, variables) LIST_PUSH(r->arena, all, added);
    } else {
      LIST_PUSH(r->arena, all, replacement);
    }
    if (replacement->kind == EXPR_VARIABLE) expr_set_name(replacement, variable->name);
    if (replacement == variable) continue;
    LIST_PUSH(r->arena, from, variable);
    LIST_PUSH(r->arena, to, replacement);
  }
  store.variables = all;
  return substitute_parts(r, store, from, to);
}

Store rebind_one(Raiser *r, Store store, unsigned position, Expr *variable, Expr *value) {
  return rebind(r, store, position, (ExprList){&variable, 1, 1}, value);
}

Store with_range(Raiser *r, Store store, unsigned position, Expr *lo, Expr *hi) {
  Expr *variable = expr_fresh_variable(r->g, lo, hi);
  return rebind_one(r, store, position, variable, variable);
}

Store shift_variable(Raiser *r, Store store, unsigned position, Expr *by) {
  Graph *g = r->g;
  Expr *old = store.variables.items[position];
  Expr *variable = expr_fresh_variable(g, index_add(g, old->lo, by), index_add(g, old->hi, by));
  return rebind_one(r, store, position, variable, index_sub(g, variable, by));
}

Store reverse_variable(Raiser *r, Store store, unsigned position) {
  Graph *g = r->g;
  Expr *old = store.variables.items[position], *variable = expr_fresh_variable(g, old->lo, old->hi);
  return rebind_one(r, store, position, variable,
                    index_sub(g, index_offset(g, index_add(g, old->lo, old->hi), -1), variable));
}

bool runs_down(Raiser *r, const Store *store, unsigned position) {
  Expr *start = store->offset;
  for (unsigned i = store->variables.count; --i > position;)
    start = expr_at(r->g, start, store->variables.items[i], store->variables.items[i]->lo);
  Expr *stride = index_coefficient(r->g, start, store->variables.items[position]);
  return stride && is_negative_stride(r->g, stride);
}

Store restrict_store(Raiser *r, Store store, Expr *condition) {
  store.guard = expr_and(r->g, expr_guard_loads(r->g, store.guard, condition), condition);
  store.value = expr_guard_loads(r->g, store.value, condition);
  if (store.offset) store.offset = expr_guard_loads(r->g, store.offset, condition);
  return store;
}

Store guard_later_ranges(Raiser *r, Store store, unsigned position, Expr *condition) {
  for (unsigned i = position + 1; i < store.variables.count; i++) {
    Expr *lo = store.variables.items[i]->lo, *hi = store.variables.items[i]->hi;
    if (lo->reads_memory || hi->reads_memory)
      store = with_range(r, store, i, expr_guard_loads(r->g, lo, condition),
                         expr_guard_loads(r->g, hi, condition));
  }
  return store;
}

Store with_fresh_variables(Raiser *r, Store store) {
  for (unsigned i = 0; i < store.variables.count; i++)
    store = with_range(r, store, i, store.variables.items[i]->lo, store.variables.items[i]->hi);
  return store;
}

Store start_at_zero(Raiser *r, Store store) {
  for (unsigned i = 0; i < store.variables.count; i++) {
    Expr *lo = store.variables.items[i]->lo;
    if (expr_is_known_at_launch(lo) && !expr_is_zero(lo))
      store = shift_variable(r, store, i, index_scale(r->g, lo, -1));
  }
  return store;
}

Store simplify_store(Raiser *r, Expr *facts, Store store) {
  Graph *g = r->g;
  for (unsigned i = 0; i < store.variables.count; i++) {
    Expr *variable = store.variables.items[i];
    Expr *lo = range_simplify(g, facts, variable->lo), *hi = range_simplify(g, facts, variable->hi);
    if (lo != variable->lo || hi != variable->hi) store = with_range(r, store, i, lo, hi);
    facts = expr_and(g, facts, range_facts(g, &store.variables.items[i], 1));
  }
  store.guard = range_simplify(g, facts, store.guard);
  if (store.offset) store.offset = range_simplify(g, facts, store.offset);
  store.value = tidy(r, facts, store.value);
  return store;
}

// ---- Guards into bounds

ExprList limits_of(Raiser *r, Expr *limit, ExprKind kind) {
  ExprList limits = {0};
  index_add_limits(r->g, &limits, limit, kind);
  return limits;
}

typedef struct Limits {
  ExprList lower, upper;
} Limits;

static Expr *within_limits(Graph *g, Expr *x, const Limits *limits, const Expr *const *except) {
  Expr *within = expr_bool(g, true);
  LIST_EACH (lo, limits->lower)
    if (lo && &limits->lower.items[at_lo] != except) within = expr_and(g, within, index_at_most(g, lo, x));
  LIST_EACH (hi, limits->upper)
    if (hi && &limits->upper.items[at_hi] != except) within = expr_and(g, within, index_less(g, x, hi));
  return within;
}

Expr *split_range(Raiser *r, Expr *variable) {
  Limits limits = {limits_of(r, variable->lo, EXPR_MAX), limits_of(r, variable->hi, EXPR_MIN)};
  return within_limits(r->g, variable, &limits, NULL);
}

// Drops the limits that the others imply, the oldest first, and joins the rest.
static Expr *join_limits(Raiser *r, Expr *facts, Limits *limits, bool upper) {
  Graph *g = r->g;
  ExprList *side = upper ? &limits->upper : &limits->lower;
  Expr *x = expr_fresh_variable(g, NULL, NULL), *joined = NULL;
  LIST_EACH (limit, *side) {
    Expr *others = expr_and(g, facts, within_limits(g, x, limits, &side->items[at_limit]));
    bool is_only = !joined && at_limit + 1 == side->count;
    if (!is_only && range_proves(g, others, upper ? index_less(g, x, limit) : index_at_most(g, limit, x)))
      side->items[at_limit] = NULL;
    else
      joined = joined ? (upper ? index_min : index_max)(g, joined, limit) : limit;
  }
  return joined;
}

// That the loops inside the variable at this position run. Null unless it is known at launch.
static Expr *inner_loops_run(Raiser *r, const Store *store, unsigned position) {
  Expr *run = expr_bool(r->g, true);
  for (unsigned i = position + 1; i < store->variables.count; i++)
    run = expr_and(r->g, run, index_less(r->g, store->variables.items[i]->lo, store->variables.items[i]->hi));
  return expr_is_known_at_launch(run) ? run : NULL;
}

// A store that starts at a loaded place needs its loaded length as a range, to be told from its neighbours.
// The C is sure to load that length only if the loops inside run.
static bool takes_loaded_bound(Raiser *r, const Store *store, unsigned position) {
  return store->offset->reads_memory && inner_loops_run(r, store, position);
}

// Whether a conjunct can be evaluated before the variable at this position has a value.
static bool may_bound(Raiser *r, const Store *store, unsigned position, Expr *conjunct) {
  if (conjunct->kind != EXPR_POSITIVE || conjunct->bound.count ||
      (store->offset && conjunct->reads_memory &&
       !(expr_depends_on(store->offset, store->variables.items[position]) &&
         takes_loaded_bound(r, store, position))))
    return false;
  for (unsigned i = 0; i < conjunct->free.count; i++)
    if (!conjunct->free.items[i]->lo) return false;
  for (unsigned i = position + 1; i < store->variables.count; i++)
    if (expr_depends_on(conjunct, store->variables.items[i])) return false;
  return true;
}

static Store tighten_variable(Raiser *r, Expr *facts, Store store, unsigned position) {
  Graph *g = r->g;
  Expr *variable = store.variables.items[position], *used = expr_bool(g, true);
  facts = expr_and(g, facts, range_facts(g, store.variables.items, position));
  Limits limits = {limits_of(r, variable->lo, EXPR_MAX), limits_of(r, variable->hi, EXPR_MIN)};
  ExprList conjuncts = expr_conjuncts(g, store.guard);
  LIST_EACH (conjunct, conjuncts) {
    Expr *slope = may_bound(r, &store, position, conjunct)
                      ? index_coefficient(g, conjunct->operands[0], variable)
                      : NULL;
    int64_t sign;
    if (!slope || !expr_is_integer(slope, &sign) || (sign != 1 && sign != -1)) continue;
    Expr *rest = expr_at(g, conjunct->operands[0], variable, index_constant(g, 0));
    if (rest->reads_memory) {
      Expr *run = index_less(g, variable->lo, variable->hi);
      if (store.offset) run = expr_and(g, run, inner_loops_run(r, &store, position));
      rest = expr_guard_loads(g, rest, range_decide(g, facts, run));
    }
    if (sign < 0)
      index_add_limits(r->g, &limits.upper, rest, EXPR_MIN);
    else
      index_add_limits(r->g, &limits.lower, index_sub(g, index_constant(g, 1), rest), EXPR_MAX);
    used = expr_and(g, used, conjunct);
  }
  if (expr_is_true(used)) return store;
  store.guard = expr_without_conjuncts(g, store.guard, used);
  Expr *hi = join_limits(r, facts, &limits, true), *lo = join_limits(r, facts, &limits, false);
  return with_range(r, store, position, lo, hi);
}

Store tighten(Raiser *r, Expr *facts, Store store) {
  for (unsigned i = store.variables.count; i-- > 0;) store = tighten_variable(r, facts, store, i);
  return store;
}
