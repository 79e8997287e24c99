#include "passes/tile/view.h"

#include "intrinsics/target.h"
#include "intrinsics/thread.h"

// Leaves room for a box that starts inside the view to end within TMA's 32-bit coordinates.
static const int64_t extent_limit = VIEW_ENDLESS + 1;

enum { LEAST_LEAD = 1 << 12, MOST_LEAD = 1 << 30, SHARES = 8, LONGEST_SIDE = 1 << 12 };

LLVMValueRef view_base(LLVMValueRef view) { return LLVMGetOperand(view, 0); }
LLVMValueRef view_extent(LLVMValueRef view, unsigned dimension) {
  return LLVMGetOperand(view, 1 + 2 * dimension);
}
LLVMValueRef view_stride(LLVMValueRef view, unsigned dimension) {
  return LLVMGetOperand(view, 2 + 2 * dimension);
}

static LLVMValueRef is_aligned(Kernel *k, LLVMValueRef bytes) {
  return ir_is(k, ir_modulo(k, bytes, TMA_ALIGNMENT), 0);
}

static LLVMValueRef address_of(Kernel *k, LLVMValueRef pointer) {
  return LLVMBuildPtrToInt(k->builder, pointer, ir_int(k, 64), "");
}

LLVMValueRef view_suits_tma(Kernel *k, LLVMValueRef view) {
  LLVMValueRef address = address_of(k, view_base(view));
  LLVMValueRef suits = ir_and(k, is_aligned(k, address), ir_less(k, ir_i64(k, 0), address));
  for (unsigned i = 0; i < view_rank(view); i++) {
    LLVMValueRef extent = view_extent(view, i), stride = view_stride(view, i);
    LLVMValueRef bytes = ir_times(k, stride, ir_bytes(view_element(view)));
    LLVMValueRef steps = i + 1 == view_rank(view) ? ir_is(k, stride, 1)
                                                  : ir_and(k, is_aligned(k, bytes),
                                                           ir_between(k, bytes, 0, 1LL << TMA_STRIDE_BITS));
    suits = ir_and(k, suits, ir_or(k, ir_is(k, extent, 1), steps));
    suits = ir_and(k, suits, ir_between(k, extent, 1, extent_limit));
  }
  return suits;
}

// A 64-bit division is a call, which costs the producer its registers.
static LLVMValueRef rough_quotient(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  LLVMValueRef parts[] = {ir_over(k, a, TMA_ALIGNMENT),
                          ir_pieces(k, ir_max(k, b, ir_i64(k, 1)), TMA_ALIGNMENT)};
  for (unsigned i = 0; i < COUNT_OF(parts); i++)
    parts[i] = ir_resize(k, ir_min(k, parts[i], ir_i64(k, INT32_MAX)), 32);
  return ir_resize(k, ir_udiv(k, parts[0], parts[1]), 64);
}

// Half of the dimension, unless that would take more than its share of the way to address zero. Multiples of
// the least keep the start aligned.
LLVMValueRef view_lead(Kernel *k, LLVMValueRef start, LLVMValueRef stride_bytes) {
  LLVMValueRef units =
      rough_quotient(k, ir_over(k, address_of(k, start), (int64_t)SHARES * LEAST_LEAD), stride_bytes);
  units = ir_min(k, ir_max(k, units, ir_i64(k, 1)), ir_i64(k, MOST_LEAD / LEAST_LEAD));
  return ir_times(k, units, LEAST_LEAD);
}

static bool is_endless(Kernel *k, LLVMValueRef view, unsigned dimension) {
  return view_extent(view, dimension) == ir_i64(k, VIEW_ENDLESS);
}

void view_check_reach(Kernel *k, LLVMValueRef view, Values origin) {
  for (unsigned i = 0; i < origin.count; i++)
    if (is_endless(k, view, i))
      ptx_fault_unless(k, ir_between(k, origin.items[i], 0, VIEW_ENDLESS - LONGEST_SIDE));
}

void view_require(Kernel *k, LLVMValueRef view, Values origin) {
  op_require(k, view_suits_tma(k, view),
             arena_printf(k->arena, "%s is not empty, and its start and strides are multiples of 16 bytes",
                          ir_stem(k, view)));
  view_check_reach(k, view, origin);
}

bool view_is_endless(Kernel *k, LLVMValueRef view) {
  for (unsigned i = 0; i < view_rank(view); i++)
    if (is_endless(k, view, i)) return true;
  return false;
}

LLVMValueRef view_meets_box(Kernel *k, LLVMValueRef view, Values coordinates, Shape box) {
  const int64_t lengths[] = {box.columns, box.rows};
  LLVMValueRef meets = ir_i1(k, true);
  for (unsigned i = 0; i < coordinates.count; i++) {
    unsigned dimension = coordinates.count - 1 - i;
    if (is_endless(k, view, dimension)) continue;
    LLVMValueRef at = coordinates.items[i], end = ir_resize(k, view_extent(view, dimension), 32);
    meets = ir_and(k, meets, ir_less(k, ir_i32(k, i < COUNT_OF(lengths) ? -lengths[i] : -1), at));
    meets = ir_and(k, meets, ir_less(k, at, end));
  }
  return meets;
}

static const char strays_attribute[] = "tawa-strays";

void view_let_stray(Kernel *k, LLVMValueRef view) { ir_set_number_attribute(k, view, strays_attribute, 1); }
bool view_strays(Kernel *k, LLVMValueRef view) { return ir_number_attribute(k, view, strays_attribute); }

// TMA clips columns only in whole units of 16 bytes, and takes no negative coordinate for a store.
LLVMValueRef view_clips_exactly(Kernel *k, LLVMValueRef view, Values origin, Shape shape) {
  LLVMValueRef width = view_extent(view, origin.count - 1), left = origin.items[origin.count - 1];
  unsigned unit = TMA_ALIGNMENT / ir_bytes(shape.element);
  LLVMValueRef exact = ir_or(k, ir_is(k, ir_modulo(k, width, unit), 0),
                             ir_less(k, ir_plus(k, left, shape.columns - 1), width));
  exact = ir_and(k, exact, ir_is(k, ir_modulo(k, left, unit), 0));
  LIST_EACH (coordinate, origin)
    exact = ir_and(k, exact, ir_between(k, coordinate, 0, INT32_MAX - shape.rows - shape.columns));
  return exact;
}

static const char loose_attribute[] = "tawa-loose-rows";

void view_loosen_rows(Kernel *k, LLVMValueRef view) { ir_set_number_attribute(k, view, loose_attribute, 1); }
bool view_has_loose_rows(Kernel *k, LLVMValueRef view) {
  return ir_number_attribute(k, view, loose_attribute);
}
