#include "passes/specialize/invariants.h"

#include "passes/support/inspect.h"
#include "plugin/shims/cfg.h"

static bool is_arithmetic(LLVMValueRef instruction) {
  return LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction) || LLVMIsACmpInst(instruction) ||
         LLVMIsASelectInst(instruction) || LLVMIsAGetElementPtrInst(instruction);
}

static bool needs_any_under(const Cfg *cfg, LLVMBasicBlockRef start, LLVMValueRef instruction) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (LLVMIsAInstruction(operand) && cfg_dominates(cfg, start, LLVMGetInstructionParent(operand)))
      return true;
  }
  return false;
}

// The branches that it leaves behind may be all that kept its divisor from zero.
static void guard_division(Kernel *k, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode != LLVMSDiv && opcode != LLVMUDiv && opcode != LLVMSRem && opcode != LLVMURem) return;
  LLVMValueRef divisor = LLVMGetOperand(instruction, 1);
  ir_before(k, instruction);
  LLVMSetOperand(instruction, 1, ir_select(k, ir_is(k, divisor, 0), ir_like(divisor, 1), divisor));
}

void hoist_invariants(Kernel *k, LLVMBasicBlockRef start) {
  Values all = ir_instructions(k);
  Cfg *cfg = cfg_analyse(k->function);
  LIST_EACH (instruction, all) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    if (!cfg_dominates(cfg, start, block) || !is_arithmetic(instruction) ||
        needs_any_under(cfg, start, instruction))
      continue;
    ir_move_before(k, instruction, LLVMGetBasicBlockTerminator(cfg_dominator(cfg, start)));
    if (!cfg_post_dominates(cfg, block, start)) guard_division(k, instruction);
  }
  cfg_dispose(cfg);
}
