// Cuts thread code into launches. A value that many threads would each compute becomes a stage, which stores
// it in the workspace; and the values of a row join the launch that writes the row.
#include "passes/schedule/domain.h"
#include "passes/support/map.h"
#include "passes/threads/prepare.h"
#include "passes/threads/product.h"
#include "passes/threads/threads.h"

#include <assert.h>

// So few outputs leave most of the chip idle, even with a cluster each.
enum { FEW_OUTPUTS = 16 };
enum { FEW_COLUMNS = 1024, LONG_COLUMN = 1 << 15, LONG_ROW = 1 << 18 };
enum { MOST_PIECES = 1024, PIECE_UNIT = 1024, FEWEST_UNITS = 4 };
// Past this, values are computed again where they are needed, unless that is in a loop: a chain of those
// would take exponential time.
enum { MOST_STAGES = 12 };

typedef enum Progress { STAGE_WANTED, STAGE_USED, STAGE_STARTED, STAGE_DONE } Progress;

// A value over variables of its own, which are named alike wherever it stood.
typedef struct Stage {
  ExprList variables;
  Expr *value, *offset, *count, *array;
  Progress progress;
} Stage;

typedef LIST(Stage *) Stages;

typedef struct Stager {
  Graph *g;
  Variant *variant;
  Stages stages;
  ExprList piece_counts;
  Expr *in_pieces; // when the reductions that are being cut have any
} Stager;

// Where in a step a node stands.
typedef struct Place {
  Stager *stager;
  const Step *step;
  Expr *axis;         // the step's row_axis
  ExprList variables; // that the node is computed for each value of
  ExprList carrying;  // the variables of the folds round it
  Expr *loop;         // the innermost, or null
  bool replaces;      // or only looks for what is worth a stage
  Map *visited;       // the loops so far, as many may share an inner one
} Place;

static bool has_few_outputs(Graph *g, ExprList variables) {
  int64_t outputs = 1, length = 0;
  LIST_EACH (variable, variables) {
    if (!expr_is_integer(range_length(g, variable), &length) || length > FEW_OUTPUTS / outputs) return false;
    outputs *= length > 0 ? length : 1;
  }
  return true;
}

static ExprList variables_used(const Place *place, Expr *e) {
  ExprList behind = variables_behind(place->stager->g, e), used = {0};
  LIST_EACH (variable, place->variables)
    if (exprs_contain(behind, variable)) LIST_PUSH(graph_arena(place->stager->g), used, variable);
  return used;
}

// False if the size of its array would not be known at launch, or if it depends on a fold's state.
static bool describe_stage(const Place *place, Expr *e, Stage *stage) {
  Graph *g = place->stager->g;
  ExprList used = variables_used(place, e);
  Renaming names = {.g = g};
  *stage = (Stage){.offset = index_constant(g, 0), .count = index_constant(g, 1)};
  LIST_EACH (variable, used) {
    Expr *extent = known_bound(g, range_length(g, variable));
    if (!extent || variable->lo->reads_memory || variable->hi->reads_memory ||
        exprs_contain(place->carrying, variable))
      return false;
    Expr *name = expr_variable(g, VARIABLE_OF_STORE, at_variable, renamed(&names, variable->lo),
                               renamed(&names, variable->hi));
    add_name(&names, variable, name);
    stage->offset = index_add(g, index_mul(g, stage->offset, extent), index_sub(g, name, name->lo));
    stage->count = index_mul(g, stage->count, index_max(g, extent, index_constant(g, 0)));
  }
  stage->variables = names.to;
  stage->value = renamed(&names, e);
  stage->offset = index_scale(g, stage->offset, ir_bytes(e->type));
  return true;
}

// One that is being planned cannot serve its own inputs.
static Stage *find_stage(const Stager *s, const Stage *like) {
  LIST_EACH (stage, s->stages)
    if (stage->value == like->value && same_variables(stage->variables, like->variables) &&
        stage->progress != STAGE_STARTED)
      return stage;
  return NULL;
}

static Stage *want_stage(Stager *s, const Stage *like) {
  Stage *stage = find_stage(s, like);
  if (stage) return stage;
  stage = ARENA_NEW(graph_arena(s->g), Stage, 1);
  *stage = *like;
  LIST_PUSH(graph_arena(s->g), s->stages, stage);
  return stage;
}

static Expr *load_of_stage(const Place *place, Expr *e, Stage *stage) {
  Graph *g = place->stager->g;
  if (!stage->array) {
    stage->array = variant_add_scratch(place->stager->variant, "a shared value",
                                       index_scale(g, stage->count, ir_bytes(e->type)));
    stage->progress = STAGE_USED;
  }
  Expr *offset = expr_substitute(g, stage->offset, stage->variables.items, variables_used(place, e).items,
                                 stage->variables.count);
  graph_set_source(g, e->source);
  return expr_load(g, e->type, stage->array, offset, expr_bool(g, true));
}

static bool is_piece(const Stager *s, Expr *loop) {
  return exprs_contain(s->piece_counts, loop->operands[LOOP_HI]);
}

// A crew that goes over the same range for its own elements does it sooner than another launch would.
static bool costs_little_more(const Place *place, Expr *e) {
  Graph *g = place->stager->g;
  ExprList own = place->step->variables, reductions = shared_reductions(g, place->step, own);
  bool found = false;
  LIST_EACH (other, reductions) {
    if (variables_behind(g, other).count < own.count) continue;
    if (is_thread_product(g, other, own)) return false;
    found = found || same_range(other->operands[LOOP_VARIABLE], e->operands[LOOP_VARIABLE]);
  }
  return found;
}

static bool is_worth_a_stage(const Place *place, Expr *e) {
  Graph *g = place->stager->g;
  ExprList used = variables_used(place, e), own = place->step->variables;
  bool is_few = has_few_outputs(g, own);
  bool is_of_piece = place->loop && is_piece(place->stager, place->loop) && !uses_only(e, own);
  if (is_of_piece || (place->stager->stages.count >= MOST_STAGES && !place->loop)) return is_of_piece;
  if (uses_only(e, own)) {
    if (used.count == own.count) return is_few && place->loop;
    if (e->kind != EXPR_REDUCE || !used.count || used.count + 1 < own.count) return true;
    return place->axis ? exprs_contain(used, place->axis) : !costs_little_more(place, e);
  }
  if (used.count < place->variables.count || is_thread_product(g, e, used)) return true;
  assert(place->loop);
  bool is_nested = place->loop->kind == EXPR_REDUCE && e == place->loop->operands[REDUCE_TERM] &&
                   e->kind == EXPR_REDUCE && e->reducer == place->loop->reducer;
  return is_few && !is_nested;
}

static RewriteRule visit_node;

static Expr *visit_part(void *context, Expr *e, bool is_inside) {
  Place place = *(const Place *)context;
  Graph *g = place.stager->g;
  Expr *variable = place.loop->operands[LOOP_VARIABLE];
  if (is_inside) place.variables = list_with(g, place.variables, variable);
  if (is_inside && place.loop->kind == EXPR_FOLD) place.carrying = list_with(g, place.carrying, variable);
  return expr_rewrite(g, e, visit_node, &place);
}

static Expr *visit_node(void *context, Expr *e) {
  Place place = *(const Place *)context;
  Graph *g = place.stager->g;
  if (!e->bound.count) return e;
  Stage like;
  if ((e->kind == EXPR_REDUCE || e->kind == EXPR_RESULT) && describe_stage(&place, e, &like)) {
    Stage *stage = place.replaces ? find_stage(place.stager, &like) : NULL;
    if (stage) return load_of_stage(&place, e, stage);
    if (!place.replaces && is_worth_a_stage(&place, e)) want_stage(place.stager, &like);
  }
  if (!is_loop(e)) return NULL;
  place.variables = variables_used(&place, e);
  place.loop = e;
  Map *visited = place.visited;
  LIST_EACH (variable, place.variables) {
    visited = map_under(graph_arena(g), visited, variable);
    if (exprs_contain(place.carrying, variable)) visited = map_under(graph_arena(g), visited, variable);
  }
  if (!map_get(visited, e)) map_put(graph_arena(g), visited, e, rewrite_loop(g, e, visit_part, &place));
  return map_get(visited, e);
}

static Step visit_step(Stager *s, const Step *step, bool replaces) {
  return rewrite_step(
      s->g, step, visit_node,
      &(Place){s, step, row_axis(s->g, step), step->variables, .replaces = replaces, .visited = &(Map){0}});
}

static Step with_stages(Stager *s, const Step *step) {
  visit_step(s, step, false);
  return visit_step(s, step, true);
}

// A reduction of the reductions of its pieces. The step's own are left, as all within them are stages by now.
static Expr *in_pieces(void *context, Expr *e) {
  Stager *s = context;
  Graph *g = s->g;
  if (!is_loop(e)) return e->bound.count ? NULL : e;
  Expr *variable = e->operands[LOOP_VARIABLE], *length = range_length(g, variable),
       *term = e->operands[REDUCE_TERM];
  int64_t unit = term->bound.count ? 1 : PIECE_UNIT, fewest = term->bound.count ? 1 : FEWEST_UNITS, known = 0;
  if (e->kind != EXPR_REDUCE || !is_fixed(variable) || is_piece(s, e) || s->stages.count >= MOST_STAGES ||
      (expr_is_integer(length, &known) && known <= FEW_OUTPUTS * unit * fewest))
    return e;
  Expr *units =
      index_div(g, index_offset(g, length, MOST_PIECES * unit - 1), index_constant(g, MOST_PIECES * unit));
  Expr *size = index_scale(g, index_max(g, units, index_constant(g, fewest)), unit),
       *zero = index_constant(g, 0);
  Expr *piece = expr_fresh_variable(
      g, zero,
      expr_select(g, s->in_pieces, index_div(g, index_offset(g, index_add(g, length, size), -1), size),
                  zero));
  Expr *start = index_mul(g, piece, size),
       *within = expr_fresh_variable(g, zero, index_min(g, size, index_sub(g, length, start)));
  s->piece_counts = list_with(g, s->piece_counts, piece->hi);
  graph_set_source(g, e->source);
  term = expr_at(g, term, variable, index_add(g, variable->lo, index_add(g, start, within)));
  return expr_reduce(g, e->reducer, piece, expr_reduce(g, e->reducer, within, term));
}

static bool reads_what_is_written(Graph *g, const Step *step, Expr *e) {
  ExprList nodes = varying_nodes(g, list_with(g, (ExprList){0}, e), NULL);
  LIST_EACH (store, step->stores)
    if (store.is_in_place && exprs_contain(nodes, store.array)) return true;
  return false;
}

// What a step reads of the elements that its other points overwrite must be read first: by the crew that
// overwrites them, or in a stage.
static Expr *read_in_time(void *context, Expr *e) {
  const Place *place = context;
  Graph *g = place->stager->g;
  if (!e->reads_memory) return e;
  if (e->kind != EXPR_LOAD && e->kind != EXPR_REDUCE && e->kind != EXPR_RESULT) return NULL;
  ExprList used = variables_used(place, e);
  bool is_crews =
      place->axis && used.count + 1 == place->variables.count && !exprs_contain(used, place->axis);
  if (is_crews) return e;
  if (used.count == place->variables.count) return e->kind == EXPR_LOAD ? NULL : e;
  if (!reads_what_is_written(g, place->step, e)) return e;
  // Alone, a load would be made even where the step has no points.
  Stage like;
  if (describe_stage(place, e->kind == EXPR_LOAD ? contained(g, e, place->variables) : e, &like) &&
      like.variables.count == used.count)
    return load_of_stage(place, e, want_stage(place->stager, &like));
  kernel_error(
      place->stager->variant->k, e->source,
      "this reads elements that the kernel overwrites at another point, and how many such values there are "
      "is not known at launch; write the results to another array");
  return e;
}

// The variable along which a crew overwrites a row that no other crew reads, or null.
static Expr *private_axis(Graph *g, const Step *step) {
  Layout layout = choose_layout(g, step);
  unsigned rows = step->variables.count - 1;
  if (!layout.shares || !layout.along || layout.along != step->variables.items[rows]) return NULL;
  LIST_EACH (store, step->stores)
    if (store.is_in_place && store.private_rank < rows) return NULL;
  return layout.along;
}

static void add_step(Stager *s, const Step *given);

// Whether the stage needs the other's array, itself or through stages that are still to be planned.
static bool needs(const Stager *s, const Stage *stage, const Stage *other) {
  ExprList nodes = varying_nodes(s->g, list_with(s->g, (ExprList){0}, stage->value), NULL);
  LIST_EACH (read, s->stages)
    if (read->array && exprs_contain(nodes, read->array) &&
        (read == other || (read->progress == STAGE_USED && needs(s, read, other))))
      return true;
  return false;
}

// Stages that are being planned are stored in this launch or after it.
static bool may_join(const Stager *s, const Stage *stage, Stages members) {
  LIST_EACH (other, s->stages)
    if (other->progress == STAGE_STARTED && needs(s, stage, other)) return false;
  LIST_EACH (member, members)
    if (needs(s, member, stage)) return false;
  return true;
}

// With few outputs, a value that needs another must wait for the launch that merges that one's pieces.
static void add_stages_like(Stager *s, Stage *first) {
  Step step = {.variables = first->variables};
  Stages members = {0};
  first->progress = STAGE_STARTED;
  LIST_PUSH(graph_arena(s->g), members, first);
  LIST_EACH (stage, s->stages) {
    bool is_like =
        stage->progress == STAGE_USED && same_variables(stage->variables, first->variables) &&
        (!has_few_outputs(s->g, step.variables) || stage->value->bound.count == first->value->bound.count);
    if (is_like && may_join(s, stage, members)) {
      stage->progress = STAGE_STARTED;
      LIST_PUSH(graph_arena(s->g), members, stage);
    } else if (stage != first) {
      continue;
    }
    LIST_PUSH(graph_arena(s->g), step.stores,
              (Store){stage->array, step.variables, expr_bool(s->g, true), stage->offset, stage->value,
                      .source = stage->value->source});
  }
  step = merge_last_variables(s->g, &step);
  add_step(s, &step);
  LIST_EACH (stage, members) stage->progress = STAGE_DONE;
}

// When a step's outputs turn out to be few and its one pass long. Never, if it is more than one plain pass.
static Expr *when_pieces_pay(const Stager *s, const Step *step) {
  Graph *g = s->g;
  Expr *never = expr_bool(g, false), *variable = NULL;
  if (step->variables.count != 1 || !is_fixed(step->variables.items[0]) || step->is_silent ||
      step_is_in_place(step))
    return never;
  Layout layout = choose_layout(g, step);
  Expr *most = index_constant(g, layout.across ? FEW_COLUMNS : 2 * FEW_OUTPUTS);
  ExprList nodes = varying_nodes(g, step_parts(g, step), NULL);
  LIST_EACH (node, nodes) {
    if (!is_loop(node)) continue;
    if (node->kind == EXPR_FOLD || node->operands[REDUCE_TERM]->bound.count || is_piece(s, node) ||
        variables_behind(g, node).count < step->variables.count ||
        (variable && !same_range(variable, node->operands[LOOP_VARIABLE])))
      return never;
    variable = node->operands[LOOP_VARIABLE];
  }
  if (!variable || !is_fixed(variable) || exprs_contain(s->piece_counts, step->variables.items[0]->hi))
    return never;
  Expr *is_long =
      index_less(g, index_constant(g, layout.across ? LONG_COLUMN : LONG_ROW), range_length(g, variable));
  // The number of outputs is then to have no say in the order of their sums.
  if (s->variant->k->clauses.deterministic) return is_long;
  return expr_and(g, index_less(g, range_length(g, step->variables.items[0]), most), is_long);
}

static void add_launches(Stager *s, Step step) {
  Graph *g = s->g;
  if (step_is_in_place(&step)) {
    step = rewrite_step(g, &step, read_in_time,
                        &(Place){s, &step, private_axis(g, &step), .variables = step.variables});
  }
  ExprList nodes = varying_nodes(g, step_parts(g, &step), NULL);
  LIST_EACH (stage, s->stages)
    if (stage->progress == STAGE_USED && exprs_contain(nodes, stage->array)) add_stages_like(s, stage);
  add_product_choices(s->variant, &step);
}

static void add_step(Stager *s, const Step *given) {
  Graph *g = s->g;
  Step step = with_stages(s, given);
  step.is_silent = given->is_silent;
  Expr *cut = has_few_outputs(g, step.variables) ? expr_bool(g, true) : when_pieces_pay(s, &step);
  if (!expr_is_true(cut)) add_launches(s, only_when(g, &step, expr_not(g, cut)));
  if (expr_is_zero(cut)) return;
  s->in_pieces = cut;
  step = rewrite_step(g, &step, in_pieces, s);
  step = with_stages(s, &step);
  add_launches(s, only_when(g, &step, cut));
}

static bool can_join(Graph *g, Steps all, const Step *narrow, const Step *wide) {
  Expr *axis = row_axis(g, wide);
  if (!axis || !same_variables(narrow->variables, list_without(g, wide->variables, axis)) ||
      step_is_in_place(narrow) || narrow->stores.items[0].phase != wide->stores.items[0].phase)
    return false;
  ExprList nodes = varying_nodes(g, step_parts(g, narrow), NULL),
           others = varying_nodes(g, step_parts(g, wide), NULL);
  bool shares = false;
  LIST_EACH (node, nodes) shares = shares || (node->kind == EXPR_REDUCE && exprs_contain(others, node));
  // It must not be put off until another step has overwritten what it reads.
  for (const Step *other = all.items; other < wide; other++)
    if (step_is_in_place(other)) return false;
  LIST_EACH (store, narrow->stores)
    if (store.variables.count < narrow->variables.count) return false;
  for (const Step *passed = wide; shares && passed < narrow; passed++)
    if (step_waits_for(g, narrow, passed)) return false;
  for (const Step *passed = wide; shares && passed > narrow; passed--)
    if (step_waits_for(g, passed, narrow)) return false;
  return shares;
}

static void join_rows(Graph *g, Steps steps) {
  for (Step *narrow = steps.items; narrow < steps.items + steps.count; narrow++)
    for (Step *wide = steps.items; wide < steps.items + steps.count && narrow->stores.count; wide++) {
      if (!wide->stores.count || !can_join(g, steps, narrow, wide)) continue;
      LIST_EACH (store, narrow->stores) LIST_PUSH(graph_arena(g), wide->stores, store);
      narrow->stores.count = 0;
    }
}

static void add_steps(Stager *s, Steps steps) {
  join_rows(s->g, steps);
  LIST_EACH (step, steps) visit_step(s, &step, false);
  LIST_EACH (step, steps) {
    unsigned first = s->variant->steps.count;
    if (step.stores.count) add_step(s, &step);
    while (first < s->variant->steps.count) s->variant->steps.items[first++].is_silent = step.is_silent;
  }
}

static bool scatters(const Step *step) {
  LIST_EACH (store, step->stores)
    if (store.scatter) return true;
  return false;
}

// A value that is read before a scatter is not the same after it, so neither steps nor stages cross one.
static void end_phase(Stager *s, Steps *waiting) {
  add_steps(s, *waiting);
  waiting->count = s->stages.count = 0;
}

Variant with_thread_launches(const Variant *variant) {
  Variant result = variant_without_steps(variant);
  Stager s = {variant->graph, .variant = &result};
  Steps waiting = {0};
  LIST_EACH (step, variant->steps) {
    if (scatters(&step)) end_phase(&s, &waiting);
    if (step.tiling) {
      add_steps(&s, waiting);
      waiting.count = 0;
      LIST_PUSH(graph_arena(s.g), result.steps, step);
    } else {
      LIST_PUSH(graph_arena(s.g), waiting, prepare_step(s.g, &step));
      waiting.items[waiting.count - 1].is_silent = step.is_silent || step.is_merge;
    }
    if (scatters(&step)) end_phase(&s, &waiting);
  }
  add_steps(&s, waiting);
  return result;
}
