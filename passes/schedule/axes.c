// Cuts a step's variables into the axes of a grid. Those that decide how long others are become groups.
#include "passes/schedule/domain.h"
#include "passes/schedule/tiling.h"
#include "passes/tile/dealing.h"

// A triangle's tiles start at multiples of this, so that their rows are whole cache lines.
enum { COLUMN_ALIGNMENT = 64 };

// `first` takes every `step`th value of the range.
typedef struct Axis {
  Expr *first;
  Range range;
  unsigned step;
  bool is_group;
  LLVMValueRef index;
} Axis;

typedef LIST(Axis) Axes;

static Expr *length_of(Graph *g, Axis axis) { return index_sub(g, axis.range.hi, axis.range.lo); }

// The columns in which the rows of the tile that starts at `top` store anything.
static Range columns_of_tile(Graph *g, const Tiling *tiling, Expr *top) {
  Expr *row = tiling->plane.row, *column = tiling->plane.column, *bottom = index_offset(g, top, tiling->rows);
  Range guarded = guarded_columns(g, &tiling->step, tiling->plane);
  Expr *lo = range_lowest(g, guarded.lo, row, top, bottom),
       *hi = range_highest(g, guarded.hi, row, top, bottom);
  Expr *skipped =
      index_div(g, index_sub(g, lo ? lo : column->lo, column->lo), index_constant(g, COLUMN_ALIGNMENT));
  return (Range){index_add(g, column->lo, index_scale(g, skipped, COLUMN_ALIGNMENT)), hi ? hi : column->hi};
}

static Axes list_axes(Graph *g, const Tiling *tiling) {
  Plane plane = tiling->plane;
  Axes axes = {0};
  LIST_EACH (variable, tiling->step.variables)
    if (variable != plane.row && variable != plane.column)
      LIST_PUSH(graph_arena(g), axes, (Axis){variable, {variable->lo, variable->hi}, .step = 1});
  Expr *top = expr_fresh_variable(g, NULL, NULL), *left = expr_fresh_variable(g, NULL, NULL);
  LIST_PUSH(graph_arena(g), axes, (Axis){top, {plane.row->lo, plane.row->hi}, .step = tiling->rows});
  LIST_PUSH(graph_arena(g), axes, (Axis){left, columns_of_tile(g, tiling, top), .step = tiling->columns});

  for (unsigned i = axes.count; i--;)
    for (unsigned j = 0; j < i; j++)
      axes.items[j].is_group |=
          expr_depends_on(length_of(g, axes.items[i]), axes.items[j].first) ||
          (axes.items[i].is_group && expr_depends_on(axes.items[i].range.lo, axes.items[j].first));
  return axes;
}

static LLVMValueRef pieces_of(Scope *scope, Axis axis) {
  return ir_pieces(scope->k, scalar_value(scope, length_of(scope->graph, axis)), axis.step);
}

static void bind_first(Scope *scope, Axis axis) {
  Kernel *k = scope->k;
  scope_bind(scope, axis.first,
             ir_add(k, scalar_value(scope, axis.range.lo), ir_times(k, axis.index, axis.step)));
}

static bool is_ragged(Graph *g, Axes axes) {
  LIST_EACH (axis, axes)
    if (!launch_can_compute(length_of(g, axis))) return true;
  return false;
}

bool has_ragged_grid(Graph *g, const Tiling *tiling) { return is_ragged(g, list_axes(g, tiling)); }

static void open_groups(Scope *scope, Axes axes) {
  Kernel *k = scope->k;
  bool grouped = false;
  LIST_EACH (axis, axes) grouped = grouped || axis.is_group;
  if (is_ragged(scope->graph, axes) && !grouped) op_build(k, OP_GROUP, ir_int(k, 64), VALUES(ir_i64(k, 1)));
  LIST_EACH (axis, axes) {
    if (!axis.is_group) continue;
    axis.index = op_build(k, OP_GROUP, ir_int(k, 64), VALUES(pieces_of(scope, axis)));
    bind_first(scope, axis);
  }
}

// Whether a loop starts later along the axis, and ends where it did.
static bool gets_cheaper(const Tiling *tiling, Expr *along) {
  LIST_EACH (loop, tiling->loops.all)
    if (expr_depends_on(loop->lo, along) && !expr_depends_on(loop->hi, along)) return true;
  return false;
}

Plane open_grid(Scope *scope, const Tiling *tiling) {
  Kernel *k = scope->k;
  Axes axes = list_axes(scope->graph, tiling);
  open_groups(scope, axes);
  // Bounds may hold loops, which must not come between the axes.
  LIST_EACH (axis, axes) scalar_value(scope, length_of(scope->graph, axis));
  Expr *last = NULL;
  for (Axis *axis = axes.items; axis < axes.items + axes.count; axis++) {
    if (axis->is_group) continue;
    LLVMValueRef pieces = pieces_of(scope, *axis);
    bool is_needless = pieces == ir_i64(k, 1) && op_find(k, OP_GRID);
    axis->index = is_needless ? ir_i64(k, 0) : op_build(k, OP_GRID, ir_int(k, 64), VALUES(pieces));
    if (!is_needless) last = axis == axes.items + axes.count - 2 ? tiling->loops.corner : axis->first;
  }
  if (last && gets_cheaper(tiling, last)) ir_set_text_attribute(k, k->function, FALLING_ATTRIBUTE, "");
  LIST_EACH (axis, axes)
    if (!axis.is_group) bind_first(scope, axis);
  return (Plane){axes.items[axes.count - 2].first, axes.items[axes.count - 1].first};
}
