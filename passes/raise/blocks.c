// Loops that the user blocked or flattened by hand go back to the variables of the maths.
#include "passes/raise/raiser.h"

static bool mentions(Graph *g, Expr *e, Expr *node) {
  return expr_replace(g, e, node, expr_undefined(g, node->type)) != e;
}

// New variables bring points that only the guard leaves out, and these loads would be made there too.
static bool has_loaded_shape(const Store *store, unsigned position) {
  for (unsigned i = position + 1; i < store->variables.count; i++) {
    Expr *variable = store->variables.items[i], *divided = store->variables.items[position];
    if (variable->lo->reads_memory && expr_depends_on(variable->lo, divided)) return true;
    if (variable->hi->reads_memory && expr_depends_on(variable->hi, divided)) return true;
  }
  return store->offset->reads_memory;
}

// How far `inner` would have to run to reach the next block, going by an address that uses both. Else null.
static Expr *block_size(Raiser *r, const Store *store, Expr *block, Expr *inner) {
  Graph *g = r->g;
  ExprList addresses = {0};
  if (store->offset) LIST_PUSH(r->arena, addresses, store->offset);
  Expr *reader = store->offset ? store->offset : store->value;
  ExprList loads = store->offset && !store->scatter ? (ExprList){0} : expr_collect(g, reader, EXPR_LOAD);
  LIST_EACH (load, loads) LIST_PUSH(r->arena, addresses, load->operands[LOAD_OFFSET]);
  LIST_EACH (address, addresses) {
    Expr *fine = index_coefficient(g, address, inner);
    Expr *coarse = index_coefficient(g, expr_at(g, address, inner, inner->lo), block);
    Expr *size = fine && coarse ? index_exact_quotient(g, coarse, fine) : NULL;
    if (size && !expr_is_zero(size) && expr_is_known_at_launch(size)) return size;
  }
  return NULL;
}

// Sets `quotient` to what stands for the old first variable.
static Store merge(Raiser *r, Expr *facts, Store store, unsigned position, Expr *size, Expr **quotient) {
  Graph *g = r->g;
  Expr *block = store.variables.items[0], *inner = store.variables.items[position];
  Expr *ranges = split_range(r, inner);
  // With a positive size, the new variable's range keeps the block within its own.
  if (!expr_is_true(index_less(g, index_constant(g, 0), size)))
    ranges = expr_and(g, range_facts(g, &block, 1), ranges);
  store = guard_later_ranges(r, restrict_store(r, store, ranges), position, ranges);
  Expr *whole = expr_fresh_variable(g, index_constant(g, 0), index_mul(g, size, block->hi));
  store = rebind(r, store, position, (ExprList){0},
                 index_add(g, inner->lo, index_sub(g, whole, index_mul(g, size, block))));
  store = rebind_one(r, store, 0, whole, index_div(g, whole, size));
  store.guard = range_simplify(g, expr_and(g, facts, store_ranges(r, &store)), store.guard);
  store = simplify_store(r, facts, tighten(r, facts, store));
  *quotient = index_div(g, store.variables.items[0], size);
  return store;
}

Store merge_blocks(Raiser *r, Expr *facts, Store store) {
  Graph *g = r->g;
  Expr *block = store.variables.items[0], *given = expr_and(g, facts, store_ranges(r, &store));
  for (unsigned i = 1; i < store.variables.count && expr_is_zero(block->lo); i++) {
    Expr *inner = store.variables.items[i], *size = block_size(r, &store, block, inner), *quotient;
    bool follows_block = expr_depends_on(inner->lo, block) || expr_depends_on(inner->hi, block);
    if (!size || (!follows_block && !expr_is_integer(size, NULL)) ||
        !range_proves(g, given, index_less(g, index_sub(g, inner, inner->lo), size)))
      continue;
    Store merged = merge(r, facts, store, i, size, &quotient);
    bool is_dense = !mentions(g, merged.guard, quotient) || expr_depends_on(store.guard, block);
    bool is_linear = !store.offset || !mentions(g, merged.offset, quotient);
    // A tile's edge is exact only in the merged form, even if the value still asks which tile it is in.
    if (is_dense && is_linear && ((store.offset && follows_block) || !mentions(g, merged.value, quotient)))
      return merged;
    if (store.offset && !expr_depends_on(store.offset, block))
      return shift_variable(r, store, i, index_scale(g, inner->lo, -1));
  }
  return store;
}

Store merge_split_blocks(Raiser *r, Expr *facts, Store store, unsigned parts) {
  if (parts > 1) {
    Expr *outer = store.variables.items[0];
    store.variables =
        (ExprList){store.variables.items + 1, store.variables.count - 1, store.variables.count - 1};
    store = merge_split_blocks(r, expr_and(r->g, facts, range_facts(r->g, &outer, 1)), store, parts - 1);
    store = with_outer_variable(r, store, outer);
  }
  return merge_blocks(r, facts, store);
}

// The largest size that the variable is divided by in `e`, if it is better than `best`.
static Expr *largest_divisor(Raiser *r, Expr *e, Expr *variable, bool must_divide, Expr *best) {
  ExprList operations = expr_collect(r->g, e, EXPR_OP);
  LIST_EACH (operation, operations) {
    if ((operation->opcode != LLVMSDiv && operation->opcode != LLVMSRem) ||
        operation->operands[0] != variable)
      continue;
    Expr *divisor = operation->operands[1];
    if (!expr_is_known_at_launch(divisor) ||
        (must_divide && !index_exact_quotient(r->g, variable->hi, divisor)))
      continue;
    if (must_divide && expr_is_integer(divisor, NULL) && !e->bound.count) continue;
    if (!best || order_strides(r->g, divisor, best) < 0) best = divisor;
  }
  return best;
}

// A flat CUDA grid may stop within a row of outputs. Few do, and only a rectangle of sums is a matrix
// product.
static bool require_whole_rows(Raiser *r, Expr *facts, Store *split, unsigned position, Expr *size,
                               Expr *end) {
  Graph *g = r->g;
  *split = tighten(r, facts, simplify_store(r, facts, *split));
  Expr *const *parts = split->variables.items + position;
  return require(r, expr_and(g, facts, store_ranges(r, split)),
                 index_less(g, index_add(g, index_mul(g, parts[0], size), parts[1]), end), ANY_LOOPS,
                 arena_printf(r->arena, "the grid must cover whole rows of %s", expr_text(g, size)));
}

Store split_at_divisions(Raiser *r, Expr *facts, Store store, unsigned position) {
  Graph *g = r->g;
  Expr *variable = store.variables.items[position], *zero = index_constant(g, 0);
  if (!expr_is_zero(variable->lo) || has_loaded_shape(&store, position)) return store;
  Expr *divisor = largest_divisor(r, store.offset, variable, false, NULL);
  for (unsigned i = position + 1; i < store.variables.count; i++)
    divisor = largest_divisor(r, store.variables.items[i]->lo, variable, false, divisor);
  divisor = largest_divisor(r, store.value, variable, true,
                            largest_divisor(r, store.guard, variable, true, divisor));
  bool assumes = r->is_global && store.value->bound.count;
  ExprList loads = !divisor && assumes ? expr_collect(g, store.value, EXPR_LOAD) : (ExprList){0};
  LIST_EACH (load, loads) divisor = largest_divisor(r, load->operands[LOAD_OFFSET], variable, false, divisor);
  if (!divisor ||
      !require(r, expr_and(g, facts, store_domain(r, &store)), index_less(g, zero, divisor), ANY_LOOPS,
               arena_printf(r->arena, "the divisor %s must be positive", expr_text(g, divisor))))
    return store;
  Expr *count = index_exact_quotient(g, variable->hi, divisor);
  if (!count) count = index_div(g, index_offset(g, index_add(g, variable->hi, divisor), -1), divisor);
  Expr *parts[] = {expr_fresh_variable(g, zero, count), expr_fresh_variable(g, zero, divisor)};
  Expr *joined = index_add(g, index_mul(g, parts[0], divisor), parts[1]);
  Store split = assumes ? rebind(r, store, position, (ExprList){parts, 2, 2}, joined) : store;
  if (!assumes || !require_whole_rows(r, facts, &split, position, divisor, variable->hi))
    split = rebind(r, restrict_store(r, store, index_less(g, variable, variable->hi)), position,
                   (ExprList){parts, 2, 2}, joined);
  store = simplify_store(r, facts, split);
  return split_at_divisions(r, facts, split_at_divisions(r, facts, store, position + 1), position);
}
