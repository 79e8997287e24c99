#include "passes/threads/survey.h"

#include <stdlib.h>

// Strides are measured over this many steps, so that two or eight values may share a byte.
enum { STRIDE_STEPS = 32, FARTHEST_NEIGHBOUR = 32 };
enum { CALL_WEIGHT = 16, MOST_RANKS = 8, RANK_BITS = 6 };

ExprList step_parts(Graph *g, const Step *step) {
  ExprList parts = {0};
  LIST_EACH (store, step->stores) {
    LIST_PUSH(graph_arena(g), parts, store.guard);
    LIST_PUSH(graph_arena(g), parts, store.offset);
    LIST_PUSH(graph_arena(g), parts, store.value);
  }
  return parts;
}

static void visit(Graph *g, Expr *e, Expr *variable, Map *seen, ExprList *nodes) {
  if ((variable && !expr_depends_on(e, variable)) || map_get(seen, e)) return;
  map_put(graph_arena(g), seen, e, e);
  for (unsigned i = 0; i < e->count; i++) visit(g, e->operands[i], variable, seen, nodes);
  LIST_PUSH(graph_arena(g), *nodes, e);
}

ExprList varying_nodes(Graph *g, ExprList roots, Expr *variable) {
  ExprList nodes = {0};
  Map seen = {0};
  LIST_EACH (root, roots) visit(g, root, variable, &seen, &nodes);
  return nodes;
}

ExprList nodes_of_kind(Graph *g, ExprList nodes, ExprKind kind) {
  ExprList found = {0};
  LIST_EACH (node, nodes)
    if (node->kind == kind) LIST_PUSH(graph_arena(g), found, node);
  return found;
}

bool is_loop(Expr *e) { return e->kind == EXPR_REDUCE || e->kind == EXPR_FOLD; }

bool has_loops(ExprList nodes) {
  LIST_EACH (node, nodes)
    if (is_loop(node)) return true;
  return false;
}

unsigned weight_of(ExprList nodes) {
  unsigned weight = 1;
  LIST_EACH (node, nodes) {
    bool is_address =
        expr_integer_width(node) == 64 && (expr_is_op(node, LLVMAdd) || expr_is_op(node, LLVMMul));
    if (node->count && !is_address) weight += node->kind == EXPR_CALL && node->count == 1 ? CALL_WEIGHT : 1;
  }
  return weight;
}

bool uses_only(Expr *e, ExprList variables) {
  for (unsigned i = 0; i < e->free.count; i++)
    if (!exprs_contain(variables, e->free.items[i])) return false;
  return true;
}

ExprList list_without(Graph *g, ExprList list, Expr *e) {
  ExprList rest = {0};
  LIST_EACH (item, list)
    if (item != e) LIST_PUSH(graph_arena(g), rest, item);
  return rest;
}

ExprList list_with(Graph *g, ExprList list, Expr *e) {
  list.capacity = list.count;
  if (!exprs_contain(list, e)) LIST_PUSH(graph_arena(g), list, e);
  return list;
}

bool same_range(Expr *a, Expr *b) { return a->lo == b->lo && a->hi == b->hi; }
Expr *known_bound(Graph *g, Expr *index) {
  if (!index || launch_can_compute(index)) return index;
  if (index->kind == EXPR_MIN || index->kind == EXPR_MAX) {
    Expr *a = known_bound(g, index->operands[0]), *b = known_bound(g, index->operands[1]);
    if (index->kind == EXPR_MAX) return a && b ? index_max(g, a, b) : NULL;
    if (a && b) return index_min(g, a, b);
    return a ? a : b;
  }
  Expr *inner = NULL;
  for (unsigned i = 0; i < index->free.count; i++)
    if (!inner || index->free.items[i]->id > inner->id) inner = index->free.items[i];
  if (!inner || !inner->lo || !inner->hi) return NULL;
  Expr *highest = range_highest(g, index, inner, inner->lo, inner->hi);
  return highest && !expr_depends_on(highest, inner) ? known_bound(g, highest) : NULL;
}

static bool is_never_negative(Term term) {
  LIST_EACH (atom, term.atoms)
    if (atom->kind != EXPR_VARIABLE || !atom->lo || !expr_is_zero(atom->lo)) return false;
  return term.coefficient >= 0;
}

// (8 q + 3) / 2 is 4 q + 1, and (8 q + 3) / 128 is q / 16.
static Expr *cancel_in_division(Graph *g, Expr *e) {
  int64_t divisor = 0, constant = 0;
  if ((!expr_is_op(e, LLVMSDiv) && !expr_is_op(e, LLVMSRem)) || expr_integer_width(e) != 64 ||
      !expr_is_integer(e->operands[1], &divisor) || divisor < 2)
    return NULL;
  int64_t common = divisor;
  Terms terms = index_terms(g, e->operands[0]);
  LIST_EACH (term, terms) {
    if (!is_never_negative(term)) return NULL;
    if (term.atoms.count)
      common = greatest_common_divisor(common, term.coefficient);
    else
      constant = term.coefficient;
  }
  Expr *whole = index_whole_part(g, index_offset(g, e->operands[0], -constant), index_constant(g, common));
  Expr *dividend = index_offset(g, whole, constant / common), *rest = index_constant(g, divisor / common);
  if (e->opcode == LLVMSDiv) return index_div(g, dividend, rest);
  return index_offset(g, index_scale(g, index_rem(g, dividend, rest), common), constant % common);
}

typedef struct Cancelling {
  Graph *g;
  Expr *index;
} Cancelling;

// What the substitution did not touch must stay the node that it was.
static Expr *cancel_where_substituted(void *context, Expr *e) {
  const Cancelling *c = context;
  for (unsigned i = 0; i < c->index->free.count; i++)
    if (expr_depends_on(e, c->index->free.items[i])) return cancel_in_division(c->g, e);
  return NULL;
}

Expr *at_index(Graph *g, Expr *e, Expr *variable, Expr *index) {
  if (!expr_depends_on(e, variable)) return e;
  return expr_rewrite_upwards(g, expr_at(g, e, variable, index), cancel_where_substituted,
                              &(Cancelling){g, index});
}

void add_stores_at(Graph *g, Step *all, const Step *step, Expr *variable, Expr *index, Expr *exists) {
  LIST_EACH (store, step->stores) {
    store.guard = expr_and(g, at_index(g, store.guard, variable, index), exists);
    store.offset = at_index(g, store.offset, variable, index);
    store.value = at_index(g, store.value, variable, index);
    LIST_PUSH(graph_arena(g), all->stores, store);
  }
}

ExprList written_elements(Graph *g, const Step *step) {
  ExprList elements = {0};
  LIST_EACH (store, step->stores)
    LIST_PUSH(graph_arena(g), elements,
              expr_load(g, store.value->type, store.array, store.offset, expr_bool(g, true)));
  return elements;
}

// A variable whose range starts anew for each row counts for the row's, too.
static unsigned rank_of(Expr *access) {
  VariableSet used = access->operands[LOAD_OFFSET]->free;
  return used.count + (used.count == 1 && used.items[0]->lo && used.items[0]->lo->free.count);
}

ExprList largest_accesses(Graph *g, ExprList accesses) {
  ExprList largest = {0};
  LIST_EACH (access, accesses) {
    if (largest.count && rank_of(access) > rank_of(largest.items[0])) largest.count = 0;
    if (!largest.count || rank_of(access) == rank_of(largest.items[0]))
      LIST_PUSH(graph_arena(g), largest, access);
  }
  return largest;
}

// The bytes that STRIDE_STEPS steps cover, or zero unless that is a small constant.
static int64_t stride_along(Graph *g, Expr *access, Expr *variable) {
  Expr *offset = access->operands[LOAD_OFFSET];
  if (!expr_depends_on(offset, variable)) return 0;
  Expr *here = index_scale(g, expr_fresh_variable(g, index_constant(g, 0), NULL), STRIDE_STEPS);
  Expr *apart = index_sub(g, at_index(g, offset, variable, index_offset(g, here, STRIDE_STEPS)),
                          at_index(g, offset, variable, here));
  int64_t bytes = 0, farthest = (int64_t)STRIDE_STEPS * FARTHEST_NEIGHBOUR;
  return expr_is_integer(apart, &bytes) && bytes >= -farthest && bytes <= farthest ? llabs(bytes) : 0;
}

bool is_contiguous(Graph *g, Expr *access, Expr *variable) {
  int64_t stride = stride_along(g, access, variable);
  VariableSet others = access->operands[LOAD_OFFSET]->free;
  for (unsigned i = 0; i < others.count && stride; i++) {
    int64_t other = others.items[i] == variable ? 0 : stride_along(g, access, others.items[i]);
    if (other && other < stride) return false;
  }
  return stride;
}

uint64_t coalescing(Graph *g, ExprList accesses, Expr *variable) {
  uint64_t total = 0;
  LIST_EACH (access, accesses)
    if (is_contiguous(g, access, variable))
      total += (uint64_t)ir_bytes(access->type)
               << (RANK_BITS * (rank_of(access) < MOST_RANKS ? rank_of(access) : MOST_RANKS));
  return total;
}

unsigned vector_length(Graph *g, ExprList accesses, Expr *variable) {
  ExprList contiguous = {0};
  LIST_EACH (access, accesses)
    if (is_contiguous(g, access, variable)) LIST_PUSH(graph_arena(g), contiguous, access);
  ExprList largest = largest_accesses(g, contiguous);
  int64_t span = (int64_t)STRIDE_STEPS * VECTOR_BYTES, length = largest.count ? STRIDE_STEPS : 0;
  LIST_EACH (access, largest) {
    int64_t own = span / greatest_common_divisor(span, stride_along(g, access, variable));
    if (own < length) length = own;
  }
  return (unsigned)length;
}

Expr *has_any_store(Graph *g, const Step *step) {
  Expr *any = expr_bool(g, false);
  LIST_EACH (store, step->stores) {
    Expr *runs = expr_bool(g, true);
    ExprList guards = expr_conjuncts(g, store.guard);
    LIST_EACH (guard, guards)
      if (launch_can_compute(guard)) runs = expr_and(g, runs, guard);
    LIST_EACH (variable, store.variables)
      if (is_fixed(variable)) runs = expr_and(g, runs, index_less(g, variable->lo, variable->hi));
    any = expr_or(g, any, runs);
  }
  return any;
}

Step only_when(Graph *g, const Step *step, Expr *condition) {
  Step result = {.variables = step->variables};
  LIST_EACH (store, step->stores) {
    store.guard = expr_and(g, store.guard, condition);
    LIST_PUSH(graph_arena(g), result.stores, store);
  }
  return result;
}
