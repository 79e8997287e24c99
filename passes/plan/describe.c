// Finds each load and store of a formula, with the loops round it.
#include "passes/plan/access.h"
#include "passes/plan/plan.h"
#include "runtime/plan/format.h"

#include <string.h>

// Sums that each read several earlier ones are reached by exponentially many ways.
enum { MAX_SCOPES = 20000 };

typedef struct Scope {
  LoopScope loop; // unused in a store's outermost scope
  const struct Scope *outer;
  Map visited; // the set of nodes
  Map own;     // the set of nodes that stand directly in it, visited yet or not
  Map inner;   // from a variable to its scope, which sibling loops share
} Scope;

typedef struct Describer {
  Writer writer;
  Graph *graph;
  unsigned store, access_count, scope_count;
  const Store *current;
  ExprList changed; // by the phases before its own
  Map decoders;     // from a load to a call that decodes it
  Map folds;        // from a variable to the fold in hand that binds it
} Describer;

static const LoopScope *loops_of(const Scope *scope) { return scope->loop.variable ? &scope->loop : NULL; }

static void add_access(Describer *d, MemoryAccess access) {
  if (!LLVMIsAArgument(access.array->value)) return; // a constant table, which the module holds
  access.store = d->store;
  access.changed = d->changed;
  access.is_late = access.array != d->current->array && !exprs_contain(d->current->read_first, access.array);
  if (write_access(&d->writer, d->graph, &access) && ++d->access_count > PLAN_MAX_ACCESSES)
    kernel_error(d->writer.k, access.source,
                 "the kernel has more than %d different loads and stores; split it", PLAN_MAX_ACCESSES);
}

// For a state that each step either keeps or replaces by what no state affects, the replacement. Else null.
static Expr *candidate_of(Graph *g, Expr *fold, unsigned number) {
  Expr *step = fold->operands[FOLD_STATES + number]->operands[STATE_STEP];
  Expr *self = expr_carried(g, step->type, fold->operands[LOOP_VARIABLE], number, NULL, 0);
  if (step->kind != EXPR_SELECT ||
      (step->operands[SELECT_THEN] != self && step->operands[SELECT_OTHERWISE] != self))
    return NULL;
  Expr *candidate = step->operands[step->operands[SELECT_THEN] == self ? SELECT_OTHERWISE : SELECT_THEN];
  return expr_collect(g, candidate, EXPR_CARRIED).count ? NULL : candidate;
}

static void add_read_at(Describer *d, MemoryAccess access, Expr *chosen, Expr *value) {
  access.offset = expr_replace(d->graph, access.offset, chosen, value);
  access.guard = expr_replace(d->graph, access.guard, chosen, value);
  access.is_possible = true;
  add_access(d, access);
}

// An index that a loop chose, as in `logit[best]`, is its seed or one of its candidates.
static void add_read(Describer *d, MemoryAccess access) {
  Graph *g = d->graph;
  ExprList states = expr_collect(g, access.offset, EXPR_RESULT);
  if (!states.count) states = expr_collect(g, access.offset, EXPR_CARRIED);
  Expr *chosen = states.count ? states.items[states.count - 1] : NULL;
  Expr *fold = !chosen                       ? NULL
               : chosen->kind == EXPR_RESULT ? chosen->operands[0]
                                             : map_get(&d->folds, chosen->operands[0]);
  Expr *candidate = fold ? candidate_of(g, fold, chosen->number) : NULL;
  if (!candidate) {
    add_access(d, access);
    return;
  }
  add_read_at(d, access, chosen, fold->operands[FOLD_STATES + chosen->number]->operands[STATE_INIT]);
  Expr *const *x = fold->operands, *step = expr_fresh_variable(g, x[LOOP_LO], x[LOOP_HI]);
  access.loops = &(LoopScope){access.loops, step, step->lo, step->hi};
  add_read_at(d, access, chosen, expr_at(g, candidate, x[LOOP_VARIABLE], step));
}

static void visit(Describer *d, Scope *scope, Expr *e);

static Scope *enter(Describer *d, Scope *outer, Expr *variable, Expr *lo, Expr *hi) {
  Scope *scope = map_get(&outer->inner, variable);
  if (scope && scope->loop.lo == lo && scope->loop.hi == hi) return scope;
  visit(d, outer, lo);
  visit(d, outer, hi);
  Arena *arena = d->writer.k->arena;
  if (++d->scope_count == MAX_SCOPES)
    kernel_error(d->writer.k, d->current->source,
                 "this store needs too long a chain of sums within sums; split the kernel");
  scope = ARENA_NEW(arena, Scope, 1);
  scope->outer = outer;
  scope->loop = (LoopScope){loops_of(outer), variable, lo, hi};
  map_put(arena, &outer->inner, variable, scope);
  return scope;
}

static Scope *enter_loop(Describer *d, Scope *outer, Expr *loop) {
  return enter(d, outer, loop->operands[LOOP_VARIABLE], loop->operands[LOOP_LO], loop->operands[LOOP_HI]);
}

static Scope *enter_state(Describer *d, Scope *scope, Expr *state) {
  for (unsigned i = STATE_VARIABLES; i < state->count; i++)
    scope = enter(d, scope, state->operands[i], state->operands[i]->lo, state->operands[i]->hi);
  return scope;
}

static void visit_fold(Describer *d, Scope *outer, Expr *fold) {
  Scope *inside = enter_loop(d, outer, fold);
  map_put(d->writer.k->arena, &d->folds, fold->operands[LOOP_VARIABLE], fold);
  for (unsigned i = FOLD_STATES; i < fold->count; i++) {
    Expr *state = fold->operands[i];
    visit(d, enter_state(d, outer, state), state->operands[STATE_INIT]);
    visit(d, enter_state(d, inside, state), state->operands[STATE_STEP]);
  }
}

static void note_own(Describer *d, Scope *scope, Expr *e) {
  if (!e->reads_memory || map_get(&scope->own, e)) return;
  map_put(d->writer.k->arena, &scope->own, e, e);
  for (unsigned i = 0; e->kind != EXPR_FOLD && e->kind != EXPR_REDUCE && i < e->count; i++)
    note_own(d, scope, e->operands[i]);
}

// Such a loop reads nothing here that it does not read there.
static bool also_runs_further_out(const Scope *scope, Expr *e) {
  for (scope = scope->outer; scope && e->kind == EXPR_REDUCE; scope = scope->outer)
    if (map_get(&scope->own, e)) return true;
  return false;
}

static void visit(Describer *d, Scope *scope, Expr *e) {
  if (!e->reads_memory || d->writer.k->failed || map_get(&scope->visited, e) ||
      also_runs_further_out(scope, e))
    return;
  note_own(d, scope, e);
  map_put(d->writer.k->arena, &scope->visited, e, e);
  if (expr_fp8(e, DECODE)) map_put(d->writer.k->arena, &d->decoders, e->operands[0], e);
  if (e->kind == EXPR_FOLD) {
    visit_fold(d, scope, e);
  } else if (e->kind == EXPR_REDUCE) {
    visit(d, enter_loop(d, scope, e), e->operands[REDUCE_TERM]);
  } else {
    for (unsigned i = 0; i < e->count; i++) visit(d, scope, e->operands[i]);
  }
  Expr *decoder = map_get(&d->decoders, e);
  if (e->kind == EXPR_LOAD)
    add_read(d, (MemoryAccess){.type = e->type,
                               .format = decoder ? expr_fp8(decoder, DECODE) : FP8_NONE,
                               .array = e->operands[LOAD_ARRAY],
                               .offset = e->operands[LOAD_OFFSET],
                               .guard = e->operands[LOAD_GUARD],
                               .loops = loops_of(scope),
                               .source = e->source});
}

static bool has_fixed_range(Expr *variable) {
  return expr_is_known_at_launch(variable->lo) && expr_is_known_at_launch(variable->hi);
}

static Fp8 format_stored(Expr *value) {
  // A select has its larger arm first.
  while (value->kind == EXPR_SELECT) value = value->operands[SELECT_THEN];
  return expr_fp8(value, ENCODE);
}

// Loops of fixed range go outermost: when one of them is empty, the C may never load the others' bounds.
static void describe_store(Describer *d, const Store *store) {
  d->current = store;
  Scope *scope = ARENA_NEW(d->writer.k->arena, Scope, 1);
  LIST_EACH (variable, store->variables)
    if (has_fixed_range(variable)) scope = enter(d, scope, variable, variable->lo, variable->hi);
  LIST_EACH (variable, store->variables)
    if (!has_fixed_range(variable)) scope = enter(d, scope, variable, variable->lo, variable->hi);
  visit(d, scope, store->guard);
  visit(d, scope, store->offset);
  visit(d, scope, store->value);
  add_access(d, (MemoryAccess){.writes = true,
                               .distinct = store->scatter == SCATTER_DISTINCT ? store->batch + 1 : 0,
                               .type = store->value->type,
                               .format = format_stored(store->value),
                               .array = store->array,
                               .offset = store->offset,
                               .guard = store->guard,
                               .loops = loops_of(scope),
                               .source = store->source});
}

static void require(Writer *w, const Condition *condition) {
  PlanValue *holds = plan_expr(w->k, &(Map){0}, condition->holds);
  if (holds)
    writer_add(w, arena_printf(w->k->arena, "(require %s %s)", writer_name(w, holds),
                               writer_quote(w, condition->text)));
  else
    kernel_error(w->k, condition->source,
                 "this needs '%s', which cannot be tested at launch; compute sizes with integers",
                 condition->text);
}

// The coarsest format that a store's value passes through on its way.
static Fp8 coarsest_rounding(const Formula *formula) {
  Fp8 coarsest = FP8_NONE;
  LIST_EACH (store, formula->stores) {
    ExprList calls = expr_collect(formula->graph, store.value, EXPR_CALL);
    LIST_EACH (call, calls)
      if (expr_fp8(call, DECODE) && format_stored(call->operands[0]) > coarsest)
        coarsest = format_stored(call->operands[0]);
  }
  return coarsest;
}

void plan_note_rounding(Kernel *k, Fp8 format) {
  Writer writer = writer_open(k);
  if (!strstr(plan_text(k->arena, k->module), "\n  (rounds "))
    writer_add(&writer, arena_printf(k->arena, "(rounds %s)", fp8_name(format)));
}

void plan_describe(Kernel *k, const Formula *formula) {
  Describer d = {.writer = writer_open(k), .graph = formula->graph};
  LIST_EACH (condition, formula->conditions) require(&d.writer, &condition);
  Fp8 rounding = coarsest_rounding(formula);
  if (rounding) plan_note_rounding(k, rounding);
  // tf32 has the fraction of a half.
  if (!rounding && k->clauses.tf32 && !k->clauses.fp8) writer_add(&d.writer, "(rounds f16)");
  const Store *stores = formula->stores.items;
  for (; d.store < formula->stores.count; d.store++) {
    while (stores[d.changed.count].phase < stores[d.store].phase)
      LIST_PUSH(k->arena, d.changed, stores[d.changed.count].array);
    describe_store(&d, &stores[d.store]);
  }
}
