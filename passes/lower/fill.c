#include "passes/lower/fill.h"

#include "intrinsics/copy.h"
#include "intrinsics/thread.h"
#include "intrinsics/tma.h"
#include "passes/lower/lower.h"
#include "passes/lower/panels.h"
#include "passes/tile/view.h"

enum { GATHER_SCALAR_REGISTERS = 40, REGISTERS_A_PAIR = 6, MOST_PAIRS_IN_FLIGHT = 16 };
// Each takes a second tensor map, and some of the producer's registers.
enum { MOST_LOOSE_VIEWS = 8 };

// A tile moves as boxes: each panel, cut into bands of rows where it is too tall or blocks must share it.
typedef struct Boxes {
  LLVMValueRef view, map, address, barrier;
  Values origin;
  Shape shape;
  unsigned bands, count, sharers, height;
  // TMA takes nearly three times as long to fill a row with zeros as to load it. So loose rows end in a box
  // of their own height. These are null for any others.
  LLVMValueRef last_map, last_height, last_top;
} Boxes;

static void measure_last_box(Kernel *k, Boxes *boxes) {
  LLVMValueRef rows = ir_resize(k, view_extent(boxes->view, view_rank(boxes->view) - 2), 32);
  boxes->last_height = ir_plus(k, ir_modulo(k, ir_plus(k, rows, -1), boxes->height), 1);
  boxes->last_top = ir_sub(k, rows, boxes->last_height);
}

// A box that lies wholly outside loads the last again, since the blocks of a cluster must each have a part.
static LLVMValueRef is_last_box(Kernel *k, const Boxes *boxes, LLVMValueRef top) {
  LLVMValueRef is_outside = ir_less(k, ir_add(k, boxes->last_top, boxes->last_height), ir_plus(k, top, 1));
  return ir_or(k, ir_equal(k, top, boxes->last_top), boxes->bands > 1 ? is_outside : ir_i1(k, false));
}

static Boxes cut_into_boxes(Kernel *k, LLVMValueRef load) {
  unsigned sharers = op_of(load) == OP_MULTICAST ? ir_constant_operand(op_find(k, OP_CLUSTER), 1) : 1;
  Boxes boxes = {.view = LLVMGetOperand(load, 0),
                 .origin = ir_arguments(k, load, 1),
                 .shape = shape_of(load),
                 .bands = 1,
                 .sharers = sharers};
  unsigned panels = boxes.shape.columns / panel_columns(boxes.shape), rows = boxes.shape.rows;
  while (rows / boxes.bands > TMA_MAX_BOX || rows % (boxes.bands * SWIZZLE_ROWS) ||
         panels * boxes.bands % sharers)
    boxes.bands++;
  boxes.count = panels * boxes.bands;
  boxes.height = rows / boxes.bands;
  if (view_has_loose_rows(k, boxes.view) && ops_in(k, OP_VIEW).count <= MOST_LOOSE_VIEWS)
    measure_last_box(k, &boxes);
  return boxes;
}

LLVMValueRef bytes_by_tma(Kernel *k, LLVMValueRef load) {
  Boxes boxes = cut_into_boxes(k, load);
  if (!boxes.last_height) return ir_i32(k, shape_bytes(boxes.shape));
  LLVMValueRef rows = ir_i32(k, 0), top = ir_resize(k, boxes.origin.items[boxes.origin.count - 2], 32);
  for (unsigned row = 0; row < boxes.shape.rows; row += boxes.height)
    rows = ir_add(k, rows,
                  ir_select(k, is_last_box(k, &boxes, ir_plus(k, top, row)), boxes.last_height,
                            ir_i32(k, boxes.height)));
  return ir_times(k, rows, (int64_t)boxes.shape.columns * ir_bytes(boxes.shape.element));
}

static void request_maps(Kernel *k, Boxes *boxes) {
  LLVMValueRef view = boxes->view;
  view_require(k, view, boxes->origin);
  boxes->map = panel_tensor_map(k, view, ir_i1(k, true), boxes->shape, boxes->height);
  if (!boxes->last_height) return;
  LLVMValueRef is_short = ir_less(k, boxes->last_height, ir_i32(k, boxes->height));
  if (is_short == ir_i1(k, false)) return;
  LLVMValueRef own =
      op_build(k, OP_TENSOR_MAP, ir_pointer(k, 0),
               VALUES(view, is_short, boxes->last_height, ir_i32(k, panel_columns(boxes->shape))));
  boxes->last_map = ir_select(k, is_short, own, boxes->map);
}

static void load_box(Kernel *k, const Boxes *boxes, LLVMValueRef index, LLVMValueRef block_mask) {
  LLVMValueRef row = ir_times(k, ir_modulo(k, index, boxes->bands), boxes->height);
  LLVMValueRef column = ir_times(k, ir_over(k, index, boxes->bands), panel_columns(boxes->shape));
  LLVMValueRef address =
      ir_add(k, boxes->address, ir_times(k, index, panel_bytes(boxes->shape) / boxes->bands));
  TmaBox box = {boxes->map, address, box_coordinates(k, boxes->origin, row, column),
                ir_number_attribute(k, k->function, READS_ONCE_ATTRIBUTE)};
  if (boxes->last_map) {
    LLVMValueRef *top = &box.coordinates.items[1], is_last = is_last_box(k, boxes, *top);
    box.map = ir_select(k, is_last, boxes->last_map, box.map);
    *top = ir_select(k, is_last, boxes->last_top, *top);
  }
  if (!view_is_endless(k, boxes->view)) {
    ptx_tma_load(k, box, boxes->barrier, block_mask);
    return;
  }
  Shape shape = {boxes->shape.element, boxes->height, panel_columns(boxes->shape)};
  Branch meets = ir_if(k, view_meets_box(k, boxes->view, box.coordinates, shape));
  ptx_tma_load(k, box, boxes->barrier, block_mask);
  ir_else(k, meets);
  ptx_tma_load_zeros(k, address, shape_bytes(shape), boxes->barrier);
  ir_end_if(k, meets);
}

// The cluster's size is known only at launch, so there is a branch for each that it may have.
static void load_share(Kernel *k, const Boxes *boxes, unsigned blocks) {
  if (blocks == 1) {
    for (unsigned i = 0; i < boxes->count; i++) load_box(k, boxes, ir_i32(k, i), NULL);
    return;
  }
  Branch branch = ir_if(k, ir_is(k, ptx_special(k, "cluster.nctarank"), blocks));
  unsigned share = boxes->count / blocks;
  LLVMValueRef first = ir_times(k, ptx_special(k, "cluster.ctarank"), share);
  for (unsigned i = 0; i < share; i++) load_box(k, boxes, ir_plus(k, first, i), ir_i32(k, (1 << blocks) - 1));
  ir_else(k, branch);
  load_share(k, boxes, blocks / 2);
  ir_end_if(k, branch);
}

void fill_by_tma(Kernel *k, LLVMValueRef load, LLVMValueRef address, LLVMValueRef barrier) {
  Boxes boxes = cut_into_boxes(k, load);
  request_maps(k, &boxes);
  boxes.address = address;
  boxes.barrier = barrier;
  load_share(k, &boxes, boxes.sharers);
}

// A division leaves as much to hold as a load does.
static unsigned loads_for_an_element(Kernel *k, LLVMValueRef gather) {
  Kernel function = *k;
  function.function = LLVMGetOperand(gather, 0);
  Values all = ir_instructions(&function);
  unsigned loads = 0;
  LIST_EACH (instruction, all)
    loads += LLVMIsALoadInst(instruction) || (LLVMGetInstructionOpcode(instruction) == LLVMUDiv);
  return loads;
}

// Loads hide each other's latency, as far as the producer's registers go.
static unsigned pairs_in_flight(Kernel *k, unsigned pairs, unsigned loads) {
  unsigned registers = ir_number_attribute(k, k->function, PRODUCER_REGISTERS_ATTRIBUTE);
  unsigned batch = MOST_PAIRS_IN_FLIGHT;
  while (batch > 1 &&
         (pairs % batch || GATHER_SCALAR_REGISTERS + batch * loads * REGISTERS_A_PAIR > registers))
    batch--;
  return batch;
}

static LLVMValueRef gather_at(Kernel *k, LLVMValueRef gather, LLVMValueRef row, LLVMValueRef column) {
  Values arguments = {0}, scalars = ir_arguments(k, gather, 1);
  LIST_PUSH(k->arena, arguments, row);
  LIST_PUSH(k->arena, arguments, column);
  LIST_EACH (scalar, scalars) LIST_PUSH(k->arena, arguments, scalar);
  return ir_call(k, LLVMGetOperand(gather, 0), arguments.items, arguments.count);
}

static LLVMValueRef gather_pair(Kernel *k, LLVMValueRef gather, LLVMValueRef row, LLVMValueRef column) {
  LLVMValueRef elements[2];
  for (unsigned i = 0; i < 2; i++) elements[i] = gather_at(k, gather, row, ir_plus(k, column, i));
  return make_pair(k, elements[0], elements[1]);
}

// The threads sweep each panel from top to bottom, a pair of columns each, so that their loads coalesce.
void fill_by_threads(Kernel *k, LLVMValueRef gather, LLVMValueRef address) {
  Shape shape = shape_of(gather);
  unsigned across = panel_columns(shape) / 2, down = GROUP_THREADS / across;
  unsigned batch = pairs_in_flight(k, shape.rows / down, loads_for_an_element(k, gather));
  LLVMValueRef thread = ir_modulo(k, ptx_special(k, "tid.x"), GROUP_THREADS);
  Loop panels = ir_loop(k, ir_i32(k, 0), ir_i32(k, shape.columns), ir_i32(k, panel_columns(shape)), "panel");
  // Where several warp groups load, they take bands in turn.
  LLVMValueRef group = ir_modulo(k, ir_over(k, ptx_special(k, "tid.x"), GROUP_THREADS), loader_count(k));
  int64_t band = (int64_t)batch * down;
  Loop bands =
      ir_loop(k, ir_times(k, group, band), ir_i32(k, shape.rows), ir_i32(k, band * loader_count(k)), "band");
  LLVMValueRef column = ir_add(k, panels.index, ir_times(k, ir_modulo(k, thread, across), 2));
  LLVMValueRef top = ir_add(k, bands.index, ir_over(k, thread, across));
  LLVMValueRef rows[MOST_PAIRS_IN_FLIGHT], pairs[MOST_PAIRS_IN_FLIGHT];
  for (unsigned i = 0; i < batch; i++) {
    rows[i] = ir_plus(k, top, (int64_t)i * down);
    pairs[i] = gather_pair(k, gather, rows[i], column);
  }
  for (unsigned i = 0; i < batch; i++)
    store_pair(k, pairs[i], element_address(k, shape, address, rows[i], column));
  ir_end_loop(k, &bands, NULL);
  ir_end_loop(k, &panels, NULL);
}

// Each lane works out where one of the warp's rows starts. Then neighbouring lanes copy one row together.
static void copy_rows(Kernel *k, LLVMValueRef gather, LLVMValueRef address, LLVMValueRef top,
                      unsigned count) {
  Shape shape = shape_of(gather);
  unsigned unit = ir_number_attribute(k, gather, BY_WORDS_ATTRIBUTE) ? COPY_WORD_BYTES : COPY_BYTES;
  unsigned size = ir_bytes(shape.element), across = panel_row_bytes(shape) / unit;
  LLVMValueRef lane = ptx_lane(k), last = LLVMGetOperand(gather, LLVMGetNumArgOperands(gather) - 1);
  LLVMValueRef own = gather_at(k, gather, ir_add(k, top, ir_modulo(k, lane, count)), ir_i32(k, 0));
  own = LLVMBuildPtrToInt(k->builder, own, ir_int(k, 64), "");
  // Copies of words are too many to write out.
  unsigned written = unit == COPY_BYTES ? count : SWIZZLE_ROWS;
  Loop turns =
      written < count ? ir_loop(k, ir_i32(k, 0), ir_i32(k, count), ir_i32(k, written), "rows") : (Loop){0};
  LLVMValueRef first =
      turns.index ? ir_add(k, turns.index, ir_over(k, lane, across)) : ir_over(k, lane, across);
  for (unsigned done = 0; done < written; done += WARP_THREADS / across) {
    LLVMValueRef row = ir_plus(k, first, done), start = ptx_shfl_wide(k, own, row);
    for (unsigned left = 0; left < shape.columns; left += panel_columns(shape)) {
      LLVMValueRef column = ir_plus(k, ir_times(k, ir_modulo(k, lane, across), unit / size), left);
      LLVMValueRef bytes = ir_times(k, ir_sub(k, ir_plus(k, last, 1), column), size);
      bytes = ir_min(k, ir_max(k, bytes, ir_i32(k, 0)), ir_i32(k, unit));
      ptx_cp_async(k, unit, element_address(k, shape, address, ir_add(k, top, row), column),
                   ir_add(k, start, ir_resize(k, ir_times(k, column, size), 64)),
                   ir_select(k, ir_is(k, start, 0), ir_i32(k, 0), bytes));
    }
  }
  if (turns.index) ir_end_loop(k, &turns, NULL);
}

void fill_by_rows(Kernel *k, LLVMValueRef gather, LLVMValueRef address) {
  unsigned rows = shape_of(gather).rows, warps = loader_count(k) * GROUP_WARPS;
  unsigned each = rows % (warps * WARP_THREADS) ? WARP_THREADS / 2 : WARP_THREADS;
  LLVMValueRef warp = ir_modulo(k, ptx_warp(k), warps);
  for (unsigned band = 0; band < rows; band += warps * each) {
    LLVMValueRef top = ir_plus(k, ir_times(k, warp, each), band);
    Branch has_rows =
        ir_if(k, band + warps * each <= rows ? ir_i1(k, true) : ir_less(k, top, ir_i32(k, rows)));
    copy_rows(k, gather, address, top, each);
    ir_end_if(k, has_rows);
  }
}
