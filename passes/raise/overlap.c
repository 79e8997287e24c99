// Which point of a store writes a given element, and whether two points can share one.
#include "passes/raise/raiser.h"

#include <stdlib.h>

typedef struct Axis {
  unsigned position; // of its variable in the store
  Expr *stride;
  Expr *distance; // between two points along it
  bool is_loaded; // its range is, so the pragma grants that it overlaps no other
} Axis;
typedef LIST(Axis) Axes;

int64_t size_of(Raiser *r, LLVMTypeRef type) { return (int64_t)LLVMStoreSizeOfType(r->layout, type); }

int order_strides(Graph *g, Expr *a, Expr *b) {
  if (expr_is_zero(a) || expr_is_zero(b)) return expr_is_zero(b) - expr_is_zero(a);
  Term x = index_terms(g, a).items[0], y = index_terms(g, b).items[0];
  if (x.atoms.count != y.atoms.count) return x.atoms.count > y.atoms.count ? -1 : 1;
  if (llabs(x.coefficient) != llabs(y.coefficient))
    return llabs(x.coefficient) > llabs(y.coefficient) ? -1 : 1;
  return -expr_order(a, b);
}

// By falling stride. A variable that only chooses a loaded range has none. False unless the offset is linear.
static bool find_axes(Raiser *r, const Store *store, Axes *axes) {
  LIST_EACH (variable, store->variables) {
    Expr *stride = index_coefficient(r->g, store->offset, variable);
    if (!stride) return false;
    LIST_EACH (other, store->variables)
      if (expr_depends_on(stride, other)) return false;
    if (expr_is_zero(stride) && !chooses_loaded_range(r, store, variable)) return false;
    if (expr_is_zero(stride)) continue;
    LIST_PUSH(r->arena, *axes, (Axis){.position = at_variable, .stride = stride});
    for (Axis *at = &axes->items[axes->count - 1];
         at > axes->items && order_strides(r->g, at->stride, at[-1].stride) < 0; at--) {
      Axis moved = *at;
      *at = at[-1];
      at[-1] = moved;
    }
  }
  return true;
}

static Expr *magnitude(Graph *g, Expr *index) {
  Expr *unit = index_constant(g, 0);
  Terms terms = index_terms(g, index);
  int64_t divisor = 0;
  LIST_EACH (term, terms) divisor = greatest_common_divisor(divisor, term.coefficient);
  if (divisor) unit = index_whole_part(g, index, index_constant(g, divisor));
  return index_scale(g, index_max(g, unit, index_scale(g, unit, -1)), divisor);
}

// The axes are apart if a step along each is longer than all the travel along the finer ones, `rest`
// included.
static bool are_provably_apart(Raiser *r, Axes axes, Expr *rest, Expr *given) {
  Graph *g = r->g;
  for (unsigned i = axes.count; i-- > 0;) {
    Axis axis = axes.items[i];
    Expr *step = is_negative_stride(g, axis.stride) ? index_scale(g, axis.stride, -1) : axis.stride;
    if (!expr_is_zero(axis.distance) &&
        !range_proves(g, given,
                      expr_and(g, index_less(g, rest, step), index_less(g, index_scale(g, rest, -1), step))))
      return false;
    rest = index_add(g, rest, index_mul(g, axis.stride, axis.distance));
  }
  return true;
}

static Expr *longest(Raiser *r, Expr *distance) {
  Expr *forwards = launch_bound(r, distance, true),
       *backwards = launch_bound(r, index_scale(r->g, distance, -1), true);
  return forwards && backwards ? index_max(r->g, forwards, backwards) : NULL;
}

// The same at launch, when it is known which strides are the finer. An axis of unknown length must be the
// coarsest.
static Expr *are_apart(Raiser *r, Axes axes, Expr *rest) {
  Graph *g = r->g;
  Expr *zero = index_constant(g, 0), *apart = expr_bool(g, true), *slack = longest(r, rest);
  if (!slack) return expr_bool(g, false);
  LIST_EACH (axis, axes) {
    Expr *step = magnitude(g, axis.stride), *length = longest(r, axis.distance), *travel = slack,
         *clear = expr_bool(g, true);
    Expr *excused = length ? index_at_most(g, length, zero) : expr_bool(g, false);
    LIST_EACH (other, axes) {
      if (at_other == at_axis) continue;
      Expr *other_step = magnitude(g, other.stride), *other_length = longest(r, other.distance);
      Expr *is_finer = axis.is_loaded ? index_less(g, other_step, step) : index_at_most(g, other_step, step);
      if (other.is_loaded) excused = expr_or(g, excused, index_at_most(g, step, zero));
      if (other.is_loaded && expr_is_integer(step, NULL) && step == other_step) clear = expr_bool(g, false);
      if (other_length)
        travel = index_add(g, travel, expr_select(g, is_finer, index_mul(g, other_step, other_length), zero));
      else if (!other.is_loaded)
        clear = expr_and(g, clear, expr_not(g, is_finer));
    }
    apart = expr_and(g, apart, expr_or(g, excused, expr_and(g, clear, index_less(g, travel, step))));
  }
  return apart;
}

static const char *layout_text(Raiser *r, const Store *store, Axes axes) {
  Graph *g = r->g;
  const char *text = arena_printf(r->arena, "the elements of %s that the loops write must be distinct",
                                  array_of(r, store->array)->name);
  Expr *size = index_constant(g, size_of(r, store->value->type));
  const char *list = "";
  LIST_EACH (axis, axes) {
    Expr *variable = store->variables.items[axis.position];
    Expr *extent = launch_bound(r, index_sub(g, variable->hi, variable->lo), true);
    if (axes.count == 2 && at_axis == 1 && axis.stride == size && extent &&
        !expr_is_integer(axes.items[0].stride, NULL))
      return arena_printf(r->arena, "%s, which needs |%s| >= %s", text,
                          expr_text(g, index_whole_part(g, axes.items[0].stride, size)),
                          expr_text(g, extent));
    list = arena_printf(r->arena, "%s%s %s at a stride of %s", list, at_axis ? "," : ":",
                        extent ? expr_text(g, extent) : "a loaded number",
                        expr_text(g, index_whole_part(g, axis.stride, size)));
  }
  return arena_printf(r->arena, "%s%s", text, list);
}

static Store shape_of(Raiser *r, const Store *store) {
  Store shape = *store;
  shape.value = expr_zero(r->g, store->value->type);
  return with_fresh_variables(r, shape);
}

// What holds of a store's points, less what is true of some and not of others.
static Expr *shared_guard(Raiser *r, const Store *store) {
  Expr *shared = expr_bool(r->g, true);
  ExprList conjuncts = expr_conjuncts(r->g, store->guard);
  LIST_EACH (conjunct, conjuncts) {
    bool varies = false;
    LIST_EACH (variable, store->variables) varies |= expr_depends_on(conjunct, variable);
    if (!varies) shared = expr_and(r->g, shared, conjunct);
  }
  return shared;
}

static bool ends_by_load(Expr *variable) {
  Expr *end = variable->hi;
  bool loaded = end && end->reads_memory;
  for (unsigned i = 0; end && i < end->free.count && !loaded; i++) loaded = ends_by_load(end->free.items[i]);
  return loaded;
}

bool is_one_to_one(Raiser *r, const Store *store, Expr *facts) {
  Graph *g = r->g;
  Axes axes = {0};
  if (!find_axes(r, store, &axes)) return false;
  Store other = shape_of(r, store);
  for (unsigned i = 0; i < axes.count; i++) {
    Axis *axis = &axes.items[i];
    Expr *variable = store->variables.items[axis->position];
    axis->distance = index_sub(g, variable, other.variables.items[axis->position]);
    axis->is_loaded = ends_by_load(variable) && !longest(r, axis->distance);
  }
  Expr *given = expr_and(g, facts, store_domain(r, store)), *zero = index_constant(g, 0);
  if (are_provably_apart(r, axes, zero, expr_and(g, given, store_domain(r, &other)))) return true;
  // The pragma grants that loaded ranges are apart. One whose end is known can at least be tested from zero.
  LIST_EACH (axis, axes) {
    Expr *variable = store->variables.items[axis.position];
    if (!variable->lo || !variable->lo->reads_memory || axis.is_loaded || longest(r, axis.distance)) continue;
    axes.items[at_axis].distance = expr_fresh_variable(g, zero, variable->hi);
    given = expr_and(g, given, index_less(g, zero, variable->hi));
  }
  return require(r, given, are_apart(r, axes, zero), ANY_LOOPS, layout_text(r, store, axes));
}

// Shares out an offset among the axes by the forms of its terms, and returns what is left.
static Expr *share_by_form(Raiser *r, Axes axes, Expr *rest, Expr *given, Expr **point) {
  Graph *g = r->g;
  Expr *zero = index_constant(g, 0);
  LIST_EACH (axis, axes) {
    Expr *steps = index_whole_part(g, rest, axis.stride);
    Terms left = index_terms(g, index_sub(g, rest, index_mul(g, steps, axis.stride)));
    int64_t stride;
    if (left.count && !left.items[left.count - 1].atoms.count && expr_is_integer(axis.stride, &stride))
      steps = index_offset(g, steps, left.items[left.count - 1].coefficient / stride);
    rest = index_sub(g, rest, index_mul(g, steps, axis.stride));
    // In `i*N + (N - 1 - j)`, the second N is no step along i.
    if (at_axis + 1 < axes.count && range_proves(g, given, index_less(g, rest, zero))) {
      steps = index_offset(g, steps, -1);
      rest = index_add(g, rest, axis.stride);
    }
    point[axis.position] = steps;
  }
  return rest;
}

// Whether a step along an axis is a whole number of steps along the next, and more than that one takes.
static bool holds_next_axis(Graph *g, const Store *shape, Axes axes, unsigned i, Expr *given) {
  if (i + 1 == axes.count) return false;
  Axis next = axes.items[i + 1];
  Expr *steps = index_exact_quotient(g, axes.items[i].stride, next.stride);
  return steps && range_proves(g, given, index_less(g, shape->variables.items[next.position], steps));
}

// The same by division, for a store whose axes nest. Null for any other.
static Expr *share_by_division(Raiser *r, const Store *shape, Axes axes, Expr *rest, Expr *given,
                               Expr **point) {
  Graph *g = r->g;
  Expr *zero = index_constant(g, 0), *finer = zero;
  given = expr_and(g, given, store_domain(r, shape));
  for (unsigned i = axes.count; i-- > 0;) {
    Axis axis = axes.items[i];
    Expr *variable = shape->variables.items[axis.position];
    if (!range_proves(g, given, index_at_most(g, zero, variable)) ||
        !(holds_next_axis(g, shape, axes, i, given) ||
          range_proves(g, given, expr_in_range(g, finer, zero, axis.stride))))
      return NULL;
    finer = index_add(g, finer, index_mul(g, axis.stride, variable));
  }
  // Counted in elements where that can be, so that no remainder is left to prove zero.
  Expr *size = index_constant(g, size_of(r, shape->value->type));
  bool whole = index_exact_quotient(g, rest, size);
  LIST_EACH (axis, axes) whole = whole && index_exact_quotient(g, axis.stride, size);
  if (!whole) size = index_constant(g, 1);
  rest = index_whole_part(g, rest, size);
  LIST_EACH (axis, axes) {
    Expr *stride = index_whole_part(g, axis.stride, size);
    point[axis.position] = index_div(g, rest, stride);
    rest = index_rem(g, rest, stride);
  }
  return rest;
}

// Each bound is loaded only where the variables before it are in range.
static Expr *point_in_range(Raiser *r, const Store *store, Expr **point) {
  Graph *g = r->g;
  Expr *within = expr_bool(g, true), *facts = r->scope->facts;
  LIST_EACH (variable, store->variables) {
    Expr *safe = range_decide(g, facts, within), *bounds[] = {variable->lo, variable->hi};
    for (unsigned i = 0; i < 2; i++) {
      if (at_variable)
        bounds[i] = expr_guard_loads(
            g, expr_substitute(g, bounds[i], store->variables.items, point, at_variable), safe);
    }
    within = expr_and(g, within, expr_in_range(g, point[at_variable], bounds[0], bounds[1]));
  }
  return within;
}

// A variable that chooses a loaded range is the reader's own, or is found by a search of all the ranges.
static Expr *find_range(Raiser *r, const Store *shape, unsigned position, Expr *given, Expr **point) {
  Graph *g = r->g;
  for (unsigned i = 0; i < given->free.count; i++) {
    point[position] = given->free.items[i];
    if (range_proves(g, given, point_in_range(r, shape, point))) return point[position];
  }
  Expr *variable = point[position] = shape->variables.items[position],
       *none = index_offset(g, variable->lo, -1);
  if (position && (!expr_is_known_at_launch(variable->lo) || !expr_is_known_at_launch(variable->hi)))
    return NULL;
  Expr *within = range_decide(g, r->scope->facts, point_in_range(r, shape, point));
  return index_max(g, expr_reduce(g, REDUCE_MAX, variable, expr_select(g, within, variable, none)), none);
}

static bool make_hit(Raiser *r, const Store *shape, Axes axes, Expr *rest, Expr *given, Hit *hit) {
  Graph *g = r->g;
  if (shape->variables.count > axes.count + 1) return false;
  LIST_EACH (variable, shape->variables) {
    if (expr_depends_on(shape->offset, variable)) continue;
    hit->point[at_variable] = find_range(r, shape, at_variable, given, hit->point);
    if (!hit->point[at_variable]) return false;
  }
  hit->within = expr_and(g, point_in_range(r, shape, hit->point), index_equal(g, rest, index_constant(g, 0)));
  Expr *guard = expr_substitute(g, shape->guard, shape->variables.items, hit->point, shape->variables.count);
  if (shape->variables.count && guard->reads_memory)
    guard = expr_guard_loads(g, guard, range_decide(g, r->scope->facts, hit->within));
  hit->written = expr_and(g, hit->within, guard);
  return true;
}

bool locate(Raiser *r, const Store *store, Expr *offset, Expr *given, Hit *hit) {
  Graph *g = r->g;
  Store shape = shape_of(r, store);
  Axes axes = {0};
  if (!find_axes(r, &shape, &axes)) return false;
  Expr *start = shape.offset;
  LIST_EACH (variable, shape.variables) start = expr_at(g, start, variable, index_constant(g, 0));
  hit->point = ARENA_NEW(r->arena, Expr *, shape.variables.count);
  Expr *rest = share_by_form(r, axes, index_sub(g, offset, start), given, hit->point);
  if (!make_hit(r, &shape, axes, rest, given, hit)) return false;
  // That point has the right offset. It remains to show that no other does.
  if (!axes.count || range_proves(g, expr_and(g, given, shared_guard(r, &shape)), hit->written)) return true;
  Expr *both = expr_and(g, given, store_domain(r, &shape));
  LIST_EACH (axis, axes)
    axes.items[at_axis].distance =
        index_sub(g, hit->point[axis.position], shape.variables.items[axis.position]);
  if (are_provably_apart(r, axes, rest, both)) return true;
  if (range_proves(g, both, expr_not(g, index_equal(g, offset, shape.offset)))) {
    hit->within = hit->written = expr_bool(g, false);
    return true;
  }
  Expr *remainder = share_by_division(r, &shape, axes, index_sub(g, offset, start), given, hit->point);
  if (remainder) return make_hit(r, &shape, axes, remainder, given, hit);
  const char *text =
      arena_printf(r->arena, "the rows of %s must lie clear of one another, in every place that uses them",
                   array_of(r, store->array)->name);
  return require(r, both, are_apart(r, axes, rest), ANY_LOOPS, text);
}

static int64_t period_of(Graph *g, Expr *offset) {
  int64_t period = 0;
  Terms terms = index_terms(g, offset);
  LIST_EACH (term, terms)
    if (term.atoms.count) period = greatest_common_divisor(period, term.coefficient);
  return period;
}

bool are_interleaved(Raiser *r, const Store *a, const Store *b) {
  int64_t period = greatest_common_divisor(period_of(r->g, a->offset), period_of(r->g, b->offset));
  int64_t from = index_constant_part(r->g, a->offset), to = index_constant_part(r->g, b->offset);
  if (period <= 0) return false;
  int64_t gap = ((to % period - from % period) % period + period) % period;
  return size_of(r, a->value->type) <= gap && gap + size_of(r, b->value->type) <= period;
}

Expr *overlap(Raiser *r, const Store *store, Expr *offset, LLVMTypeRef type, Expr *given) {
  Graph *g = r->g;
  int64_t size = size_of(r, type), stored = size_of(r, store->value->type),
          grain = greatest_common_divisor(size, stored);
  Expr *meets = expr_bool(g, false);
  for (int64_t shift = grain - stored; shift < size; shift += grain) {
    Hit hit;
    if (!locate(r, store, index_offset(g, offset, shift), given, &hit)) return NULL;
    meets = expr_or(g, meets, range_decide(g, given, hit.written));
  }
  return meets;
}
