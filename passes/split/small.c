#include "passes/split/small.h"

#include "intrinsics/target.h"
#include "passes/deterministic/order.h"
#include "passes/masks/staging.h"
#include "passes/schedule/cost.h"
#include "passes/schedule/renaming.h"
#include "passes/schedule/seeding.h"
#include "passes/split/pieces.h"
#include "passes/split/shapes.h"
#include "passes/split/stream.h"

// With fewer terms than this for each row, the partial results would be much of the traffic.
enum { TERMS_A_ROW = 8 };
// Each variant has all the steps again, and a plan holds only so many.
enum { MOST_TILED_STEPS = 4 };

// Appends another form of the step to the offer's variant, and gives the condition under which that is
// wanted. Null if there is no such form.
typedef Expr *Reform(SmallVariant *offer, const Step *step);

static bool may_be_taken(Graph *g, const SmallVariant *offer, Expr *wanted) {
  return !range_proves(g, wanted, offer->is_taken_before);
}

bool has_useful_tiles(Graph *g, const Step *step) {
  return step->tiling && (!step->tiling->loops.chunked || can_be_row(g, step, step->tiling->plane.row));
}

void explain_obstacle(Kernel *k, const Step *step, const char *obstacle) {
  Store store = step->stores.items[0];
  kernel_missed(k, store.source, "the work on %s is not split, since %s", ir_name(store.array->value),
                obstacle);
}

static bool add_split(Kernel *k, Variant *variant, const Splitting *splitting) {
  Graph *g = variant->graph;
  const char *obstacle = splitting->obstacle;
  if (!obstacle)
    obstacle =
        add_split_steps(k, variant, splitting,
                        k->clauses.split ? index_constant(g, k->clauses.split) : count_pieces(g, splitting));
  if (obstacle && (k->clauses.split || splitting->tiling->loops.chunked))
    explain_obstacle(variant->k, &splitting->step, obstacle);
  return !obstacle;
}

static const char *summarise_split(Kernel *k) {
  return arena_printf(k->arena, "splits the range into %spieces, which a second launch merges",
                      k->clauses.split ? arena_printf(k->arena, "%u ", k->clauses.split) : "");
}

// Twice the tiles need half the pieces, or none, and so there is less to store and to merge.
static void narrow_tiles(Kernel *k, Graph *g, Splitting *splitting) {
  const Tiling *usual = splitting->tiling;
  // Pieces keep the products of a seeding apart, for which a wide tile has no registers.
  bool is_seeded = find_seeding(k, g, usual).seed;
  if (k->clauses.split || k->clauses.tile_m || usual->loops.all.count ||
      (usual->makes_operands && !is_seeded) ||
      usual->columns <= (is_seeded ? MMA_MAX_COLUMNS / 2 : MMA_MAX_COLUMNS - 1))
    return;
  Tiling *narrow = ARENA_NEW(k->arena, Tiling, 1);
  *narrow = *usual;
  narrow->columns = MMA_MAX_COLUMNS / 2;
  splitting->tiling = narrow;
  splitting->may_have_one_piece = true;
}

static Expr *split_form(SmallVariant *offer, const Step *step) {
  Kernel *k = offer->variant.k;
  Graph *g = offer->variant.graph;
  if (!step->tiling || (!k->clauses.split && !has_useful_tiles(g, step))) return NULL;
  // Threads would load the matrix, which costs more than the pieces gain.
  if (!k->clauses.split && scores_read_matrices(g, step->tiling)) return NULL;
  Splitting splitting = find_splitting(g, step, step->tiling);
  Expr *wanted = k->clauses.split || splitting.obstacle ? expr_bool(g, true) : split_pays(g, &splitting);
  narrow_tiles(k, g, &splitting);
  // Pieces give each multiprocessor one block, so the clauses that make room for two would only starve it.
  if (!target_of(k)->has_setmaxnreg) splitting.tiling = with_defaults(k->arena, splitting.tiling, NULL);
  if (!may_be_taken(g, offer, wanted) || !add_split(k, &offer->variant, &splitting)) return NULL;
  offer->summary = summarise_split(k);
  if (!k->clauses.split)
    offer->summary =
        arena_printf(k->arena, "%s; it is taken where %s", offer->summary, split_pays_text(g, &splitting));
  return wanted;
}

// Where the step has no useful tiles otherwise, any number of rows is few enough.
static Expr *packing_pays(Graph *g, const Step *step, const Packing *packing) {
  if (!has_useful_tiles(g, step)) return packing->is_exact;
  Splitting usual = find_splitting(g, step, step->tiling);
  Expr *least = index_max(g, index_scale(g, natural_length(g, packing->plane.row), TERMS_A_ROW),
                          index_constant(g, SHORTEST_PIECE));
  Expr *rows = natural_length(g, step->tiling->plane.row);
  Expr *are_few = index_at_most(g, rows, index_constant(g, MMA_ROWS));
  // However short the range, the usual tiles would be nearly empty, and packed ones full.
  Expr *fills_more =
      expr_and(g, index_at_most(g, rows, index_constant(g, MMA_ROWS / 2)),
               index_less(g, index_constant(g, 2LL * MMA_ROWS), natural_length(g, packing->plane.row)));
  return expr_and(g, packing->is_exact,
                  expr_and(g, are_few, expr_or(g, fills_more, has_terms(g, &usual, least))));
}

Kernel with_one_consumer(const Kernel *k) {
  Kernel narrow = *k;
  if (!k->clauses.tile_m && !k->clauses.consumers) narrow.clauses.consumers = 1;
  return narrow;
}

static bool split_if_long(Kernel *k, Variant *variant, Splitting splitting) {
  Graph *g = variant->graph;
  if (k->clauses.split == 1) return false;
  splitting.may_have_one_piece = !k->clauses.split;
  Expr *is_long = has_terms(g, &splitting, index_constant(g, 2LL * SHORTEST_PIECE));
  return (k->clauses.split || !expr_is_zero(is_long)) && add_split(k, variant, &splitting);
}

bool tile_packing(Kernel *k, Graph *g, Packing *packing) {
  Tiling *tiling = ARENA_NEW(k->arena, Tiling, 1);
  if (!tile_loops_over(k, g, &packing->step, packing->plane, TMA_FOR_FACTORS, tiling)) return false;
  // Most rows of such a tile may be empty, and only the tensor cores get through those for nothing.
  if (tiling->has_serial_product) return false;
  Splitting splitting = find_splitting(g, &packing->step, tiling);
  // The GPU hands out tiles of unknown lengths more evenly than resident blocks can.
  if (has_loaded_length(g, &splitting)) tiling->defaults = "persistent(0)";
  tiling->reads_once = tiling->columns > 1; // else the rows' own operand may be loaded at each step
  packing->step.tiling = tiling;
  return true;
}

static Expr *packed_form(SmallVariant *offer, const Step *step) {
  Kernel k = with_one_consumer(offer->variant.k);
  Graph *g = offer->variant.graph;
  Packing packing;
  if ((step->tiling && !step->tiling->loops.chunked) || !pack_rows(g, step, &packing)) return NULL;
  // The same rows are worth a variant only in a lower tile, and split.
  bool has_same_rows = step->tiling && step->tiling->plane.row == packing.plane.row;
  if (has_same_rows && (k.clauses.split == 1 || k.clauses.tile_m)) return NULL;
  Expr *wanted = packing_pays(g, step, &packing);
  if (!may_be_taken(g, offer, wanted) || !tile_packing(&k, g, &packing)) return NULL;
  bool is_split = split_if_long(&k, &offer->variant, find_splitting(g, &packing.step, packing.step.tiling));
  if (!is_split && has_same_rows) return NULL;
  if (!is_split) LIST_PUSH(k.arena, offer->variant.steps, packing.step);
  offer->summary = arena_printf(
      k.arena, "%s%s%s%s", packing.summary, is_split ? ", and " : "", is_split ? summarise_split(&k) : "",
      has_useful_tiles(g, step)
          ? arena_printf(k.arena,
                         "; it is taken for at most %d rows and a long range, or where that fills the tiles",
                         MMA_ROWS)
          : "");
  return wanted;
}

static Expr *packed_in_order(SmallVariant *offer, const Step *step) {
  Graph *g = offer->variant.graph;
  const Packing *packing = step->order->packing;
  if (!packing) return NULL;
  LIST_PUSH(graph_arena(g), offer->variant.steps, packing->step);
  offer->summary = packing->summary;
  return step->order->has_lone_rows ? packing->is_exact : packing_pays(g, step, packing);
}

// Plain products add in the same order in tiles of any size. So where they may not be split, small tiles
// fill the GPU.
static Expr *in_small_tiles(SmallVariant *offer, const Step *step, unsigned columns) {
  Kernel *k = offer->variant.k;
  Graph *g = offer->variant.graph;
  if (!step->tiling || step->tiling->loops.all.count || !step->tiling->factors_by_tma || k->clauses.split ||
      k->clauses.tile_m || k->clauses.consumers || k->clauses.written[0])
    return NULL;
  Tiling *small = ARENA_NEW(k->arena, Tiling, 1);
  *small = *step->tiling;
  small->rows = MMA_ROWS;
  if (small->columns > columns) small->columns = columns;
  Expr *wanted = are_few_tiles(g, small);
  if ((small->rows == step->tiling->rows && small->columns == step->tiling->columns) ||
      !may_be_taken(g, offer, wanted))
    return NULL;
  Step own = *step;
  own.tiling = small;
  LIST_PUSH(k->arena, offer->variant.steps, own);
  offer->summary =
      arena_printf(k->arena, "has tiles of %u x %u; it is taken where each multiprocessor gets at most two",
                   small->rows, small->columns);
  return wanted;
}

static Expr *narrowest_form(SmallVariant *offer, const Step *step) {
  return in_small_tiles(offer, step, MMA_MAX_COLUMNS / 8);
}
static Expr *narrow_form(SmallVariant *offer, const Step *step) {
  return in_small_tiles(offer, step, MMA_MAX_COLUMNS / 2);
}

// The step's loop in tiles for another number of consumers, or null.
static Tiling *with_consumers(const SmallVariant *offer, const Step *step, unsigned consumers) {
  Kernel k = *offer->variant.k;
  Graph *g = offer->variant.graph;
  const Tiling *usual = step->tiling;
  if (!usual || usual->loops.all.count != 1 || !usual->factors_by_tma || usual->rows != 2 * MMA_ROWS ||
      k.clauses.tile_m || k.clauses.consumers || !target_of(&k)->has_wgmma || has_masks_in_memory(g, usual))
    return NULL;
  k.clauses.consumers = consumers;
  if (usual->loops.chunked) k.clauses.tile_k = usual->loops.chunk;
  Tiling *other = ARENA_NEW(k.arena, Tiling, 1);
  bool fits = tile_loops_over(&k, g, step, usual->plane, TMA_FOR_FACTORS, other) && other->step_cycles;
  if (fits && step->order) fits = keeps_order(g, step->order, other);
  return fits && other->columns == usual->columns ? other : NULL;
}

static Expr *where_quicker(SmallVariant *offer, const Step *step, const Tiling *other, const char *summary) {
  Graph *g = offer->variant.graph;
  Expr *wanted = other_tiles_pay(g, &(Splitting){.step = *step, .tiling = step->tiling}, other);
  if (!may_be_taken(g, offer, wanted)) return NULL;
  Step own = *step;
  own.tiling = other;
  LIST_PUSH(graph_arena(g), offer->variant.steps, own);
  offer->summary =
      arena_printf(graph_arena(g), "%s; it is taken where the cost model finds that quicker", summary);
  return wanted;
}

// A third consumer hides more of the threads' work, but its rows seldom divide a length.
static Expr *taller_form(SmallVariant *offer, const Step *step) {
  const Tiling *taller = with_consumers(offer, step, 3);
  if (!taller ||
      taller->step_cycles / taller->rows * WORTHWHILE_GAIN > step->tiling->step_cycles / step->tiling->rows)
    return NULL;
  return where_quicker(offer, step, taller, "has a third consumer");
}

// So short a kernel would not earn back a cluster's start.
static Expr *lower_form(SmallVariant *offer, const Step *step) {
  Tiling *lower = step->tiling && step->tiling->loops.chunked ? with_consumers(offer, step, 1) : NULL;
  if (!lower) return NULL;
  lower->defaults = "cluster(1)";
  return where_quicker(offer, step, lower, "has one consumer, and so twice the tiles");
}

// Steps that have no such form stay as they are.
static void add_offer(SmallVariants *small, const Variant *whole, Reform *reform) {
  Kernel *k = whole->k;
  Graph *g = whole->graph;
  SmallVariant offer = {variant_without_steps(whole), .is_taken_before = small->any_is_wanted};
  Expr *all_want = NULL;
  LIST_EACH (step, whole->steps) {
    Expr *wanted = reform(&offer, &step);
    if (wanted)
      all_want = all_want ? expr_and(g, all_want, wanted) : wanted;
    else
      LIST_PUSH(k->arena, offer.variant.steps, step);
  }
  if (!all_want) return;
  variant_require(&offer.variant, all_want, "the output is small");
  LIST_PUSH(k->arena, small->all, offer);
  small->any_is_wanted = expr_or(g, small->any_is_wanted, all_want);
}

static unsigned count_tiled(const Variant *variant) {
  unsigned count = 0;
  LIST_EACH (step, variant->steps) count += step.tiling != NULL;
  return count;
}

static Expr *streamed_form(SmallVariant *offer, const Step *step) {
  add_streamed_step(&offer->variant, *step);
  offer->summary = "shares the steps of its last round among all multiprocessors, by stream(1)";
  return expr_bool(offer->variant.graph, true);
}

// Whether the clause asks for it, and it can be done.
static bool must_stream(const Variant *whole) {
  Kernel *k = whole->k;
  if (k->clauses.stream != SWITCH_ON) return false;
  if (whole->steps.count == 1 && can_stream(k, whole->graph, whole->steps.items)) return true;
  kernel_missed(k, NULL,
                "stream(1) has no effect: it takes one launch of plain products over one range, whose "
                "factors TMA loads and whose sizes are known at launch");
  return false;
}

SmallVariants find_small_variants(const Variant *whole, const Variant *staged) {
  const Clauses *asked = &whole->k->clauses;
  SmallVariants small = {.any_is_wanted = expr_bool(whole->graph, false)};
  if (must_stream(whole)) {
    add_offer(&small, whole, streamed_form);
    return small;
  }
  if (count_tiled(whole) > MOST_TILED_STEPS && !asked->split) return small;
  if (offer_tile_shapes(&small, whole, staged)) return small;
  if (asked->deterministic) {
    add_offer(&small, whole, packed_in_order);
    add_offer(&small, whole, narrowest_form);
    add_offer(&small, whole, narrow_form);
  } else if (!asked->written[0] || asked->split) {
    // Whoever writes the loops over tiles has chosen what each block does.
    add_offer(&small, whole, packed_form);
    if (asked->split != 1) add_offer(&small, whole, split_form);
  }
  // It gains a few microseconds, which is not worth compiling several launches again.
  if (asked->split != 1 && count_tiled(whole) == 1) add_offer(&small, whole, lower_form);
  add_offer(&small, whole, taller_form);
  return small;
}
