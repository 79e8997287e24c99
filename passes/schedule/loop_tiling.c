// Chooses the tiles of a step that has loops of tiles: it is built with each likely size, and the cost model
// ranks those that fit.
#include "passes/masks/staging.h"
#include "passes/schedule/cost.h"
#include "passes/schedule/domain.h"
#include "passes/schedule/padding.h"
#include "passes/schedule/serial.h"
#include "passes/schedule/tiling.h"
#include "passes/tile/budget.h"

// Lengths are mostly powers of two, which other chunks would overrun.
enum { LONGEST_CHUNK = 256, SHORTEST_CHUNK = 32, NARROWEST = 64 };
enum { USUAL_LENGTH = 2048 };
// Of two chunks that the model cannot tell apart, the longer has fewer barriers.
#define TIE 1.03

// A tile's start and end take about half a step, and so do the terms past a range that varies by row.
static double steps_of(Graph *g, const Tiling *tiling) {
  const TileLoop *loop = tiling->loops.all.items[0];
  int64_t steps = tiling->loops.chunked ? USUAL_LENGTH / tiling->loops.chunk : USUAL_LENGTH / SUM_LENGTH;
  Expr *length = index_sub(g, loop->hi, loop->lo);
  expr_is_integer(length, &steps);
  return expr_depends_on(length, tiling->loops.corner) ? (double)steps / 2 + 1 : (double)steps + 0.5;
}

static bool fits(Kernel *k, Graph *g, Tiling *tiling) {
  Kernel trial = open_part(k, "trial");
  Scope scope = scope_of_kernel(&trial, g, k->function);
  scope.serial_loops = &(ExprList){0};
  build_tile_program(&scope, tiling);
  tiling->has_serial_product = false;
  LIST_EACH (loop, *scope.serial_loops) tiling->has_serial_product |= is_serial_product(g, loop);
  ops_remove_dead(&trial);
  Cost cost = cost_of(&trial);
  tiling->step_cycles = cost.cycles;
  tiling->least_bytes = cost.least_bytes;
  tiling->factors_by_tma = op_find(&trial, OP_LOAD) != NULL;
  Values gathers = ops_in(&trial, OP_GATHER);
  LIST_EACH (gather, gathers) tiling->factors_by_tma |= op_gathers_rows(gather);
  tiling->minor_by_tma = tiling->minor_by_tma && has_staged_loops(&trial);
  LLVMDeleteFunction(trial.function);
  return cost.fits;
}

static Tiling opened(Kernel *k, Graph *g, const Step *step, Plane plane, unsigned rows, unsigned chunk) {
  Tiling tiling = {.step = *step, .plane = plane, .rows = rows, .sum_length = SUM_LENGTH};
  tiling.loops = open_loops(k, g, &tiling.step, plane, rows, chunk);
  tiling.loops.chunk = chunk;
  return tiling;
}

// 8 bits have so little range that exponentials are rounded to them only where they can be scaled to suit.
static Tiling rescaled(Kernel *k, Graph *g, const Step *step, Plane plane, unsigned rows, unsigned chunk) {
  Tiling tiling = opened(k, g, step, plane, rows, chunk);
  rescale_lazily(k, g, &tiling.step, &tiling.loops);
  if (!k->clauses.fp8 || !tiling.loops.unscaled_weights) return tiling;
  Kernel in_16_bits = *k;
  in_16_bits.clauses.fp8 = false;
  return rescaled(&in_16_bits, g, step, plane, rows, chunk);
}

enum { PROMISES = 3 };

// How likely the rows are to fill a tile. Those that a loop's range moves with are a sequence, and no group
// of heads.
static unsigned promise_of_rows(Graph *g, const Tiling *tiling) {
  if (fit_side(g, tiling->plane.row, MMA_ROWS, 1) < MMA_ROWS) return 0;
  LIST_EACH (loop, tiling->loops.all)
    if (expr_depends_on(index_sub(g, loop->hi, loop->lo), tiling->loops.corner)) return 2;
  return 1;
}

// The plane under which most products nest. Ties go to the most promising rows, and then to the smallest
// strides. Without a second variable, tiles of the result have one column.
static bool choose_plane(Kernel *k, Graph *g, const Step *step, Plane *best) {
  Expr *no_column = expr_fresh_variable(g, index_constant(g, 0), index_constant(g, 1));
  unsigned count = step->variables.count, most = 0;
  for (unsigned column = count + 1; column--;)
    for (unsigned row = count; row--;) {
      Plane plane = {step->variables.items[row], column ? step->variables.items[column - 1] : no_column};
      if (plane.row == plane.column || !is_rectangular(step, plane)) continue;
      Tiling tiling = opened(k, g, step, plane, MMA_ROWS, SUM_LENGTH);
      unsigned nesting = tiling.loops.nesting + step_products(g, &tiling.step, plane).count;
      unsigned merit = (nesting * PROMISES) + promise_of_rows(g, &tiling);
      if (!tiling.loops.all.count || !nesting || merit <= most) continue;
      most = merit;
      *best = plane;
    }
  return most > 0;
}

static bool choose_columns(Kernel *k, Graph *g, Tiling *tiling, TmaUse use, unsigned narrowest) {
  Expr *column = tiling->plane.column;
  unsigned widest = k->clauses.tile_n ? k->clauses.tile_n : MMA_MAX_COLUMNS, tried = 0;
  for (unsigned most = widest; most == widest || (most >= narrowest && !k->clauses.tile_n); most /= 2) {
    tiling->columns =
        exprs_contain(tiling->step.variables, column) ? fit_side(g, column, most, SIDE_UNIT) : 1;
    tiling->factors_by_tma = use != TMA_FOR_NONE;
    tiling->minor_by_tma = use == TMA_FOR_ALL;
    if (tiling->columns != tried && fits(k, g, tiling)) return true;
    tried = tiling->columns;
  }
  return false;
}

static double tile_cycles(Graph *g, const Tiling *tiling) {
  return tiling->step_cycles * steps_of(g, tiling) / tiling->columns;
}

// From the longest chunk down, for as long as that gains. Leaves the last that was tried if none fits.
static bool choose_chunk(Kernel *k, Graph *g, const Step *step, Plane plane, unsigned rows, TmaUse use,
                         unsigned narrowest, Tiling *best) {
  bool found = false;
  // Threads fill a slot too slowly for a long chunk to gain anything.
  unsigned longest = use == TMA_FOR_NONE ? LONGEST_CHUNK / 2 : LONGEST_CHUNK;
  // An instruction of mma.sync is no quicker for a wider tile, and its factors need the registers.
  if (!target_of(k)->has_wgmma) longest = NARROWEST;
  for (unsigned chunk = k->clauses.tile_k ? k->clauses.tile_k : longest;; chunk /= 2) {
    Tiling tiling = rescaled(k, g, step, plane, rows, chunk);
    if (!found) *best = tiling;
    if (!tiling.loops.all.count) return found;
    if (tiling.loops.chunked && !k->clauses.tile_k && chunk > longest_masked_chunk(g, &tiling, use)) continue;
    gather_row_scales(g, &tiling.step, plane);
    bool it_fits = choose_columns(k, g, &tiling, use, narrowest);
    if (found && (!it_fits || tile_cycles(g, &tiling) * TIE > tile_cycles(g, best))) return true;
    *best = tiling;
    found = it_fits;
    if (!tiling.loops.chunked || k->clauses.tile_k || chunk == SHORTEST_CHUNK ||
        (found && use == TMA_FOR_NONE))
      return found;
  }
}

// Narrow tiles repeat the inner products for each piece of the columns, so shorter chunks are tried first.
static bool choose_sizes(Kernel *k, Graph *g, const Step *step, Plane plane, unsigned rows, TmaUse use,
                         Tiling *tiling) {
  for (unsigned narrowest = MMA_MAX_COLUMNS; narrowest >= NARROWEST; narrowest /= 2) {
    if (choose_chunk(k, g, step, plane, rows, use, narrowest, tiling)) return true;
    if (!tiling->loops.all.count) break;
  }
  return false;
}

// Where the number of rows is a constant, there is no need of a variant to choose at launch.
static void try_third_consumer(Kernel *k, Graph *g, const Step *step, TmaUse use, Tiling *tiling) {
  Expr *row = tiling->plane.row;
  int64_t length = 0;
  unsigned rows = 3 * MMA_ROWS;
  Tiling taller;
  if (!expr_is_integer(index_sub(g, row->hi, row->lo), &length) || tiling->rows != 2 * MMA_ROWS ||
      !tiling->factors_by_tma || !target_of(k)->has_wgmma ||
      !choose_sizes(k, g, step, tiling->plane, rows, use, &taller))
    return;
  int64_t tiles = (length + tiling->rows - 1) / tiling->rows, taller_tiles = (length + rows - 1) / rows;
  if (tile_cycles(g, &taller) * (double)taller_tiles * WORTHWHILE_GAIN <
      tile_cycles(g, tiling) * (double)tiles)
    *tiling = taller;
}

// A woven block's warps keep step, so only a second block's products can run under its other work. Each has
// one consumer, whose warps share the fragments of a second factor among two blocks of rows.
static bool fits_two_blocks(Kernel *k, Graph *g, const Step *step, Plane plane, TmaUse use, Tiling *tiling) {
  unsigned rows = 2 * MMA_ROWS;
  if (target_of(k)->has_setmaxnreg || use == TMA_FOR_NONE || k->clauses.depth ||
      fit_side(g, plane.row, rows, MMA_ROWS) < rows)
    return false;
  Kernel lone = *k;
  lone.clauses.consumers = 1;
  if (!choose_chunk(&lone, g, step, plane, rows, use, MMA_MAX_COLUMNS, tiling) ||
      tiling->loops.chunk < NARROWEST ||
      2 * (tiling->least_bytes + BLOCK_RESERVED_BYTES) > target_of(k)->shared_bytes + BLOCK_RESERVED_BYTES)
    return false;
  tiling->defaults = "consumers(1) depth(1) persistent(0)";
  return true;
}

bool tile_loops_over(Kernel *k, Graph *g, const Step *step, Plane plane, TmaUse use, Tiling *tiling) {
  unsigned asked = k->clauses.tile_m ? k->clauses.tile_m : k->clauses.consumers * MMA_ROWS;
  // Where the user's clauses do not fit, tawa-allocate will say so.
  if (asked) return choose_sizes(k, g, step, plane, asked, use, tiling) || tiling->loops.all.count;
  if (fits_two_blocks(k, g, step, plane, use, tiling)) return true;
  static const unsigned groups[] = {2, 3, 1};
  for (unsigned i = 0; i < COUNT_OF(groups); i++) {
    if (!choose_sizes(k, g, step, plane, fit_side(g, plane.row, groups[i] * MMA_ROWS, MMA_ROWS), use, tiling))
      continue;
    try_third_consumer(k, g, step, use, tiling);
    return true;
  }
  return false;
}

static bool tile_loops(Kernel *k, Graph *g, const Step *step, TmaUse use, Tiling *tiling) {
  Plane plane;
  return choose_plane(k, g, step, &plane) && tile_loops_over(k, g, step, plane, use, tiling);
}

bool find_loop_tiling(Kernel *k, Graph *g, const Step *step, TmaUse use, Tiling *tiling) {
  if (tile_loops(k, g, step, use, tiling)) return true;
  LIST_EACH (row, step->variables) {
    Step split = *step;
    if (split_row_blocks(g, &split, row) && tile_loops(k, g, &split, use, tiling)) return true;
  }
  return false;
}
