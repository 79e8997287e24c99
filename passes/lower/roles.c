// tawa-lower-roles: the first warp group produces, and hands its spare registers to the consumers.
// Needs:  the role markers, with the arefs and tiles already lowered.
// Leaves: a test of the warp's index for tawa.is_producer, and a setmaxnreg in place of each marker.
#include "intrinsics/thread.h"
#include "passes/lower/lower.h"
#include "plugin/shims/cfg.h"

Values role_exits(Kernel *k, TileOp marker) {
  Values returns = ir_returns(k), exits = {0};
  LLVMBasicBlockRef start = LLVMGetInstructionParent(op_find(k, marker));
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (exit, returns)
    if (cfg_dominates(cfg, start, LLVMGetInstructionParent(exit))) LIST_PUSH(k->arena, exits, exit);
  cfg_dispose(cfg);
  return exits;
}

static void start_role(Kernel *k, TileOp op, const char *registers_attribute, unsigned first_group,
                       unsigned groups) {
  LLVMValueRef marker = op_find(k, op);
  unsigned registers = ir_number_attribute(k, k->function, registers_attribute);
  unsigned at_entry = entry_registers(k, consumer_count(k));
  ir_before(k, marker);
  ptx_comment(k, arena_printf(k->arena, "tawa.role name=%s first_warp=%u warps=%u", op_info(op)->name,
                              first_group * GROUP_WARPS, groups * GROUP_WARPS));
  if (producer_count(k) && registers != at_entry) ptx_setmaxnreg(k, registers > at_entry, registers);
  LLVMInstructionEraseFromParent(marker);
}

// A block that collects nothing must not end the grid before the one beside it has ended.
static void join_stream(Kernel *k) {
  ptx_join_stream(k);
  Values exits = role_exits(k, OP_CONSUMER);
  LIST_EACH (exit, exits) {
    ir_before(k, exit);
    ptx_await_stream(k);
  }
}

// Launching the kernel and making its barriers overlap the end of the one before, unless it loads by then.
static void follow_stream(Kernel *k, LLVMValueRef roles_part) {
  Values all = ir_instructions(k);
  unsigned first = 0;
  while (all.items[first] != roles_part && !LLVMIsALoadInst(all.items[first])) first++;
  if (all.items[first] == roles_part)
    ir_before(k, roles_part);
  else
    ir_at_entry(k);
  if (ir_number_attribute(k, k->function, JOINS_ATTRIBUTE))
    join_stream(k);
  else
    (ir_number_attribute(k, k->function, LEADS_ATTRIBUTE) ? ptx_lead_stream : ptx_follow_stream)(k);
  ir_set_number_attribute(k, k->function, STARTS_EARLY_ATTRIBUTE, 1);
}

bool lower_roles(Kernel *k) {
  if (!op_find(k, OP_CONSUMER)) return false;
  if (!ops_expect(k, is_allocated(k) && !op_find(k, OP_AREF_CREATE) && !ops_have_tiles(k), "tawa-lower-roles",
                  "after tawa-lower-arefs and tawa-lower-tiles"))
    return false;
  LLVMValueRef test = op_find(k, OP_IS_PRODUCER);
  follow_stream(k, test ? test : op_find(k, OP_CONSUMER));
  if (test) {
    ir_before(k, test);
    ir_replace(test, ir_less(k, ptx_warp(k), ir_i32(k, GROUP_WARPS)));
    start_role(k, OP_PRODUCER, PRODUCER_REGISTERS_ATTRIBUTE, 0, 1);
  }
  start_role(k, OP_CONSUMER, CONSUMER_REGISTERS_ATTRIBUTE, producer_count(k), consumer_count(k));
  return true;
}
