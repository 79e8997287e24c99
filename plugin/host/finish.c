// tawa-finish<FILE>: what Clang does between the list of passes and the back end, for a run by hand.
// Needs:  a lowered device module of one kernel.
// Leaves: a module for llc, with libdevice inlined; the plan in FILE.
#include "passes/plan/plan.h"
#include "plugin/host/host.h"
#include "plugin/host/ptx.h"
#include "plugin/kernel.h"
#include "plugin/shims/diagnostics.h"
#include "plugin/shims/function.h"

#include <string.h>

static bool is_one_kernel(Kernel *k, Functions entries) {
  LIST_EACH (entry, entries) {
    Kernel other = *k;
    other.function = entry;
    if (strcmp(kernel_name(&other), kernel_name(k)) != 0) return false;
  }
  return true;
}

static void write_plan(Kernel *k, const char *path) {
  const char *plan = plan_text(k->arena, k->module);
  const char *error = plan ? write_file(k->arena, path, plan) : "the passes made none";
  if (error) kernel_error(k, NULL, "tawa-finish cannot write the plan to '%s': %s", path, error);
}

bool finish_module(Session *session, LLVMModuleRef module, const char *plan_path) {
  Functions entries = module_kernels(session->arena, module);
  if (!entries.count) {
    diagnose(LLVMGetModuleContext(module), NULL, SEVERITY_ERROR, (Place){0}, "the module has no kernel");
    session->failed = true;
  }
  if (!session->failed) end_of_passes(session, module);
  if (session->failed) return false;
  Kernel k = kernel_open(session, entries.items[0]);
  if (!*plan_path)
    kernel_error(&k, NULL, "tawa-finish takes the path of the plan, as in tawa-finish<out/%s.plan>",
                 kernel_name(&k));
  else if (!is_one_kernel(&k, entries))
    kernel_error(&k, NULL, "a plan describes one kernel; choose it with tawa-extract<NAME>");
  LLVMTargetMachineRef machine = ptx_create_machine(target_of(&k));
  if (!k.failed) ptx_finish(&k, module, machine);
  LLVMDisposeTargetMachine(machine);
  if (!k.failed) write_plan(&k, plan_path);
  kernel_close(&k);
  session->trusted = false;
  return true;
}
