// Applies one pass to each kernel of a module, and checks what it is given and what it leaves.
#include "passes/specialize/restore.h"
#include "passes/tile/verify.h"
#include "plugin/history.h"
#include "plugin/kernel.h"
#include "plugin/order.h"
#include "plugin/parameters.h"

#include <llvm-c/Analysis.h>

// Our own invariants, beyond LLVM's. A broken one is reported with kernel_error.
static bool check_invariants(Kernel *k) {
  tile_verify(k);
  return false;
}

static bool for_each_kernel(Session *session, LLVMModuleRef module, PassFunction *run) {
  bool changed = false;
  Functions kernels = module_kernels(session->arena, module);
  LIST_EACH (function, kernels) {
    Kernel k = kernel_open(session, function);
    if (!k.failed) changed |= run(&k);
    kernel_close(&k);
  }
  return changed;
}

static void check_result(Kernel *k, const Pass *pass) {
  char *complaint;
  if (LLVMVerifyModule(k->module, LLVMReturnStatusAction, &complaint)) {
    kernel_error(k, NULL, "internal error: %s left invalid IR: %s", pass->name, complaint);
  } else {
    for_each_kernel(k->session, k->module, check_invariants);
    if (k->session->failed) kernel_error(k, NULL, "internal error: %s broke the rule above", pass->name);
  }
  LLVMDisposeMessage(complaint);
}

static bool settle_kernel(Kernel *k) {
  if (!history_is_readable(k->arena, k->module)) {
    kernel_error(k, NULL, "another version of Tawa saved this module; save it again");
    return false;
  }
  take_flags(k);
  if (k->failed) return false;
  HeldError fault = {0};
  if (k->session->outsiders) k->held = &fault;
  bool changed = history_is_kept(k->module) && restore_tile_ir(k);
  if (!k->failed) tile_verify(k);
  k->held = NULL;
  if (fault.text)
    kernel_error(k, fault.at,
                 "in this kernel LLVM's %s must run after tawa-lower-launch, as here it leaves %s",
                 k->session->outsiders, fault.text);
  return changed;
}

// What the default list has right by construction. Returns whether the IR changed.
static bool settle_input(Session *session, LLVMModuleRef module) {
  bool changed = for_each_kernel(session, module, settle_kernel);
  session->outsiders = NULL;
  return changed;
}

static void admit(Session *session, const Pass *pass, const char *parameters, LLVMModuleRef module) {
  const char *clauses = NULL;
  Functions kernels = module_kernels(session->arena, module);
  LIST_EACH (function, kernels) {
    if (session->failed) return;
    Kernel k = kernel_open(session, function);
    check_order(&k, pass);
    if (!k.failed && *parameters) clauses = take_parameters(&k, pass, parameters);
    kernel_close(&k);
  }
  session->parameters = clauses;
}

bool run_pass(Session *session, const Pass *pass, const char *parameters, LLVMModuleRef module) {
  if (session->failed) return false;
  bool changed = !session->trusted && settle_input(session, module);
  if (!session->trusted) admit(session, pass, parameters, module);
  if (session->failed || !pass->run) return changed;
  changed |= for_each_kernel(session, module, pass->run);
  session->parameters = NULL;
  Functions kernels = module_kernels(session->arena, module);
  if (session->failed || !kernels.count) return changed;

  history_add_pass(module, pass->name);
  if (pass->replaces) history_add_pass(module, pass->replaces);
  Kernel k = kernel_open(session, kernels.items[0]);
  kernel_save_module(&k, module, pass->name);
  if (changed) check_result(&k, pass);
  kernel_close(&k);
  return changed;
}

void end_of_passes(Session *session, LLVMModuleRef module) {
  settle_input(session, module);
  if (!session->failed) for_each_kernel(session, module, check_complete);
  session->trusted = !session->failed;
}
