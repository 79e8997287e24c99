#include "passes/lower/copies.h"

#include "intrinsics/copy.h"
#include "intrinsics/thread.h"
#include "passes/lower/panels.h"
#include "passes/tile/budget.h"
#include "passes/tile/view.h"

// An element of a view, from which a thread goes on by whole rows and panels.
typedef struct Corner {
  LLVMValueRef address, row_bytes;         // i64
  LLVMValueRef row, rows, column, columns; // i32; there are no rows if an outer coordinate is outside
} Corner;

static LLVMValueRef is_below(Kernel *k, LLVMValueRef index, LLVMValueRef extent) {
  return LLVMBuildICmp(k->builder, LLVMIntULT, index, extent, "");
}

// That of a dimension with one element may be anything, but even a copy of no bytes must be aligned.
static LLVMValueRef stride_bytes(Kernel *k, LLVMValueRef view, unsigned dimension) {
  return ir_and(k, ir_times(k, view_stride(view, dimension), ir_bytes(view_element(view))),
                ir_i64(k, -COPY_BYTES));
}

// The coordinates are TMA's: i32, from the contiguous dimension outwards.
static Corner corner_at(Kernel *k, LLVMValueRef view, Values coordinates) {
  unsigned last = coordinates.count - 1, size = ir_bytes(view_element(view));
  Corner c = {LLVMBuildPtrToInt(k->builder, view_base(view), ir_int(k, 64), ""),
              stride_bytes(k, view, last - 1),
              coordinates.items[1],
              ir_resize(k, view_extent(view, last - 1), 32),
              coordinates.items[0],
              ir_resize(k, view_extent(view, last), 32)};
  LIST_EACH (at, coordinates) {
    LLVMValueRef stride = at_at ? stride_bytes(k, view, last - at_at) : ir_i64(k, size);
    c.address = ir_add(k, c.address, ir_mul(k, ir_resize(k, at, 64), stride));
    if (at_at > 1)
      c.rows = ir_select(k, is_below(k, at, ir_resize(k, view_extent(view, last - at_at), 32)), c.rows,
                         ir_i32(k, 0));
  }
  return c;
}

static LLVMValueRef address_from(Kernel *k, Corner c, unsigned down, unsigned bytes) {
  return ir_plus(k, ir_add(k, c.address, ir_times(k, c.row_bytes, down)), bytes);
}

static LLVMValueRef has_row(Kernel *k, Corner c, unsigned down) {
  return is_below(k, ir_plus(k, c.row, down), c.rows);
}

// A tile starts at a multiple of 16 bytes, so a run of those can straddle only the view's right edge.
static LLVMValueRef bytes_inside(Kernel *k, Corner c, unsigned across, unsigned size) {
  LLVMValueRef column = ir_plus(k, c.column, across);
  LLVMValueRef count = ir_min(k, ir_sub(k, c.columns, column), ir_i32(k, COPY_BYTES / size));
  return ir_select(k, is_below(k, column, c.columns), ir_times(k, count, size), ir_i32(k, 0));
}

// The threads sweep each panel from top to bottom, 16 bytes each.
void fill_by_copies(Kernel *k, LLVMValueRef load, LLVMValueRef address) {
  Shape shape = shape_of(load);
  LLVMValueRef view = LLVMGetOperand(load, 0), thread = ptx_thread(k);
  Values origin = ir_arguments(k, load, 1);
  view_require(k, view, origin);
  unsigned size = ir_bytes(shape.element), across = panel_row_bytes(shape) / COPY_BYTES;
  unsigned band = loader_count(k) * GROUP_THREADS / across;
  LLVMValueRef row = ir_over(k, thread, across),
               column = ir_times(k, ir_modulo(k, thread, across), COPY_BYTES / size);
  Corner c = corner_at(k, view, box_coordinates(k, origin, row, column));
  LLVMValueRef first = element_address(k, shape, address, row, column);
  for (unsigned down = 0; down < shape.rows; down += band) {
    Branch is_in_tile =
        ir_if(k, down + band <= shape.rows ? ir_i1(k, true) : ir_less(k, row, ir_i32(k, shape.rows - down)));
    for (unsigned left = 0; left < shape.columns; left += panel_columns(shape)) {
      unsigned offset = (down * panel_row_bytes(shape)) + (left / panel_columns(shape) * panel_bytes(shape));
      ptx_cp_async(k, COPY_BYTES, ir_plus(k, first, offset), address_from(k, c, down, left * size),
                   ir_select(k, has_row(k, c, down), bytes_inside(k, c, left, size), ir_i32(k, 0)));
    }
    ir_end_if(k, is_in_tile);
  }
}

void fill_transposed(Kernel *k, LLVMValueRef transpose, LLVMValueRef address) {
  LLVMValueRef load = LLVMGetOperand(transpose, 0), view = LLVMGetOperand(load, 0);
  Shape loaded = shape_of(load);
  Values origin = ir_arguments(k, load, 1);
  view_require(k, view, origin);
  Loop loop = ir_loop(k, ptx_thread(k), ir_i32(k, (int64_t)loaded.rows * loaded.columns),
                      ir_i32(k, (int64_t)loader_count(k) * GROUP_THREADS), "turn");
  LLVMValueRef down = ir_over(k, loop.index, loaded.columns),
               across = ir_modulo(k, loop.index, loaded.columns);
  Corner c = corner_at(k, view, box_coordinates(k, origin, down, across));
  LLVMValueRef element = ptx_load_if(k, ir_and(k, has_row(k, c, 0), is_below(k, c.column, c.columns)),
                                     ir_pointer_at(k, c.address, 0), loaded.element);
  LLVMBuildStore(
      k->builder, element,
      ir_pointer_at(k, element_address(k, shape_of(transpose), address, across, down), SHARED_SPACE));
  ir_end_loop(k, &loop, NULL);
}

void write_by_copies(Kernel *k, LLVMValueRef view, Values corner, Shape panel, LLVMValueRef address) {
  unsigned size = ir_bytes(panel.element), across = panel_row_bytes(panel) / COPY_BYTES;
  LLVMValueRef lane = ptx_lane(k), row = ir_over(k, lane, across);
  LLVMValueRef column = ir_times(k, ir_modulo(k, lane, across), COPY_BYTES / size);
  corner.items[0] = ir_add(k, corner.items[0], column);
  corner.items[1] = ir_add(k, corner.items[1], row);
  Corner c = corner_at(k, view, corner);
  LLVMTypeRef run = LLVMVectorType(ir_int(k, 32), COPY_BYTES / 4);
  for (unsigned down = 0; down < panel.rows; down += WARP_THREADS / across) {
    LLVMValueRef own = ir_plus(k, row, down);
    Branch inside = ir_if(k, ir_and(k, ir_and(k, has_row(k, c, down), is_below(k, c.column, c.columns)),
                                    ir_less(k, own, ir_i32(k, panel.rows))));
    LLVMValueRef value = LLVMBuildLoad2(
        k->builder, run, ir_pointer_at(k, element_address(k, panel, address, own, column), SHARED_SPACE), "");
    LLVMSetAlignment(value, COPY_BYTES);
    LLVMSetAlignment(
        LLVMBuildStore(k->builder, value, ir_pointer_at(k, address_from(k, c, down, 0), GLOBAL_SPACE)),
        COPY_BYTES);
    ir_end_if(k, inside);
  }
}
