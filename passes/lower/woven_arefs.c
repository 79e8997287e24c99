// The rings of a woven producer need no barriers of their own, since tawa-weave has all threads meet before
// each get. A put is one group of copies, of which every thread makes its share.
#include "intrinsics/copy.h"
#include "intrinsics/thread.h"
#include "passes/lower/copies.h"
#include "passes/lower/fill.h"
#include "passes/lower/lower.h"
#include "plugin/shims/cfg.h"

// Returns the address of the cursor's slot, and moves it on.
static LLVMValueRef take_slot(Kernel *k, LLVMValueRef aref, LLVMValueRef cursor) {
  LLVMValueRef slot = aref_depth(aref) > 1 ? ir_read(k, cursor) : ir_i32(k, 0), next = ir_plus(k, slot, 1);
  LLVMBuildStore(k->builder, ir_select(k, ir_is(k, next, aref_depth(aref)), ir_i32(k, 0), next), cursor);
  return ir_add(k, ptx_shared_address(k, ir_number_attribute(k, aref, SLOTS_ATTRIBUTE)),
                ir_times(k, slot, slot_bytes(k, aref)));
}

static void fill(Kernel *k, LLVMValueRef tile, LLVMValueRef address) {
  if (op_of(tile) == OP_GATHER)
    (op_gathers_rows(tile) ? fill_by_rows : fill_by_threads)(k, tile, address);
  else
    (op_of(tile) == OP_TRANSPOSE ? fill_transposed : fill_by_copies)(k, tile, address);
}

static void lower_put(Kernel *k, LLVMValueRef aref, LLVMValueRef put, LLVMValueRef slot) {
  Values tiles = ir_arguments(k, put, 1);
  LIST_EACH (tile, tiles) fill(k, tile, ir_plus(k, slot, slot_offset(aref, at_tile)));
  ptx_cp_async_commit(k);
}

static void lower_get(Kernel *k, LLVMValueRef aref, LLVMValueRef get, LLVMValueRef slot) {
  Values tiles = ir_users(k, get);
  LIST_EACH (tile, tiles) {
    LLVMValueRef address = ir_plus(k, slot, slot_offset(aref, LLVMGetIndices(tile)[0]));
    ir_replace(tile, op_build(k, OP_SHARED_AT, LLVMTypeOf(tile), VALUES(address)));
  }
}

bool lower_woven_arefs(Kernel *k, Values arefs) {
  if (!ops_expect(k, ir_number_attribute(k, k->function, WOVEN_ATTRIBUTE), "tawa-lower-arefs",
                  "after tawa-weave"))
    return false;
  LIST_EACH (aref, arefs) {
    ir_before(k, aref);
    LLVMValueRef puts = ir_variable(k, ir_i32(k, 0), "put"), gets = ir_variable(k, ir_i32(k, 0), "get");
    Values users = ir_users(k, aref);
    LIST_EACH (user, users) {
      ir_before(k, user);
      if (op_of(user) == OP_AREF_PUT) lower_put(k, aref, user, take_slot(k, aref, puts));
      if (op_of(user) == OP_AREF_GET) lower_get(k, aref, user, take_slot(k, aref, gets));
    }
    // Not before, as the puts tell how large a slot is.
    LIST_EACH (user, users)
      if (op_of(user) == OP_AREF_PUT)
        erase_put(k, user);
      else
        LLVMInstructionEraseFromParent(user);
    LLVMInstructionEraseFromParent(aref);
  }
  cfg_promote_allocas(k->function);
  return true;
}
