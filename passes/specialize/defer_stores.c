// tawa-defer-stores: a tile's result waits in registers, and goes out a panel at each step of the next tile's
// products, so the tensor cores do not stand still for it.
// Needs:  roles from tawa-split-warps, and one store that a resident block makes for every tile.
// Leaves: where there are registers, a store.panel in each step, a loop of them for what a short sum leaves, and the
//         store itself for a block's last tile, and for those that TMA cannot write.
#include "passes/lower/panels.h"
#include "passes/specialize/specialize.h"
#include "passes/tile/budget.h"
#include "passes/tile/grid.h"
#include "passes/tile/view.h"

#include <llvm-c/DebugInfo.h>

// For where the waiting tile goes, and for the addresses of its panels.
enum { PANEL_REGISTERS = 16 };

typedef struct Deferral {
  Kernel *k;
  LLVMValueRef store;
  LLVMBasicBlockRef preheader, header, latch; // of the loop over tiles
  Values releases;                            // the last of each step of products
  LLVMValueRef flush;                         // what follows the last product
  Values waiting;                             // the operands of the store before
  LLVMValueRef sent;                          // a variable: how many of its panels have gone
} Deferral;

// Bytes are taken apart for their staging before the steps begin, and then have a register each.
static bool has_room(Kernel *k, LLVMValueRef tile) {
  unsigned consumers = consumer_count(k);
  unsigned waiting =
      tile_registers(shape_of(tile), consumers) * (ir_bytes(shape_of(tile).element) == 1 ? 4 : 1);
  return peak_tile_registers(k) + waiting + SCALAR_REGISTERS + PANEL_REGISTERS <=
         consumer_register_limit(k, consumers);
}

// Each step must leave products in flight, or the tensor cores would wait for its panel too.
static void find_steps(Deferral *d, const CfgLoop *work) {
  Values waits = ops_in(d->k, OP_DOT_WAIT);
  LIST_EACH (wait, waits) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(wait);
    if (!cfg_loop_contains(work, block) || !ir_constant_operand(wait, 0)) continue;
    while (op_of(LLVMGetNextInstruction(wait)) == OP_AREF_CONSUMED) wait = LLVMGetNextInstruction(wait);
    LIST_PUSH(d->k->arena, d->releases, wait);
  }
  d->flush = LLVMGetFirstInstruction(LLVMGetInstructionParent(d->store));
  while (LLVMIsAPHINode(d->flush)) d->flush = LLVMGetNextInstruction(d->flush);
  for (LLVMValueRef at = d->flush; at != d->store; at = LLVMGetNextInstruction(at))
    if (op_is_dot(at) || op_of(at) == OP_DOT_WAIT || (op_of(at) == OP_AREF_CONSUMED && at == d->flush))
      d->flush = LLVMGetNextInstruction(at);
}

static bool match(Deferral *d) {
  Kernel *k = d->k;
  Cfg *cfg = cfg_analyse(k->function);
  LLVMBasicBlockRef block = LLVMGetInstructionParent(d->store);
  const CfgLoop *work = cfg_loop_of(cfg, block);
  if (work && grid_is_work_loop(k, cfg, work) && cfg_dominates(cfg, block, cfg_loop_latch(work))) {
    d->preheader = cfg_loop_preheader(work);
    d->header = cfg_loop_header(work);
    d->latch = cfg_loop_latch(work);
    find_steps(d, work);
  }
  cfg_dispose(cfg);
  return d->releases.count && LLVMIsConditional(LLVMGetBasicBlockTerminator(d->latch));
}

static void carry_operands(Deferral *d) {
  Kernel *k = d->k;
  LIST_PUSH(k->arena, d->waiting, LLVMGetOperand(d->store, 0));
  Values operands = ir_arguments(k, d->store, 1);
  LIST_EACH (operand, operands) {
    ir_before(k, LLVMGetBasicBlockTerminator(d->preheader));
    LLVMValueRef first = at_operand ? ir_i64(k, 0) : op_poison(k, LLVMTypeOf(operand));
    ir_before(k, LLVMGetFirstInstruction(d->header));
    LLVMValueRef phi = LLVMBuildPhi(k->builder, LLVMTypeOf(operand), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){first, operand}, (LLVMBasicBlockRef[]){d->preheader, d->latch}, 2);
    LIST_PUSH(k->arena, d->waiting, phi);
  }
}

static LLVMValueRef all_panels(const Deferral *d) {
  return ir_i32(d->k, stored_panels(shape_of(LLVMGetOperand(d->store, 1)), consumer_count(d->k)));
}

static void send_panel(const Deferral *d, LLVMValueRef panel) {
  Kernel *k = d->k;
  Values operands = {0};
  LIST_EACH (operand, d->waiting) {
    LIST_PUSH(k->arena, operands, operand);
    if (at_operand == 1) LIST_PUSH(k->arena, operands, panel);
  }
  LLVMSetCurrentDebugLocation2(k->builder, LLVMInstructionGetDebugLoc(d->store));
  LLVMValueRef call = op_build(k, OP_STORE_PANEL, ir_void(k), operands.items, operands.count);
  if (ir_number_attribute(k, d->store, TRANSPOSED_ATTRIBUTE))
    ir_set_number_attribute(k, call, TRANSPOSED_ATTRIBUTE, 1);
}

static void send_in_steps(const Deferral *d) {
  Kernel *k = d->k;
  LIST_EACH (release, d->releases) {
    ir_after(k, release);
    LLVMValueRef sent = ir_read(k, d->sent);
    Branch due = ir_if(k, ir_less(k, sent, all_panels(d)));
    send_panel(d, sent);
    LLVMBuildStore(k->builder, ir_plus(k, sent, 1), d->sent);
    ir_end_if(k, due);
  }
  ir_before(k, d->flush);
  Loop rest = ir_loop(k, ir_read(k, d->sent), all_panels(d), ir_i32(k, 1), "panel");
  send_panel(d, rest.index);
  ir_end_loop(k, &rest, NULL);
}

static void store_unless_deferred(const Deferral *d, LLVMValueRef back_edge) {
  Kernel *k = d->k;
  ir_before(k, back_edge);
  LLVMValueRef view = LLVMGetOperand(d->store, 0), again = LLVMGetCondition(back_edge);
  if (LLVMGetSuccessor(back_edge, 0) != d->header) again = LLVMBuildNot(k->builder, again, "");
  LLVMValueRef by_tma =
      ir_and(k, view_suits_tma(k, view),
             view_clips_exactly(k, view, ir_arguments(k, d->store, 2), op_stored_shape(k, d->store)));
  LLVMValueRef waits = ir_and(k, again, by_tma);
  LLVMBuildStore(k->builder, ir_select(k, waits, ir_i32(k, 0), all_panels(d)), d->sent);
  ir_if(k, LLVMBuildNot(k->builder, waits, ""));
  ir_move_before(k, d->store, LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(k->builder)));
}

bool defer_stores(Kernel *k) {
  Values stores = ops_in(k, OP_STORE);
  if (stores.count != 1 || k->clauses.no_overlap || op_find(k, OP_STORE_PANEL) || op_find(k, OP_SCATTER) ||
      op_find(k, OP_REDUCE) || op_find(k, OP_GATHER) ||
      !ops_expect(k, op_find(k, OP_CONSUMER) != NULL, "tawa-defer-stores", "after tawa-split-warps"))
    return false;
  Deferral d = {k, .store = stores.items[0]};
  if (LLVMGetNumArgOperands(d.store) != 2 + view_rank(LLVMGetOperand(d.store, 0)) ||
      !has_room(k, LLVMGetOperand(d.store, 1)))
    return false;
  cfg_simplify_loops(k->function);
  if (!match(&d)) return true;
  kernel_remark(k, d.store, "this store runs under the next tile's products");
  LLVMValueRef back_edge = LLVMGetBasicBlockTerminator(d.latch);
  carry_operands(&d);
  d.sent = ir_variable(k, all_panels(&d), "sent");
  send_in_steps(&d);
  store_unless_deferred(&d, back_edge);
  cfg_promote_allocas(k->function);
  return true;
}
