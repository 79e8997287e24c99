// tawa-lower-tiles: each tile in registers becomes the scalars that one consumer thread holds.
// Needs:  roles, tawa-allocate's staging buffers, and shared tiles as tawa.shared_at, from tawa-lower-arefs.
// Leaves: no tiles: wgmma or mma.sync for products, calls for maps, shuffles for reductions, TMA for stores.
#include "intrinsics/thread.h"
#include "intrinsics/tma.h"
#include "passes/lower/fragments.h"
#include "plugin/shims/cfg.h"

static Lowering locate_thread(Kernel *k) {
  Lowering l = {.k = k, .consumers = consumer_count(k)};
  ir_after(k, op_find(k, OP_CONSUMER));
  l.warp = ir_plus(k, ptx_warp(k), -(int64_t)producer_count(k) * GROUP_WARPS);
  l.group_row = ir_times(k, ir_over(k, l.warp, GROUP_WARPS), kernel_rows(k) / l.consumers);
  l.warp_row = ir_add(k, l.group_row, ir_times(k, ir_modulo(k, l.warp, GROUP_WARPS), MMA_WARP_ROWS));
  return l;
}

// Narrow elements go through phis as they lie in registers: this many together.
static unsigned packing(LLVMValueRef tile) {
  Shape shape = shape_of(tile);
  bool is_flag = shape.element == LLVMInt1TypeInContext(LLVMGetTypeContext(shape.element));
  return shape.columns == 1 || is_flag || ir_bytes(shape.element) > 2 ? 1 : 4 / ir_bytes(shape.element);
}

static void start_phi(Lowering *l, LLVMValueRef phi) {
  Kernel *k = l->k;
  Fragment *fragment = new_fragment(l, phi);
  LLVMTypeRef element = shape_of(phi).element;
  unsigned count = fragment->rows * fragment->columns, width = packing(phi);
  for (unsigned i = 0; i < count; i += width)
    fragment->elements[i] =
        LLVMBuildPhi(k->builder, width > 1 ? LLVMVectorType(element, width) : element, "");
  ir_after(k, phi);
  for (unsigned i = count; width > 1 && i--;)
    fragment->elements[i] =
        LLVMBuildExtractElement(k->builder, fragment->elements[i - i % width], ir_i32(k, i % width), "");
}

static void finish_phi(Lowering *l, LLVMValueRef phi) {
  Fragment *fragment = fragment_of(l, phi);
  unsigned width = packing(phi);
  for (unsigned edge = 0; edge < LLVMCountIncoming(phi); edge++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, edge);
    Fragment *incoming = fragment_of(l, LLVMGetIncomingValue(phi, edge));
    ir_before(l->k, LLVMGetBasicBlockTerminator(from));
    for (unsigned i = 0; i < fragment->rows * fragment->columns; i += width) {
      LLVMValueRef part = width > 1 ? LLVMGetOperand(fragment->elements[i], 0) : fragment->elements[i];
      LLVMValueRef value = incoming ? incoming->elements[i] : LLVMGetPoison(LLVMTypeOf(part));
      if (incoming && width > 1)
        value = LLVMBuildBitCast(l->k->builder,
                                 packed_at(l->k, incoming, i / fragment->columns, i % fragment->columns),
                                 LLVMTypeOf(part), "");
      LLVMAddIncoming(part, &value, &from, 1);
    }
  }
}

// Consumer i waits at barrier i + 1, for the one before it to arrive there.
static LLVMValueRef turn_barrier(const Lowering *l, unsigned ahead) {
  Kernel *k = l->k;
  return ir_plus(k, ir_modulo(k, ir_plus(k, ir_over(k, l->warp, GROUP_WARPS), ahead), l->consumers), 1);
}

static void give_first_turn(const Lowering *l) {
  Kernel *k = l->k;
  Branch last = ir_if(k, ir_is(k, ir_over(k, l->warp, GROUP_WARPS), l->consumers - 1));
  ptx_barrier_arrive(k, turn_barrier(l, 1), 2 * GROUP_THREADS);
  ir_end_if(k, last);
}

static LLVMValueRef barrier_of_turn(Lowering *l, LLVMValueRef turn) {
  return delayed_by(l->k, turn_barrier(l, op_of(turn) == OP_TURN_PASS), turn, 0);
}

// Any bits of the tile would do to make ptxas wait for it. A wide one counts as there a little before its
// end.
static void lower_after(Lowering *l, LLVMValueRef after) {
  Kernel *k = l->k;
  const Fragment *tile = fragment_of(l, LLVMGetOperand(after, 0));
  LLVMValueRef all = ir_i32(k, 0);
  for (unsigned row = 0; row < tile->rows; row++) {
    LLVMValueRef element = *element_at(tile, row, tile->columns * 3 / 4);
    LLVMTypeRef bits = ir_int(k, 8 * ir_bytes(LLVMTypeOf(element)));
    if (LLVMGetTypeKind(LLVMTypeOf(element)) != LLVMIntegerTypeKind)
      element = LLVMBuildBitCast(k->builder, element, bits, "");
    all = ir_or(k, all, ir_resize(k, element, 32));
  }
  LLVMReplaceAllUsesWith(after, all);
}

// Returns whether the instruction was tile work, and so has been replaced.
static bool lower(Lowering *l, LLVMValueRef instruction) {
  ir_before(l->k, instruction);
  switch (op_of(instruction)) {
  case OP_SPLAT: lower_splat(l, instruction); return true;
  case OP_MAP:
  case OP_SCATTER:
    l->lane = ptx_lane(l->k);
    if (op_scatters_rows(instruction))
      lower_row_scatter(l, instruction);
    else
      (suits_pairs(l->k, instruction) ? lower_map_in_pairs : lower_map)(l, instruction);
    return true;
  case OP_READ:
    l->lane = ptx_lane(l->k);
    lower_read(l, instruction);
    return true;
  case OP_INTERLEAVE:
    l->lane = ptx_lane(l->k);
    lower_interleave(l, instruction);
    return true;
  case OP_TRIM: lower_trim(l, instruction); return true;
  case OP_UPDATE: lower_update(l, instruction); return true;
  case OP_TURN_TAKE: ptx_barrier_sync(l->k, barrier_of_turn(l, instruction), 2 * GROUP_THREADS); return true;
  case OP_TURN_PASS:
    ptx_barrier_arrive(l->k, barrier_of_turn(l, instruction), 2 * GROUP_THREADS);
    return true;
  case OP_AFTER: lower_after(l, instruction); return true;
  case OP_CONVERT: lower_convert(l, instruction); return true;
  case OP_REDUCE: lower_reduce(l, instruction); return true;
  case OP_SHARE: lower_share(l, instruction); return true;
  case OP_SURELY:
    LLVMReplaceAllUsesWith(instruction,
                           ir_less(l->k, ir_i32(l->k, 0), ptx_special(l->k, "dynamic_smem_size")));
    return true;
  case OP_COPY: lower_copy(l, instruction); return true;
  case OP_HALF: lower_half(l, instruction); return true;
  case OP_JOIN: lower_join(l, instruction); return true;
  case OP_ANY:
    LLVMReplaceAllUsesWith(instruction, any_in_warp(l, LLVMGetOperand(instruction, 0)));
    return true;
  case OP_TOTAL: lower_total(l, instruction); return true;
  case OP_DOT:
    start_dot(l, instruction);
    await_dots(l->k, 0);
    finish_dot(l, instruction, instruction);
    return true;
  case OP_DOT_START: start_dot(l, instruction); return true;
  case OP_DOT_WAIT: await_dots(l->k, ir_constant_operand(instruction, 0)); return true;
  case OP_DOT_RESULT: finish_dot(l, instruction, LLVMGetOperand(instruction, 0)); return true;
  case OP_STORE:
  case OP_STORE_PANEL:
    l->lane = ptx_lane(l->k);
    (op_of(instruction) == OP_STORE ? lower_store : lower_store_panel)(l, instruction);
    return true;
  case OP_PARK: lower_park(l, instruction); return true;
  case OP_COLLECT: lower_collect(l, instruction); return true;
  case OP_SHARED_AT: return true;
  default:
    if (value_kind(instruction) != KIND_TILE) return false;
    start_phi(l, instruction);
    return true;
  }
}

// Shared memory must outlive the stores that read it.
static void await_stores(Kernel *k, unsigned consumers) {
  Values exits = role_exits(k, OP_CONSUMER);
  LIST_EACH (exit, exits) {
    ir_before(k, exit);
    ptx_tma_store_wait(k, 0);
  }
  unsigned buffers = ir_number_attribute(k, k->function, STAGING_BUFFERS_ATTRIBUTE);
  ptx_comment(k, arena_printf(k->arena, "tawa.staging data=%u bytes=%u",
                              ir_number_attribute(k, k->function, STAGING_ATTRIBUTE),
                              staging_bytes(consumers, buffers)));
}

bool lower_tiles(Kernel *k) {
  if (!ops_have_tiles(k)) return false;
  if (!ops_expect(k, is_allocated(k) && !op_find(k, OP_AREF_CREATE), "tawa-lower-tiles",
                  "after tawa-allocate and tawa-lower-arefs"))
    return false;
  Lowering l = locate_thread(k);
  if (op_find(k, OP_TURN_TAKE)) give_first_turn(&l);
  if (op_find(k, OP_STORE)) await_stores(k, l.consumers);
  Values all = ir_instructions(k), replaced = {0};
  LIST_EACH (instruction, all)
    if (lower(&l, instruction)) LIST_PUSH(k->arena, replaced, instruction);
  LIST_EACH (instruction, replaced)
    if (LLVMIsAPHINode(instruction)) finish_phi(&l, instruction);
  ir_erase_all(replaced);
  cfg_promote_allocas(k->function);
  return true;
}
