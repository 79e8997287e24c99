// Sums up one iteration's writes as those of the whole loop. A write that moves with the loop's variable must
// meet no other iteration; one that stays where it is carries a value from each iteration to the next.
#include "passes/raise/raiser.h"

static Scope *scope_of(Summary *s) { return &s->loop->scope; }
static Expr *outer_facts(Summary *s) { return scope_of(s)->parent->facts; }

static Expr *conjuncts_without(Raiser *r, Expr *condition, Expr *variable) {
  Expr *kept = expr_bool(r->g, true);
  ExprList conjuncts = expr_conjuncts(r->g, condition);
  LIST_EACH (conjunct, conjuncts)
    if (!expr_depends_on(conjunct, variable)) kept = expr_and(r->g, kept, conjunct);
  return kept;
}

Expr *invariant_part(Summary *s, Expr *condition) {
  return conjuncts_without(s->r, conjuncts_without(s->r, condition, scope_of(s)->marker),
                           scope_of(s)->variable);
}

static bool loads_by(Raiser *r, Expr *e, Expr *variable) {
  ExprList loads = expr_collect(r->g, e, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (expr_depends_on(load->operands[LOAD_OFFSET], variable)) return true;
  return false;
}

// `y[start[b] + i]` for i below `len[b]` is `y[t]` over a loaded range.
static Store take_in_loaded_start(Raiser *r, Store store) {
  Graph *g = r->g;
  Expr *start = index_constant(g, 0);
  Terms terms = index_terms(g, store.offset);
  LIST_EACH (term, terms) {
    Expr *part = index_of_term(g, term);
    if (loads_by(r, part, store.variables.items[0])) start = index_add(g, start, part);
  }
  LIST_EACH (variable, store.variables) {
    Expr *stride = index_coefficient(g, store.offset, variable);
    Expr *shift = stride && !expr_is_zero(start) ? index_exact_quotient(g, start, stride) : NULL;
    if (!shift || !loads_by(r, variable->hi, store.variables.items[0])) continue;
    bool is_outer = true;
    for (unsigned i = at_variable; i < store.variables.count; i++)
      is_outer &= !expr_depends_on(shift, store.variables.items[i]);
    if (is_outer) return shift_variable(r, store, at_variable, shift);
  }
  return store;
}

// As a block has if it is counted from its clipped end.
static bool has_moving_extremum(Raiser *r, Expr *offset) {
  Terms terms = index_terms(r->g, offset);
  LIST_EACH (term, terms)
    LIST_EACH (atom, term.atoms)
      if ((atom->kind == EXPR_MIN || atom->kind == EXPR_MAX) && atom->free.count) return true;
  return false;
}

static Store over_all_iterations(Summary *s, Store store) {
  Raiser *r = s->r;
  Expr *facts = outer_facts(s);
  store = simplify_store(r, facts, tighten(r, facts, with_outer_variable(r, store, scope_of(s)->variable)));
  store = merge_blocks(r, facts, split_at_divisions(r, facts, start_at_zero(r, store), 0));
  Store reversed = runs_down(r, &store, 0) ? reverse_variable(r, store, 0) : store;
  if (reversed.offset != store.offset && !has_moving_extremum(r, reversed.offset))
    store = merge_blocks(r, facts, reversed);
  return take_in_loaded_start(r, store);
}

bool chooses_loaded_range(Raiser *r, const Store *store, Expr *chooser) {
  LIST_EACH (variable, store->variables)
    if (loads_by(r, variable->lo, chooser) &&
        loads_by(r, index_sub(r->g, variable->hi, variable->lo), chooser))
      return true;
  return false;
}

static void lose(Summary *s, Footprint *footprint, const char *format) {
  Store *store = &footprint->write.store;
  const char *name = array_of(s->r, store->array)->name;
  store->value =
      failure(s->r, store->value->type, outer_facts(s), store->source, "this store to %s %s", name, format);
  footprint->write.is_lost = true;
  footprint->kind = FOOTPRINT_LOST;
}

// `y[i + j]` stays where it is as i runs, if j is counted from the start of y.
static bool slide(Summary *s, Store *store) {
  Raiser *r = s->r;
  Expr *variable = scope_of(s)->variable, *stride = index_coefficient(r->g, store->offset, variable);
  LIST_EACH (inner, store->variables) {
    Expr *own = index_coefficient(r->g, store->offset, inner);
    Expr *ratio = stride && own ? index_exact_quotient(r->g, stride, own) : NULL;
    if (!ratio || !expr_is_integer(ratio, NULL)) continue;
    *store = shift_variable(r, *store, at_inner, index_mul(r->g, ratio, variable));
    return true;
  }
  return false;
}

// `y[i / 2]` is `y[x]`, for the one x that is i / 2.
static void pin_divisions(Summary *s, Store *store) {
  Raiser *r = s->r;
  Terms terms = index_terms(r->g, store->offset);
  LIST_EACH (term, terms)
    LIST_EACH (atom, term.atoms) {
      bool divides = (expr_is_op(atom, LLVMSDiv) || expr_is_op(atom, LLVMSRem)) &&
                     newest_variable(atom) == scope_of(s)->variable;
      Expr *pinned = expr_fresh_variable(r->g, atom, index_offset(r->g, atom, 1));
      Expr *offset = divides ? expr_replace(r->g, store->offset, atom, pinned) : store->offset;
      if (offset != store->offset) *store = with_outer_variable(r, *store, pinned);
      store->offset = offset;
    }
}

// The store over every element that any iteration writes, with a guard for those that this one does.
static bool widen(Summary *s, Store *store) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Expr *variable = scope_of(s)->variable;
  for (unsigned i = 0; i < store->variables.count; i++) {
    Expr *own = store->variables.items[i];
    if (!expr_depends_on(own->lo, variable) && !expr_depends_on(own->hi, variable)) continue;
    Expr *lo = range_lowest(g, own->lo, variable, variable->lo, variable->hi);
    Expr *hi = range_highest(g, own->hi, variable, variable->lo, variable->hi);
    if (!lo || !hi) return false;
    store->guard = expr_and(g, store->guard, split_range(r, own));
    Expr *runs = range_decide(g, outer_facts(s), index_less(g, variable->lo, variable->hi));
    Expr *facts = lo->reads_memory || hi->reads_memory ? outer_facts(s) : scope_of(s)->facts;
    *store = with_range(r, *store, i, range_simplify(g, facts, expr_guard_loads(g, lo, runs)),
                        range_simplify(g, facts, expr_guard_loads(g, hi, runs)));
  }
  return true;
}

// Gives the store elements that are the same in every iteration.
static bool hold_still(Summary *s, Store *store) {
  ExprList variables = store->variables;
  pin_divisions(s, store);
  if (expr_depends_on(store->offset, scope_of(s)->variable) && !slide(s, store)) return false;
  if (!widen(s, store)) return false;
  Store hull = *store;
  hull.guard = invariant_part(s, hull.guard);
  return (store->variables.items == variables.items && hull.guard == store->guard) ||
         is_one_to_one(s->r, &hull, scope_of(s)->facts);
}

static Store shape_in_one_iteration(Summary *s, Store store) {
  store.guard = conjuncts_without(s->r, store.guard, scope_of(s)->marker);
  store.value = expr_zero(s->r->g, store.value->type);
  return store;
}

// The iteration that wrote an element is told by a second store over the same points.
static Store with_iteration(Summary *s, Store store) {
  store.value = scope_of(s)->variable;
  return store;
}

static Footprint find_footprint(Summary *s, Write write) {
  Raiser *r = s->r;
  Footprint footprint = {write, .kind = FOOTPRINT_LOST};
  raiser_set_source(r, write.store.source);
  if (write.is_lost) return footprint;
  footprint.once = shape_in_one_iteration(s, write.store);
  if (store_depends_on(&footprint.once, scope_of(s)->marker)) {
    lose(s, &footprint,
         "goes where earlier iterations say, so the iterations cannot run at once; compute the index from "
         "the loop's variable");
    return footprint;
  }
  Store always = over_all_iterations(s, with_iteration(s, footprint.once));
  footprint.iteration = always.value;
  always.value = footprint.once.value;
  footprint.always = always;

  footprint.kind = FOOTPRINT_MOVES;
  if (is_one_to_one(r, &always, outer_facts(s))) return footprint;
  footprint.kind = FOOTPRINT_STAYS;
  footprint.always = write.store;
  footprint.always.value = footprint.once.value;
  if (hold_still(s, &footprint.always)) return footprint;
  lose(s, &footprint,
       always.offset->reads_memory || store_ranges(r, &always)->reads_memory
           ? "goes through a loaded index, so two iterations may write one element; "
             "loop over the outputs and gather their inputs instead"
           : "may write one element in several iterations, which cannot be told "
             "apart; give each element an iteration of its own");
  return footprint;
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
      if (is_pair && a->once.array == b->once.array && !are_separate(s, a, b))
        lose(s, b,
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
  LIST_EACH (footprint, s->footprints) {
    if (footprint.write.store.array != array->base) continue;
    if (footprint.kind == FOOTPRINT_LOST)
      return restate_failure(r, footprint.write.store.value, load->type, given);
    if (footprint.kind == FOOTPRINT_MOVES && !keeps_clear(s, &footprint, offset, load->type, given, true))
      return dependence(s, load, given);
    if (footprint.kind == FOOTPRINT_STAYS)
      is_state |=
          !never_meets(s, everywhere_it_may_write(s, &footprint), offset, load->type, given, !is_fixed);
  }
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
  return failure(r, e->type, context, store->source,
                 "what this stores in %s depends on a value that is carried over from earlier iterations, as "
                 "in a prefix sum; start that value afresh for each element, or store it once after the loop",
                 array_of(r, store->array)->name);
}

static Write sum_up_moving(Summary *s, Write write) {
  write.store.guard = without_recurrences(s, write.store.guard, &write.store);
  write.store.value = without_recurrences(s, write.store.value, &write.store);
  write.store = over_all_iterations(s, write.store);
  return write;
}

// That the guard holds in some iteration.
static Expr *holds_sometime(Summary *s, Expr *guard, Expr *facts) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Store points = tighten(r, facts, with_outer_variable(r, (Store){.guard = guard}, scope_of(s)->variable));
  Expr *variable = points.variables.items[0],
       *runs = range_decide(g, facts, index_less(g, variable->lo, variable->hi));
  Expr *fixed = conjuncts_without(r, points.guard, variable),
       *varying = expr_without_conjuncts(g, points.guard, fixed);
  Expr *sometime = expr_and(g, runs, expr_guard_loads(g, fixed, runs));
  if (expr_is_true(varying)) return sometime;
  Expr *any = expr_reduce(g, REDUCE_UNSIGNED_MAX, variable,
                          expr_unary(g, LLVMZExt, varying, LLVMInt32TypeInContext(r->k->context)));
  return expr_and(g, sometime, expr_compare(g, LLVMIntNE, any, expr_zero(g, any->type)));
}

// The C loads what the bounds and the offset need only within the loop.
static Store only_if_loop_runs(Summary *s, Store store) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Expr *variable = scope_of(s)->variable,
       *runs = range_decide(g, outer_facts(s), index_less(g, variable->lo, variable->hi));
  for (unsigned i = 0; i < store.variables.count; i++) {
    Expr *own = store.variables.items[i];
    store = with_range(r, store, i, expr_guard_loads(g, own->lo, runs), expr_guard_loads(g, own->hi, runs));
  }
  return restrict_store(r, store, runs);
}

static Write sum_up_staying(Summary *s, const Footprint *footprint) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Scope *scope = scope_of(s);
  Write write = {footprint->always, .only_if_changed = footprint->write.only_if_changed};
  Store *store = &write.store;
  Expr *facts = expr_and(g, outer_facts(s), store_ranges(r, store));
  Expr *guard = resolve_inherited(s, store->guard, NULL);
  write.only_if_changed |= expr_depends_on(guard, scope->marker);
  // A local array may be written again with what it held, which keeps its guard simple.
  if (array_of(r, store->array)->is_local)
    store->guard = expr_guard_loads(g, invariant_part(s, guard),
                                    index_less(g, scope->variable->lo, scope->variable->hi));
  else
    store->guard = holds_sometime(s, conjuncts_without(r, guard, scope->marker), facts);
  Expr *element = expr_load(g, store->value->type, store->array, store->offset, expr_bool(g, true));
  store->value =
      state_after(s, inherited_element(r, scope, element), facts, store->guard, scope->variable->hi);
  if (store->offset->reads_memory || store_ranges(r, store)->reads_memory)
    *store = only_if_loop_runs(s, *store);
  *store = simplify_store(r, outer_facts(s), *store);
  return write;
}

Summary *summarise_loop(Raiser *r, Loop *loop) {
  Summary *s = ARENA_NEW(r->arena, Summary, 1);
  *s = (Summary){.r = r, .loop = loop};
  LIST_EACH (write, loop->scope.writes) {
    Array *array = array_of(r, write.store.array);
    bool is_needed = is_read_outside(loop->scope.loop, array) || map_get(&loop->scope.inherited, array);
    if (is_needed && loop_writes(loop->scope.loop, array))
      LIST_PUSH(r->arena, s->footprints, find_footprint(s, write));
  }
  separate_writes(s);
  LIST_EACH (footprint, s->footprints) {
    Write write = footprint.write;
    raiser_set_source(r, write.store.source);
    if (footprint.kind == FOOTPRINT_MOVES) write = sum_up_moving(s, write);
    if (footprint.kind == FOOTPRINT_STAYS) write = sum_up_staying(s, &footprint);
    LIST_PUSH(r->arena, s->writes, write);
  }
  return s;
}
