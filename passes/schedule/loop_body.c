// Builds the loops that whole tiles go round: their products, their reductions along rows, and the maps
// between.
#include "intrinsics/target.h"
#include "passes/fuse/terms.h"
#include "passes/masks/scout.h"
#include "passes/masks/staging.h"
#include "passes/schedule/program.h"
#include "passes/schedule/shortcuts.h"
#include "passes/split/share.h"

typedef struct Builder {
  const Program *p;
  Scope *scope;
  Scope *factors; // shared tiles, kept from maps, in whose serial loops the same names mean other things
  ExprList *axes; // reductions of one length share a variable, and so their terms' tiles
  ExprList *stored_axes; // the same for the rows of shared tiles, and for their columns
  unsigned unit;         // that the lengths of sums are padded to
  Map *is_tile_of;       // what has_tiles found: the expression itself, or its builder for "no"
  const TileLoop *loop;
} Builder;

static const Side no_side = {.length = 1};

static Plane plane_of(const Builder *b, Side column) {
  return (Plane){b->p->extent.rows.variable, column.variable ? column.variable : b->p->tiling->plane.column};
}

static bool spans(Expr *e, Side column) { return column.variable && expr_depends_on(e, column.variable); }

static Extent extent_of(const Builder *b, Expr *e, Side column) {
  return (Extent){b->p->extent.rows, spans(e, column) ? column : no_side};
}

static LLVMTypeRef type_over(const Builder *b, LLVMTypeRef element, Side column) {
  return tile_type(b->p->k, KIND_TILE, (Shape){element, b->p->extent.rows.length, column.length});
}

static Shortcuts shortcuts_along(const Builder *b, Side column) {
  Shortcuts s = {b->p->k, b->p->g, plane_of(b, column), b->p->tiling->loops.corner,
                 .rows = b->p->extent.rows.length};
  if (b->loop->wholeness && column.variable) {
    s.scouted = sight_conjuncts(s.g, b->loop, column.variable);
    s.is_whole = index_less(s.g, index_constant(s.g, 0), b->loop->wholeness);
  }
  return s;
}

static Side side_over(const Builder *b, Expr *variable, unsigned length) {
  unsigned padded = (length + b->unit - 1) / b->unit * b->unit;
  return (Side){variable, padded, ir_i64(b->p->k, 0), ir_i32(b->p->k, length - 1)};
}

static Side axis_of(const Builder *b, Expr *loop) {
  return side_over(b, shared_axis(b->p->g, b->axes, loop->operands[LOOP_VARIABLE]), short_length(loop));
}

static bool has_tiles(const Builder *b, Expr *e, Side column) {
  if (e->kind == EXPR_CARRIED) return true;
  if (!expr_depends_on(e, b->p->extent.rows.variable) || e->kind == EXPR_FOLD) return false;
  if (e->kind == EXPR_REDUCE) return product_nesting(b->p->g, e, plane_of(b, column)) > 0;
  if (!map_get(b->is_tile_of, e)) {
    bool found = false;
    for (unsigned i = 0; i < e->count && !found; i++) found = has_tiles(b, e->operands[i], column);
    map_put(b->p->k->arena, b->is_tile_of, e, found ? (const void *)e : b->p);
  }
  return map_get(b->is_tile_of, e) == e;
}

static LLVMValueRef tile_of(Builder *b, Expr *e, Side column);

// Builds the parts that a map does not compute itself: those that it cannot, and those that others may share.
static void build_parts(Builder *b, Expr *e, Side column, Map *seen) {
  for (unsigned i = 0; i < e->count; i++) {
    Expr *part = e->operands[i];
    if (scope_find(b->scope, part) || map_get(seen, part) || !has_tiles(b, part, column)) continue;
    map_put(b->p->k->arena, seen, part, part);
    if (part->kind == EXPR_REDUCE || part->kind == EXPR_CALL || spans(part, column) != spans(e, column) ||
        is_update(b->p->g, part, plane_of(b, column)))
      tile_of(b, part, column);
    else
      build_parts(b, part, column, seen);
  }
}

// A tile of the full extent, which holds `fill` past the columns' last, unless that is null.
static LLVMValueRef full_tile(Builder *b, Expr *e, Side column, Expr *fill) {
  if (fill && LLVMConstIntGetZExtValue(column.last) + 1 == column.length) fill = NULL;
  if (e->kind == EXPR_CONSTANT && !fill)
    return op_build(b->p->k, OP_SPLAT, type_over(b, e->type, column), VALUES(e->value));
  LLVMValueRef tile = tile_of(b, e, column);
  if (!fill && LLVMTypeOf(tile) == type_over(b, e->type, column)) return tile;
  return build_padded_map(b->scope, e, (Extent){b->p->extent.rows, column}, fill);
}

Expr *along_clipped_dimension(Scope *scope, Expr *e, Expr *load, Side *side) {
  Graph *g = scope->graph;
  Expr *variable = side->variable, *zero = index_constant(g, 0);
  if (load->kind != EXPR_LOAD || index_sub(g, variable->hi, variable->lo) != index_constant(g, side->length))
    return e;
  ExprList conditions = expr_conjuncts(g, load->operands[LOAD_GUARD]);
  LIST_EACH (condition, conditions) {
    if (condition->kind != EXPR_POSITIVE ||
        index_coefficient(g, condition->operands[0], variable) != index_constant(g, -1))
      continue;
    Expr *limit = zero, *first = zero;
    Terms terms = index_terms(g, index_add(g, condition->operands[0], variable));
    LIST_EACH (term, terms) {
      Expr *value = index_of_term(g, term);
      if (term.coefficient < 0 && value->free.count)
        first = index_sub(g, first, value);
      else
        limit = index_add(g, limit, value);
    }
    if (first == zero || !scope_can_compute(scope, first) ||
        !range_proves(g, expr_bool(g, true), index_at_most(g, zero, index_add(g, first, variable->lo))))
      continue;
    side->variable = expr_fresh_variable(g, zero, limit);
    side->first = ir_add(scope->k, side->first, scalar_value(scope, first));
    return expr_at(g, e, variable, index_sub(g, side->variable, first));
  }
  return e;
}

static LLVMValueRef load_factor(Builder *b, Expr *factor, Side own, Side sum) {
  LLVMValueRef tile = stray_factor(b->p, b->scope, factor, own, sum);
  if (tile) return tile;
  Expr *load = factor;
  if (b->p->tiling->factors_by_tma) {
    Side wide_own = own, wide_sum = sum;
    Expr *wide = along_clipped_dimension(b->scope, factor, factor, &wide_own);
    wide = along_clipped_dimension(b->scope, wide, wide, &wide_sum);
    Plane stored = storage_order(b->p->g, wide, (Plane){wide_own.variable, wide_sum.variable});
    if (window_of_load(b->p->g, wide, stored, &(Window){0})) load = wide, own = wide_own, sum = wide_sum;
  }
  return factor_tile(b->p, b->scope, load, own, sum);
}

// The factor as it lies in shared memory, whichever of its sides a product sums along.
static Expr *as_stored(const Builder *b, Expr *factor, Side own, Side sum) {
  bool is_straight = is_sum_contiguous(b->p, factor, own, sum);
  Side sides[] = {is_straight ? own : sum, is_straight ? sum : own};
  Expr *variables[2], *axes[2];
  for (unsigned i = 0; i < 2; i++) {
    int64_t length = 0;
    variables[i] = sides[i].variable;
    if (sides[i].first != ir_i64(b->p->k, 0) || !expr_is_zero(variables[i]->lo) ||
        !expr_is_integer(variables[i]->hi, &length) || round_up(length, b->unit) != sides[i].length)
      return factor;
    axes[i] = shared_axis(b->p->g, &b->stored_axes[i], variables[i]);
  }
  return expr_substitute(b->p->g, factor, variables, axes, 2);
}

static LLVMValueRef loaded_factor(Builder *b, Expr *factor, Side own, Side sum) {
  Expr *stored = as_stored(b, factor, own, sum);
  if (!scope_find(b->factors, stored)) scope_bind(b->factors, stored, load_factor(b, factor, own, sum));
  return scope_find(b->factors, stored);
}

static bool is_made_in_registers(const Builder *b, Expr *product, Expr *factor) {
  return factor->kind != EXPR_LOAD ||
         has_tiles(b, factor, (Side){.variable = product->operands[LOOP_VARIABLE]});
}

static LLVMValueRef register_factor(Builder *b, Expr *product, Expr *factor) {
  Side axis = axis_of(b, product);
  Shortcuts shortcuts = shortcuts_along(b, axis);
  factor =
      with_shortcuts(&shortcuts, expr_at(b->p->g, factor, product->operands[LOOP_VARIABLE], axis.variable));
  return full_tile(b, factor, axis, expr_zero(b->p->g, factor->type));
}

static LLVMValueRef add_long_product(Builder *b, Expr *product, Side column, LLVMValueRef total) {
  FactorList pairs = product_factors(b->p->g, product, plane_of(b, column));
  if (pairs.count == 1) product = along_clipped_dimension(b->scope, product, pairs.items[0].b, &column);
  Tiling tiling = *b->p->tiling;
  tiling.plane = plane_of(b, column);
  Program inner = *b->p;
  inner.tiling = &tiling;
  inner.extent.columns = column;
  add_products(&inner, b->scope, (ExprList){&product, 1, 1}, &total);
  return total;
}

// A loop of steps can promote a sum that would be too long for the short accumulator. tawa-promote does that
// itself for one product from zero.
static bool needs_steps(const Builder *b, Expr *product, Side column, Expr *start) {
  FactorList pairs = unscaled_factors(b->p->g, product, plane_of(b, column));
  if (pairs.count == 1 && start == expr_zero(b->p->g, start->type)) return false;
  bool has_fp8 = false;
  LIST_EACH (pair, pairs) {
    if (is_made_in_registers(b, product, pair.a)) return false;
    has_fp8 = has_fp8 || pair.a_format;
  }
  return has_fp8 && !b->p->k->clauses.fast && short_length(product) > FP8_LONGEST_SUM;
}

static LLVMValueRef add_product(Builder *b, Expr *product, Side column, Expr *start) {
  Kernel *k = b->p->k;
  if (!short_length(product) || needs_steps(b, product, column, start))
    return add_long_product(b, product, column, full_tile(b, start, column, NULL));
  Side sum = side_over(b, product->operands[LOOP_VARIABLE], short_length(product)), rows = b->p->extent.rows;
  FactorList pairs = unscaled_factors(b->p->g, product, plane_of(b, column));
  LLVMValueRef total = NULL;
  LIST_EACH (pair, pairs) {
    bool in_registers = is_made_in_registers(b, product, pair.a);
    LLVMValueRef first =
        in_registers ? register_factor(b, product, pair.a) : loaded_factor(b, pair.a, rows, sum);
    if (!total) total = full_tile(b, start, column, NULL);
    LLVMValueRef second = loaded_factor(b, pair.b, column, sum);
    locate_at(k, product->source);
    total = build_dot(k, pair,
                      (LLVMValueRef[]){first, second, total,
                                       ir_i1(k, !in_registers && !is_sum_contiguous(b->p, pair.a, rows, sum)),
                                       ir_i1(k, is_sum_contiguous(b->p, pair.b, column, sum))});
  }
  return total;
}

static LLVMValueRef reduce_rows(Builder *b, Expr *reduction) {
  Graph *g = b->p->g;
  Side axis = axis_of(b, reduction);
  Shortcuts shortcuts = shortcuts_along(b, axis);
  Expr *term =
      expr_at(g, reduction->operands[REDUCE_TERM], reduction->operands[LOOP_VARIABLE], axis.variable);
  // Rounding is monotonic, so an extremum may be scaled in place of its terms.
  Scaled scaled = reduction->reducer == REDUCE_SUM ? (Scaled){.tile = with_shortcuts(&shortcuts, term)}
                                                   : scaled_with_shortcuts(&shortcuts, term);
  LLVMValueRef terms = full_tile(b, scaled.tile, axis, reducer_identity(g, reduction->reducer, term->type));
  LLVMValueRef total = build_reduce(b->scope, reduction->reducer, terms);
  if (!scaled.scale) return total;
  Scope unscaled = scope_within(b->scope);
  scope_bind(&unscaled, reduction, total);
  return build_map(&unscaled, scaled_value(&shortcuts, scaled, reduction),
                   (Extent){b->p->extent.rows, no_side});
}

static LLVMValueRef build_tile(Builder *b, Expr *e, Side column) {
  if (e->kind == EXPR_REDUCE && has_tiles(b, e, column))
    return spans(e, column) ? add_product(b, e, column, expr_zero(b->p->g, e->type)) : reduce_rows(b, e);
  if (spans(e, column) && expr_is_op(e, LLVMFPTrunc) && type_is_factor(e->type) &&
      LLVMGetTypeKind(e->operands[0]->type) == LLVMFloatTypeKind)
    return op_build(b->p->k, OP_CONVERT, type_over(b, e->type, column),
                    VALUES(tile_of(b, e->operands[0], column)));
  if (spans(e, column) && expr_fp8(e, ENCODE))
    return op_build(b->p->k, OP_CONVERT, type_over(b, e->type, column),
                    VALUES(tile_of(b, e->operands[0], column), ir_i32(b->p->k, expr_fp8(e, ENCODE))));
  bool updates = is_update(b->p->g, e, plane_of(b, column));
  if (updates) tile_of(b, e->operands[SELECT_OTHERWISE], column);
  if (updates && expr_depends_on(e->operands[SELECT_CONDITION], b->p->extent.rows.variable))
    tile_of(b, e->operands[SELECT_CONDITION], column);
  if (e->kind != EXPR_REDUCE) build_parts(b, e, column, &(Map){0});
  return (updates ? build_update : build_map)(b->scope, e, extent_of(b, e, column));
}

static LLVMValueRef tile_of(Builder *b, Expr *e, Side column) {
  LLVMValueRef tile = scope_find(b->scope, e);
  if (tile && value_kind(tile)) return tile;
  tile = build_tile(b, e, column);
  // What is the same in all rows may be needed as a scalar too.
  if (expr_depends_on(e, b->p->extent.rows.variable)) scope_bind(b->scope, e, tile);
  return tile;
}

static Side side_of_state(const Builder *b, const LoopState *state) {
  return extent_of(b, state->current, b->p->extent.columns).columns;
}

// A state that adds a product to something lends that to the product as its accumulator.
static LLVMValueRef next_state(Builder *b, Expr *next, Side column) {
  Shortcuts shortcuts = shortcuts_along(b, column);
  for (unsigned i = 0; i < 2 && column.variable && expr_is_op(next, LLVMFAdd); i++) {
    Expr *product = next->operands[i];
    if (unscaled_factors(b->p->g, product, plane_of(b, column)).count && !scope_find(b->scope, product))
      return add_product(b, product, column, repaired_lazily(&shortcuts, next->operands[!i]));
  }
  return full_tile(b, next, column, NULL);
}

static bool varies_by_step(const TileLoop *loop, Expr *e) {
  return expr_depends_on(e, loop->variable) ||
         (loop->rounds.variable && expr_depends_on(e, loop->rounds.variable));
}

// Loads the factors that are the same in every step.
static void load_invariants(Builder *b, Expr *e, Side column, Map *seen) {
  if (map_get(seen, e) || !has_tiles(b, e, column)) return;
  map_put(b->p->k->arena, seen, e, e);
  if (e->kind != EXPR_REDUCE) {
    for (unsigned i = 0; i < e->count; i++) load_invariants(b, e->operands[i], column, seen);
    return;
  }
  if (!short_length(e)) return;
  Side along = side_over(b, e->operands[LOOP_VARIABLE], short_length(e));
  if (!spans(e, column)) load_invariants(b, e->operands[REDUCE_TERM], along, seen);
  FactorList pairs = unscaled_factors(b->p->g, e, plane_of(b, column));
  LIST_EACH (pair, pairs) {
    if (varies_by_step(b->loop, pair.a))
      load_invariants(b, pair.a, along, seen);
    else if (is_made_in_registers(b, e, pair.a))
      register_factor(b, e, pair.a);
    else
      loaded_factor(b, pair.a, b->p->extent.rows, along);
  }
}

// Computes, for each row, what is the same in every step and would cost a load or a loop in each.
static void keep_row_values(Builder *b, Expr *e, Map *seen) {
  if (!e->reads_memory || map_get(seen, e) || scope_find(b->scope, e)) return;
  map_put(b->p->k->arena, seen, e, e);
  Scope at_row = scope_within(b->scope);
  scope_bind(&at_row, b->p->extent.rows.variable, b->p->extent.rows.first);
  if (!scope_can_compute(&at_row, e) || e->kind == EXPR_FOLD || e->kind == EXPR_STATE) {
    // A factor's address is for the producer, and a loop's loads may be made only if it runs.
    bool is_entered = e->kind != EXPR_FOLD && (e->kind != EXPR_REDUCE || is_row_reduction(b->p->g, e));
    for (unsigned i = 0; i < e->count && is_entered && e->kind != EXPR_LOAD; i++)
      keep_row_values(b, e->operands[i], seen);
  } else if (!expr_depends_on(e, b->p->extent.rows.variable)) {
    scalar_value(b->scope, e);
  } else {
    tile_of(b, e, no_side);
  }
}

// The condition, the same for the whole tile, without which a step changes no state. True if there is none.
static Expr *step_condition(const Builder *b, const TileLoop *loop) {
  Expr *condition = NULL, *always = expr_bool(b->p->g, true);
  LIST_EACH (state, loop->states) {
    if (state.next->kind != EXPR_SELECT || state.next->operands[SELECT_OTHERWISE] != state.current ||
        (condition && condition != state.next->operands[SELECT_CONDITION]))
      return always;
    condition = state.next->operands[SELECT_CONDITION];
  }
  return !condition || expr_depends_on(condition, b->p->extent.rows.variable) ||
                 spans(condition, b->p->extent.columns)
             ? always
             : condition;
}

// Whether the loop goes straight from one step whose condition holds to the next, and so has no branch.
static bool skips_steps(const Builder *b, const TileLoop *loop) {
  Expr *condition = step_condition(b, loop);
  return !expr_is_true(condition) && !expr_collect(b->p->g, condition, EXPR_CARRIED).count &&
         !loop->rounds.variable && !loop->entry && !loop->runs_backwards && !b->p->tiling->dealing.run;
}

typedef struct Taken {
  Graph *g;
  Expr *condition;
} Taken;

static Expr *drop_known_guard(void *context, Expr *e) {
  const Taken *taken = context;
  if (e->kind != EXPR_LOAD) return NULL;
  Expr *guard = expr_without_conjuncts(taken->g, e->operands[LOAD_GUARD], taken->condition);
  return expr_with_guard(taken->g, e, guard);
}

static void build_step(Builder b, const TileLoop *loop, const LLVMValueRef *current, LLVMValueRef *next) {
  Taken taken = {b.p->g, step_condition(&b, loop)};
  bool conditional = !expr_is_true(taken.condition);
  bool branches = conditional && !skips_steps(&b, loop);
  Branch branch = branches ? ir_if(b.p->k, scalar_value(b.scope, taken.condition)) : (Branch){0};
  Scope staged = scope_within(b.scope), scope = scope_within(&staged), factors = scope_within(b.factors);
  stage_operands(b.p, &staged, loop, b.axes);
  b.scope = &scope;
  b.factors = &factors;
  // The rows' states go first, since the products of the others are made of them.
  enum { GUESSED, NARROW, WIDE };
  for (unsigned kind = GUESSED; kind <= WIDE; kind++)
    for (unsigned i = 0; i < loop->states.count; i++) {
      Side column = side_of_state(&b, &loop->states.items[i]);
      Expr *value = loop->states.items[i].next;
      bool is_guessed = loop->states.items[i].may_be_guessed;
      if (kind != (is_guessed ? GUESSED : column.variable ? WIDE : NARROW)) continue;
      if (conditional)
        value = expr_rewrite_upwards(b.p->g, value->operands[SELECT_THEN], drop_known_guard, &taken);
      if (b.p->k->clauses.without & REWRITE_SHARE) scope.values = (Map){0};
      next[i] = next_state(&b, value, column);
      if (is_guessed) ir_set_text_attribute(b.p->k, next[i], LAGGING_ATTRIBUTE, "");
    }
  if (branches) ir_end_if_with(b.p->k, branch, next, current, loop->states.count);
}

// Where the count of steps ends, which runs on through all the rounds.
static LLVMValueRef end_of_rounds(Scope *scope, const TileLoop *loop, Share share) {
  Kernel *k = scope->k;
  if (!loop->rounds.variable) return share.end;
  LLVMValueRef rounds = scalar_value(scope, index_sub(scope->graph, loop->rounds.hi, loop->rounds.lo));
  return ir_add(k, share.first,
                ir_mul(k, ir_max(k, rounds, ir_i64(k, 0)), ir_sub(k, share.end, share.first)));
}

enum { COUNTERS = 2 };

// With rounds, the loop carries both variables, and `next` gets their next values.
static void bind_step(Scope *scope, const Tiling *tiling, const TileLoop *loop, Share share, Loop *steps,
                      LLVMValueRef next[COUNTERS]) {
  Kernel *k = scope->k;
  LLVMValueRef step = loop->rounds.variable ? ir_carry(k, steps, share.first) : steps->index;
  LLVMValueRef taken =
      loop->runs_backwards ? ir_sub(k, ir_plus(k, ir_add(k, share.first, share.end), -1), step) : step;
  scope_bind(scope, loop->variable, step_of_share(scope, tiling, taken));
  if (!loop->rounds.variable) return;
  LLVMValueRef round = ir_carry(k, steps, scope_find(scope, loop->rounds.lo));
  scope_bind(scope, loop->rounds.variable, round);
  LLVMValueRef goes_on = ir_less(k, ir_plus(k, step, 1), share.end);
  next[0] = ir_select(k, goes_on, ir_plus(k, step, 1), share.first);
  next[1] = ir_select(k, goes_on, round, ir_plus(k, round, 1));
}

static void build_loop(Builder outer, const TileLoop *loop) {
  Kernel *k = outer.p->k;
  outer.loop = loop;
  unsigned count = loop->states.count;
  LLVMValueRef *initial = ARENA_NEW(k->arena, LLVMValueRef, 3 * count + COUNTERS), *current = initial + count,
               *next = current + count;
  for (unsigned i = 0; i < count; i++)
    initial[i] =
        full_tile(&outer, loop->states.items[i].initial, side_of_state(&outer, &loop->states.items[i]), NULL);
  Share share = share_of_steps(outer.scope, outer.p->tiling, loop);
  LLVMValueRef lo = share.first, hi = end_of_rounds(outer.scope, loop, share);
  Expr *condition = skips_steps(&outer, loop) ? step_condition(&outer, loop) : NULL;
  if (condition) lo = build_search(outer.scope, condition, loop->variable, lo, hi);

  // An empty loop loads nothing, not even what all its steps would share.
  Branch entered = ir_if(k, ir_less(k, lo, hi));
  Scope before = scope_within(outer.scope), factors = scope_within(outer.factors),
        inside = scope_within(&before);
  Builder b = outer;
  b.scope = &before;
  b.factors = &factors;
  Map seen = {0};
  for (unsigned i = 0; i < count && !(k->clauses.without & REWRITE_HOIST); i++) {
    const LoopState *state = &loop->states.items[i];
    load_invariants(&b, state->next, side_of_state(&b, state), &seen);
    keep_row_values(&b, state->next, &(Map){0});
  }

  if (loop->rounds.variable) scope_bind(&before, loop->rounds.lo, scalar_value(&before, loop->rounds.lo));
  Loop steps = ir_loop(k, lo, hi, ir_i64(k, 1), "step");
  b.scope = &inside;
  for (unsigned i = 0; i < count; i++) {
    current[i] = ir_carry(k, &steps, initial[i]);
    scope_bind(&inside, loop->states.items[i].current, current[i]);
  }
  bind_step(&inside, outer.p->tiling, loop, share, &steps, next + count);
  if (loop->entry) bind_listed_chunk(&inside, loop, steps.index);
  if (condition)
    steps.step = ir_sub(k, build_search(&before, condition, loop->variable, ir_plus(k, steps.index, 1), hi),
                        steps.index);
  build_step(b, loop, current, next);
  ir_end_loop(k, &steps, next);
  ir_end_if_with(k, entered, next, initial, count);
  for (unsigned i = 0; i < count; i++) scope_bind(outer.scope, loop->states.items[i].result, next[i]);
}

static bool multiplies_bytes(Graph *g, Expr *e) {
  ExprList calls = expr_collect(g, e, EXPR_CALL), reductions = expr_collect(g, e, EXPR_REDUCE);
  LIST_EACH (call, calls)
    if (expr_fp8(call, DECODE)) return true;
  LIST_EACH (sum, reductions)
    if (sum->reducer == REDUCE_SUM && expr_integer_width(sum) && sum->free.count > 1) return true;
  return false;
}

// A product of 8-bit floats or integers takes twice as many terms at a time.
static unsigned unit_of_sums(Graph *g, const TileLoops *loops) {
  LIST_EACH (loop, loops->all)
    LIST_EACH (state, loop->states)
      if (multiplies_bytes(g, state.initial) || multiplies_bytes(g, state.next)) return MMA_STEP_BYTES;
  return SIDE_UNIT;
}

void build_tile_loops(const Program *p, Scope *scope) {
  const TileLoops *loops = &p->tiling->loops;
  if (!loops->all.count) return;
  scope_bind(scope, loops->corner, p->extent.rows.first);
  scope_bind(scope, loops->token, ir_i64(p->k, 0));
  Scope factors = {.k = p->k, .graph = p->g};
  Builder b = {p,         scope, &factors, &(ExprList){0}, (ExprList[2]){0}, unit_of_sums(p->g, loops),
               &(Map){0}, NULL};
  LIST_EACH (loop, loops->all) build_loop(b, loop);
}
