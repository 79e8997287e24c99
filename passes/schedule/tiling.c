#include "passes/schedule/tiling.h"

#include "passes/schedule/domain.h"
#include "passes/schedule/rounding.h"
#include "passes/schedule/scales.h"
#include "passes/schedule/seeding.h"
#include "passes/schedule/unguard.h"
#include "passes/tile/budget.h"

#include <assert.h>

enum { GOOD_DEPTH = 3, EPILOGUE_REGISTERS = 48, LONGEST_STEP = 256, WHOLE_PANEL = 64 };
// An epilogue's needs, with what the consumers give up to a producer whose threads load.
enum { GATHER_REGISTERS = 2 * EPILOGUE_REGISTERS };

// What the products ask of a tile, whatever its size.
typedef struct Demand {
  unsigned accumulators;
  ExprList a_factors, b_factors, transposed;
  LIST(const Operand *) operands; // for each first factor, or null
  unsigned computed[2];           // what the first factors, and the second, would gain in registers
  bool has_window, has_fp8, has_bytes;
  bool interleaves;        // some sum takes its pairs of factors in turn, a step of each
  bool gathers;            // some factor has no window
  bool runs_along_columns; // some second factor does, in memory
  unsigned longest_sum, multiplied;
  unsigned fixed_terms;         // of the products that take one step, whose factors are not listed
  unsigned sum_run, column_run; // within which no block scale changes; zero for any length
} Demand;

static void push_once(Graph *g, ExprList *list, Expr *e) {
  if (!exprs_contain(*list, e)) LIST_PUSH(graph_arena(g), *list, e);
}

unsigned round_up(unsigned length, unsigned unit) { return (length + unit - 1) / unit * unit; }

unsigned fit_side(Graph *g, Expr *variable, unsigned most, unsigned unit) {
  int64_t length = most;
  Expr *span = index_sub(g, variable->hi, variable->lo);
  expr_is_integer(span->kind == EXPR_MIN ? span->operands[1] : span, &length);
  if (length >= most) return most;
  return round_up(length > 1 ? length : 1, unit);
}

static bool has_window(Graph *g, Expr *factor, Expr *own, Expr *variable) {
  return is_loadable(g, factor, storage_order(g, factor, (Plane){own, variable}));
}

// Making a factor in registers saves most where it is loaded in fewer bytes than it takes.
static unsigned gain_in_registers(Graph *g, Expr *factor, Plane plane) {
  const Operand *operand = plan_operand(g, factor, plane);
  if (!operand) return 0;
  LIST_EACH (raw, operand->raws)
    if (raw.runs[0] && ir_bytes(raw.load->type) < ir_bytes(factor->type) * raw.runs[0] * raw.runs[1])
      return 2;
  return 1;
}

static void add_pair(Graph *g, Demand *demand, Factors pair, Plane plane, Expr *variable) {
  const Operand *operand = plan_operand(g, pair.a, (Plane){plane.row, variable});
  if (!exprs_contain(demand->a_factors, pair.a)) LIST_PUSH(graph_arena(g), demand->operands, operand);
  demand->computed[0] += gain_in_registers(g, pair.a, (Plane){plane.row, variable});
  demand->computed[1] += gain_in_registers(g, pair.b, (Plane){plane.column, variable});
  push_once(g, &demand->a_factors, pair.a);
  push_once(g, &demand->b_factors, pair.b);
  if (is_transposed_by_producer(g, pair.a, (Plane){plane.row, variable}))
    push_once(g, &demand->transposed, pair.a);
  if (is_transposed_by_producer(g, pair.b, (Plane){plane.column, variable}))
    push_once(g, &demand->transposed, pair.b);
  unsigned windows =
      has_window(g, pair.a, plane.row, variable) + has_window(g, pair.b, plane.column, variable);
  demand->has_window = demand->has_window || operand || windows;
  demand->gathers = demand->gathers || windows < 2;
  demand->runs_along_columns |= storage_order(g, pair.b, (Plane){plane.column, variable}).column != variable;
  demand->multiplied += ir_bytes(pair.a->type);
  demand->has_fp8 = demand->has_fp8 || pair.a_format;
  demand->has_bytes = demand->has_bytes || ir_bytes(pair.a->type) == 1;
  unsigned length = fit_side(g, variable, SWIZZLE_MAX_BYTES / ir_bytes(pair.a->type), SIDE_UNIT);
  if (length > demand->longest_sum) demand->longest_sum = length;
  if (!pair.scale) return;
  demand->sum_run = greatest_common_divisor(demand->sum_run, constant_run(g, pair.scale, variable));
  demand->column_run = greatest_common_divisor(demand->column_run, constant_run(g, pair.scale, plane.column));
}

static void add_demand(Graph *g, Demand *demand, ExprList products, Plane plane) {
  LIST_EACH (product, products) {
    Expr *variable = product->operands[LOOP_VARIABLE], *term = product->operands[REDUCE_TERM];
    FactorList pairs = product_factors(g, product, plane);
    // A loop that only adds up products lends them its accumulator.
    demand->accumulators += pairs.count || product->reducer != REDUCE_SUM || term->kind != EXPR_REDUCE;
    if (!pairs.count) add_demand(g, demand, outer_products(g, term, plane), plane);
    demand->interleaves |= pairs.count > 1;
    LIST_EACH (pair, pairs) add_pair(g, demand, pair, plane, variable);
  }
}

static Demand expose_step(const Kernel *k, Graph *g, const Step *step, Plane plane, Tiling *tiling) {
  *tiling = (Tiling){.step = {.variables = step->variables}, .plane = plane};
  LIST_EACH (store, step->stores) {
    store.value = unguard_factors(g, store.value, plane, store.guard);
    store.value =
        expose_products(g, round_factors(&k->clauses, g, store.value, plane, &tiling->loops.rounded), plane);
    store.guard =
        expose_products(g, round_factors(&k->clauses, g, store.guard, plane, &tiling->loops.rounded), plane);
    LIST_PUSH(graph_arena(g), tiling->step.stores, store);
  }
  Demand demand = {0};
  add_demand(g, &demand, step_products(g, &tiling->step, plane), plane);
  return demand;
}

void explain_rounding(Kernel *k, ExprList sums) {
  LIST_EACH (sum, sums)
    kernel_remark(k, sum->source, "the float factor of this product is rounded to the type of the other");
}

ExprList step_products(Graph *g, const Step *step, Plane plane) {
  ExprList products = {0};
  LIST_EACH (store, step->stores) {
    ExprList in_value = outer_products(g, store.value, plane),
             in_guard = outer_products(g, store.guard, plane);
    LIST_EACH (product, in_value) push_once(g, &products, product);
    LIST_EACH (product, in_guard) push_once(g, &products, product);
  }
  return products;
}

static Demand demand_of(Graph *g, const Tiling *tiling) {
  Demand demand = {0};
  add_demand(g, &demand, step_products(g, &tiling->step, tiling->plane), tiling->plane);
  return demand;
}

// The plane with the most products. Ties go to the smallest strides, which come last.
static Demand choose_plane(const Kernel *k, Graph *g, const Step *unmerged, Tiling *tiling) {
  Step merged = merge_variables(g, unmerged), *step = &merged;
  Demand best = {0};
  for (unsigned column = step->variables.count; column--;)
    for (unsigned row = column; row--;) {
      Plane plane = {step->variables.items[row], step->variables.items[column]};
      Step rectangular = *step;
      if (!make_rectangular(g, &rectangular, &plane)) continue;
      Tiling exposed;
      Demand demand = expose_step(k, g, &rectangular, plane, &exposed);
      if (demand.accumulators <= best.accumulators) continue;
      best = demand;
      *tiling = exposed;
    }
  if (best.computed[1] <= best.computed[0]) return best;
  // Only wgmma's first factor can come from registers.
  tiling->plane = (Plane){tiling->plane.column, tiling->plane.row};
  tiling->is_transposed = true;
  return demand_of(g, tiling);
}

bool choose_products(const Kernel *k, Graph *g, const Step *step, Tiling *tiling) {
  return choose_plane(k, g, step, tiling).accumulators > 0;
}

static bool is_made(const Tiling *tiling, const Operand *operand) {
  return operand && tiling->makes_operands && operand_suits(operand, tiling->rows, tiling->sum_length);
}

const Operand *operand_in_registers(Graph *g, const Tiling *tiling, Expr *factor, Expr *variable) {
  const Operand *operand =
      tiling->makes_operands ? plan_operand(g, factor, (Plane){tiling->plane.row, variable}) : NULL;
  return is_made(tiling, operand) ? operand : NULL;
}

static void find_staged(Graph *g, Tiling *tiling, Expr *e, Map *seen) {
  if (!e->reads_memory || e->kind == EXPR_REDUCE || e->kind == EXPR_FOLD || map_get(seen, e)) return;
  map_put(graph_arena(g), seen, e, e);
  Plane plane = tiling->plane;
  if (expr_depends_on(e, plane.row) && expr_depends_on(e, plane.column) && ir_bytes(e->type) > 1 &&
      !tiling->is_transposed && window_of_load(g, e, plane, &(Window){0}))
    LIST_PUSH(graph_arena(g), tiling->staged, e);
  else
    for (unsigned i = 0; i < e->count; i++) find_staged(g, tiling, e->operands[i], seen);
}

static bool spans_plane(const Tiling *tiling, Expr *e) {
  return expr_depends_on(e, tiling->plane.row) && expr_depends_on(e, tiling->plane.column);
}

// Whether the epilogue loads from addresses that each element must work out for itself.
static bool has_own_addresses(Graph *g, const Tiling *tiling, Expr *value) {
  ExprList loads = expr_collect(g, value, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (spans_plane(tiling, load) && !index_coefficient(g, load->operands[LOAD_OFFSET], tiling->plane.column))
      return true;
  return false;
}

// Whether the epilogue loads a whole tile that does not come through shared memory.
static bool loads_by_threads(Graph *g, const Tiling *tiling, Expr *value) {
  ExprList loads = expr_collect(g, value, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (spans_plane(tiling, load) && !exprs_contain(tiling->staged, load)) return true;
  return false;
}

// What the outputs need beside the accumulators. A lone one takes their place as it is computed.
static unsigned epilogue_registers(Graph *g, const Tiling *tiling, unsigned consumers) {
  unsigned most = EPILOGUE_REGISTERS;
  LIST_EACH (store, tiling->step.stores) {
    unsigned registers = tile_registers((Shape){store.value->type, tiling->rows, tiling->columns}, consumers);
    if (tiling->step.stores.count == 1)
      registers = ir_bytes(store.value->type) > sizeof(float) ? registers / 2 : 0;
    Expr *unrounded = expr_is_op(store.value, LLVMFPTrunc) ? store.value->operands[0] : store.value;
    if (!tiling->factors_by_tma && (unrounded->kind != EXPR_REDUCE || spans_plane(tiling, store.guard)))
      registers += GATHER_REGISTERS;
    else if (loads_by_threads(g, tiling, store.value))
      registers += EPILOGUE_REGISTERS;
    if (has_own_addresses(g, tiling, store.value))
      registers += tile_registers((Shape){store.offset->type, tiling->rows, tiling->columns}, consumers) / 2;
    if (store.scatter && !index_coefficient(g, store.offset, tiling->plane.column) &&
        loads_by_threads(g, tiling, store.value))
      registers += EPILOGUE_REGISTERS;
    if (registers > most) most = registers;
  }
  return most;
}

// Whether each step's product is made apart, and then added to the sum.
static bool has_partial_sums(const Kernel *k, const Demand *demand) {
  return demand->sum_run || (demand->has_fp8 && !k->clauses.fast);
}

// For a factor, and as many again for what it is made from.
static unsigned operand_registers(const Tiling *tiling, const Demand *demand, unsigned consumers) {
  LIST_EACH (operand, demand->operands)
    if (is_made(tiling, operand))
      return 2 * tile_registers((Shape){operand->value->type, tiling->rows, tiling->sum_length}, consumers);
  return 0;
}

// What a step needs beside the accumulators.
static unsigned step_registers(const Kernel *k, const Tiling *tiling, const Demand *demand, Shape sum) {
  unsigned consumers = consumers_for_rows(&k->clauses, sum.rows),
           made = operand_registers(tiling, demand, consumers);
  if (!has_partial_sums(k, demand)) return made;
  return made + tile_registers(sum, consumers) +
         (demand->column_run % sum.columns ? thread_columns(sum) : 0) +
         (tiling->factors_by_tma ? 0 : EPILOGUE_REGISTERS);
}

static unsigned factor_bytes(const Tiling *tiling, const Demand *demand, Expr *factor, unsigned side) {
  unsigned copies = tiling->factors_by_tma && exprs_contain(demand->transposed, factor) ? 2 : 1;
  return copies * slot_tile_bytes((Shape){factor->type, side, tiling->sum_length});
}

static unsigned step_bytes(const Tiling *tiling, const Demand *demand) {
  unsigned bytes = 0;
  LIST_EACH (factor, demand->b_factors) bytes += factor_bytes(tiling, demand, factor, tiling->columns);
  LIST_EACH (operand, demand->operands) {
    if (!is_made(tiling, operand)) {
      bytes += factor_bytes(tiling, demand, demand->a_factors.items[at_operand], tiling->rows);
      continue;
    }
    LIST_EACH (raw, operand->raws)
      bytes += slot_tile_bytes(raw_shape(&raw, tiling->rows, tiling->sum_length));
  }
  return bytes;
}

static bool fits(const Kernel *k, Graph *g, const Tiling *tiling, const Demand *demand, unsigned depth) {
  unsigned consumers = consumers_for_rows(&k->clauses, tiling->rows), staged_bytes = 0;
  Shape sum = {LLVMFloatTypeInContext(k->context), tiling->rows, tiling->columns};
  unsigned registers = demand->accumulators * tile_registers(sum, consumers) + SCALAR_REGISTERS;
  unsigned slot_bytes = step_bytes(tiling, demand);
  if (demand->fixed_terms)
    staged_bytes = ring_bytes(slot_tile_bytes((Shape){LLVMHalfTypeInContext(k->context),
                                                      sum.rows + sum.columns, demand->fixed_terms}),
                              1);
  LIST_EACH (load, tiling->staged)
    staged_bytes += ring_bytes(slot_tile_bytes((Shape){load->type, sum.rows, sum.columns}), 1);
  return registers + step_registers(k, tiling, demand, sum) <= consumer_register_limit(k, consumers) &&
         registers + epilogue_registers(g, tiling, consumers) <= consumer_register_limit(k, consumers) &&
         deepest_ring(k, slot_bytes, staged_bytes, consumers) >= depth;
}

static unsigned sum_unit(const Demand *demand) { return demand->has_bytes ? MMA_STEP_BYTES : SIDE_UNIT; }

static unsigned choose_sum_length(const Demand *demand) {
  unsigned length = round_up(demand->longest_sum, sum_unit(demand));
  while (demand->sum_run % length) length -= sum_unit(demand);
  return length;
}

static bool check_sum_length(Kernel *k, const Demand *demand) {
  unsigned length = k->clauses.tile_k;
  if (length % sum_unit(demand))
    kernel_error(k, NULL, "with 8-bit factors the tile's k must be a multiple of %u, not %u",
                 sum_unit(demand), length);
  else if (length && demand->sum_run % length)
    kernel_error(k, NULL,
                 "the scales change every %u terms, so the tile's k must divide that, and %u does not",
                 demand->sum_run, length);
  return !k->failed;
}

static bool suits_sums(const Kernel *k, const Demand *demand, unsigned length) {
  return length % sum_unit(demand) == 0 && demand->sum_run % length == 0 &&
         (length <= FP8_LONGEST_SUM || !demand->has_fp8 || k->clauses.fast);
}

// Where the length of a step decides how the sums round, a deterministic kernel has one for all its tilings.
// Zero if any will do.
static unsigned pinned_sum_length(const Kernel *k, const Demand *demand) {
  const Clauses *asked = &k->clauses;
  if (!asked->deterministic || !(has_partial_sums(k, demand) || demand->interleaves || asked->split > 1))
    return 0;
  return asked->written[0] && suits_sums(k, demand, asked->written[2]) ? asked->written[2]
                                                                       : choose_sum_length(demand);
}

// With partial sums, two consumers have registers for only a narrow tile. A third makes it taller, and keeps
// the tensor cores busy while the others add.
static bool fits_three_consumers(Kernel *k, Graph *g, Tiling *tiling, const Demand *demand, unsigned depth) {
  if (k->clauses.consumers || tiling->makes_operands || !has_partial_sums(k, demand)) return false;
  tiling->rows = fit_side(g, tiling->plane.row, 3 * MMA_ROWS, MMA_ROWS);
  tiling->columns = fit_side(g, tiling->plane.column, MMA_MAX_COLUMNS / 2, SIDE_UNIT);
  return fits(k, g, tiling, demand, depth);
}

// Each step has the consumers wait for their products, so those that make a factor take long steps.
static bool fits_some_length(Kernel *k, Graph *g, Tiling *tiling, const Demand *demand, unsigned depth) {
  if (pinned_sum_length(k, demand)) return fits(k, g, tiling, demand, depth);
  unsigned usual = choose_sum_length(demand);
  bool is_cut_short = usual * ir_bytes(demand->a_factors.items[0]->type) < SWIZZLE_MAX_BYTES;
  for (unsigned length = LONGEST_STEP; tiling->makes_operands && length >= usual; length /= 2) {
    tiling->sum_length = length;
    if ((!is_cut_short || length < 2 * usual) && suits_sums(k, demand, length) &&
        fits(k, g, tiling, demand, depth + (length > usual)))
      return true;
  }
  tiling->sum_length = usual;
  return fits(k, g, tiling, demand, depth);
}

// Shared memory bounds mma.sync. So a warp takes two blocks of rows, which share each fragment of the second
// factor, and a short step is better than a narrow tile.
static bool fits_warp_products(Kernel *k, Graph *g, Tiling *tiling, const Demand *demand, unsigned depth) {
  if (target_of(k)->has_wgmma || k->clauses.consumers) return false;
  unsigned usual = tiling->sum_length, half = usual / 2;
  bool may_halve =
      !pinned_sum_length(k, demand) && half % sum_unit(demand) == 0 && suits_sums(k, demand, half);
  tiling->columns = fit_side(g, tiling->plane.column, MMA_MAX_COLUMNS / 2, SIDE_UNIT);
  for (unsigned most = 4 * MMA_ROWS; most >= 2 * MMA_ROWS; most /= 2) {
    tiling->rows = fit_side(g, tiling->plane.row, most, MMA_ROWS);
    tiling->sum_length = usual;
    if (fits(k, g, tiling, demand, depth)) return true;
    tiling->sum_length = half;
    if (may_halve && fits(k, g, tiling, demand, depth)) return true;
  }
  tiling->sum_length = usual;
  return false;
}

// The widest tile that leaves room for a ring this deep.
static bool choose_sizes(Kernel *k, Graph *g, Tiling *tiling, const Demand *demand, unsigned depth,
                         unsigned narrowest) {
  const Clauses *asked = &k->clauses;
  if (asked->mma_depth > depth) depth = asked->mma_depth;
  if (asked->depth) depth = asked->depth;
  if (asked->tile_m) {
    tiling->rows = asked->tile_m;
    tiling->columns = asked->tile_n;
    tiling->sum_length = asked->tile_k;
    return !tiling->staged.count || fits(k, g, tiling, demand, depth);
  }
  if (asked->written[0] && suits_sums(k, demand, asked->written[2])) {
    tiling->rows = asked->written[0];
    tiling->columns = asked->written[1];
    tiling->sum_length = asked->written[2];
    if (fits(k, g, tiling, demand, depth)) return true;
  }
  unsigned pinned = pinned_sum_length(k, demand);
  tiling->sum_length = pinned ? pinned : choose_sum_length(demand);
  if (fits_warp_products(k, g, tiling, demand, depth) || fits_three_consumers(k, g, tiling, demand, depth))
    return true;
  tiling->rows =
      asked->consumers ? asked->consumers * MMA_ROWS : fit_side(g, tiling->plane.row, 2 * MMA_ROWS, MMA_ROWS);
  for (unsigned most = MMA_MAX_COLUMNS; most >= narrowest; most /= 2) {
    tiling->columns = fit_side(g, tiling->plane.column, most, SIDE_UNIT);
    if (fits_some_length(k, g, tiling, demand, depth)) return true;
  }
  return false;
}

static Demand demand_when_seeded(const Kernel *k, Graph *g, const Tiling *tiling) {
  Demand demand = {0};
  ExprList products = step_products(g, &tiling->step, tiling->plane);
  LIST_EACH (product, products) {
    unsigned length = single_step(k, g, tiling, product);
    if (!length) add_demand(g, &demand, (ExprList){&product, 1, 1}, tiling->plane);
    demand.fixed_terms += length * product_factors(g, product, tiling->plane).count;
  }
  demand.accumulators = 1;
  return demand;
}

static unsigned term_bytes(const Demand *demand, ExprList factors) {
  unsigned bytes = 0;
  LIST_EACH (factor, factors)
    bytes += ir_bytes(factor->type) * (1 + exprs_contain(demand->transposed, factor));
  return bytes;
}

bool weigh_products(Graph *g, const Tiling *tiling, TermBytes *bytes) {
  Demand demand = demand_of(g, tiling);
  *bytes = (TermBytes){term_bytes(&demand, demand.a_factors), term_bytes(&demand, demand.b_factors),
                       demand.multiplied};
  return !demand.gathers && !demand.computed[0] && !demand.computed[1];
}

// Narrow panels take TMA as long as whole ones, and a tile that straddles blocks needs a scale for each
// column.
static bool has_awkward_width(const Demand *demand, unsigned columns) {
  if (columns <= WHOLE_PANEL) return false;
  return (demand->runs_along_columns && columns % WHOLE_PANEL) ||
         (demand->column_run > WHOLE_PANEL && demand->column_run % columns);
}

bool resize_tiling(Kernel *k, Graph *g, Tiling *tiling) {
  Demand demand = demand_of(g, tiling);
  assert(demand.longest_sum);
  if (has_awkward_width(&demand, tiling->columns)) return false;
  unsigned usual = choose_sum_length(&demand);
  bool is_cut_short = usual * ir_bytes(demand.a_factors.items[0]->type) < SWIZZLE_MAX_BYTES;
  // A lone consumer has no other to hide its waits.
  tiling->sum_length = 2 * usual;
  if (tiling->rows == MMA_ROWS && !is_cut_short && suits_sums(k, &demand, tiling->sum_length) &&
      fits(k, g, tiling, &demand, COMFORTABLE_RING))
    return true;
  tiling->sum_length = usual;
  return fits(k, g, tiling, &demand, GOOD_DEPTH);
}

const Tiling *with_defaults(Arena *arena, const Tiling *tiling, const char *clauses) {
  Tiling *own = ARENA_NEW(arena, Tiling, 1);
  *own = *tiling;
  own->defaults = clauses;
  return own;
}

bool find_tiling(Kernel *k, Graph *g, const Step *step, TmaUse use, Tiling *tiling) {
  if (find_loop_tiling(k, g, step, use, tiling)) return true;
  Demand demand = choose_plane(k, g, step, tiling);
  if (!demand.accumulators || !check_sum_length(k, &demand)) return false;
  tiling->factors_by_tma = use != TMA_FOR_NONE && demand.has_window;
  tiling->makes_operands = use != TMA_FOR_NONE && demand.computed[0];
  if (find_seeding(k, g, tiling).seed) demand = demand_when_seeded(k, g, tiling);
  LIST_EACH (operand, demand.operands)
    for (unsigned i = 0; operand && use == TMA_FOR_ALL && i < operand->raws.count; i++)
      tiling->minor_by_tma = tiling->minor_by_tma || raw_is_minor(&operand->raws.items[i]);

  Map seen = {0};
  if (use == TMA_FOR_ALL)
    LIST_EACH (store, tiling->step.stores) find_staged(g, tiling, store.value, &seen);
  if (tiling->staged.count && choose_sizes(k, g, tiling, &demand, GOOD_DEPTH, MMA_MAX_COLUMNS / 2))
    return true;
  tiling->staged = (ExprList){0};
  // Where the user's clauses are what does not fit, tawa-allocate will say by how much.
  return choose_sizes(k, g, tiling, &demand, GOOD_DEPTH, MMA_MAX_COLUMNS / 4) ||
         choose_sizes(k, g, tiling, &demand, LEAST_DEPTH, SIDE_UNIT) || k->clauses.depth;
}
