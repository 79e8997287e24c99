// Sums up one iteration's writes as those of the whole loop. A write that moves with the loop's variable must
// meet no other iteration; one that stays where it is carries a value from each iteration to the next.
#include "passes/raise/scatter.h"

static Scope *scope_of(Summary *s) { return &s->loop->scope; }
static Expr *outer_facts(Summary *s) { return scope_of(s)->parent->facts; }

Expr *conjuncts_without(Raiser *r, Expr *condition, Expr *variable) {
  Expr *kept = expr_bool(r->g, true);
  ExprList conjuncts = expr_conjuncts(r->g, condition);
  LIST_EACH (conjunct, conjuncts)
    if (!expr_depends_on(conjunct, variable)) kept = expr_and(r->g, kept, conjunct);
  return kept;
}

Expr *only_where(Summary *s, Expr *e, Expr *runs) {
  Graph *g = s->r->g;
  if (!e->reads_memory) return e;
  ExprList safe = expr_own_loads(g, expr_and(g, outer_facts(s), runs));
  for (const Scope *outer = scope_of(s)->parent; outer; outer = outer->parent)
    LIST_EACH (load, outer->loads) LIST_PUSH(s->r->arena, safe, load);
  return expr_guard_other_loads(g, e, runs, safe);
}

Expr *invariant_part(Summary *s, Expr *condition) {
  return conjuncts_without(s->r, conjuncts_without(s->r, condition, scope_of(s)->marker),
                           scope_of(s)->variable);
}

static Store everywhere_it_may_write(Summary *s, const Footprint *footprint) {
  Store store = footprint->always;
  if (footprint->kind == FOOTPRINT_STAYS) store.guard = invariant_part(s, store.guard);
  return store;
}

// Whether a moving write is sure not to reach an element in an earlier iteration, or, without `earlier_only`,
// in any other.
static bool keeps_clear(Summary *s, const Footprint *footprint, Expr *offset, LLVMTypeRef type, Expr *given,
                        bool earlier_only) {
  Raiser *r = s->r;
  Graph *g = r->g;
  const Store *always = &footprint->always;
  Expr *meets = NULL, *variable = scope_of(s)->variable;
  Hit hit;
  if (size_of(r, type) != size_of(r, always->value->type)) {
    meets = overlap(r, always, offset, type, given);
  } else if (locate(r, &footprint->once, offset, given, &hit) && range_proves(g, given, hit.written)) {
    return true;
  } else if (locate(r, always, offset, given, &hit)) {
    Expr *iteration =
        expr_substitute(g, footprint->iteration, always->variables.items, hit.point, always->variables.count);
    iteration = range_simplify(g, given, iteration);
    meets = expr_and(g, hit.written,
                     earlier_only ? index_less(g, iteration, variable)
                                  : expr_not(g, index_equal(g, iteration, variable)));
  }
  const char *text = arena_printf(r->arena, "no iteration may touch the elements of %s that another writes",
                                  array_of(r, always->array)->name);
  return meets && require(r, given, expr_not(g, meets), LONG_LOOPS, text);
}

static bool never_meets(Summary *s, Store store, Expr *offset, LLVMTypeRef type, Expr *given,
                        bool may_require) {
  Raiser *r = s->r;
  Expr *meets = overlap(r, &store, offset, type, given);
  const char *text = arena_printf(r->arena, "the parts of %s that the loop uses must not overlap",
                                  array_of(r, store.array)->name);
  if (!meets) return false;
  return may_require ? require(r, given, expr_not(r->g, meets), LONG_LOOPS, text)
                     : range_proves(r->g, given, expr_not(r->g, meets));
}

static bool are_separate(Summary *s, const Footprint *moving, const Footprint *other) {
  // The one with more variables spans the array's rows, and is the better frame for both.
  if (other->kind == FOOTPRINT_MOVES && other->once.variables.count > moving->once.variables.count)
    return are_separate(s, other, moving);
  const Store *store = &other->once;
  Expr *given = expr_and(s->r->g, scope_of(s)->facts, store_domain(s->r, store));
  raiser_set_source(s->r, store->source);
  if (other->kind == FOOTPRINT_MOVES)
    return keeps_clear(s, moving, store->offset, store->value->type, given, false);
  return never_meets(s, moving->always, store->offset, store->value->type, given, true);
}

static void separate_writes(Summary *s) {
  for (unsigned i = 0; i < s->footprints.count; i++)
    for (unsigned j = 0; j < s->footprints.count && !graph_is_exhausted(s->r->g); j++) {
      Footprint *a = &s->footprints.items[i], *b = &s->footprints.items[j];
      bool is_pair =
          a->kind == FOOTPRINT_MOVES && (b->kind == FOOTPRINT_STAYS || (b->kind == FOOTPRINT_MOVES && i < j));
      if (is_pair && a->once.array == b->once.array && !are_interleaved(s->r, &a->once, &b->once) &&
          !are_separate(s, a, b))
        lose_footprint(
            s, b,
            "may write an element that another store writes in another iteration; put the two stores in "
            "loops of their own");
    }
}

typedef struct Resolver {
  Summary *s;
  Expr *self;
} Resolver;

static Expr *dependence(Summary *s, Expr *load, Expr *given) {
  return failure(
      s->r, load->type, given, load->source,
      "this reads an element of %s that an earlier iteration may have written, so the iterations cannot run "
      "at once; read from one array and write to another, or run this loop on the host around the kernel",
      inherited_array(s->r, scope_of(s), load)->name);
}

static Expr *resolve_rule(void *context, Expr *load) {
  const Resolver *resolver = context;
  Summary *s = resolver->s;
  Raiser *r = s->r;
  Graph *g = r->g;
  Array *array = inherited_array(r, scope_of(s), load);
  if (!array) return NULL;
  if (unguarded(r, load) == resolver->self) return resolver->self;
  Expr *offset = load->operands[LOAD_OFFSET];
  Expr *facts = expr_and(g, scope_of(s)->facts, range_facts(g, offset->free.items, offset->free.count)),
       *given = expr_and(g, facts, known_at_read(r, array, load));
  bool is_state = false, is_fixed = !expr_depends_on(offset, scope_of(s)->variable) &&
                                    !expr_depends_on(offset, scope_of(s)->marker);
  const Scattering *scattering = scattering_of(s, array);
  LIST_EACH (footprint, s->footprints) {
    if (footprint.write.store.array != array->base) continue;
    if (footprint.kind == FOOTPRINT_LOST)
      return restate_failure(r, footprint.write.store.value, load->type, given);
    if (scattering) continue;
    if (footprint.kind == FOOTPRINT_MOVES && !keeps_clear(s, &footprint, offset, load->type, given, true))
      return dependence(s, load, given);
    if (footprint.kind == FOOTPRINT_STAYS)
      is_state |=
          !never_meets(s, everywhere_it_may_write(s, &footprint), offset, load->type, given, !is_fixed);
  }
  if (scattering && !is_private_read(s, scattering, load, given)) return dependence(s, load, given);
  if (is_state) return is_fixed ? load : dependence(s, load, given);
  return read_memory(r, scope_of(s)->parent, facts, with_array(r, load, array->base));
}

Expr *resolve_inherited(Summary *s, Expr *e, Expr *self) {
  if (!expr_depends_on(e, scope_of(s)->marker)) return e;
  return expr_rewrite_upwards(s->r->g, e, resolve_rule, &(Resolver){s, self});
}

static Expr *without_recurrences(Summary *s, Expr *e, const Store *store) {
  Raiser *r = s->r;
  e = resolve_inherited(s, e, NULL);
  if (!expr_depends_on(e, scope_of(s)->marker)) return e;
  Expr *context = expr_and(r->g, scope_of(s)->facts, store_ranges(r, store));
  ExprList carried = expr_collect(r->g, e, EXPR_CARRIED);
  LIST_EACH (node, carried)
    if (node->operands[0] == r->unknown) return restate_failure(r, node, e->type, context);
  Expr *recent = from_recent_iterations(s, e);
  if (recent) return recent;
  return failure(r, e->type, context, store->source,
                 "what this stores in %s depends on a value that is carried over from earlier iterations, as "
                 "in a prefix sum; start that value afresh for each element, or store it once after the loop",
                 array_of(r, store->array)->name);
}

static Store without_any_recurrence(Summary *s, Store store) {
  Expr *guard = store.guard;
  store.guard = without_recurrences(s, guard, &store);
  s->wanted_where = guard;
  store.value = without_recurrences(s, store.value, &store);
  s->wanted_where = NULL;
  return store;
}

Expr *holds_for_any(Raiser *r, Expr *variable, Expr *condition) {
  Graph *g = r->g;
  Expr *any = expr_reduce(g, REDUCE_UNSIGNED_MAX, variable,
                          expr_unary(g, LLVMZExt, condition, LLVMInt32TypeInContext(r->k->context)));
  return expr_compare(g, LLVMIntNE, any, expr_zero(g, any->type));
}

Expr *holds_sometime(Summary *s, Expr *variable, Expr *guard, Expr *facts) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Store points = tighten(r, facts, with_outer_variable(r, (Store){.guard = guard}, variable));
  variable = points.variables.items[0];
  Expr *runs = range_decide(g, facts, index_less(g, variable->lo, variable->hi));
  runs = at_launch_if_possible(r, facts, runs,
                               index_less(g, scope_of(s)->variable->lo, scope_of(s)->variable->hi));
  Expr *fixed = conjuncts_without(r, points.guard, variable),
       *varying = expr_without_conjuncts(g, points.guard, fixed);
  Expr *sometime = expr_and(g, runs, only_where(s, fixed, runs));
  if (expr_is_true(varying)) return sometime;
  return expr_and(g, sometime, holds_for_any(r, variable, varying));
}

// The C loads what the bounds and the offset need only within the loop.
static Store only_if_loop_runs(Summary *s, Store store) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Expr *variable = scope_of(s)->variable,
       *runs = range_decide(g, outer_facts(s), index_less(g, variable->lo, variable->hi));
  bool is_safe = only_where(s, store.offset, runs) == store.offset;
  for (unsigned i = 0; i < store.variables.count; i++) {
    Expr *own = store.variables.items[i], *lo = only_where(s, own->lo, runs),
         *hi = only_where(s, own->hi, runs);
    if (lo == own->lo && hi == own->hi) continue;
    is_safe = false;
    store = with_range(r, store, i, lo, hi);
  }
  return is_safe ? store : restrict_store(r, store, runs);
}

Expr *local_guard(Summary *s, Expr *guard) {
  Expr *variable = scope_of(s)->variable;
  return only_where(s, invariant_part(s, guard), index_less(s->r->g, variable->lo, variable->hi));
}

static Write carry_elements(Summary *s, const Footprint *footprint) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Scope *scope = scope_of(s);
  Write write = {footprint->always, .only_if_changed = footprint->write.only_if_changed};
  Store *store = &write.store;
  Expr *facts = expr_and(g, outer_facts(s), store_ranges(r, store));
  Expr *guard = resolve_inherited(s, store->guard, NULL);
  write.only_if_changed |= expr_depends_on(guard, scope->marker);
  if (array_of(r, store->array)->is_local)
    store->guard = local_guard(s, guard);
  else
    store->guard = holds_sometime(s, scope->variable, conjuncts_without(r, guard, scope->marker), facts);
  Expr *element = expr_load(g, store->value->type, store->array, store->offset, expr_bool(g, true));
  store->value =
      state_after(s, inherited_element(r, scope, element), facts, store->guard, scope->variable->hi);
  return write;
}

static Write sum_up_staying(Summary *s, const Footprint *footprint) {
  Write write = footprint->write;
  if (!turn_round(s, footprint, &write.store)) write = carry_elements(s, footprint);
  write.store = simplify_store(s->r, outer_facts(s), only_if_loop_runs(s, write.store));
  return write;
}

// The terms that go to one element whatever the index holds are combined first, as those of a product are.
static Store sum_up_update(Summary *s, Store store) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Expr *variable = scope_of(s)->variable, *facts = expr_and(g, outer_facts(s), store_ranges(r, &store));
  Store place = store;
  place.guard = place.value = expr_bool(g, true);
  Expr *sometime =
      store_depends_on(&place, variable) ? NULL : holds_sometime(s, variable, store.guard, facts);
  if (!sometime || sometime->bound.count > store.guard->bound.count) return over_all_iterations(s, store);
  Expr *term = term_of_update(r, &store);
  term = expr_select(g, expr_without_conjuncts(g, store.guard, invariant_part(s, store.guard)), term,
                     reducer_identity(g, store.reducer, term->type));
  store.value = convert(r, build_reduction(r, facts, store.reducer, variable, term), store.value->type);
  store.guard = sometime;
  return simplify_store(r, outer_facts(s), only_if_loop_runs(s, store));
}

static Write sum_up_moving(Summary *s, Write write) {
  Store store = without_any_recurrence(s, write.store);
  write.store = store.scatter == SCATTER_UPDATES ? sum_up_update(s, store) : over_all_iterations(s, store);
  return write;
}

Summary *summarise_loop(Raiser *r, Loop *loop) {
  Summary *s = ARENA_NEW(r->arena, Summary, 1);
  *s = (Summary){.r = r, .loop = loop};
  LIST_EACH (write, loop->scope.writes) {
    Array *array = array_of(r, write.store.array);
    bool is_needed = is_read_outside(loop->scope.loop, array) || map_get(&loop->scope.inherited, array) ||
                     is_read_back_by_rows(s, array);
    if (is_needed && loop_writes(loop->scope.loop, array))
      LIST_PUSH(r->arena, s->footprints, find_footprint(s, write));
  }
  settle_scatters(s);
  if (s->needs_another_walk) return s;
  separate_writes(s);
  LIST_EACH (footprint, s->footprints) {
    Write write = footprint.write;
    raiser_set_source(r, write.store.source);
    Array *array = array_of(r, write.store.array);
    unsigned depth = loop_depth(loop->scope.loop);
    bool writes_once = footprint.kind == FOOTPRINT_MOVES || write.store.scatter == SCATTER_DISTINCT;
    if (!writes_once && (!array->rewritten_at || depth < array->rewritten_at)) array->rewritten_at = depth;
    if (footprint.kind == FOOTPRINT_MOVES || footprint.kind == FOOTPRINT_SCATTERS)
      write = sum_up_moving(s, write);
    if (footprint.kind == FOOTPRINT_STAYS) write = sum_up_staying(s, &footprint);
    if (footprint.kind != FOOTPRINT_LOST) LIST_PUSH(r->arena, s->writes, write);
  }
  // Any of the others may be undone by one of these in a later iteration.
  LIST_EACH (footprint, s->footprints)
    if (footprint.kind == FOOTPRINT_LOST) LIST_PUSH(r->arena, s->writes, footprint.write);
  return s;
}
