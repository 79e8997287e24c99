// A division by a size takes dozens of instructions, as does a count of tiles, and the result takes registers
// in every role. What the runtime works out arrives as a parameter, which takes neither.
#include "passes/lower/lower.h"
#include "passes/plan/launch.h"

typedef struct Finder {
  Map fixed; // the set of instructions that the arguments alone decide
  Map dear;  // those of them that take a division or the count of tiles to compute
} Finder;

static bool divides_by_a_size(LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  return (opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem) &&
         !LLVMIsAConstant(LLVMGetOperand(instruction, 1));
}

// The grid's arithmetic takes 32 bits.
static bool is_count(LLVMValueRef instruction) {
  LLVMValueRef wide = LLVMIsATruncInst(instruction) ? LLVMGetOperand(instruction, 0) : NULL;
  for (LLVMUseRef use = wide ? LLVMGetFirstUse(wide) : NULL; use; use = LLVMGetNextUse(use))
    if (op_of(LLVMGetUser(use)) == OP_LAUNCH) return true;
  return false;
}

static void classify(Kernel *k, Finder *f, LLVMValueRef instruction) {
  bool is_dear = divides_by_a_size(instruction) || is_count(instruction);
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (LLVMIsAInstruction(operand) && !map_get(&f->fixed, operand)) return;
    is_dear = is_dear || map_get(&f->dear, operand);
  }
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(instruction));
  if (kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind) return;
  map_put(k->arena, &f->fixed, instruction, instruction);
  if (is_dear) map_put(k->arena, &f->dear, instruction, instruction);
}

// Operations only describe the launch by now.
static bool is_used_by_threads(Kernel *k, const Finder *f, LLVMValueRef value) {
  Values users = ir_users(k, value);
  LIST_EACH (user, users)
    if (!op_of(user) && !map_get(&f->fixed, user)) return true;
  return false;
}

Values find_quotients(Kernel *k) {
  Finder f = {0};
  Values all = plan_evaluable(k), found = {0};
  LIST_EACH (instruction, all) classify(k, &f, instruction);
  LIST_EACH (instruction, all)
    if (map_get(&f.dear, instruction) && is_used_by_threads(k, &f, instruction))
      LIST_PUSH(k->arena, found, instruction);
  return found;
}
