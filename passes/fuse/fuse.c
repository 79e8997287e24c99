#include "passes/fuse/fuse.h"

#include "passes/fuse/bounds.h"
#include "passes/fuse/terms.h"
#include "passes/schedule/renaming.h"

#include <math.h>

typedef struct Fuser {
  Kernel *k;
  Graph *g;
  ExprList variables;
  bool steady;
  Expr *(*rule)(const struct Fuser *f, Expr *e);
  Map done;
} Fuser;

const char *reduction_name(Graph *g, Expr *reduction) {
  if (reduction->name) return arena_printf(graph_arena(g), "'%s'", reduction->name);
  return reduction->reducer == REDUCE_SUM   ? "a sum"
         : reduction->reducer == REDUCE_MAX ? "a maximum"
                                            : "a minimum";
}

typedef struct Move {
  Graph *g;
  Expr *variable, *runs;
} Move;

// A loop over the same range is empty then too, and must stay the node that others share.
static Expr *guard_moved(void *context, Expr *e) {
  const Move *m = context;
  if (!e->reads_memory) return e;
  if (e->kind == EXPR_REDUCE &&
      range_proves(m->g, index_less(m->g, e->operands[LOOP_LO], e->operands[LOOP_HI]), m->runs))
    return e;
  return e->kind == EXPR_LOAD || e->kind == EXPR_REDUCE ? expr_guard_loads(m->g, e, m->runs) : NULL;
}

Expr *outside_loop(Graph *g, Expr *e, Expr *variable) {
  Expr *runs = range_decide(g, expr_bool(g, true), index_less(g, variable->lo, variable->hi));
  return expr_is_true(runs) ? e : expr_rewrite(g, e, guard_moved, &(Move){g, variable, runs});
}

static Expr *finish(Graph *g, Reducer reducer, Expr *e, Outside outside) {
  e = real_times(g, e, outside.multiplier);
  if (outside.divisor) e = expr_binary(g, LLVMFDiv, e, outside.divisor);
  return outside.addend ? reducer_combine(g, reducer, outside.addend, e) : e;
}

static Expr *hoist_and_anchor(const Fuser *f, Expr *reduction) {
  Outside outside = {0};
  bool needs_bound = false;
  Expr *bare = hoist_factors(f->k, f->g, reduction, &outside, &needs_bound);
  Expr *anchored = is_row_reduction(f->g, bare) ? anchor(f->k, f->g, bare, f->steady) : NULL;
  if (!anchored && needs_bound) return reduction;
  if (outside.divisor || outside.multiplier)
    kernel_remark(f->k, reduction->source, "%s is %s once, after the loop", reduction_name(f->g, reduction),
                  outside.divisor ? "divided" : "scaled");
  return finish(f->g, REDUCE_SUM, anchored ? anchored : bare, outside);
}

static bool is_no_larger(Expr *e, double limit) {
  double value = 0;
  if (e->kind != EXPR_SELECT) return is_real_constant(e, &value) && !(value > limit);
  return is_no_larger(e->operands[SELECT_THEN], limit) && is_no_larger(e->operands[SELECT_OTHERWISE], limit);
}

// Under a seed, a masked term may as well be -inf: so all spellings of one maximum become one node.
static Expr *tidy_maximum(Graph *g, Expr *e) {
  double seed = NAN;
  if (!expr_is_call_of(e, "llvm.maxnum") || !is_real_constant(e->operands[0], &seed) || isnan(seed)) return e;
  Expr *inner = e->operands[1];
  if (expr_is_call_of(inner, "llvm.maxnum")) {
    e = tidy_maximum(g, reducer_combine(g, REDUCE_MAX, e->operands[0], inner->operands[1]));
    return is_no_larger(inner->operands[0], seed) ? e : reducer_combine(g, REDUCE_MAX, inner->operands[0], e);
  }
  Choice choice;
  if (!is_row_reduction(g, inner) || inner->reducer != REDUCE_MAX ||
      !as_choice(g, inner->operands[REDUCE_TERM], inner->operands[LOOP_VARIABLE], &choice) ||
      !is_no_larger(choice.fill, -INFINITY))
    return e;
  Expr *term = expr_select(g, choice.condition, choice.kept, real_like(g, e, -INFINITY));
  return reducer_combine(g, REDUCE_MAX, e->operands[0],
                         reduction_of(g, inner, inner->operands[LOOP_VARIABLE], term));
}

// `a || b ? score : fill` comes as two selects, neither of which is a mask by itself.
static Expr *join_alternatives(Graph *g, Expr *e) {
  Expr *const *outer = e->operands, *const *inner = outer[SELECT_THEN]->operands;
  if (outer[SELECT_THEN]->kind != EXPR_SELECT || inner[SELECT_THEN] != outer[SELECT_OTHERWISE]) return e;
  return expr_select(g, expr_or(g, expr_not(g, outer[SELECT_CONDITION]), inner[SELECT_CONDITION]),
                     inner[SELECT_THEN], inner[SELECT_OTHERWISE]);
}

static Expr *fuse_rule(const Fuser *f, Expr *e) {
  if (e->kind == EXPR_SELECT) e = join_alternatives(f->g, e);
  if (!is_row_reduction(f->g, e)) return tidy_maximum(f->g, e);
  graph_set_source(f->g, e->source);
  Outside outside = {0};
  Expr *narrow = f->k->clauses.without & REWRITE_SKIP ? e : narrow_to_masks(f->k, f->g, e, &outside);
  return finish(f->g, e->reducer, is_row_reduction(f->g, narrow) ? hoist_and_anchor(f, narrow) : narrow,
                outside);
}

static Expr *widen_rule(const Fuser *f, Expr *e) {
  return is_row_reduction(f->g, e) ? widen_guards(f->g, e, f->variables) : e;
}

// From the leaves up. A fold is the user's own algorithm, and is left alone.
static Expr *visit(void *context, Expr *e) {
  Fuser *f = context;
  if (!e->bound.count || e->kind == EXPR_FOLD || graph_is_exhausted(f->g)) return e;
  Expr *result = map_get(&f->done, e);
  if (result) return result;
  Expr **operands = ARENA_NEW(f->k->arena, Expr *, e->count);
  for (unsigned i = 0; i < e->count; i++) operands[i] = visit(f, e->operands[i]);
  result = f->rule(f, expr_rebuild(f->g, e, operands));
  map_put(f->k->arena, &f->done, e, result);
  return result;
}

static bool sums_exponentials(Graph *g, Expr *e) {
  ExprList reductions = row_reductions(g, e);
  LIST_EACH (reduction, reductions) {
    Choice choice = {.kept = reduction->operands[REDUCE_TERM]};
    if (choice.kept->kind == EXPR_SELECT)
      as_choice(g, choice.kept, reduction->operands[LOOP_VARIABLE], &choice);
    if (reduction->reducer == REDUCE_SUM && is_exponential(choice.kept)) return true;
  }
  return false;
}

// Weights that are divided by their sum may be of any size, and yet give a finite result.
static bool normalises(Graph *g, const Step *step) {
  LIST_EACH (store, step->stores) {
    ExprList operations = expr_collect(g, store.value, EXPR_OP);
    LIST_EACH (operation, operations)
      if (operation->opcode == LLVMFDiv && sums_exponentials(g, operation->operands[1])) return true;
  }
  return false;
}

// Where fuse_rule applies it.
static unsigned rank_of(Rewrite rewrite) {
  return rewrite == REWRITE_SKIP ? 0 : rewrite == REWRITE_FUSE ? 2 : 1;
}

typedef LIST(unsigned) Sweeps; // each a set of Rewrites

// One sweep applies its rewrites in the usual order, so another starts wherever the wanted order goes back.
static Sweeps sweeps_for(Kernel *k) {
  static const Rewrite usual[ORDERED_REWRITES] = {REWRITE_SKIP, REWRITE_HOIST, REWRITE_DIVIDE, REWRITE_FUSE};
  Sweeps sweeps = {0};
  unsigned placed = 0, rank = 0;
  for (unsigned i = 0; i < 2 * ORDERED_REWRITES; i++) {
    Rewrite next = i < ORDERED_REWRITES ? k->clauses.rewrites[i] : usual[i - ORDERED_REWRITES];
    if (!(next & ~placed)) continue;
    if (!placed || rank_of(next) < rank) LIST_PUSH(k->arena, sweeps, 0);
    sweeps.items[sweeps.count - 1] |= next;
    placed |= next;
    rank = rank_of(next);
  }
  return sweeps;
}

Step fuse_step(Kernel *k, Graph *g, const Step *step) {
  Step fused = rewrite_step(g, step, split_block_tests, g);
  bool steady = normalises(g, step);
  Sweeps sweeps = sweeps_for(k);
  LIST_EACH (sweep, sweeps) {
    Kernel only = *k;
    only.clauses.without |= ~sweep;
    fused = rewrite_step(g, &fused, visit, &(Fuser){&only, g, step->variables, steady, fuse_rule, {0}});
  }
  return rewrite_step(g, &fused, visit, &(Fuser){k, g, step->variables, .rule = widen_rule});
}
