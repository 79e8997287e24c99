// Where one write of a loop's body goes as the loop runs: to other elements each time, or to the same ones.
#include "passes/raise/raiser.h"

#include <stdlib.h>

bool loads_by(Raiser *r, Expr *e, Expr *variable) {
  ExprList loads = expr_collect(r->g, e, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (expr_depends_on(load->operands[LOAD_OFFSET], variable)) return true;
  return false;
}

static Expr *loaded_part(Raiser *r, Expr *offset, Expr *chooser) {
  Expr *start = index_constant(r->g, 0);
  Terms terms = index_terms(r->g, offset);
  LIST_EACH (term, terms) {
    Expr *part = index_of_term(r->g, term);
    if (loads_by(r, part, chooser)) start = index_add(r->g, start, part);
  }
  return start;
}

// `y[start[b] + i]` for i below `len[b]` is `y[t]` over a loaded range.
static Store take_in_loaded_start(Raiser *r, Store store) {
  Graph *g = r->g;
  Expr *start = loaded_part(r, store.offset, store.variables.items[0]);
  LIST_EACH (variable, store.variables) {
    Expr *stride = index_coefficient(g, store.offset, variable);
    Expr *shift = stride && !expr_is_zero(start) ? index_exact_quotient(g, start, stride) : NULL;
    if (!shift || !loads_by(r, variable->hi, store.variables.items[0])) continue;
    bool is_outer = true;
    for (unsigned i = at_variable; i < store.variables.count; i++)
      is_outer &= !expr_depends_on(shift, store.variables.items[i]);
    if (is_outer) return shift_variable(r, store, at_variable, shift);
  }
  return store;
}

// What each loaded term of an index is multiplied by.
static ExprList units_of_loads(Graph *g, Expr *index) {
  ExprList units = {0};
  Terms terms = index_terms(g, index);
  LIST_EACH (term, terms) {
    Expr *unit = index_constant(g, llabs(term.coefficient));
    LIST_EACH (atom, term.atoms)
      if (!atom->reads_memory) unit = index_mul(g, unit, atom);
    if (index_of_term(g, term)->reads_memory) LIST_PUSH(graph_arena(g), units, unit);
  }
  return units;
}

// A range has its start and its length in one unit. In `y[at[i]][j]` the index picks a row, which may
// repeat though the end of j is loaded.
static bool writes_chosen_row(Summary *s, const Store *store) {
  Graph *g = s->r->g;
  Expr *chooser = s->loop->scope.variable, *start = loaded_part(s->r, store->offset, chooser);
  if (expr_is_zero(start)) return false;
  LIST_EACH (variable, store->variables) {
    Expr *stride = index_coefficient(g, store->offset, variable);
    Expr *shift = stride ? index_exact_quotient(g, start, stride) : NULL;
    if (!shift || !loads_by(s->r, variable->hi, chooser)) continue;
    ExprList of_start = units_of_loads(g, shift), of_end = units_of_loads(g, variable->hi);
    LIST_EACH (unit, of_start)
      if (exprs_contain(of_end, unit)) return false;
    return true;
  }
  return false;
}

// As a block has if it is counted from its clipped end.
static bool has_moving_extremum(Raiser *r, Expr *offset) {
  Terms terms = index_terms(r->g, offset);
  LIST_EACH (term, terms)
    LIST_EACH (atom, term.atoms)
      if ((atom->kind == EXPR_MIN || atom->kind == EXPR_MAX) && atom->free.count) return true;
  return false;
}

Store over_all_iterations(Summary *s, Store store) {
  Raiser *r = s->r;
  Expr *facts = s->loop->scope.parent->facts;
  store = simplify_store(r, facts, tighten(r, facts, with_outer_variable(r, store, s->loop->scope.variable)));
  Store split = split_at_divisions(r, facts, start_at_zero(r, store), 0);
  store = merge_split_blocks(r, facts, split, 1 + split.variables.count - store.variables.count);
  Store reversed = runs_down(r, &store, 0) ? reverse_variable(r, store, 0) : store;
  if (reversed.offset != store.offset && !has_moving_extremum(r, reversed.offset))
    store = merge_blocks(r, facts, reversed);
  return take_in_loaded_start(r, store);
}

static bool has_load_of_its_own(Raiser *r, Expr *end, Expr *start, Expr *chooser) {
  ExprList own = expr_collect(r->g, end, EXPR_LOAD), shared = expr_collect(r->g, start, EXPR_LOAD);
  LIST_EACH (load, shared) shared.items[at_load] = unguarded(r, load);
  LIST_EACH (load, own)
    if (expr_depends_on(load->operands[LOAD_OFFSET], chooser) && !exprs_contain(shared, unguarded(r, load)))
      return true;
  return false;
}

// Windows round a loaded place, and ranges that share an end, are not among those that the pragma grants
// apart.
bool chooses_loaded_range(Raiser *r, const Store *store, Expr *chooser) {
  LIST_EACH (variable, store->variables)
    if (loads_by(r, variable->lo, chooser) && has_load_of_its_own(r, variable->hi, variable->lo, chooser))
      return true;
  return false;
}

void lose_footprint(Summary *s, Footprint *footprint, const char *reason) {
  Store *store = &footprint->write.store;
  const char *name = array_of(s->r, store->array)->name;
  store->value = failure(s->r, store->value->type, s->loop->scope.parent->facts, store->source,
                         "this store to %s %s", name, reason);
  footprint->write.is_lost = true;
  footprint->kind = FOOTPRINT_LOST;
}

static Store shape_in_one_iteration(Summary *s, Store store) {
  store.guard = conjuncts_without(s->r, store.guard, s->loop->scope.marker);
  store.value = expr_zero(s->r->g, store.value->type);
  return store;
}

// The iteration that wrote an element is told by a second store over the same points.
static Store with_iteration(Summary *s, Store store) {
  store.value = s->loop->scope.variable;
  return store;
}

Footprint find_footprint(Summary *s, Write write) {
  Raiser *r = s->r;
  Footprint footprint = {write, .kind = FOOTPRINT_LOST};
  raiser_set_source(r, write.store.source);
  if (write.is_lost) return footprint;
  footprint.once = shape_in_one_iteration(s, write.store);
  if (store_depends_on(&footprint.once, s->loop->scope.marker)) {
    lose_footprint(
        s, &footprint,
        "goes where earlier iterations say, so the iterations cannot run at once; compute the index from "
        "the loop's variable");
    return footprint;
  }
  if (write.store.scatter) return (Footprint){write, .always = write.store, .kind = FOOTPRINT_SCATTERS};
  Store always = over_all_iterations(s, with_iteration(s, footprint.once));
  footprint.iteration = always.value;
  always.value = footprint.once.value;
  footprint.always = always;

  footprint.kind = FOOTPRINT_MOVES;
  bool is_chosen_row = writes_chosen_row(s, &write.store);
  if (!is_chosen_row && !adds_overlapping_windows(s, &write.store) &&
      is_one_to_one(r, &always, s->loop->scope.parent->facts))
    return footprint;
  footprint.kind = FOOTPRINT_STAYS;
  unsigned conditions = r->formula->conditions.count;
  if (!is_chosen_row && hold_still(s, &footprint)) return footprint;
  r->formula->conditions.count = conditions;
  footprint.kind = FOOTPRINT_ASTRAY;
  footprint.always = always;
  return footprint;
}
