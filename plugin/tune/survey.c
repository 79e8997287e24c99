#include "plugin/tune/survey.h"

#include "passes/raise/ir.h"
#include "plugin/clauses.h"
#include "plugin/host/ptx.h"
#include "plugin/host/stub.h"
#include "plugin/kernel.h"
#include "plugin/shims/entry.h"
#include "plugin/shims/function.h"

Kernel quiet_kernel(const Kernel *k) {
  Kernel quiet = *k;
  quiet.session = ARENA_NEW(k->arena, Session, 1);
  *quiet.session = (Session){.arena = k->arena, .is_quiet = true, .trusted = true};
  return quiet;
}

bool has_failed(const Kernel *quiet) { return quiet->failed || quiet->session->failed; }

static void look_at(Kernel *k, LLVMValueRef function, Survey *survey) {
  Kernel part = kernel_open(k->session, function);
  Sketch sketch = read_sketch(&part);
  if (sketch.columns > survey->sketch.columns) {
    Clauses all = k->clauses;
    clauses_parse(k->arena, DIRECTIVE_KERNEL, function_attribute(function, KERNEL_ATTRIBUTE), &all);
    *survey = (Survey){survey->clauses, sketch, cost_of(&part),
                       arena_printf(k->arena, "%s", value_name(function)), all.given};
  }
  kernel_close(&part);
}

Survey survey_with(Kernel *k, const char *clauses) {
  Survey survey = {.clauses = clauses};
  Kernel quiet = quiet_kernel(k);
  LLVMModuleRef device = device_module(&quiet, clauses);
  if (!has_failed(&quiet)) {
    function_set_attribute(module_kernels(k->arena, device).items[0], WANTS_SKETCH_ATTRIBUTE, "");
    LLVMTargetMachineRef machine = ptx_create_machine(target_of(k));
    run_passes(quiet.session, device, machine, "tawa-prepare,tawa-tile");
    LLVMDisposeTargetMachine(machine);
  }
  Functions parts = has_failed(&quiet) ? (Functions){0} : module_kernels(k->arena, device);
  LIST_EACH (function, parts) look_at(&quiet, function, &survey);
  LLVMDisposeModule(device);
  return survey;
}
