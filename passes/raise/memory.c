// What each element holds: the last write that covers it, or what was there before.
#include "passes/fuse/terms.h"
#include "passes/raise/scatter.h"

enum { MAX_WRITES = 256 };

Array *inherited_array(Raiser *r, const Scope *scope, Expr *load) {
  Expr *array = load->kind == EXPR_LOAD ? load->operands[LOAD_ARRAY] : NULL;
  return array && array->kind == EXPR_CARRIED && array->operands[0] == scope->marker
             ? r->arrays.items[array->number]
             : NULL;
}

Expr *unguarded(Raiser *r, Expr *load) { return expr_with_guard(r->g, load, expr_bool(r->g, true)); }

Expr *with_array(Raiser *r, Expr *load, Expr *array) {
  return expr_rebuild(r->g, load, (Expr *[]){array, load->operands[LOAD_OFFSET], load->operands[LOAD_GUARD]});
}

Expr *inherited_element(Raiser *r, Scope *scope, Expr *load) {
  Expr *base = load->operands[LOAD_ARRAY];
  unsigned number = 0;
  while (r->arrays.items[number]->base != base) number++;
  map_put(r->arena, &scope->inherited, r->arrays.items[number], base);
  return with_array(r, load, expr_carried(r->g, base->type, scope->marker, number, NULL, 0));
}

Expr *known_at_read(Raiser *r, const Array *array, Expr *load) {
  Graph *g = r->g;
  LLVMValueRef base = array->base->value;
  Expr *guard = load->operands[LOAD_GUARD];
  if (!LLVMIsAAllocaInst(base) || !LLVMIsAConstantInt(LLVMGetOperand(base, 0))) return guard;
  uint64_t size = LLVMABISizeOfType(r->layout, LLVMGetAllocatedType(base)) *
                  LLVMConstIntGetZExtValue(LLVMGetOperand(base, 0));
  return expr_and(
      g, guard,
      expr_in_range(g, load->operands[LOAD_OFFSET], index_constant(g, 0), index_constant(g, (int64_t)size)));
}

typedef struct Sharer {
  Raiser *r;
  const Store *store;
  ExprList loops, stand_ins;
} Sharer;

static Expr *stand_in_rule(void *context, Expr *e) {
  Sharer *s = context;
  if (e->kind != EXPR_REDUCE && e->kind != EXPR_RESULT) return NULL;
  for (unsigned i = 0; i < e->free.count; i++)
    if (e->free.items[i]->role == VARIABLE_BOUND || exprs_contain(s->store->variables, e->free.items[i]))
      return e;
  LIST_PUSH(s->r->arena, s->loops, e);
  LIST_PUSH(s->r->arena, s->stand_ins, placeholder_like(s->r->g, e));
  return s->stand_ins.items[s->stand_ins.count - 1];
}

// The C ran the loops that all of a row shares, as for its maximum, if the row has any element. Under that
// guard they stay one node, whichever element is asked for.
static Expr *value_in_row(Raiser *r, const Store *store, Hit hit, Expr *within, Expr *facts) {
  Graph *g = r->g;
  Sharer s = {r, .store = store};
  Expr *row = store->variables.items[0], *value = expr_rewrite(g, store->value, stand_in_rule, &s);
  value = expr_at(g, expr_guard_loads(g, value, within), row, hit.point[0]);
  Expr *has_any = range_decide(g, facts, index_less(g, row->lo, row->hi));
  LIST_EACH (loop, s.loops)
    s.loops.items[at_loop] = range_simplify(g, facts, expr_guard_loads(g, loop, has_any));
  return expr_replace_all(g, value, s.stand_ins, s.loops);
}

static bool is_computed(Expr *index) {
  for (unsigned i = 0; i < index->free.count; i++)
    if (!index->free.items[i]->lo) return true; // the marker of what a loop carries
  return index->bound.count;
}

static Expr *value_at(Raiser *r, const Store *store, Hit hit, Expr *facts, LLVMTypeRef type) {
  unsigned rank = store->variables.count;
  // The C made these loads only within the ranges.
  Expr *within = rank ? range_decide(r->g, facts, hit.within) : expr_bool(r->g, true);
  Expr *value =
      rank == 1 && is_computed(hit.point[0])
          ? value_in_row(r, store, hit, within, facts)
          : expr_guard_loads(
                r->g, expr_substitute(r->g, store->value, store->variables.items, hit.point, rank), within);
  return expr_unary(r->g, LLVMBitCast, value, type);
}

static Expr *untraceable(Raiser *r, const Write *write, Expr *load, Expr *given) {
  Expr *context =
      expr_and(r->g, given, index_less(r->g, index_constant(r->g, 0), load->operands[LOAD_OFFSET]));
  if (write->is_lost) return restate_failure(r, write->store.value, load->type, context);
  const char *name = array_of(r, write->store.array)->name;
  if (size_of(r, load->type) != size_of(r, write->store.value->type))
    return failure(
        r, load->type, context, load->source,
        "this reads %s in pieces of another size than it was written in; read and write it as one type",
        name);
  return failure(
      r, load->type, context, load->source,
      "cannot tell which earlier store to %s this reads; index the array in the same way in both places",
      name);
}

bool require_natural_sizes(Raiser *r, const Store *store, Expr *given, Expr *natural) {
  const char *text = arena_printf(r->arena, "the sizes of %s must not be negative: %s",
                                  array_of(r, store->array)->name, expr_text(r->g, natural));
  return require(r, given, natural, ANY_LOOPS, text);
}

// One loop over M * N elements runs if both are negative, where a loop over each does not. A launch condition
// rules that out. Returns `given` with what then follows.
static Expr *with_natural_sizes(Raiser *r, const Store *store, Expr *given) {
  Graph *g = r->g;
  Expr *zero = index_constant(g, 0), *natural = expr_bool(g, true), *positive = natural;
  LIST_EACH (variable, store->variables) {
    Expr *extent = index_sub(g, variable->hi, variable->lo);
    if (!expr_is_known_at_launch(extent)) return given;
    natural = expr_and(g, natural, index_at_most(g, zero, extent));
    positive = expr_and(g, positive, index_less(g, zero, extent));
  }
  if (store->variables.count < 2 || range_proves(g, given, positive) ||
      !range_proves(g, expr_and(g, given, natural), positive))
    return given;
  return require_natural_sizes(r, store, given, natural) ? expr_and(g, given, positive) : given;
}

// Whether an element was written is plain from its offset, if the store leaves no gaps.
static Expr *without_search_by_division(Raiser *r, const Store *store, Expr *offset, Expr *given,
                                        Expr *written) {
  ExprList operations = expr_collect(r->g, written, EXPR_OP), own = expr_collect(r->g, offset, EXPR_OP);
  LIST_EACH (operation, operations) {
    if (operation->opcode != LLVMSDiv || !operation->free.count || exprs_contain(own, operation)) continue;
    Expr *within = within_dense_store(r, store, offset);
    return within ? range_decide(r->g, given, within) : written;
  }
  return written;
}

// Through the first `count` writes of the scope, and then those of the scopes around it.
static Expr *read_before(Raiser *r, Scope *scope, unsigned count, Expr *facts, Expr *load) {
  Graph *g = r->g;
  if (load->kind != EXPR_LOAD) return expr_undefined(g, load->type);
  Array *array = array_of(r, load->operands[LOAD_ARRAY]);
  Expr *offset = load->operands[LOAD_OFFSET], *given = expr_and(g, facts, known_at_read(r, array, load));
  while (count-- > 0) {
    const Write *write = &scope->writes.items[count];
    const Store *store = &write->store;
    if (store->array != array->base) continue;
    if (write->is_lost) return untraceable(r, write, load, given);
    if (store->scatter) return read_back(r, scope, store, load);
    facts = with_natural_sizes(r, store, facts);
    given = expr_and(g, given, facts);
    if (size_of(r, load->type) != size_of(r, store->value->type)) {
      Expr *meets = overlap(r, store, offset, load->type, given);
      if (meets && range_proves(g, given, expr_not(g, meets))) continue;
      return untraceable(r, write, load, given);
    }
    Hit hit;
    if (!locate(r, store, offset, given, &hit)) return untraceable(r, write, load, given);
    Expr *written = range_decide(g, given, hit.written);
    if (written->kind != EXPR_CONSTANT)
      written = without_search_by_division(r, store, offset, given, written);
    if (expr_is_zero(written)) continue;
    Expr *value = value_at(r, store, hit, facts, load->type);
    if (expr_is_true(written)) return value;
    Expr *guard = expr_and(g, load->operands[LOAD_GUARD], expr_not(g, written));
    Expr *older =
        read_before(r, scope, count, facts, expr_rebuild(g, load, (Expr *[]){array->base, offset, guard}));
    return expr_select(g, written, value, older);
  }
  if (scope->loop && loop_writes(scope->loop, array)) return inherited_element(r, scope, load);
  if (scope->parent) return read_before(r, scope->parent, scope->parent->writes.count, facts, load);
  if (!array->is_local) return load;
  return call_kind(array->base->value) == CALL_ALLOCATE_ZEROS ? expr_zero(g, load->type)
                                                              : expr_undefined(g, load->type);
}

Expr *read_memory(Raiser *r, Scope *scope, Expr *facts, Expr *load) {
  Array *array = load->kind == EXPR_LOAD ? array_of(r, load->operands[LOAD_ARRAY]) : NULL;
  if (array && updating_scope(scope, array)) return running_element(r, array, load);
  return read_before(r, scope, scope->writes.count, facts, load);
}

// Where the guard of `inner` holds, `outer` has a point for each of its elements.
static bool has_room(Raiser *r, const Store *outer, const Store *inner, Expr *facts, Hit *hit) {
  Expr *given = expr_and(r->g, facts, store_domain(r, inner));
  return locate(r, outer, inner->offset, given, hit) && range_proves(r->g, given, hit->within);
}

// Takes an older write into a new one that covers it, or that runs over the same elements under another
// guard.
static bool absorb(Raiser *r, Scope *scope, const Write *old, Write *write) {
  Graph *g = r->g;
  Store *store = &write->store;
  Hit in_new, in_old;
  if (old->is_lost || size_of(r, old->store.value->type) != size_of(r, store->value->type)) return false;
  Expr *facts = scope->facts;
  Expr *old_points = with_natural_sizes(r, store, expr_and(g, facts, store_domain(r, &old->store)));
  if (!has_room(r, store, &old->store, old_points, &in_new)) return false;
  Expr *ranges = expr_and(g, facts, store_ranges(r, store));
  bool covers = range_proves(g, old_points, in_new.written);
  if (covers && !write->only_if_changed) return true;
  Store both = *store;
  both.guard = expr_bool(g, true);
  if (!has_room(r, &old->store, &both, facts, &in_old)) return covers;
  // Loops in two arms of a branch stay apart, so that only one of them runs.
  if (store->value->bound.count && old->store.value->bound.count &&
      range_proves(g, expr_and(g, ranges, store->guard), expr_not(g, in_old.written)))
    return false;
  both.guard = range_decide(g, ranges, expr_or(g, store->guard, range_decide(g, ranges, in_old.written)));
  if (!is_one_to_one(r, &both, facts)) return covers;
  Expr *given = expr_and(g, ranges, both.guard);
  Expr *rest = expr_load(g, store->value->type, store->array, store->offset,
                         expr_and(g, both.guard, expr_not(g, store->guard)));
  both.value = tidy(r, ranges,
                    expr_select(g, range_decide(g, given, store->guard), store->value,
                                read_memory(r, scope, ranges, rest)));
  write->only_if_changed =
      old->only_if_changed || (write->only_if_changed && !range_proves(g, given, in_old.written));
  *store = both;
  return true;
}

void write_memory(Raiser *r, Scope *scope, Write write) {
  Writes *writes = &scope->writes;
  if (expr_is_zero(write.store.guard)) return;
  if (!scope->parent) set_fill_apart(r, &write);
  bool is_latest = true;
  for (unsigned i = writes->count; i-- > 0 && !write.is_lost && !write.store.scatter;) {
    Write *old = &writes->items[i];
    if (old->store.array != write.store.array) continue;
    if (old->store.scatter) break;
    if (!old->is_lost && are_interleaved(r, &old->store, &write.store)) continue;
    unsigned conditions = r->formula->conditions.count;
    bool is_taken =
        (is_latest && take_in_fill(r, scope->facts, old, &write)) || absorb(r, scope, old, &write);
    is_latest = false;
    if (!is_taken) {
      note_fill_in_the_way(r, old, &write.store, conditions);
      continue;
    }
    writes->count--;
    for (unsigned j = i; j < writes->count; j++) writes->items[j] = writes->items[j + 1];
  }
  LIST_PUSH(r->arena, *writes, write);
  if (writes->count > MAX_WRITES && !r->k->failed)
    kernel_error(r->k, write.store.source,
                 "there are more than %d separate stores here; write them as a loop", MAX_WRITES);
  raiser_may_go_on(r, write.store.value);
}
