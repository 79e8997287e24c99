// Stores a tile. Each warp passes its 16 rows, a panel at a time, through staging buffers of its own, so
// warps never wait for each other. TMA writes the panel out where it can, and the warp's threads where it
// cannot.
#include "intrinsics/copy.h"
#include "intrinsics/red.h"
#include "intrinsics/thread.h"
#include "intrinsics/tma.h"
#include "intrinsics/wgmma.h"
#include "passes/lower/copies.h"
#include "passes/lower/fragments.h"
#include "passes/lower/panels.h"
#include "passes/plan/launch.h"
#include "passes/tile/view.h"

enum { COPIES_IN_FLIGHT = 4 };

typedef struct Staging {
  Lowering *l;
  LLVMValueRef view, map, by_tma;
  Values origin, margins;
  Shape panel; // as it lies in the view
  bool is_transposed;
  unsigned width; // the tile's columns in a panel
} Staging;

// Of a row among the warp's, and a column among the panel's.
static LLVMValueRef staged_at(const Staging *s, LLVMValueRef buffer, LLVMValueRef row, LLVMValueRef column) {
  return element_address(s->l->k, s->panel, buffer, s->is_transposed ? column : row,
                         s->is_transposed ? row : column);
}

static void stage_by_stmatrix(const Staging *s, const Fragment *tile, unsigned row, unsigned first,
                              LLVMValueRef buffer) {
  Kernel *k = s->l->k;
  LLVMValueRef lane_row = ir_modulo(k, s->l->lane, MMA_WARP_ROWS);
  LLVMValueRef lane_column = ir_times(k, ir_over(k, s->l->lane, MMA_WARP_ROWS), 8);
  if (s->is_transposed) {
    lane_column = ir_add(k, lane_column, ir_modulo(k, lane_row, 8));
    lane_row = ir_and(k, lane_row, ir_i32(k, 8));
  }
  for (unsigned column = 0; column < s->width; column += 16) {
    LLVMValueRef fragments[4];
    for (unsigned i = 0; i < 4; i++)
      fragments[i] = packed_at(k, tile, row + i % 2, first + column / 4 + i / 2 * 2);
    ptx_stmatrix(k, staged_at(s, buffer, lane_row, ir_plus(k, lane_column, column)), s->is_transposed,
                 fragments);
  }
}

static void stage_by_pairs(const Staging *s, const Fragment *tile, unsigned row, unsigned first,
                           LLVMValueRef buffer) {
  Kernel *k = s->l->k;
  for (unsigned column = 0; column < thread_columns(s->panel); column += 2)
    for (unsigned i = 0; i < 2; i++) {
      LLVMValueRef pair = make_pair(k, *element_at(tile, row + i, first + column),
                                    *element_at(tile, row + i, first + column + 1));
      LLVMValueRef lane_row = ir_plus(k, ir_over(k, s->l->lane, 4), 8 * (int64_t)i);
      store_pair(k, pair, element_address(k, s->panel, buffer, lane_row, tile_column(s->l, column)));
    }
}

static void stage_by_elements(const Staging *s, const Fragment *tile, unsigned row, unsigned first,
                              LLVMValueRef buffer) {
  Kernel *k = s->l->k;
  for (unsigned column = 0; column < s->width / 4; column++)
    for (unsigned i = 0; i < 2; i++) {
      LLVMValueRef address = staged_at(s, buffer, ir_plus(k, ir_over(k, s->l->lane, 4), 8 * (int64_t)i),
                                       tile_column(s->l, column));
      LLVMBuildStore(k->builder, *element_at(tile, row + i, first + column),
                     ir_pointer_at(k, address, SHARED_SPACE));
    }
}

static void stage(const Staging *s, const Fragment *tile, unsigned row, unsigned left, LLVMValueRef buffer) {
  if (ir_bytes(s->panel.element) == 2 && target_of(s->l->k)->is_since_hopper)
    stage_by_stmatrix(s, tile, row, left / 4, buffer);
  else
    (s->is_transposed ? stage_by_elements : stage_by_pairs)(s, tile, row, left / 4, buffer);
}

static LLVMValueRef first_buffer(const Lowering *l) {
  Kernel *k = l->k;
  unsigned buffers = ir_number_attribute(k, k->function, STAGING_BUFFERS_ATTRIBUTE);
  return ir_add(k, ptx_shared_address(k, ir_number_attribute(k, k->function, STAGING_ATTRIBUTE)),
                ir_times(k, l->warp, (int64_t)buffers * STAGING_BUFFER_BYTES));
}

typedef enum Reach { AT_THE_CORNER, ALL_OVER_THE_PANEL, ANYWHERE_IN_THE_PANEL } Reach;

static LLVMValueRef change_across(Kernel *k, LLVMValueRef slope, unsigned length, Reach reach) {
  if (reach == AT_THE_CORNER) return ir_i64(k, 0);
  return ir_times(k, (reach == ALL_OVER_THE_PANEL ? ir_min : ir_max)(k, slope, ir_i64(k, 0)), length - 1);
}

// Whether each margin is positive in the panel whose corner is at an i32 row and column of the tile.
static LLVMValueRef within_margins(const Staging *s, LLVMValueRef row, LLVMValueRef column, Reach reach) {
  Kernel *k = s->l->k;
  LLVMValueRef within = ir_i1(k, true);
  for (unsigned i = 0; i < s->margins.count; i += MARGIN_OPERANDS) {
    const LLVMValueRef *margin = &s->margins.items[i];
    LLVMValueRef down = margin[MARGIN_PER_ROW], across = margin[MARGIN_PER_COLUMN];
    LLVMValueRef moved =
        ir_add(k, ir_mul(k, down, ir_resize(k, row, 64)), ir_mul(k, across, ir_resize(k, column, 64)));
    LLVMValueRef change = ir_add(k, change_across(k, down, s->panel.rows, reach),
                                 change_across(k, across, s->panel.columns, reach));
    LLVMValueRef value = ir_add(k, margin[MARGIN_AT_CORNER], ir_add(k, moved, change));
    within = ir_and(k, within, ir_less(k, ir_i64(k, 0), value));
  }
  return within;
}

// A value of the arguments alone, computed again here, so that no register holds it until now.
static LLVMValueRef afresh(Kernel *k, LLVMValueRef value, Map *copies) {
  LLVMValueRef copy = LLVMIsAConstant(value) ? value : map_get(copies, value);
  if (copy) return copy;
  if (LLVMIsAArgument(value)) {
    copy = LLVMTypeOf(value) == ir_int(k, 32) ? ptx_opaque(k, value) : value;
  } else {
    copy = LLVMInstructionClone(value);
    for (int i = 0; i < LLVMGetNumOperands(copy); i++)
      LLVMSetOperand(copy, i, afresh(k, LLVMGetOperand(copy, i), copies));
    LLVMInsertIntoBuilder(k->builder, copy);
  }
  map_put(k->arena, copies, value, copy);
  return copy;
}

// Writes the element at an i32 row and column of the tile, if that lies inside the view and the margins.
static void write_element(const Staging *s, LLVMValueRef element, LLVMValueRef row, LLVMValueRef column,
                          Map *copies) {
  Kernel *k = s->l->k;
  LLVMValueRef offset = ir_i64(k, 0), inside = within_margins(s, row, column, AT_THE_CORNER);
  for (unsigned i = 0; i < s->origin.count; i++) {
    LLVMValueRef at = s->origin.items[i];
    if (i + 2 >= s->origin.count)
      at = ir_add(k, at, ir_resize(k, i + 2 == s->origin.count ? row : column, 64));
    LLVMValueRef extent = ir_max(k, afresh(k, view_extent(s->view, i), copies), ir_i64(k, 0));
    inside = ir_and(k, inside, LLVMBuildICmp(k->builder, LLVMIntULT, at, extent, ""));
    offset = ir_add(k, offset, ir_mul(k, at, afresh(k, view_stride(s->view, i), copies)));
  }
  Branch branch = ir_if(k, inside);
  LLVMBuildStore(k->builder, element,
                 LLVMBuildGEP2(k->builder, s->panel.element, view_base(s->view), &offset, 1, ""));
  ir_end_if(k, branch);
}

static void write_by_threads(const Staging *s, LLVMValueRef buffer, LLVMValueRef top, LLVMValueRef left) {
  Kernel *k = s->l->k;
  Map copies = {0};
  for (unsigned i = 0; i < s->origin.count; i++) {
    afresh(k, view_extent(s->view, i), &copies);
    afresh(k, view_stride(s->view, i), &copies);
  }
  Loop loop = ir_loop(k, ir_i32(k, 0), ir_i32(k, (int64_t)s->panel.rows * s->panel.columns),
                      ir_i32(k, (int64_t)COPIES_IN_FLIGHT * WARP_THREADS), "copy");
  // LLVM would step each address apart, and for this rare path ptxas would then take the rings' cursors out
  // of its uniform registers, which slows every product.
  LLVMValueRef index = ptx_opaque(k, loop.index);
  LLVMValueRef rows[COPIES_IN_FLIGHT], columns[COPIES_IN_FLIGHT], elements[COPIES_IN_FLIGHT];
  for (unsigned i = 0; i < COPIES_IN_FLIGHT; i++) {
    LLVMValueRef at = ir_plus(k, ir_add(k, index, s->l->lane), (int64_t)i * WARP_THREADS);
    rows[i] = ir_over(k, at, s->panel.columns);
    columns[i] = ir_modulo(k, at, s->panel.columns);
    LLVMValueRef address = element_address(k, s->panel, buffer, rows[i], columns[i]);
    elements[i] = LLVMBuildLoad2(k->builder, s->panel.element, ir_pointer_at(k, address, SHARED_SPACE), "");
  }
  for (unsigned i = 0; i < COPIES_IN_FLIGHT; i++)
    write_element(s, elements[i], ir_add(k, top, rows[i]), ir_add(k, columns[i], left), &copies);
  ir_end_loop(k, &loop, NULL);
}

static void write_by_tma(const Staging *s, LLVMValueRef buffer, LLVMValueRef top, LLVMValueRef left) {
  Kernel *k = s->l->k;
  Branch issues = ir_if(k, ptx_elect(k));
  // The next step reads what goes to a workspace.
  ptx_tma_store(
      k, (TmaBox){s->map, buffer, box_coordinates(k, s->origin, top, left), !takes_workspace(k->function)});
  ptx_tma_store_commit(k);
  ir_end_if(k, issues);
}

static void write_panel(const Staging *s, LLVMValueRef buffer, LLVMValueRef top, LLVMValueRef left) {
  Kernel *k = s->l->k;
  ptx_fence_proxy_async(k);
  ptx_warp_sync(k);
  Branch by_tma = ir_if(k, ir_and(k, s->by_tma, within_margins(s, top, left, ALL_OVER_THE_PANEL)));
  if (s->map)
    write_by_tma(s, buffer, top, left);
  else
    write_by_copies(k, s->view, box_coordinates(k, s->origin, top, left), s->panel, buffer);
  ir_else(k, by_tma);
  if (s->margins.count) {
    // The waits for a buffer count one group for each panel, and the next may go by TMA.
    ptx_tma_store_commit(k);
    ir_if(k, within_margins(s, top, left, ANYWHERE_IN_THE_PANEL));
  }
  write_by_threads(s, buffer, top, left);
  ir_end_if(k, by_tma);
}

static Staging open_staging(Lowering *l, LLVMValueRef store, unsigned first_coordinate) {
  Kernel *k = l->k;
  Shape shape = shape_of(LLVMGetOperand(store, 1));
  Staging s = {l, LLVMGetOperand(store, 0), .origin = ir_arguments(k, store, first_coordinate),
               .is_transposed = ir_number_attribute(k, store, TRANSPOSED_ATTRIBUTE),
               .width = panel_columns(shape)};
  s.panel = s.is_transposed ? (Shape){shape.element, s.width, MMA_WARP_ROWS}
                            : (Shape){shape.element, MMA_WARP_ROWS, s.width};
  s.origin.count = view_rank(s.view);
  s.margins = ir_arguments(k, store, first_coordinate + s.origin.count);
  view_check_reach(k, s.view, s.origin);
  s.by_tma = view_suits_tma(k, s.view);
  if (target_of(k)->has_tma) s.map = panel_tensor_map(k, s.view, s.by_tma, s.panel, s.panel.rows);
  return s;
}

// A tile's panels take two buffers in turn, if there are two. The tile before may have used any.
void lower_store_panel(Lowering *l, LLVMValueRef store) {
  Kernel *k = l->k;
  Shape shape = shape_of(LLVMGetOperand(store, 1));
  Staging s = open_staging(l, store, 3);
  LLVMValueRef panel = LLVMGetOperand(store, 2);
  unsigned buffers = ir_number_attribute(k, k->function, STAGING_BUFFERS_ATTRIBUTE) > 1 ? 2 : 1;
  unsigned across = shape.columns / s.width;
  Branch first = ir_if(k, ir_is(k, panel, 0));
  ptx_fence_global_proxy(k);
  ptx_tma_store_wait(k, 0);
  ir_end_if(k, first);
  ptx_tma_store_wait(k, buffers - 1);
  ptx_warp_sync(k);
  LLVMValueRef buffer =
      ir_add(k, first_buffer(l), ir_times(k, ir_modulo(k, panel, buffers), STAGING_BUFFER_BYTES));
  for (unsigned i = 0; i < stored_panels(shape, l->consumers); i++) {
    Branch chosen = ir_if(k, ir_is(k, panel, i));
    stage(&s, fragment_of(l, LLVMGetOperand(store, 1)), i / across * 2, i % across * s.width, buffer);
    ir_end_if(k, chosen);
  }
  LLVMValueRef corner[] = {ir_add(k, l->warp_row, ir_times(k, ir_over(k, panel, across), MMA_ROWS)),
                           ir_times(k, ir_modulo(k, panel, across), s.width)};
  ptx_fence_proxy_async(k);
  ptx_warp_sync(k);
  write_by_tma(&s, buffer, corner[s.is_transposed], corner[!s.is_transposed]);
}

void lower_store(Lowering *l, LLVMValueRef store) {
  Kernel *k = l->k;
  Shape shape = shape_of(LLVMGetOperand(store, 1));
  const Fragment *tile = fragment_of(l, LLVMGetOperand(store, 1));
  Staging s = open_staging(l, store, 2);
  s.by_tma = ir_and(k, s.by_tma, view_clips_exactly(k, s.view, s.origin, op_stored_shape(k, store)));

  unsigned buffers = ir_number_attribute(k, k->function, STAGING_BUFFERS_ATTRIBUTE), count = 0;
  LLVMValueRef own = first_buffer(l);
  ptx_fence_global_proxy(k);
  for (unsigned row = 0; row < tile->rows; row += 2)
    for (unsigned left = 0; left < shape.columns; left += s.width, count++) {
      // The last tile's stores may have used any buffer, but are long done.
      if (!count || count >= buffers) {
        ptx_tma_store_wait(k, count ? buffers - 1 : 0);
        ptx_warp_sync(k);
      }
      LLVMValueRef buffer = ir_plus(k, own, (int64_t)(count % buffers) * STAGING_BUFFER_BYTES);
      stage(&s, tile, row, left, buffer);
      LLVMValueRef corner[] = {ir_plus(k, l->warp_row, (int64_t)row / 2 * MMA_ROWS), ir_i32(k, left)};
      write_panel(&s, buffer, corner[s.is_transposed], corner[!s.is_transposed]);
    }
}

static void copy_out(Kernel *k, Red red, LLVMTypeRef type, unsigned bytes, LLVMValueRef from,
                     LLVMValueRef to) {
  LLVMValueRef value = LLVMBuildLoad2(k->builder, type, ir_pointer_at(k, from, SHARED_SPACE), "");
  LLVMSetAlignment(value, bytes);
  ptx_write(k, red, ir_pointer_at(k, to, GLOBAL_SPACE), value);
}

// Writes at most 16 of `bytes` from shared to global memory.
static void write_chunk(Kernel *k, Red red, LLVMTypeRef element, LLVMValueRef from, LLVMValueRef to,
                        LLVMValueRef bytes) {
  bytes = ir_min(k, bytes, ir_i32(k, COPY_BYTES));
  Branch whole = ir_if(k, ir_and(k, ir_is(k, bytes, COPY_BYTES), ir_is(k, ir_modulo(k, to, COPY_BYTES), 0)));
  LLVMTypeRef unit = red ? element : ir_int(k, 32);
  copy_out(k, red, LLVMVectorType(unit, COPY_BYTES / ir_bytes(unit)), COPY_BYTES, from, to);
  ir_else(k, whole);
  Loop loop = ir_loop(k, ir_i32(k, 0), bytes, ir_i32(k, ir_bytes(element)), "edge");
  copy_out(k, red, element, ir_bytes(element), ir_add(k, from, loop.index),
           ir_add(k, to, ir_resize(k, loop.index, 64)));
  ir_end_loop(k, &loop, NULL);
  ir_end_if(k, whole);
}

// Lane i holds where row i starts. Neighbouring lanes write one row together.
static void write_rows(const Staging *s, Red red, LLVMValueRef buffer, LLVMValueRef starts, unsigned left,
                       LLVMValueRef last) {
  Kernel *k = s->l->k;
  unsigned size = ir_bytes(s->panel.element), across = panel_row_bytes(s->panel) / COPY_BYTES;
  LLVMValueRef column = ir_times(k, ir_modulo(k, s->l->lane, across), COPY_BYTES / size);
  LLVMValueRef bytes = ir_times(k, ir_sub(k, ir_plus(k, last, 1 - (int64_t)left), column), size);
  for (unsigned done = 0; done < MMA_WARP_ROWS; done += WARP_THREADS / across) {
    LLVMValueRef row = ir_plus(k, ir_over(k, s->l->lane, across), done),
                 start = ptx_shfl_wide(k, starts, row);
    write_chunk(k, red, s->panel.element, staged_at(s, buffer, row, column),
                ir_add(k, start, ir_resize(k, ir_times(k, ir_plus(k, column, left), size), 64)),
                ir_select(k, ir_is(k, start, 0), ir_i32(k, 0), bytes));
  }
}

void lower_row_scatter(Lowering *l, LLVMValueRef scatter) {
  Kernel *k = l->k;
  Shape shape = shape_of(LLVMGetOperand(scatter, 1));
  const Fragment *tile = fragment_of(l, LLVMGetOperand(scatter, 1));
  Staging s = {l, .panel = {shape.element, MMA_WARP_ROWS, panel_columns(shape)},
               .width = panel_columns(shape)};
  Values scalars = ir_arguments(k, scatter, 2);
  LLVMValueRef buffer = first_buffer(l);
  if (op_find(k, OP_STORE)) ptx_tma_store_wait(k, 0);
  for (unsigned row = 0; row < tile->rows; row += 2) {
    Values arguments = {0};
    LIST_PUSH(k->arena, arguments,
              ir_plus(k, ir_add(k, l->warp_row, ir_modulo(k, l->lane, MMA_WARP_ROWS)),
                      (int64_t)row / 2 * MMA_ROWS));
    LIST_PUSH(k->arena, arguments, ir_i32(k, 0));
    LIST_PUSH(k->arena, arguments, LLVMConstNull(shape.element));
    LIST_EACH (scalar, scalars) LIST_PUSH(k->arena, arguments, scalar);
    LLVMValueRef starts = LLVMBuildPtrToInt(
        k->builder, ir_call(k, LLVMGetOperand(scatter, 0), arguments.items, arguments.count), ir_int(k, 64),
        "");
    for (unsigned left = 0; left < shape.columns; left += s.width) {
      ptx_warp_sync(k);
      stage(&s, tile, row, left, buffer);
      ptx_warp_sync(k);
      write_rows(&s, ir_number_attribute(k, scatter, RED_ATTRIBUTE), buffer, starts, left,
                 scalars.items[scalars.count - 1]);
    }
  }
}
