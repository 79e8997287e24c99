// tawa-lower-tiles: each tile in registers becomes the scalars that one consumer thread holds.
// Needs:  roles, tawa-allocate's staging buffers, and shared tiles as tawa.shared_at, from tawa-lower-arefs.
// Leaves: no tiles: wgmma for products, calls for maps, shuffles for reductions, TMA for stores.
#include "intrinsics/thread.h"
#include "intrinsics/tma.h"
#include "intrinsics/wgmma.h"
#include "passes/lower/fragments.h"

static Lowering locate_thread(Kernel *k) {
  Lowering l = {.k = k, .consumers = consumer_count(k)};
  ir_after(k, op_find(k, OP_CONSUMER));
  l.warp = ir_plus(k, ptx_warp(k), -(int64_t)producer_count(k) * GROUP_WARPS);
  l.group_row = ir_times(k, ir_over(k, l.warp, GROUP_WARPS), kernel_rows(k) / l.consumers);
  l.warp_row = ir_add(k, l.group_row, ir_times(k, ir_modulo(k, l.warp, GROUP_WARPS), MMA_WARP_ROWS));
  return l;
}

static void start_phi(Lowering *l, LLVMValueRef phi) {
  Fragment *fragment = new_fragment(l, phi);
  for (unsigned i = 0; i < fragment->rows * fragment->columns; i++)
    fragment->elements[i] = LLVMBuildPhi(l->k->builder, shape_of(phi).element, "");
}

static void finish_phi(Lowering *l, LLVMValueRef phi) {
  Fragment *fragment = fragment_of(l, phi);
  for (unsigned edge = 0; edge < LLVMCountIncoming(phi); edge++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, edge);
    Fragment *incoming = fragment_of(l, LLVMGetIncomingValue(phi, edge));
    for (unsigned i = 0; i < fragment->rows * fragment->columns; i++) {
      LLVMValueRef element = incoming ? incoming->elements[i] : LLVMGetPoison(shape_of(phi).element);
      LLVMAddIncoming(fragment->elements[i], &element, &from, 1);
    }
  }
}

// Returns whether the instruction was tile work, and so has been replaced.
static bool lower(Lowering *l, LLVMValueRef instruction) {
  ir_before(l->k, instruction);
  switch (op_of(instruction)) {
  case OP_SPLAT: lower_splat(l, instruction); return true;
  case OP_MAP:
  case OP_SCATTER:
    l->lane = ptx_lane(l->k);
    lower_map(l, instruction);
    return true;
  case OP_CONVERT: lower_convert(l, instruction); return true;
  case OP_REDUCE: lower_reduce(l, instruction); return true;
  case OP_DOT:
    start_dot(l, instruction);
    ptx_wgmma_wait(l->k, 0);
    finish_dot(l, instruction, instruction);
    return true;
  case OP_DOT_START: start_dot(l, instruction); return true;
  case OP_DOT_WAIT: ptx_wgmma_wait(l->k, ir_constant_operand(instruction, 0)); return true;
  case OP_DOT_RESULT: finish_dot(l, instruction, LLVMGetOperand(instruction, 0)); return true;
  case OP_STORE:
    l->lane = ptx_lane(l->k);
    lower_store(l, instruction);
    return true;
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
  if (op_find(k, OP_STORE)) await_stores(k, l.consumers);
  Values all = ir_instructions(k), replaced = {0};
  LIST_EACH (instruction, all)
    if (lower(&l, instruction)) LIST_PUSH(k->arena, replaced, instruction);
  LIST_EACH (instruction, replaced)
    if (LLVMIsAPHINode(instruction)) finish_phi(&l, instruction);
  ir_erase_all(replaced);
  return true;
}
