#include "passes/schedule/ahead.h"

#include "passes/schedule/renaming.h"
#include "passes/tile/types.h"

enum { ROW_ALIGNMENT = 32, LONGEST_INLINE_LOOP = 32 };

// In bytes. Also gives the size of all.
static Expr *layout_offset(Graph *g, Layout layout, LLVMTypeRef element, Expr **size) {
  Expr *offset = index_constant(g, 0), *stride = index_constant(g, ir_bytes(element));
  for (unsigned i = layout.variables.count, placed = 1; i--; placed++) {
    Expr *variable = layout.variables.items[i];
    offset = index_add(g, offset, index_mul(g, stride, index_sub(g, variable, variable->lo)));
    stride = index_mul(g, stride, range_length(g, variable));
    if (placed == layout.in_a_row)
      stride = index_scale(
          g, index_div(g, index_offset(g, stride, ROW_ALIGNMENT - 1), index_constant(g, ROW_ALIGNMENT)),
          ROW_ALIGNMENT);
  }
  *size = stride;
  return offset;
}

Expr *layout_bytes(Graph *g, Layout layout, LLVMTypeRef element) {
  Expr *size = NULL;
  layout_offset(g, layout, element, &size);
  return expr_select(g, none_is_empty(g, layout.variables), size, index_constant(g, 0));
}

static Expr *is_wanted(Graph *g, Layout layout, ExprList around) {
  return expr_without_conjuncts(g, none_is_empty(g, around), none_is_empty(g, layout.variables));
}

// It has no array yet.
static Store store_for(Graph *g, Expr *value, Layout layout, Expr *wanted) {
  Expr *size = NULL, *offset = layout_offset(g, layout, value->type, &size);
  Renaming names = {.g = g};
  LIST_EACH (variable, layout.variables)
    add_name(&names, variable,
             expr_variable(g, VARIABLE_OF_STORE, at_variable, variable->lo,
                           at_variable ? variable->hi : expr_select(g, wanted, variable->hi, variable->lo)));
  Store store = {NULL,
                 names.to,
                 expr_bool(g, true),
                 renamed(&names, offset),
                 renamed(&names, value),
                 .source = value->source};
  if (!names.to.count) store.guard = wanted, store.value = expr_guard_loads(g, value, wanted);
  return store;
}

static Expr *load_of(Graph *g, Expr *array, Expr *value, Layout layout) {
  Expr *size = NULL, *offset = layout_offset(g, layout, value->type, &size);
  graph_set_source(g, value->source);
  return expr_load(g, value->type, array, offset, expr_bool(g, true));
}

Expr *store_ahead(Variant *variant, Step *step, Expr *value, Layout layout, ExprList around) {
  Graph *g = variant->graph;
  Expr *wanted = is_wanted(g, layout, around);
  Store store = store_for(g, value, layout, wanted);
  store.array =
      variant_add_scratch(variant, "precomputed",
                          expr_select(g, wanted, layout_bytes(g, layout, value->type), index_constant(g, 0)));
  step->variables = store.variables;
  step->is_silent = true;
  LIST_PUSH(graph_arena(g), step->stores, store);
  return load_of(g, store.array, value, layout);
}

Search search_within(const Search *s, Expr *variable) {
  Search inner = *s;
  inner.variables = (ExprList){0};
  LIST_EACH (outer, s->variables) LIST_PUSH(graph_arena(s->g), inner.variables, outer);
  LIST_PUSH(graph_arena(s->g), inner.variables, variable);
  return inner;
}

void search_leave(Search *s, const Search *inner) {
  s->before = inner->before;
  s->has_found = inner->has_found;
}

Expr *search_term(Search *s, Expr *reduction, RewriteRule *rule) {
  Expr *variable = reduction->operands[LOOP_VARIABLE];
  if (!s->barren) s->barren = ARENA_NEW(graph_arena(s->g), Map, 1);
  if (map_get(s->barren, reduction)) return reduction;
  Search inner = search_within(s, variable);
  Expr *term = expr_rewrite(s->g, reduction->operands[REDUCE_TERM], rule, &inner);
  if (term == reduction->operands[REDUCE_TERM]) map_put(graph_arena(s->g), s->barren, reduction, reduction);
  search_leave(s, &inner);
  return expr_rebuild(s->g, reduction,
                      (Expr *[]){variable, reduction->operands[LOOP_LO], reduction->operands[LOOP_HI], term});
}

Layout layout_for(const Search *s, Expr *value, Plane last) {
  Layout layout = {.in_a_row = last.column != NULL};
  LIST_EACH (variable, s->variables)
    if (expr_depends_on(value, variable) && variable != last.row && variable != last.column)
      LIST_PUSH(graph_arena(s->g), layout.variables, variable);
  if (last.row) LIST_PUSH(graph_arena(s->g), layout.variables, last.row);
  if (last.column) LIST_PUSH(graph_arena(s->g), layout.variables, last.column);
  return layout;
}

// The scratch array into which one of the steps makes the same store, or null.
static Expr *stored_already(Steps steps, const Store *store) {
  LIST_EACH (step, steps)
    LIST_EACH (other, step.stores)
      if (other.value == store->value && other.offset == store->offset && other.guard == store->guard &&
          same_variables(other.variables, store->variables) && is_scratch(other.array))
        return other.array;
  return NULL;
}

Expr *load_if_stored(Search *s, Expr *value, Layout layout) {
  Store store = store_for(s->g, value, layout, is_wanted(s->g, layout, s->variables));
  Expr *array = stored_already(s->variant->steps, &store);
  if (!array) array = stored_already(s->before, &store);
  s->has_found = s->has_found || array;
  return array ? load_of(s->g, array, value, layout) : NULL;
}

// Values over the same variables share a step, and so their loads.
Expr *load_ahead(Search *s, Expr *value, Layout layout) {
  Expr *load = load_if_stored(s, value, layout);
  if (load) return load;
  s->has_found = true;
  Step own = {0};
  load = store_ahead(s->variant, &own, value, layout, s->variables);
  for (unsigned i = s->before.count; i--;) {
    if (step_waits_for(s->g, &own, &s->before.items[i])) break;
    if (!same_variables(s->before.items[i].variables, own.variables)) continue;
    LIST_PUSH(graph_arena(s->g), s->before.items[i].stores, own.stores.items[0]);
    return load;
  }
  LIST_PUSH(graph_arena(s->g), s->before, own);
  return load;
}

bool is_short_loop(Graph *g, Expr *reduction) {
  int64_t length = 0;
  return !reduction->operands[REDUCE_TERM]->bound.count &&
         expr_is_integer(range_length(g, reduction->operands[LOOP_VARIABLE]), &length) &&
         length <= LONGEST_INLINE_LOOP;
}
