#include "passes/threads/sweep.h"

#include "intrinsics/thread.h"
#include "passes/threads/order.h"

enum {
  REGISTERS_IN_FLIGHT = 16,
  MOST_VECTORS = 4,
  MOST_SCALARS = 8,
  MOST_STEPS = 32,
  UNROLLED_WEIGHT = 1536
};

Scope *new_scope(const Scope *parent) {
  Scope *scope = ARENA_NEW(parent->k->arena, Scope, 1);
  *scope = scope_within(parent);
  return scope;
}

static LLVMValueRef widen(Kernel *k, LLVMValueRef count) {
  return LLVMBuildZExt(k->builder, count, ir_int(k, 64), "");
}

ExprList sweep_parts(Graph *g, const Sweep *sweep) {
  ExprList parts = step_parts(g, &sweep->stores);
  LIST_EACH (term, sweep->terms) LIST_PUSH(graph_arena(g), parts, term);
  return parts;
}

// The loads that are worth starting early. The smaller ones are likely to be in L1.
static ExprList streamed_loads(Graph *g, const Sweep *sweep) {
  ExprList nodes = varying_nodes(g, sweep_parts(g, sweep), sweep->track->variable);
  return largest_accesses(g, nodes_of_kind(g, nodes, EXPR_LOAD));
}

static unsigned bytes_of(ExprList loads, unsigned values) {
  unsigned bytes = 0;
  LIST_EACH (load, loads) bytes += values * ir_bytes(load->type);
  return bytes;
}

unsigned sweep_unroll(Graph *g, const Sweep *sweep, unsigned values, bool joined) {
  ExprList nodes = varying_nodes(g, sweep_parts(g, sweep), sweep->track->variable),
           loads = streamed_loads(g, sweep);
  if (has_loops(nodes)) return 1;
  unsigned bytes = 0, weight = values * (weight_of(nodes) + sweep->stores.stores.count);
  LIST_EACH (load, loads) bytes += values * (joined || ir_bytes(load->type) > 4 ? ir_bytes(load->type) : 4);
  unsigned unroll = values > 1 ? MOST_VECTORS : MOST_SCALARS, registers = REGISTERS_IN_FLIGHT;
  // Few threads must then keep the memory busy.
  bool fills_cache = values > 1 && sweep->track->cache.slots && sweep->reductions.count && !sweep->level;
  if (fills_cache || (sweep->is_fold && (values > 1 || !sweep->track->vector))) {
    unroll = MOST_STEPS;
    registers *= 2;
  }
  while (unroll > 1 && (unroll * bytes > 4 * registers || unroll * weight > UNROLLED_WEIGHT)) unroll /= 2;
  return unroll;
}

// Computes the largest parts that do not vary along the sweep.
static void hoist_invariants(Scope *scope, Expr *e, Expr *variable, Map *seen) {
  if (map_get(seen, e)) return;
  map_put(scope->k->arena, seen, e, e);
  if (!expr_depends_on(e, variable) && scope_can_compute(scope, e)) {
    if (e->kind != EXPR_FOLD) scalar_value(scope, e);
  } else if (!is_loop(e)) {
    for (unsigned i = 0; i < e->count; i++) hoist_invariants(scope, e->operands[i], variable, seen);
  }
}

// The access whose alignment decides where the vectors start, if they may start anywhere.
static Expr *leading_access(Scope *scope, const Track *track) {
  Graph *g = scope->graph;
  LIST_EACH (access, track->accesses)
    if (!index_coefficient(g, access->operands[LOAD_OFFSET], track->variable)) return NULL;
  ExprList largest = largest_accesses(g, track->accesses);
  LIST_EACH (access, largest) {
    Expr *offset = access->operands[LOAD_OFFSET];
    if (index_coefficient(g, offset, track->variable) == index_constant(g, ir_bytes(access->type)) &&
        is_at_hand(scope, expr_at(g, offset, track->variable, track->variable->lo)))
      return access;
  }
  return NULL;
}

// Leaves the values before the leading access's first aligned vector to the other loop.
static void skip_head(Scope *scope, Track *track, Expr *leader) {
  Graph *g = scope->graph;
  Kernel *k = scope->k;
  Expr *start = expr_at(g, leader->operands[LOAD_OFFSET], track->variable, track->variable->lo);
  LLVMValueRef array =
      LLVMBuildPtrToInt(k->builder, scalar_value(scope, leader->operands[LOAD_ARRAY]), ir_int(k, 64), "");
  int64_t size = ir_bytes(leader->type),
          bytes = track->vector * size < VECTOR_BYTES ? track->vector * size : VECTOR_BYTES;
  LLVMValueRef lacking = ir_sub(k, ir_i64(k, 0), ir_add(k, array, scalar_value(scope, start)));
  track->head = ir_over(k, ir_modulo(k, lacking, bytes), size);
  // Vectors are found by the constants in their offsets, which must start at a whole one.
  int64_t shift = index_constant_part(g, start) / size;
  Expr *origin = expr_fresh_variable(g, NULL, NULL);
  scope_bind(scope, origin, ir_plus(k, track->head, shift));
  track->first = index_add(g, track->first, index_offset(g, origin, -shift));
}

static void open_track(Scope **scope, Track *track) {
  Graph *g = (*scope)->graph;
  Kernel *k = (*scope)->k;
  scalar_value(*scope, track->variable->lo);
  scalar_value(*scope, track->variable->hi);
  track->length = scalar_value(*scope, range_length(g, track->variable));
  track->head = track->vectors = ir_i64(k, 0);
  if (!track->vector) return;
  track->turn = expr_fresh_variable(g, index_constant(g, 0), NULL);
  track->first = index_add(g, track->variable->lo, index_scale(g, track->turn, track->vector));
  Expr *leader = is_ordered(k, track) ? NULL : leading_access(*scope, track);
  if (leader) skip_head(*scope, track, leader);
  track->alignment = alignment_open(*scope);
  LLVMValueRef rest = ir_max(k, ir_sub(k, track->length, track->head), ir_i64(k, 0));
  track->vectors = ir_select(k, track->alignment->holds, ir_over(k, rest, track->vector), ir_i64(k, 0));
  *scope = new_scope(*scope);
}

// One thread's way through a sweep.
typedef struct Walk {
  Work *work;
  const Sweep *sweep;
  LLVMValueRef rank, stride; // i32
  LLVMValueRef *totals;      // of the reductions, so far
  LLVMValueRef is_idle;      // that its slice is none of those that an ordered sum has, or null
} Walk;

// What a thread takes in a turn. A group is the values of a vector that is not aligned.
typedef enum Turn { TURN_ELEMENT, TURN_VECTOR, TURN_GROUP } Turn;

static Sweep at_each_value(Graph *g, const Sweep *sweep) {
  Track *track = sweep->track;
  Sweep all = {0};
  for (unsigned i = 0; i < track->vector; i++) {
    Expr *value = index_offset(g, track->first, i);
    LIST_EACH (term, sweep->terms)
      LIST_PUSH(graph_arena(g), all.terms, at_index(g, term, track->variable, value));
    add_stores_at(g, &all.stores, &sweep->stores, track->variable, value, expr_bool(g, true));
  }
  return all;
}

static void step_fold(Walk *walk, Scope *outer, ExprList steps) {
  ExprList states = walk->sweep->reductions;
  for (unsigned first = 0; first < steps.count; first += states.count) {
    Scope scope = scope_within(outer);
    LIST_EACH (state, states) scope_bind(&scope, state, walk->totals[at_state]);
    for (unsigned i = 0; i < states.count; i++)
      walk->totals[i] = scalar_value(&scope, steps.items[first + i]);
  }
}

static void finish_turn(Walk *walk, Patch *patch, const Sweep *body) {
  ExprList reductions = walk->sweep->reductions;
  patch_load(patch, body->terms, NULL);
  if (walk->sweep->is_fold) {
    step_fold(walk, patch->scope, body->terms);
    return;
  }
  run_folds(patch->scope, &body->stores);
  patch_store(patch, &body->stores);
  patch_keep(patch);
  LIST_EACH (term, body->terms) {
    unsigned i = at_term % reductions.count;
    walk->totals[i] = build_combine(patch->scope->k, reductions.items[i]->reducer, walk->totals[i],
                                    scalar_value(patch->scope, term));
  }
}

static LLVMValueRef *copy_of_totals(Walk *walk) {
  LLVMValueRef *copy = ARENA_NEW(walk->work->scope->k->arena, LLVMValueRef, walk->sweep->reductions.count);
  for (unsigned i = 0; i < walk->sweep->reductions.count; i++) copy[i] = walk->totals[i];
  return copy;
}

static void carry_totals(Walk *walk, Loop *loop) {
  for (unsigned i = 0; i < walk->sweep->reductions.count; i++)
    walk->totals[i] = ir_carry(walk->work->scope->k, loop, walk->totals[i]);
}

static Patch open_turn(Walk *walk, Scope *outer, LLVMValueRef turn, LLVMValueRef slot, Turn kind) {
  Track *track = walk->sweep->track;
  Scope *scope = new_scope(outer);
  if (kind != TURN_ELEMENT) {
    scope_bind(scope, track->turn, turn);
    if (kind == TURN_GROUP) return (Patch){.scope = scope};
    return (Patch){scope, track->alignment, track->cache.slots ? &track->cache : NULL, .slot = slot};
  }
  scope_bind(scope, track->variable, ir_add(outer->k, scalar_value(outer, track->variable->lo), turn));
  return (Patch){scope, .alignment = walk->work->alignment};
}

// The loads of several turns start together. A turn past the end repeats the first one's, and goes no
// further.
static void run_turns(Walk *walk, Scope *scope, LLVMValueRef first, LLVMValueRef end, Turn kind) {
  Graph *g = scope->graph;
  Kernel *k = scope->k;
  bool of_vectors = kind != TURN_ELEMENT;
  const Sweep *sweep = walk->sweep;
  Track *track = sweep->track;
  Sweep body = of_vectors ? at_each_value(g, sweep) : *sweep;
  ExprList parts = sweep_parts(g, &body), arrays = {0}, loads = streamed_loads(g, sweep);
  ExprList all = nodes_of_kind(g, varying_nodes(g, sweep_parts(g, sweep), track->variable), EXPR_LOAD);
  if (bytes_of(all, of_vectors ? track->vector : 1) <=
      bytes_of(loads, of_vectors ? track->vector : 1) + VECTOR_BYTES)
    loads = all;
  LIST_EACH (load, loads) arrays = list_with(g, arrays, load->operands[LOAD_ARRAY]);
  unsigned unroll =
      sweep_unroll(g, sweep, of_vectors ? track->vector : 1, kind == TURN_VECTOR || walk->work->alignment);

  if (walk->is_idle) end = ir_select(k, walk->is_idle, first, end);
  Loop loop = ir_loop(k, ir_add(k, first, widen(k, walk->rank)), end,
                      widen(k, ir_times(k, walk->stride, unroll)), of_vectors ? "vector" : "element");
  carry_totals(walk, &loop);
  LLVMValueRef left = ir_resize(k, ir_min(k, ir_sub(k, end, loop.index), ir_i64(k, INT32_MAX)), 32);
  LLVMValueRef slot = ir_carry(k, &loop, ir_i32(k, 0)), exists[MOST_STEPS];
  Patch patches[MOST_STEPS];
  Values early = {0};
  for (unsigned i = 0; i < unroll; i++) {
    LLVMValueRef ahead = ir_times(k, walk->stride, i);
    exists[i] = i ? ir_less(k, ahead, left) : ir_i1(k, true);
    LLVMValueRef turn = ir_add(k, loop.index, widen(k, ir_select(k, exists[i], ahead, ir_i32(k, 0))));
    patches[i] = open_turn(walk, scope, turn, ir_select(k, exists[i], ir_plus(k, slot, i), slot), kind);
    patch_load(&patches[i], parts, &arrays);
    LIST_EACH (value, patches[i].loaded)
      if (i) LIST_PUSH(k->arena, early, value);
  }
  if (early.count) ptx_pin_loads(k, early);
  for (unsigned i = 0; i < unroll; i++) {
    LLVMValueRef *before = copy_of_totals(walk);
    Branch branch = ir_if(k, exists[i]);
    patches[i].slot = ir_plus(k, slot, i);
    finish_turn(walk, &patches[i], &body);
    ir_end_if_with(k, branch, walk->totals, before, sweep->reductions.count);
  }
  // The count stops short of wrapping round, which would make old slots seem new.
  walk->totals[sweep->reductions.count] = ir_min(k, ir_plus(k, slot, unroll), ir_i32(k, track->cache.slots));
  ir_end_loop(k, &loop, walk->totals);
  track->cache.filled = track->cache.kept.count;
}

// The values before the vectors, and then those after them.
static void run_ends(Walk *walk, Scope *scope) {
  Kernel *k = scope->k;
  const Track *track = walk->sweep->track;
  LLVMValueRef none = ir_is(k, track->vectors, 0), zero = ir_i64(k, 0);
  LLVMValueRef tail =
      ir_select(k, none, zero, ir_add(k, track->head, ir_times(k, track->vectors, track->vector)));
  LLVMValueRef first = ir_select(k, ir_or(k, none, ir_is(k, track->head, 0)), ir_i32(k, 1), ir_i32(k, 0));
  LLVMValueRef end = ir_select(k, ir_less(k, tail, track->length), ir_i32(k, 2), ir_i32(k, 1));
  Loop loop = ir_loop(k, first, end, ir_i32(k, 1), "end");
  carry_totals(walk, &loop);
  LLVMValueRef is_head = ir_is(k, loop.index, 0);
  run_turns(walk, scope, ir_select(k, is_head, zero, tail), ir_select(k, is_head, track->head, track->length),
            TURN_ELEMENT);
  ir_end_loop(k, &loop, walk->totals);
}

// An ordered sum gives each thread the same terms, whether they are aligned or not.
static void run_ordered_ends(Walk *walk, Scope *scope) {
  Kernel *k = scope->k;
  const Track *track = walk->sweep->track;
  LLVMValueRef groups = ir_over(k, track->length, track->vector);
  run_turns(walk, scope, track->vectors, groups, TURN_GROUP);
  run_turns(walk, scope, ir_times(k, groups, track->vector), track->length, TURN_ELEMENT);
}

// What is hoisted may read memory, which an empty range must not.
static void run_range(Walk *walk, Scope *outer) {
  Kernel *k = outer->k;
  const Sweep *sweep = walk->sweep;
  LLVMValueRef *before = copy_of_totals(walk);
  Branch entered = ir_if(k, ir_less(k, ir_i64(k, 0), sweep->track->length));
  Scope *scope = new_scope(outer);
  ExprList parts = sweep_parts(scope->graph, sweep);
  Map seen = {0};
  LIST_EACH (part, parts) hoist_invariants(scope, part, sweep->track->variable, &seen);
  if (walk->work->in_place && sweep->stores.stores.count) crew_meet(walk->work->crew);
  if (sweep->track->vector) {
    run_turns(walk, scope, ir_i64(k, 0), sweep->track->vectors, TURN_VECTOR);
    (is_ordered(k, sweep->track) && has_float_sums(sweep) ? run_ordered_ends : run_ends)(walk, scope);
  } else {
    run_turns(walk, scope, ir_i64(k, 0), sweep->track->length, TURN_ELEMENT);
  }
  ir_end_if_with(k, entered, walk->totals, before, sweep->reductions.count);
}

// The slices that a short inner range cannot use take different values of the outer variables.
static void run_nest(Walk *walk) {
  Scope *scope = walk->work->scope;
  Graph *g = scope->graph;
  Kernel *k = scope->k;
  const Sweep *sweep = walk->sweep;
  LLVMValueRef count = ir_i64(k, 1), inner = ir_i64(k, WARP_THREADS);
  LIST_EACH (variable, sweep->outer)
    count = ir_mul(k, count, ir_max(k, scalar_value(scope, range_length(g, variable)), ir_i64(k, 0)));
  bool ordered = is_ordered(k, sweep->track);
  Expr *bound =
      ordered ? own_inner_length(g, sweep) : known_bound(g, range_length(g, sweep->track->variable));
  if (bound) {
    unsigned values = sweep->track->vector ? sweep->track->vector : 1;
    unsigned turns = ordered ? MOST_VECTORS : sweep_unroll(g, sweep, values, true);
    inner = ir_pieces(k, scalar_value(scope, bound), (int64_t)values * turns);
  }
  inner = ir_resize(k, ir_max(k, ir_min(k, inner, widen(k, walk->stride)), ir_i64(k, 1)), 32);
  LLVMValueRef worker = walk->rank, workers = ir_udiv(k, walk->stride, inner);
  walk->rank = take_digit(k, &worker, inner);
  walk->stride = inner;

  Loop loop = ir_loop(k, ir_select(k, ir_less(k, worker, workers), widen(k, worker), count), count,
                      widen(k, workers), "outer");
  carry_totals(walk, &loop);
  Scope *within = new_scope(scope);
  LLVMValueRef rest = loop.index;
  for (unsigned i = sweep->outer.count; i--;) {
    Expr *variable = sweep->outer.items[i];
    LLVMValueRef place = i ? take_digit(k, &rest, scalar_value(scope, range_length(g, variable))) : rest;
    scope_bind(within, variable, ir_add(k, scalar_value(within, variable->lo), place));
  }
  open_track(&within, sweep->track);
  run_range(walk, within);
  ir_end_loop(k, &loop, walk->totals);
}

// The last pass reads nothing from memory, so it fetches for the crew that will follow. Any sooner, and L2
// would lose some of that to the stores.
static LLVMValueRef rows_to_successor(const Work *work, const Sweep *sweep) {
  const Track *track = sweep->track;
  if (!track->cache.row || sweep->reductions.count) return NULL;
  Kernel *k = work->scope->k;
  LLVMValueRef slices = work->crew->slices, row = scalar_value(work->scope, track->cache.row);
  LLVMValueRef ahead =
      widen(k, ir_udiv(k, ir_i32(k, (int64_t)MULTIPROCESSORS * KEEPING_BLOCKS * CREW_BLOCK_THREADS), slices));
  LLVMValueRef exists = ir_less(k, ir_add(k, row, ahead), scalar_value(work->scope, track->cache.row->hi));
  LLVMValueRef outgrows = ir_less(k, widen(k, ir_times(k, slices, track->cache.slots)), track->vectors);
  return ir_select(k, ir_select(k, outgrows, ir_i1(k, false), exists), ahead, ir_i64(k, 0));
}

void sweep_alone(Scope *scope, const Sweep *sweep, LLVMValueRef *totals) {
  Work work = {.scope = new_scope(scope)};
  open_track(&work.scope, sweep->track);
  run_range(&(Walk){&work, sweep, ir_i32(scope->k, 0), ir_i32(scope->k, 1), totals, NULL}, work.scope);
}

void run_sweep(Work *work, const Sweep *sweep) {
  Graph *g = work->scope->graph;
  // The loops carry one value more.
  LLVMValueRef *totals = ARENA_NEW(graph_arena(g), LLVMValueRef, sweep->reductions.count + 1);
  LIST_EACH (reduction, sweep->reductions)
    totals[at_reduction] = reducer_identity(g, reduction->reducer, reduction->type)->value;
  Walk walk = {work, sweep, work->crew->rank, work->crew->slices, totals, NULL};
  Kernel *k = work->scope->k;
  if (is_ordered(k, sweep->track)) {
    walk.stride = two_to(k, ordered_slice_bits(work->scope, sweep));
    walk.is_idle = ir_less(k, ir_plus(k, walk.stride, -1), walk.rank);
  }
  if (sweep->outer.count) {
    run_nest(&walk);
  } else {
    if (!sweep->track->length) open_track(&work->scope, sweep->track);
    sweep->track->cache.rows_ahead = rows_to_successor(work, sweep);
    run_range(&walk, work->scope);
  }
  crew_reduce(work->crew, g, sweep->reductions, totals);
  LIST_EACH (reduction, sweep->reductions) scope_bind(work->scope, reduction, totals[at_reduction]);
}
