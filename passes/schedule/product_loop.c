// Builds the loop along a sum of products: each step's loads, the factors that are made of them, and their
// riders.
#include "passes/fuse/terms.h"
#include "passes/schedule/program.h"
#include "passes/schedule/renaming.h"
#include "passes/schedule/riders.h"
#include "passes/schedule/scales.h"
#include "passes/schedule/seeding.h"
#include "passes/split/stream.h"
#include "passes/tile/view.h"

// Else the zeros past the window's last row are terms of some output, as a convolution's padding is.
static bool ends_with_outputs(Graph *g, Expr *factor, Plane plane) {
  Window window;
  if (!window_of_load(g, factor, plane, &window)) return false;
  Dimension rows = window.dimensions.items[window.dimensions.count - 2];
  return rows.extent && index_sub(g, rows.extent, rows.position) == index_sub(g, plane.row->hi, plane.row);
}

// Whether an address or a loop's bounds may depend on a sum. Threads work those out past the tile's edge too.
static bool sums_steer(Graph *g, const Step *step) {
  ExprList loads = collect_in_step(g, step, EXPR_LOAD), sums = collect_in_step(g, step, EXPR_REDUCE);
  LIST_EACH (load, loads)
    if (load->bound.count) return true;
  LIST_EACH (sum, sums)
    if (sum->operands[LOOP_LO]->bound.count || sum->operands[LOOP_HI]->bound.count) return true;
  LIST_EACH (store, step->stores)
    if (store.offset->bound.count) return true;
  return collect_in_step(g, step, EXPR_FOLD).count;
}

static void load_factor(const Program *p, Scope *scope, Expr *factor, Side own, Side sum) {
  if (scope_find(scope, factor)) return;
  LLVMValueRef tile = factor_tile(p, scope, factor, own, sum);
  scope_bind(scope, factor, tile);
  if (op_of(tile) == OP_LOAD && is_sum_contiguous(p, factor, own, sum) && !p->tiling->loops.all.count &&
      !view_is_endless(p->k, LLVMGetOperand(tile, 0)) &&
      ends_with_outputs(p->g, factor, (Plane){own.variable, sum.variable}) &&
      !sums_steer(p->g, &p->tiling->step))
    view_loosen_rows(p->k, LLVMGetOperand(tile, 0));
}

static const Operand *operand_of(const Program *p, Factors pair, Expr *variable) {
  return operand_in_registers(p->g, p->tiling, pair.a, variable);
}

static void open_operands(const Program *p, Scope *scope, ExprList products) {
  LIST_EACH (product, products) {
    FactorList pairs = product_factors(p->g, product, p->tiling->plane);
    LIST_EACH (pair, pairs) {
      const Operand *operand = operand_of(p, pair, product->operands[LOOP_VARIABLE]);
      if (operand) open_operand(scope, operand, p->extent.rows, product->operands[LOOP_VARIABLE]);
    }
  }
}

enum { PARTS = 2 };

// The tiles of one step along a sum. A load may be both a factor and raw, so they are bound apart.
typedef struct StepTiles {
  Side sum;
  Scope loaded, raw;
  Part whole, parts[PARTS];
  ExprList riders; // those that the step has yet to add to
  LLVMValueRef *ridden;
} StepTiles;

static void cut_step(StepTiles *tiles, Side sum) {
  tiles->sum = sum;
  tiles->whole.length = sum.length;
  for (unsigned i = 0; i < PARTS; i++)
    tiles->parts[i] = (Part){i * sum.length / PARTS, .length = sum.length / PARTS};
}

static LLVMValueRef add_tiles(Scope *scope, LLVMValueRef a, LLVMValueRef b) {
  Shape shape = shape_of(a);
  Expr *first = placeholder_like(scope->graph, expr_zero(scope->graph, shape.element)),
       *second = placeholder_like(scope->graph, first);
  Scope both = scope_within(scope);
  scope_bind(&both, first, a);
  scope_bind(&both, second, b);
  return build_map(&both, expr_binary(scope->graph, LLVMFAdd, first, second),
                   (Extent){{.length = shape.rows}, {.length = shape.columns}});
}

static void add_to_riders(const Program *p, StepTiles *tiles) {
  LIST_EACH (rider, tiles->riders) {
    const Operand *operand = terms_of_rider(p->g, rider, p->extent.rows.variable);
    LLVMValueRef terms =
        make_untrimmed(&tiles->raw, operand, (Extent){p->extent.rows, tiles->sum}, &tiles->whole);
    tiles->ridden[at_rider] =
        add_tiles(&tiles->raw, tiles->ridden[at_rider], build_reduce(&tiles->raw, REDUCE_SUM, terms));
  }
  tiles->riders.count = 0;
}

static void load_pair(const Program *p, StepTiles *tiles, Factors pair) {
  const Operand *operand = operand_of(p, pair, tiles->sum.variable);
  if (operand)
    load_operand(&tiles->raw, operand, (Extent){p->extent.rows, tiles->sum}, p->tiling->minor_by_tma);
  else
    load_factor(p, &tiles->loaded, pair.a, p->extent.rows, tiles->sum);
  load_factor(p, &tiles->loaded, pair.b, p->extent.columns, tiles->sum);
}

// A factor that is made in registers comes in parts, so that one is made while another is multiplied.
// But riders need the time that the whole product takes.
static LLVMValueRef multiply(const Program *p, StepTiles *tiles, Factors pair, LLVMValueRef total) {
  Kernel *k = p->k;
  Side sum = tiles->sum;
  const Operand *operand = operand_of(p, pair, sum.variable);
  LLVMValueRef a_transposed = ir_i1(k, !operand && !is_sum_contiguous(p, pair.a, p->extent.rows, sum));
  LLVMValueRef b_transposed = ir_i1(k, is_sum_contiguous(p, pair.b, p->extent.columns, sum));
  unsigned count =
      operand && !tiles->riders.count && type_is_factor(pair.a->type) && sum.length % (PARTS * SIDE_UNIT) == 0
          ? PARTS
          : 1;
  Part *parts = count > 1 ? tiles->parts : &tiles->whole;
  for (Part *part = parts; part < parts + count; part++) {
    LLVMValueRef a = operand ? map_get(&part->made, pair.a) : scope_find(&tiles->loaded, pair.a);
    if (!a) a = make_operand(&tiles->raw, operand, (Extent){p->extent.rows, sum}, part);
    map_put(k->arena, &part->made, pair.a, a);
    total = build_dot(
        k, pair, (LLVMValueRef[]){a, scope_find(&tiles->loaded, pair.b), total, a_transposed, b_transposed});
    if (count > 1) ir_set_number_attribute(k, total, FIRST_TERM_ATTRIBUTE, part->first);
  }
  if (operand) add_to_riders(p, tiles);
  return total;
}

LLVMValueRef constant_tile(const Program *p, Expr *constant) {
  Shape shape = {constant->type, p->extent.rows.length, p->extent.columns.length};
  return op_build(p->k, OP_SPLAT, tile_type(p->k, KIND_TILE, shape), VALUES(constant->value));
}

// From each block scale of the products to its Scale.
static Map open_scales(const Program *p, Scope *scope, ExprList products, LLVMValueRef first, ExprList *all) {
  Map scales = {0};
  LIST_EACH (product, products) {
    FactorList pairs = product_factors(p->g, product, p->tiling->plane);
    LIST_EACH (pair, pairs) {
      if (!pair.scale || map_get(&scales, pair.scale)) continue;
      map_put(p->k->arena, &scales, pair.scale,
              open_scale(scope, pair.scale, p->extent, product->operands[LOOP_VARIABLE], first));
      LIST_PUSH(p->k->arena, *all, pair.scale);
    }
  }
  return scales;
}

static LLVMValueRef add_pair(const Program *p, StepTiles *tiles, Factors pair, const Map *scales,
                             LLVMValueRef total) {
  if (!pair.scale) return multiply(p, tiles, pair, total);
  LLVMValueRef product = multiply(p, tiles, pair, constant_tile(p, expr_zero(p->g, pair.scale->type)));
  return add_scaled(map_get(scales, pair.scale), total, product);
}

Share share_of_reduction(const Program *p, Scope *scope, Expr *reduction, unsigned step) {
  if (p->tiling->parking) return stretch_of_loop(scope, p->tiling, reduction);
  Expr *piece = exprs_contain(p->tiling->shared_out, reduction) ? p->tiling->piece : NULL;
  return share_of_loop(scope, piece, reduction->operands[LOOP_LO], reduction->operands[LOOP_HI], step);
}

// With no loop, its tiles are short and take no deep ring.
static LLVMValueRef add_in_one_step(const Program *p, Scope *scope, Expr *product, unsigned length,
                                    LLVMValueRef sum) {
  StepTiles tiles = {.loaded = scope_within(scope), .raw = scope_within(scope)};
  cut_step(&tiles, side_from(scope, product->operands[LOOP_VARIABLE], length, ir_i64(p->k, 0)));
  FactorList pairs = product_factors(p->g, product, p->tiling->plane);
  LIST_EACH (pair, pairs) load_pair(p, &tiles, pair);
  locate_at(p->k, product->source);
  LIST_EACH (pair, pairs) sum = multiply(p, &tiles, pair, sum);
  return sum;
}

void add_products(const Program *p, Scope *scope, ExprList products, LLVMValueRef *sums) {
  unsigned length = single_step(p->k, p->g, p->tiling, products.items[0]);
  if (length) {
    sums[0] = add_in_one_step(p, scope, products.items[0], length, sums[0]);
    return;
  }
  Expr *variable = products.items[0]->operands[LOOP_VARIABLE];
  locate_at(p->k, products.items[0]->source);
  // TMA needs that anyway, and knowing it spares each tile the clearing of its accumulators.
  if (p->tiling->factors_by_tma && launch_can_compute(variable->lo) && launch_can_compute(variable->hi))
    op_require(p->k, ir_less(p->k, scalar_value(scope, variable->lo), scalar_value(scope, variable->hi)),
               "the sum is not empty");
  ExprList scaled = {0};
  Share share = share_of_reduction(p, scope, products.items[0], p->tiling->sum_length);
  Map scales = open_scales(p, scope, products, share.first, &scaled);
  ExprList riders = riders_with(p->g, p->tiling, products.items[0]);
  StepTiles tiles = {.loaded = scope_within(scope),
                     .raw = scope_within(scope),
                     .riders = riders,
                     .ridden = ARENA_NEW(p->k->arena, LLVMValueRef, riders.count)};
  Program narrow = *p;
  narrow.extent.columns.length = 1;
  LIST_EACH (rider, riders) tiles.ridden[at_rider] = constant_tile(&narrow, expr_zero(p->g, rider->type));
  open_operands(p, &tiles.raw, products);
  Loop loop = ir_loop(p->k, share.first, share.end, ir_i64(p->k, p->tiling->sum_length), "sum");
  cut_step(&tiles, side_from(&tiles.loaded, variable, p->tiling->sum_length, loop.index));
  Values carried = {0};
  for (unsigned i = 0; i < riders.count; i++) {
    tiles.ridden[i] = ir_carry(p->k, &loop, tiles.ridden[i]);
    LIST_PUSH(p->k->arena, carried, NULL);
  }
  LIST_EACH (scale, scaled) step_scale(map_get(&scales, scale), &loop, &carried);
  LIST_EACH (product, products) {
    FactorList pairs = product_factors(p->g, product, p->tiling->plane);
    LIST_EACH (pair, pairs) load_pair(p, &tiles, pair);
  }
  for (unsigned i = 0; i < products.count; i++) {
    FactorList pairs = product_factors(p->g, products.items[i], p->tiling->plane);
    locate_at(p->k, products.items[i]->source);
    sums[i] = ir_carry(p->k, &loop, sums[i]);
    LIST_EACH (pair, pairs) sums[i] = add_pair(p, &tiles, pair, &scales, sums[i]);
    LIST_PUSH(p->k->arena, carried, sums[i]);
  }
  for (unsigned i = 0; i < riders.count; i++) carried.items[i] = tiles.ridden[i];
  ir_end_loop(p->k, &loop, carried.items);
  LIST_EACH (rider, riders) {
    kernel_remark(p->k, rider->source, "this sum is taken in the product's loop, from the same loads");
    scope_bind(scope, rider, carried.items[at_rider]);
  }
  for (unsigned i = 0; i < products.count; i++) sums[i] = carried.items[carried.count - products.count + i];
  if (p->tiling->parking) collect_sums(scope, p->tiling, products, sums);
}
