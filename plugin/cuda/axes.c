// Finds what a kernel's indices stand for. Each rewrite keeps the set of iterations, given what the Axis
// asks.
#include "passes/raise/ir.h"
#include "passes/support/inspect.h"
#include "plugin/cuda/strides.h"
#include "plugin/shims/function.h"

#include <assert.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <math.h>

static void run_stock_passes(LLVMValueRef function, const char *passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPassesOnFunction(function, passes, NULL, options);
  assert(!error);
  LLVMDisposePassBuilderOptions(options);
}

static void set_to_zero(Kernel *k, Builtin index, unsigned axis) {
  LLVMReplaceAllUsesWith(builtin_of(k->function, index, axis), ir_i32(k, 0));
}

// Shows LLVM that a parameter lies in [least, least + 1024).
static void confine(Kernel *k, LLVMValueRef parameter, int64_t least) {
  LLVMValueRef masked = ir_and(k, parameter, ir_i32(k, MAX_BLOCK_THREADS - 1));
  LLVMReplaceAllUsesWith(parameter, LLVMBuildAdd(k->builder, masked, ir_i32(k, least), ""));
  LLVMSetOperand(masked, 0, parameter);
}

static bool writes_outside(LLVMValueRef at) {
  bool is_bulk = call_kind(at) == CALL_FILL || call_kind(at) == CALL_COPY;
  if (!is_bulk && !LLVMIsAStoreInst(at)) return LLVMIsACallInst(at) && call_kind(at) == CALL_UNKNOWN;
  LLVMValueRef address = LLVMGetOperand(at, !is_bulk);
  while (LLVMIsAGetElementPtrInst(address)) address = LLVMGetOperand(address, 0);
  return !LLVMIsAAllocaInst(address);
}

// As after `if (threadIdx.x) return`, however that is spelt.
static bool only_first_thread_writes(Kernel *k, unsigned axis) {
  LLVMValueRef others = clone_as_helper(k->function);
  LLVMPositionBuilderBefore(k->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(others)));
  LLVMSetCurrentDebugLocation2(k->builder, NULL);
  for (unsigned i = 0; i < AXES; i++) {
    confine(k, builtin_of(others, THREAD_IDX, i), i == axis);
    confine(k, builtin_of(others, BLOCK_DIM, i), 1);
  }
  run_stock_passes(others, "instcombine<no-verify-fixpoint>,correlated-propagation,simplifycfg");
  Instructions all = instructions_of(k, others);
  bool writes = false;
  LIST_EACH (at, all) writes |= writes_outside(at);
  LLVMDeleteFunction(others);
  return !writes;
}

// `blockIdx.x * 16 + threadIdx.x` is written for 16 threads, and `blockIdx.y * 32 + threadIdx.x / 32` for
// 1024.
static uint32_t guess_block(Kernel *k, unsigned axis) {
  Forms forms = find_forms(k, axis, 0, true);
  LIST_EACH (escape, forms.escapes) {
    double threads = escape.form.of[TERM_BLOCK] / escape.form.of[TERM_THREAD], whole = round(threads);
    if (whole >= 1 && whole <= MAX_BLOCK_THREADS && fabs(threads - whole) < 1e-6) return (uint32_t)whole;
  }
  return 0;
}

static bool is_only_global(const Forms *forms) {
  LIST_EACH (escape, forms->escapes)
    if (!form_is_global(forms, escape.form)) return false;
  return forms->escapes.count;
}

static Axis simplify_axis(Kernel *k, unsigned axis) {
  if (LLVMGetFirstUse(builtin_of(k->function, THREAD_IDX, axis)) && only_first_thread_writes(k, axis))
    set_to_zero(k, THREAD_IDX, axis);
  Axis result = {.block = guess_block(k, axis), .widest = INT32_MAX};
  static const unsigned shared_out[] = {TERM_BLOCK | TERM_THREAD, TERM_BLOCK, TERM_THREAD};
  for (size_t i = 0; i < COUNT_OF(shared_out); i++) {
    Forms forms = find_forms(k, axis, result.block, false);
    uint32_t step = close_up_strides(k, &forms, shared_out[i]);
    if (!step) continue;
    if (INT32_MAX / step < result.widest) result.widest = INT32_MAX / step;
    if (shared_out[i] & TERM_BLOCK) set_to_zero(k, BLOCK_IDX, axis);
    if (shared_out[i] & TERM_THREAD) set_to_zero(k, THREAD_IDX, axis);
  }
  Forms forms = find_forms(k, axis, result.block, false);
  result.is_merged = is_only_global(&forms);
  if (result.is_merged) set_to_zero(k, BLOCK_IDX, axis);
  return result;
}

// The variables are under 2^31, and the raiser knows a loop's signed value best.
static void widen_as_signed(Kernel *k, LLVMValueRef variable) {
  Values users = ir_users(k, variable);
  LIST_EACH (user, users) {
    if (!LLVMIsAZExtInst(user)) continue;
    ir_before(k, user);
    ir_replace(user, LLVMBuildSExt(k->builder, variable, LLVMTypeOf(user), ""));
  }
}

void simplify_axes(Kernel *k, Axis *axes) {
  for (unsigned axis = 0; axis < AXES; axis++) axes[axis] = simplify_axis(k, axis);
  run_stock_passes(k->function, "instsimplify");
  for (Builtin builtin = 0; builtin < BUILTIN_COUNT; builtin++)
    for (unsigned axis = 0; axis < AXES; axis++) widen_as_signed(k, builtin_of(k->function, builtin, axis));
}
