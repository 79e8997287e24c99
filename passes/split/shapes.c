#include "passes/split/shapes.h"

#include "intrinsics/target.h"
#include "passes/schedule/renaming.h"
#include "passes/schedule/seeding.h"
#include "passes/split/forecast.h"
#include "passes/split/pieces.h"

typedef struct TileShape {
  unsigned rows, columns;
  // The output's rows are the tile's columns, which need not come in 64s.
  bool is_transposed;
  // All the rows must fit one tile, so that the ring holds little but the other factor.
  bool reads_once;
  bool multicasts, splits;
} TileShape;

// Each costs every product its compile time. These were chosen from 27 that were timed.
static const TileShape shapes[] = {
    {.rows = 128, .columns = 192, .multicasts = true},
    {.rows = 128, .columns = 160},
    {.rows = 128, .columns = 128},
    {.rows = 128, .columns = 128, .multicasts = true, .splits = true},
    {.rows = 128, .columns = 112, .multicasts = true},
    {.rows = 64, .columns = 192},
    {.rows = 64, .columns = 128},
    {.rows = 64, .columns = 96},
    {.rows = 64, .columns = 80},
    {.rows = 64, .columns = 64, .splits = true},
    {.rows = 64, .columns = 32, .is_transposed = true, .reads_once = true},
    {.rows = 256, .columns = 112, .is_transposed = true, .multicasts = true},
};

// A gain of less than one part in so many is within the model's error, and so the usual tiles stay.
enum { DOUBT = 50 };

typedef struct Option {
  SmallVariant offer;
  const Tiling *tiling;
  Expr *time;
} Option;

static bool leaves_tile_open(const Clauses *asked) {
  return !asked->tile_m && !asked->consumers && !asked->split && !asked->depth && !asked->mma_depth &&
         !asked->unspecialized && !asked->written[0] && !asked->deterministic && !asked->values.count;
}

static bool is_plain(Kernel *k, Graph *g, const Step *step) {
  const Tiling *tiling = step->tiling;
  if (!tiling || tiling->loops.all.count || !tiling->factors_by_tma || find_seeding(k, g, tiling).seed ||
      !weigh_products(g, tiling, &(TermBytes){0}))
    return false;
  Splitting splitting = find_splitting(g, step, tiling);
  return !splitting.obstacle && !has_loaded_length(g, &splitting);
}

// Null if it does not fit.
static Tiling *in_shape(Kernel *k, Graph *g, const Tiling *usual, TileShape shape) {
  Tiling *tiling = ARENA_NEW(k->arena, Tiling, 1);
  *tiling = *usual;
  if (shape.is_transposed) tiling->plane = (Plane){usual->plane.column, usual->plane.row};
  tiling->is_transposed = shape.is_transposed;
  tiling->reads_once = shape.reads_once;
  tiling->rows = fit_side(g, tiling->plane.row, shape.rows, MMA_ROWS);
  tiling->columns = fit_side(g, tiling->plane.column, shape.columns, SIDE_UNIT);
  if (!shape.multicasts) tiling->defaults = "cluster(1)";
  return resize_tiling(k, g, tiling) ? tiling : NULL;
}

// The formula would multiply a comparison of indices out, and then try to prove things of it.
static Expr *is_less(Graph *g, Expr *a, Expr *b) { return expr_compare(g, LLVMIntULT, a, b); }

// Gives the offer its steps, and returns their time.
static Expr *add_steps(SmallVariant *offer, const Step *step, TileShape shape, bool loads_by_threads) {
  Kernel *k = offer->variant.k;
  Graph *g = offer->variant.graph;
  Splitting splitting = find_splitting(g, step, step->tiling);
  splitting.may_have_one_piece = true;
  Expr *one = index_constant(g, 1), *most = shape.splits ? count_pieces(g, &splitting) : one;
  Expr *whole = forecast_time(g, (Forecast){&splitting, one, shape.multicasts, loads_by_threads});
  Expr *split = forecast_time(g, (Forecast){&splitting, most, shape.multicasts, false});
  Expr *pieces = expr_select(g, is_less(g, split, whole), most, one);
  bool splits = pieces != one && !add_split_steps(k, &offer->variant, &splitting, index_max(g, pieces, one));
  offer->summary =
      arena_printf(k->arena, "has %stiles of %u x %u%s; it is taken where the cost model finds that quickest",
                   shape.is_transposed ? "transposed " : "", step->tiling->rows, step->tiling->columns,
                   splits ? ", and may split the range into pieces, which a second launch merges" : "");
  if (splits) return expr_select(g, index_less(g, one, pieces), split, whole);
  LIST_PUSH(k->arena, offer->variant.steps, *step);
  return whole;
}

static Expr *may_suit(Graph *g, const Tiling *tiling) {
  if (!tiling->reads_once) return expr_bool(g, true);
  return index_at_most(g, natural_length(g, tiling->plane.column), index_constant(g, tiling->columns));
}

static bool repeats(const Option *earlier, const Option *option) {
  const Tiling *a = earlier->tiling, *b = option->tiling;
  return a->rows == b->rows && a->columns == b->columns && a->is_transposed == b->is_transposed &&
         earlier->offer.variant.steps.count >= option->offer.variant.steps.count;
}

typedef LIST(Option) Options;

// The first stands for the usual variants.
static Options list_options(const Variant *whole, const Tiling *staged) {
  Kernel *k = whole->k;
  Graph *g = whole->graph;
  Step step = whole->steps.items[0];
  const Tiling *usual = step.tiling;
  Splitting first = find_splitting(g, &step, staged);
  Options options = {0};
  Expr *time = forecast_time(g, (Forecast){&first, index_constant(g, 1), .multicasts = true});
  time = index_sub(g, time, index_div(g, time, index_constant(g, DOUBT)));
  LIST_PUSH(k->arena, options, (Option){{.variant = *whole}, usual, time});
  for (const TileShape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
    // The model was fitted to wgmma, so elsewhere it chooses only among tiles for small outputs.
    if (!target_of(k)->has_wgmma && shape->rows > MMA_ROWS && !shape->splits) continue;
    // Pieces have no epilogue, and a transposed tile is no window of the matrix.
    bool may_stage = staged->staged.count && !shape->splits && !shape->is_transposed;
    step.tiling = may_stage ? in_shape(k, g, staged, *shape) : NULL;
    if (!step.tiling) step.tiling = in_shape(k, g, usual, *shape);
    if (!step.tiling || expr_is_zero(may_suit(g, step.tiling))) continue;
    Option option = {.offer.variant = variant_without_steps(whole), .tiling = step.tiling};
    option.time =
        expr_select(g, may_suit(g, step.tiling),
                    add_steps(&option.offer, &step, *shape, staged->staged.count > step.tiling->staged.count),
                    index_constant(g, INT64_MAX));
    bool is_new = true;
    LIST_EACH (earlier, options) is_new = is_new && !repeats(&earlier, &option);
    if (is_new) LIST_PUSH(k->arena, options, option);
  }
  return options;
}

// The place of the quickest, as an i32. Ties go to the earlier.
static Expr *quickest(Kernel *k, Graph *g, Options options) {
  Expr *least = options.items[0].time, *place = expr_constant(g, ir_i32(k, 0));
  for (unsigned i = 1; i < options.count; i++) {
    Expr *gains = is_less(g, options.items[i].time, least);
    least = expr_select(g, gains, options.items[i].time, least);
    place = expr_select(g, gains, expr_constant(g, ir_i32(k, i)), place);
  }
  return place;
}

bool offer_tile_shapes(SmallVariants *small, const Variant *whole, const Variant *staged) {
  Kernel *k = whole->k;
  Graph *g = whole->graph;
  if (whole->steps.count != 1 || !leaves_tile_open(&k->clauses) || !is_plain(k, g, whole->steps.items))
    return false;
  Options options = list_options(whole, staged->steps.items[0].tiling);
  Expr *place = quickest(k, g, options);
  LIST_EACH (option, options) {
    Expr *wanted = expr_compare(g, LLVMIntEQ, place, expr_constant(g, ir_i32(k, at_option)));
    if (!at_option) small->any_is_wanted = expr_not(g, wanted);
    if (!at_option || expr_is_zero(wanted)) continue;
    variant_require(&option.offer.variant, wanted, "these tiles are the quickest");
    LIST_PUSH(k->arena, small->all, option.offer);
    small->stage_matrices = small->stage_matrices || option.tiling->staged.count;
  }
  return true;
}
