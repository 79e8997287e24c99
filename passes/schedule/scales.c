#include "passes/schedule/scales.h"

typedef struct Runs {
  Graph *g;
  Expr *variable;
  int64_t length;
} Runs;

// The divisor of `variable / constant`, or zero.
static int64_t block_of(Expr *e, Expr *variable) {
  int64_t divisor = 0;
  bool divides = expr_is_op(e, LLVMSDiv) && e->operands[0] == variable && expr_is_zero(variable->lo) &&
                 expr_is_integer(e->operands[1], &divisor);
  return divides && divisor > 0 && divisor <= INT32_MAX ? divisor : 0;
}

static Expr *note_use(void *context, Expr *e) {
  Runs *runs = context;
  if (!expr_depends_on(e, runs->variable)) return e;
  int64_t block = e == runs->variable ? 1 : block_of(e, runs->variable);
  if (block) runs->length = greatest_common_divisor(runs->length, block);
  return block ? e : NULL;
}

unsigned constant_run(Graph *g, Expr *e, Expr *variable) {
  Runs runs = {g, variable, 0};
  expr_rewrite(g, e, note_use, &runs);
  return (unsigned)runs.length;
}

bool is_block_scale(Graph *g, Expr *e, Expr *variable) {
  unsigned run = constant_run(g, e, variable);
  return run && run % LEAST_SCALE_BLOCK == 0;
}

static bool is_sum(Expr *e) {
  return e->kind == EXPR_REDUCE && e->reducer == REDUCE_SUM && LLVMGetTypeKind(e->type) == LLVMFloatTypeKind;
}

enum { MOST_SCALE_DEPTH = 4 };

// The one sum among the factors of a product, or null.
static Expr *scaled_sum(Expr *e, unsigned effort) {
  if (is_sum(e)) return e;
  if (!effort || !expr_is_op(e, LLVMFMul)) return NULL;
  for (unsigned i = 0; i < 2; i++)
    if (!e->operands[1 - i]->bound.count) return scaled_sum(e->operands[i], effort - 1);
  return NULL;
}

// Reads a length as min(constant, cut). The cut is null if there is none.
static Expr *longest_of(Graph *g, Expr *length, Expr **cut) {
  ExprList minima = expr_collect(g, length, EXPR_MIN);
  LIST_EACH (minimum, minima)
    for (unsigned i = 0; i < 2; i++) {
      Expr *rest = index_sub(g, length, minimum), *longest = index_add(g, rest, minimum->operands[i]);
      if (!expr_is_integer(longest, NULL)) continue;
      *cut = index_add(g, rest, minimum->operands[1 - i]);
      return longest;
    }
  return length;
}

// Where block b has `size` terms, or min(size, end - size b), the blocks make up one range. Returns its end,
// or null.
static Expr *joined_end(Graph *g, Expr *block, Expr *inner, Expr **size) {
  int64_t length = 0;
  Expr *cut = NULL;
  if (!expr_is_zero(block->lo)) return NULL;
  *size = longest_of(g, index_sub(g, inner->hi, inner->lo), &cut);
  if (!expr_is_integer(*size, &length) || length <= 0 || length % LEAST_SCALE_BLOCK) return NULL;
  Expr *whole = index_mul(g, *size, block->hi);
  if (!cut) return whole;
  Expr *end = index_add(g, cut, index_mul(g, *size, block));
  // The scale of an empty block would be lost, and it may be infinite.
  bool fills = range_proves(g, range_facts(g, &block, 1), index_less(g, block->lo, cut));
  if (!fills || expr_depends_on(end, block)) return NULL;
  return range_proves(g, expr_bool(g, true), index_at_most(g, end, whole)) ? end : index_min(g, end, whole);
}

static bool is_linear_in(Graph *g, Expr *term, Expr *variable) {
  ExprList loads = expr_collect(g, term, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (constant_run(g, load, variable) == 1 && !index_coefficient(g, load->operands[LOAD_OFFSET], variable))
      return false;
  return true;
}

Expr *join_scaled_blocks(Graph *g, Expr *e) {
  Expr *sum = is_sum(e) ? scaled_sum(e->operands[REDUCE_TERM], MOST_SCALE_DEPTH) : NULL, *size = NULL;
  if (!sum || sum->operands[REDUCE_TERM]->bound.count) return NULL;
  Expr *block = e->operands[LOOP_VARIABLE], *inner = sum->operands[LOOP_VARIABLE];
  if (block->hi != e->operands[LOOP_HI] || inner->hi != sum->operands[LOOP_HI]) return NULL;
  Expr *end = joined_end(g, block, inner, &size);
  if (!end) return NULL;
  Expr *whole = expr_fresh_variable(g, block->lo, end);
  Expr *within = expr_at(g, sum->operands[REDUCE_TERM], inner,
                         index_add(g, inner->lo, index_sub(g, whole, index_mul(g, size, block))));
  Expr *term =
      expr_at(g, expr_replace(g, e->operands[REDUCE_TERM], sum, within), block, index_div(g, whole, size));
  term = range_simplify(g, range_facts(g, &whole, 1), term);
  return is_linear_in(g, term, whole) ? expr_reduce(g, REDUCE_SUM, whole, term) : NULL;
}

// A side along which the scale does not change within a tile is taken at its first position.
static Expr *fix_if_constant(Scope *scope, Expr *scale, Side side) {
  if (constant_run(scope->graph, scale, side.variable) % side.length) return scale;
  Expr *first = expr_fresh_variable(scope->graph, side.variable->lo, side.variable->hi);
  scope_bind(scope, first, side.first);
  return expr_at(scope->graph, scale, side.variable, first);
}

// The factors of a scale, multiplied together by whether they change along a tile's rows and columns.
typedef struct Parts {
  Expr *by[2][2];
} Parts;

static void sort_factors(Scope *scope, Expr *e, Extent extent, Parts *parts, unsigned effort) {
  if (effort && expr_is_op(e, LLVMFMul)) {
    for (unsigned i = 0; i < 2; i++) sort_factors(scope, e->operands[i], extent, parts, effort - 1);
    return;
  }
  e = fix_if_constant(scope, fix_if_constant(scope, e, extent.rows), extent.columns);
  bool by_column = expr_depends_on(e, extent.columns.variable);
  // What is the same all over joins the rows' part, of which a thread holds the least.
  Expr **part = &parts->by[!by_column || expr_depends_on(e, extent.rows.variable)][by_column];
  *part = *part ? expr_binary(scope->graph, LLVMFMul, *part, e) : e;
}

Scope *prepare_scale(Scope *scope, Expr **scale, Extent extent, Side sum) {
  Scope *step = ARENA_NEW(scope->k->arena, Scope, 1);
  *step = scope_within(scope);
  Parts parts = {0};
  sort_factors(step, fix_if_constant(step, *scale, sum), extent, &parts, MOST_SCALE_DEPTH);
  Expr *of_rows = parts.by[true][false], *of_columns = parts.by[false][true];
  Side none = {.length = 1};
  if (of_rows) scope_bind(step, of_rows, build_map(step, of_rows, (Extent){extent.rows, none}));
  if (of_columns) scope_bind(step, of_columns, build_map(step, of_columns, (Extent){none, extent.columns}));
  Expr *factors[] = {of_rows, of_columns, parts.by[true][true]};
  *scale = NULL;
  for (unsigned i = 0; i < COUNT_OF(factors); i++)
    if (factors[i]) *scale = *scale ? expr_binary(step->graph, LLVMFMul, *scale, factors[i]) : factors[i];
  return step;
}
