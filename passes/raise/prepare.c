// tawa-prepare: makes the kernel one function in SSA form, the same whatever the host's flags.
// Needs:  Clang's output, before any optimisation.
// Leaves: no calls to functions with bodies, no hints, libm as intrinsics where LLVM has them, and simplified
//         loops in LCSSA form. No load or store runs where it did not before.
#include "passes/cuda/cuda.h"
#include "passes/raise/ir.h"
#include "passes/raise/order.h"
#include "passes/raise/raise.h"
#include "passes/support/fp8.h"
#include "passes/support/map.h"
#include "plugin/shims/cfg.h"
#include "plugin/shims/inline.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 50000, MAX_CALL_DEPTH = 64 };

static LLVMValueRef helper_called_by(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  bool has_body = callee && LLVMIsAFunction(callee) && !LLVMIsDeclaration(callee);
  return has_body && LLVMGetCalledFunctionType(instruction) == LLVMGlobalGetValueType(callee) ? callee : NULL;
}

static bool calls(Kernel *k, LLVMValueRef from, LLVMValueRef target, Map *visited) {
  if (map_get(visited, from)) return false;
  map_put(k->arena, visited, from, from);
  Instructions all = instructions_of(k, from);
  LIST_EACH (instruction, all) {
    LLVMValueRef callee = helper_called_by(instruction);
    if (callee && (callee == target || calls(k, callee, target, visited))) return true;
  }
  return false;
}

// Inlines the calls that are there now, and returns whether there were any.
static bool inline_helpers(Kernel *k, unsigned depth) {
  Instructions all = instructions_of(k, k->function);
  Map checked = {0};
  unsigned size = all.count;
  LIST_EACH (call, all) {
    LLVMValueRef callee = k->failed ? NULL : helper_called_by(call);
    if (!callee) continue;
    size += instructions_of(k, callee).count;
    if (!map_get(&checked, callee) && calls(k, callee, callee, &(Map){0}))
      kernel_error(k, call, "'%s' is recursive, which a kernel cannot be; write it as a loop",
                   readable_name(k, callee));
    else if (size > MAX_INSTRUCTIONS || depth > MAX_CALL_DEPTH)
      kernel_error(k, call,
                   "inlining '%s' takes the kernel past %d instructions or %d nested calls; use loops in "
                   "place of repeated calls, or split the kernel",
                   readable_name(k, callee), MAX_INSTRUCTIONS, MAX_CALL_DEPTH);
    else if (LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)))
      kernel_error(k, call, "'%s' takes '...', which a kernel's helpers cannot; name each of its parameters",
                   readable_name(k, callee));
    else if (!inline_call(call))
      kernel_error(k, call, "'%s' cannot be inlined into a kernel; write its work out in plain loops",
                   readable_name(k, callee));
    map_put(k->arena, &checked, callee, callee);
  }
  return checked.count && !k->failed;
}

// Clang chooses between `expf` and `llvm.exp` by whether errno is set.
static void use_intrinsic(Kernel *k, LLVMValueRef call) {
  LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, attribute_kind("nobuiltin"));
  LLVMTypeRef type = LLVMTypeOf(call);
  const char *libm = value_name(LLVMGetCalledValue(call));
  int length = (int)strlen(libm) - (LLVMGetTypeKind(type) == LLVMFloatTypeKind);
  const char *name = arena_printf(k->arena, "llvm.%.*s", length, libm);
  if (strcmp(name, "llvm.fmax") == 0) name = "llvm.maxnum";
  if (strcmp(name, "llvm.fmin") == 0) name = "llvm.minnum";
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMTypeOf(LLVMGetOperand(call, i)) != type) return;
  if (id && LLVMIntrinsicGetType(k->context, id, &type, 1) == LLVMGetCalledFunctionType(call))
    LLVMSetOperand(call, LLVMGetNumArgOperands(call), LLVMGetIntrinsicDeclaration(k->module, id, &type, 1));
}

// Assigning a one-byte structure, such as an 8-bit float, is a load and a store like any other.
static void move_byte(Kernel *k, LLVMValueRef call, CallKind kind) {
  LLVMValueRef size = LLVMGetOperand(call, 2), byte = LLVMGetOperand(call, 1);
  if (!LLVMIsAIntrinsicInst(call) || !LLVMIsAConstantInt(size) || LLVMConstIntGetZExtValue(size) != 1 ||
      !LLVMIsNull(LLVMGetOperand(call, 3)))
    return;
  LLVMPositionBuilderBefore(k->builder, call);
  LLVMSetCurrentDebugLocation2(k->builder, LLVMInstructionGetDebugLoc(call));
  if (kind == CALL_COPY) byte = LLVMBuildLoad2(k->builder, LLVMInt8TypeInContext(k->context), byte, "");
  LLVMBuildStore(k->builder, byte, LLVMGetOperand(call, 0));
  LLVMInstructionEraseFromParent(call);
}

static bool is_sincos(Kernel *k, LLVMValueRef call) {
  const char *name = LLVMIsACallInst(call) ? value_name(LLVMGetCalledValue(call)) : "";
  if (strncmp(name, "llvm.sincos.", strlen("llvm.sincos.")) == 0) return true;
  if ((strcmp(name, "sincosf") != 0 && strcmp(name, "sincos") != 0) ||
      !LLVMIsAFunction(LLVMGetCalledValue(call)) || helper_called_by(call))
    return false;
  LLVMTypeRef pointer = LLVMPointerTypeInContext(k->context, 0);
  LLVMTypeRef real = (name[strlen("sincos")] ? LLVMFloatTypeInContext : LLVMDoubleTypeInContext)(k->context);
  return LLVMGetCalledFunctionType(call) == LLVMFunctionType(LLVMVoidTypeInContext(k->context),
                                                             (LLVMTypeRef[]){real, pointer, pointer}, 3,
                                                             false);
}

// A formula's nodes have one result each. The intrinsic gives a pair, and the function stores through
// pointers.
static void split_sincos(Kernel *k, LLVMValueRef call) {
  LLVMValueRef angle = LLVMGetOperand(call, 0),
               pair = LLVMIsAIntrinsicInst(call) ? LLVMGetPoison(LLVMTypeOf(call)) : NULL;
  LLVMTypeRef type = LLVMTypeOf(angle);
  LLVMPositionBuilderBefore(k->builder, call);
  LLVMSetCurrentDebugLocation2(k->builder, LLVMInstructionGetDebugLoc(call));
  for (unsigned i = 0; i < 2; i++) {
    const char *name = i ? "llvm.cos" : "llvm.sin";
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(k->module, LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);
    LLVMValueRef value =
        LLVMBuildCall2(k->builder, LLVMGlobalGetValueType(function), function, &angle, 1, "");
    if (pair)
      pair = LLVMBuildInsertValue(k->builder, pair, value, i, "");
    else
      LLVMBuildStore(k->builder, value, LLVMGetOperand(call, i + 1));
  }
  if (pair) LLVMReplaceAllUsesWith(call, pair);
  LLVMInstructionEraseFromParent(call);
}

static void tidy_calls(Kernel *k) {
  Instructions all = instructions_of(k, k->function);
  LIST_EACH (call, all) {
    if (is_sincos(k, call)) {
      split_sincos(k, call);
      continue;
    }
    CallKind kind = call_kind(call);
    if (kind == CALL_PURE && !LLVMIsAIntrinsicInst(call)) use_intrinsic(k, call);
    if (kind == CALL_COPY || kind == CALL_FILL) move_byte(k, call, kind);
    if (kind != CALL_HINT) continue;
    if (LLVMGetFirstUse(call)) LLVMReplaceAllUsesWith(call, LLVMGetPoison(LLVMTypeOf(call)));
    LLVMInstructionEraseFromParent(call);
  }
}

// The pragma grants it, and the runtime checks it.
static void declare_arguments_apart(Kernel *k) {
  LLVMAttributeRef noalias = LLVMCreateEnumAttribute(k->context, attribute_kind("noalias"), 0);
  for (unsigned i = 0; i < LLVMCountParams(k->function); i++)
    if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(k->function, i))) == LLVMPointerTypeKind)
      LLVMAddAttributeAtIndex(k->function, i + 1, noalias);
}

static void undo_host_flags(Kernel *k) {
  for (LLVMValueRef f = LLVMGetFirstFunction(k->module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f)) continue;
    cfg_drop_unwinding(f); // the survey refuses whatever might throw
    drop_instrumentation(k, f);
    restore_builtins(k, f);
  }
}

bool prepare_kernel(Kernel *k) {
  restore_names(k); // first, as it counts on Clang's blocks and temporaries
  undo_host_flags(k);
  define_cuda_library(k);
  fp8_recognise(k);
  LLVMRemoveEnumAttributeAtIndex(k->function, LLVMAttributeFunctionIndex, attribute_kind("optnone"));
  // A helper that is passed as a pointer shows only once its caller's variables are in registers.
  unsigned depth = 0;
  do {
    while (inline_helpers(k, depth)) depth++;
    if (k->failed) return true;
    tidy_calls(k);
    drop_assumptions(k->function);
    // One latch for each loop first: once there are phis, LLVM would take a `continue` for an inner loop.
    run_llvm_passes(k, "loop-simplify,sroa<preserve-cfg>");
  } while (inline_helpers(k, depth++));
  if (k->failed) return true;
  // Jump threading undoes the switches that lead a `break` past the ends of lifetimes.
  run_llvm_passes(
      k, "lower-expect,lower-constant-intrinsics,scalarizer<load-store>,instsimplify,jump-threading");
  retype_halves(k);
  note_order_of_accesses(k);
  declare_arguments_apart(k);
  // In `if (x[j] > top) top = x[j]`, both loads must be one value.
  run_llvm_passes(k, "early-cse<memssa>,instsimplify,adce");
  cfg_simplify_loops(k->function);
  return true;
}
