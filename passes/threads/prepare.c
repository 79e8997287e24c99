#include "passes/threads/prepare.h"

#include "passes/schedule/domain.h"
#include "passes/support/map.h"
#include "passes/threads/choices.h"

enum { MOST_WRITTEN_OUT = 9, WRITTEN_OUT_WEIGHT = 256 };
// A loop is copied for each set of guards that it gets. In deeper nests than this, the copies would multiply.
enum { FEW_NESTED_LOOPS = 3 };

// `m = x[0]` before a loop from 1: with the seed in it, the range is that of the row's other passes.
static Expr *take_seed_in(Graph *g, Expr *e, Expr *extremum, Expr *seed) {
  if (extremum->kind != EXPR_REDUCE || extremum->reducer == REDUCE_SUM) return NULL;
  bool is_plain = e->kind == EXPR_SELECT || expr_is_call_of(e, reducer_intrinsic(extremum->reducer, e->type));
  Expr *variable = extremum->operands[LOOP_VARIABLE], *term = extremum->operands[REDUCE_TERM];
  if (!is_plain || !seed->reads_memory ||
      expr_at(g, term, variable, index_offset(g, variable->lo, -1)) != seed)
    return NULL;
  Expr *longer = expr_fresh_variable(g, variable->lo, index_offset(g, variable->hi, 1));
  graph_set_source(g, extremum->source);
  term = expr_at(g, term, variable, index_offset(g, longer, -1));
  return expr_replace(g, e, extremum, expr_reduce(g, extremum->reducer, longer, term));
}

// `best > seed ? best : seed`, which is how the raiser keeps a seed that is NaN.
static bool is_seeded_select(Graph *g, Expr *e) {
  Expr *best = e->operands[SELECT_THEN], *seed = e->operands[SELECT_OTHERWISE];
  unsigned beats = best->reducer == REDUCE_MAX ? LLVMRealOGT : LLVMRealOLT;
  return best->kind == EXPR_REDUCE && !expr_integer_width(best) &&
         e->operands[SELECT_CONDITION] == expr_compare(g, beats, best, seed);
}

static Expr *with_seed_inside(void *context, Expr *e) {
  Graph *g = context;
  if (e->kind == EXPR_SELECT && is_seeded_select(g, e))
    return take_seed_in(g, e, e->operands[SELECT_THEN], e->operands[SELECT_OTHERWISE]);
  if (e->kind != EXPR_CALL || e->count != 2) return NULL;
  bool seed_first = e->operands[1]->kind == EXPR_REDUCE;
  return take_seed_in(g, e, e->operands[seed_first], e->operands[!seed_first]);
}

// The taps of a filter are then loads like any others, and can be vectors.
static Expr *written_out(void *context, Expr *e) {
  Graph *g = context;
  if (e->kind != EXPR_REDUCE) return NULL;
  Expr *variable = e->operands[LOOP_VARIABLE], *term = e->operands[REDUCE_TERM], *total = NULL;
  int64_t length = 0;
  if (!expr_is_integer(range_length(g, variable), &length) || length > MOST_WRITTEN_OUT) return NULL;
  ExprList nodes = varying_nodes(g, list_with(g, (ExprList){0}, term), variable);
  if (has_loops(nodes) || length * weight_of(nodes) > WRITTEN_OUT_WEIGHT) return NULL;
  for (int64_t i = 0; i < length; i++) {
    Expr *own = expr_at(g, term, variable, index_offset(g, variable->lo, i));
    total = total ? reducer_combine(g, e->reducer, total, own) : own;
  }
  return total;
}

Expr *rewrite_loop(Graph *g, Expr *loop, LoopRewrite *rewrite, void *context) {
  Expr **operands = ARENA_NEW(graph_arena(g), Expr *, loop->count);
  operands[LOOP_VARIABLE] = loop->operands[LOOP_VARIABLE];
  for (unsigned i = LOOP_LO; i < loop->count; i++) {
    Expr *part = loop->operands[i];
    if (part->kind == EXPR_STATE)
      operands[i] = expr_rebuild(g, part,
                                 (Expr *[]){rewrite(context, part->operands[STATE_INIT], false),
                                            rewrite(context, part->operands[STATE_STEP], true)});
    else
      operands[i] = rewrite(context, part, i == REDUCE_TERM);
  }
  return expr_rebuild(g, loop, operands);
}

typedef struct Surroundings {
  Graph *g;
  ExprList known;   // variables that have values in their ranges
  ExprList lacking; // those whose ranges might be empty, from the outermost
  Expr *loop;       // whose parts are being rewritten
  Map *done;        // the loops so far, as many may share an inner one
  Map *guarded;     // the step's outermost loops, which need no more guards where they also stand further in
} Surroundings;

static Surroundings knowing(Surroundings s) {
  Graph *g = s.g;
  ExprList doubtful = s.lacking;
  Expr *facts = doubtful.count ? range_facts(g, s.known.items, s.known.count) : NULL;
  LIST_EACH (other, doubtful)
    if (range_proves(g, facts, index_less(g, other->lo, other->hi)))
      s.lacking = list_without(g, s.lacking, other);
  return s;
}

// A bound whose load is guarded is zero where the guard fails, so that its loop runs proves nothing.
static ExprList with_unloaded(Graph *g, ExprList known, Expr *variable) {
  return variable->lo->reads_memory || variable->hi->reads_memory ? known : list_with(g, known, variable);
}

static LoopRewrite guard_part;

// It keeps the facts of its own variables alone, so that its result holds wherever the same ones are lacking.
static Expr *guard_loop(Surroundings s, Expr *loop) {
  ExprList doubtful = s.lacking, behind = variables_behind(s.g, loop);
  LIST_EACH (other, doubtful)
    if (loop->kind == EXPR_REDUCE && same_range(other, loop->operands[LOOP_VARIABLE]))
      s.lacking = list_without(s.g, s.lacking, other);
  Map *done = s.done;
  LIST_EACH (variable, s.lacking) done = map_under(graph_arena(s.g), done, variable);
  if (!map_get(done, loop)) {
    s.loop = loop;
    s.known = (ExprList){0};
    LIST_EACH (variable, behind) s.known = with_unloaded(s.g, s.known, variable);
    map_put(graph_arena(s.g), done, loop, rewrite_loop(s.g, loop, guard_part, &s));
  }
  return map_get(done, loop);
}

static Expr *guard_load(void *context, Expr *e) {
  Surroundings s = *(const Surroundings *)context;
  Graph *g = s.g;
  if (!e->reads_memory || !s.lacking.count) return e;
  if (is_loop(e)) return guard_loop(s, e);
  if (e->kind != EXPR_LOAD) return NULL;
  Expr *run = expr_bool(g, true);
  LIST_EACH (variable, s.lacking)
    run = expr_and(g, run, expr_guard_loads(g, index_less(g, variable->lo, variable->hi), run));
  return expr_rebuild(g, e,
                      (Expr *[]){e->operands[LOAD_ARRAY],
                                 expr_rewrite(g, e->operands[LOAD_OFFSET], guard_load, &s),
                                 expr_and(g, expr_rewrite(g, e->operands[LOAD_GUARD], guard_load, &s), run)});
}

static Expr *guard_part(void *context, Expr *e, bool is_inside) {
  Surroundings s = *(const Surroundings *)context;
  if (is_inside) {
    s.known = with_unloaded(s.g, s.known, s.loop->operands[LOOP_VARIABLE]);
    s = knowing(s);
  }
  return expr_rewrite(s.g, e, guard_load, &s);
}

Expr *contained(Graph *g, Expr *e, ExprList variables) {
  Surroundings s = {g, .known = variables_behind(g, e), .done = &(Map){0}};
  LIST_EACH (variable, variables)
    if (!exprs_contain(s.known, variable)) LIST_PUSH(graph_arena(g), s.lacking, variable);
  s = knowing(s);
  return guard_load(&s, e);
}

static LoopRewrite contain_part;

static Expr *contain_loop(void *context, Expr *e) {
  const Surroundings *outside = context;
  Graph *g = outside->g;
  if (!e->bound.count || !e->reads_memory) return e;
  if (!is_loop(e)) return NULL;
  bool is_deep = outside->loop && outside->loop->bound.count > FEW_NESTED_LOOPS;
  if (!is_deep || !map_get(outside->guarded, e)) e = contained(g, e, outside->known);
  if (!is_loop(e)) return e;
  if (!outside->loop) map_put(graph_arena(g), outside->guarded, e, e);
  Surroundings inside = {g, variables_behind(g, e), .loop = e, outside->done, outside->guarded};
  if (!map_get(inside.done, e))
    map_put(graph_arena(g), inside.done, e, rewrite_loop(g, e, contain_part, &inside));
  return map_get(inside.done, e);
}

static Expr *contain_part(void *context, Expr *e, bool is_inside) {
  Surroundings s = *(const Surroundings *)context;
  if (is_inside) s.known = list_with(s.g, s.known, s.loop->operands[LOOP_VARIABLE]);
  return expr_rewrite(s.g, e, contain_loop, &s);
}

typedef struct Upwards {
  Graph *g;
  RewriteRule *rule;
} Upwards;

static Expr *upwards(void *context, Expr *e) {
  const Upwards *u = context;
  return e->bound.count ? expr_rewrite_upwards(u->g, e, u->rule, u->g) : e;
}

Step prepare_step(Graph *g, const Step *step) {
  Step result = rewrite_step(g, step, upwards, &(Upwards){g, choice_as_reduction});
  result = rewrite_step(g, &result, upwards, &(Upwards){g, with_seed_inside});
  if (!step_is_in_place(step)) result = rewrite_step(g, &result, upwards, &(Upwards){g, written_out});
  result = merge_last_variables(g, &result);
  return rewrite_step(g, &result, contain_loop,
                      &(Surroundings){g, .known = result.variables, .done = &(Map){0}, .guarded = &(Map){0}});
}
