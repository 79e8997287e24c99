// tawa: the host pass. Each kernel goes its own way to a cubin, in a device module of its own.
#include "passes/plan/plan.h"
#include "passes/raise/ir.h"
#include "plugin/cuda/cuda.h"
#include "plugin/host/host.h"
#include "plugin/host/load.h"
#include "plugin/host/ptx.h"
#include "plugin/host/stub.h"
#include "plugin/kernel.h"
#include "plugin/shims/annotations.h"
#include "plugin/shims/entry.h"
#include "plugin/shims/function.h"
#include "plugin/shims/module.h"
#include "plugin/shims/options.h"
#include "plugin/tune/candidates.h"

typedef struct Job {
  Session session;
  Kernel kernel;
  Slots slots;
  Compiled compiled;
  LLVMValueRef loops;
} Job;

static bool going_well(const Kernel *k) { return !k->failed && !k->session->failed; }

static void lower(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine) {
  const char *custom = options().passes;
  k->session->trusted = !*custom;
  const char *error = run_passes(k->session, device, machine, *custom ? custom : default_pipeline(k->arena));
  if (error) kernel_error(k, NULL, "-tawa-passes: %s", error);
  if (*custom && going_well(k)) end_of_passes(k->session, device);
}

static Compiled generate(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine) {
  Compiled compiled = {.plan = plan_text(k->arena, device)};
  if (!compiled.plan) {
    kernel_error(k, NULL, "the passes made no launch plan for '%s'; the default list is %s", kernel_name(k),
                 default_pipeline(k->arena));
    return compiled;
  }
  kernel_save(k, "plan", compiled.plan);
  compiled.ptx = ptx_emit(k, device, machine);
  if (!compiled.ptx) return compiled;
  const char *assembled = ptx_for_target(k, compiled.ptx);
  kernel_save(k, "ptx", assembled);
  compiled.cubin = ptx_assemble(k, assembled, &compiled.log);
  return compiled;
}

LLVMModuleRef device_module(Kernel *k, const char *more_clauses) {
  LLVMValueRef copy = module_clone_for(k->function);
  LLVMModuleRef device = LLVMGetGlobalParent(copy);
  function_set_attribute(copy, TARGET_ATTRIBUTE, arena_printf(k->arena, "target(%s)", target_of(k)->name));
  if (*more_clauses)
    function_set_attribute(
        copy, KERNEL_ATTRIBUTE,
        arena_printf(k->arena, "%s %s", function_attribute(copy, KERNEL_ATTRIBUTE), more_clauses));
  extract_kernels(k->session, device, value_name(k->function));
  return device;
}

Compiled compile_with(Kernel *k, const char *more_clauses) {
  Compiled compiled = {0};
  LLVMModuleRef device = device_module(k, more_clauses);
  LLVMTargetMachineRef machine = ptx_create_machine(target_of(k));
  kernel_save_module(k, device, "tawa-extract");
  if (going_well(k)) lower(k, device, machine);
  if (going_well(k)) compiled = generate(k, device, machine);
  LLVMDisposeTargetMachine(machine);
  LLVMDisposeModule(device);
  return compiled;
}

static Compiled compile_for_target(Kernel *k) {
  const char *name = ptx_identifier(k->arena, value_name(k->function));
  k->session->name =
      target_of(k) == targets ? name : arena_printf(k->arena, "%s.%s", name, target_of(k)->name);
  k->session->passes_run = 0;
  bool is_saved = *options().load;
  Compiled compiled = is_saved ? load_compiled(k) : compile_with(k, "");
  if (going_well(k) && k->clauses.tune > 1 && !is_saved) add_candidates(k, &compiled);
  compiled.target = target_of(k);
  return compiled;
}

Compiled compile_kernel(Kernel *k) {
  Compiled first = compile_for_target(k), all = first;
  if (k->clauses.targets <= 1) return first;
  LIST_PUSH(k->arena, all.builds, first);
  while (going_well(k) && (k->clauses.targets &= k->clauses.targets - 1))
    LIST_PUSH(k->arena, all.builds, compile_for_target(k));
  return all;
}

static void start(Job *job, Arena *arena, LLVMValueRef function) {
  job->session.arena = arena;
  job->kernel = kernel_open(&job->session, function);
  Kernel *k = &job->kernel;
  if (LLVMPointerSize(LLVMGetModuleDataLayout(k->module)) != sizeof(uint64_t))
    kernel_error(k, NULL, "kernels need a host with 64-bit pointers");
  job->slots = slots_of(k);
  if (going_well(k)) job->compiled = compile_kernel(k);
  if (going_well(k)) job->loops = build_loops(k, job->slots);
}

bool compile_kernels(LLVMModuleRef module) {
  bool changed = unpack_annotations(module);
  Arena *arena = arena_create();
  changed |= split_off_global_kernels(arena, module);
  Functions kernels = module_kernels(arena, module);
  Job *jobs = ARENA_NEW(arena, Job, kernels.count);
  // One kernel may call another, so every body is read before any is replaced.
  for (unsigned i = 0; i < kernels.count; i++) start(&jobs[i], arena, kernels.items[i]);
  for (Job *job = jobs; job < jobs + kernels.count; job++) {
    if (job->loops) build_stub(&job->kernel, job->slots, &job->compiled, job->loops);
    kernel_close(&job->kernel);
  }
  arena_destroy(arena);
  return changed || kernels.count;
}
