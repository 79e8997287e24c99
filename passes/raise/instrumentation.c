// Takes out of the device's copy what the host's flags have added to the C: sanitizers' checks, counters,
// hooks, and first values for variables. The host's copy of the loops keeps them all.
#include "passes/raise/ir.h"
#include "passes/support/inspect.h"
#include "plugin/shims/cfg.h"
#include "plugin/shims/function.h"

#include <string.h>

static bool is_call_of(LLVMValueRef instruction, const char *prefix) {
  return LLVMIsACallInst(instruction) && has_prefix(LLVMGetCalledValue(instruction), prefix);
}

static LLVMValueRef metadata(Kernel *k, LLVMValueRef instruction, const char *kind) {
  return LLVMGetMetadata(instruction, LLVMGetMDKindIDInContext(k->context, kind, strlen(kind)));
}

// Clang's checks branch to the rest of the code first, and to the report second.
static bool is_check(Kernel *k, LLVMValueRef branch) {
  if (!LLVMIsABranchInst(branch) || !LLVMIsConditional(branch) || !metadata(k, branch, "nosanitize"))
    return false;
  for (LLVMValueRef at = LLVMGetFirstInstruction(LLVMGetSuccessor(branch, 1)); at;
       at = LLVMGetNextInstruction(at))
    if (is_call_of(at, "__ubsan_handle_") || is_call_of(at, "llvm.ubsantrap")) return true;
  return false;
}

// Returns whether it was a sum, difference or product that also says whether it overflowed.
static bool uncheck_arithmetic(Kernel *k, LLVMValueRef call) {
  static const struct {
    const char *name;
    LLVMOpcode opcode;
    bool is_signed;
  } forms[] = {{"llvm.sadd.with", LLVMAdd, true}, {"llvm.uadd.with", LLVMAdd, false},
               {"llvm.ssub.with", LLVMSub, true}, {"llvm.usub.with", LLVMSub, false},
               {"llvm.smul.with", LLVMMul, true}, {"llvm.umul.with", LLVMMul, false}};
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    if (!is_call_of(call, forms[i].name) || !metadata(k, call, "nosanitize")) continue;
    ir_before(k, call);
    LLVMValueRef plain =
        LLVMBuildBinOp(k->builder, forms[i].opcode, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1), "");
    if (LLVMIsAInstruction(plain))
      LLVMSetNSW(plain, forms[i].is_signed && !function_attribute(k->function, WRAPS_ATTRIBUTE));
    Values parts = ir_users(k, call);
    LIST_EACH (part, parts) LLVMReplaceAllUsesWith(part, *LLVMGetIndices(part) ? ir_i1(k, false) : plain);
    return true;
  }
  return false;
}

// At -O0, -fprofile-generate has lowered its counters before any plugin runs.
static bool is_counter_update(LLVMValueRef instruction) {
  if (!LLVMIsAStoreInst(instruction) && !LLVMIsAAtomicRMWInst(instruction)) return false;
  LLVMValueRef address = LLVMGetOperand(instruction, LLVMIsAStoreInst(instruction) ? 1 : 0);
  if (LLVMIsAConstantExpr(address)) address = LLVMGetOperand(address, 0);
  return LLVMIsAGlobalVariable(address) && has_prefix(address, "__profc_");
}

static bool is_hook(LLVMValueRef instruction) {
  static const char *const hooks[] = {"llvm.instrprof.", "__llvm_profile_instrument_", "__cyg_profile_func_",
                                      "llvm.pseudoprobe"};
  for (size_t i = 0; i < COUNT_OF(hooks); i++)
    if (is_call_of(instruction, hooks[i])) return true;
  return is_counter_update(instruction);
}

// As -ftrivial-auto-var-init marks them.
static bool is_first_value(Kernel *k, LLVMValueRef instruction) {
  LLVMValueRef notes = metadata(k, instruction, "annotation");
  unsigned length = 0;
  const char *note = notes ? LLVMGetMDString(LLVMGetOperand(notes, 0), &length) : NULL;
  return note && length == strlen("auto-init") && memcmp(note, "auto-init", length) == 0;
}

// A pattern is written to a VLA by a loop of one block, which has its exit first.
static void leave_at_once(Kernel *k, LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  if (LLVMIsABranchInst(branch) && LLVMIsConditional(branch) && LLVMGetSuccessor(branch, 1) == block &&
      LLVMIsAPHINode(LLVMGetFirstInstruction(block)))
    LLVMSetCondition(branch, ir_i1(k, true));
}

static bool drop(Kernel *k, LLVMValueRef instruction) {
  if (is_check(k, instruction)) {
    LLVMSetCondition(instruction, ir_i1(k, true));
    return true;
  }
  if (is_first_value(k, instruction))
    leave_at_once(k, LLVMGetInstructionParent(instruction));
  else if (!is_hook(instruction))
    return uncheck_arithmetic(k, instruction);
  if (LLVMGetFirstUse(instruction))
    LLVMReplaceAllUsesWith(instruction, LLVMGetPoison(LLVMTypeOf(instruction)));
  LLVMInstructionEraseFromParent(instruction);
  return true;
}

void drop_instrumentation(Kernel *k, LLVMValueRef function) {
  bool dropped = false;
  Instructions all = instructions_of(k, function);
  LIST_EACH (instruction, all) dropped |= drop(k, instruction);
  if (!dropped) return;
  cfg_drop_dead_paths(function);
  // Checks take the addresses of variables, which would keep them out of registers.
  Kernel owner = *k;
  owner.function = function;
  run_llvm_passes(&owner, "adce");
}
