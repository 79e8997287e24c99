#include "plugin/host/ptx.h"

#include "passes/raise/ir.h"
#include "passes/tile/budget.h"
#include "plugin/host/mend.h"
#include "plugin/kernel.h"
#include "plugin/shims/entry.h"
#include "plugin/shims/function.h"
#include "plugin/shims/module.h"
#include "plugin/shims/options.h"

#include <assert.h>
#include <string.h>

#define TRIPLE "nvptx64-nvidia-cuda"

// The lowerings leave code that is scheduled already. It needs folding, and little else of -O2.
static const char optimiser[] =
    "nvvm-reflect,always-inline,globaldce,"
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm),"
    "loop(loop-unroll-full),sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,adce,simplifycfg),"
    "globaldce";

LLVMTargetMachineRef ptx_create_machine(const Target *gpu) {
  // Clang and opt have both registered every target.
  LLVMTargetRef target = LLVMGetTargetFromName("nvptx64");
  assert(target);
  return LLVMCreateTargetMachine(target, TRIPLE, gpu->written_for, gpu->isa, LLVMCodeGenLevelDefault,
                                 LLVMRelocDefault, LLVMCodeModelDefault);
}

void ptx_set_target(LLVMModuleRef module) {
  LLVMTargetMachineRef machine = ptx_create_machine(targets);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetTarget(module, TRIPLE);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  LLVMDisposeTargetMachine(machine);
}

const char *ptx_identifier(Arena *arena, const char *name) {
  static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  char *text = ARENA_NEW(arena, char, 3 * strlen(name) + 3), *end = text;
  bool reserved =
      strcmp(name, "WARP_SZ") == 0 || strcmp(name, "function_name") == 0 || strcmp(name, "inlined_at") == 0;
  if (reserved || !*name || strcmp(name, "_") == 0 || (*name >= '0' && *name <= '9')) *end++ = 'k';
  for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
    if (strchr(allowed, *at)) {
      *end++ = (char)*at;
    } else {
      *end++ = '_';
      *end++ = "0123456789abcdef"[*at >> 4];
      *end++ = "0123456789abcdef"[*at & 15];
    }
  }
  return text;
}

static bool is_unresolved(LLVMValueRef function) {
  return LLVMIsDeclaration(function) && LLVMGetFirstUse(function) && !LLVMGetIntrinsicID(function);
}

static void link_libdevice(Kernel *k, LLVMModuleRef device) {
  bool needed = false;
  for (LLVMValueRef f = LLVMGetFirstFunction(device); f; f = LLVMGetNextFunction(f))
    needed |= is_unresolved(f) && has_prefix(f, "__nv_");
  const char *error = needed ? module_link_needed(k->arena, device, options().libdevice) : NULL;
  if (error)
    kernel_error(
        k, NULL,
        "cannot use libdevice at '%s': %s; set CUDA_HOME, or name it with -mllvm -tawa-libdevice=PATH",
        options().libdevice, error);
}

// A real call makes ptxas serialise the wgmma instructions round it.
static void inline_everywhere(Kernel *k, LLVMValueRef helper) {
  LLVMSetLinkage(helper, LLVMInternalLinkage);
  LLVMRemoveEnumAttributeAtIndex(helper, LLVMAttributeFunctionIndex, attribute_kind("noinline"));
  LLVMAddAttributeAtIndex(helper, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(k->context, attribute_kind("alwaysinline"), 0));
}

static void settle_functions(Kernel *k, LLVMModuleRef device) {
  for (LLVMValueRef f = LLVMGetFirstFunction(device); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f)) continue;
    if (!function_attribute(f, KERNEL_ATTRIBUTE)) {
      inline_everywhere(k, f);
      continue;
    }
    if (strcmp(value_name(f), ptx_identifier(k->arena, value_name(f))) != 0)
      kernel_error(k, NULL, "internal error: '%s' is no name for a PTX entry", value_name(f));
  }
}

// A custom list of passes may stop short, and the back end aborts on tile operations.
static void check_lowered(Kernel *k, LLVMModuleRef device) {
  for (LLVMValueRef f = LLVMGetFirstFunction(device); f && !k->failed; f = LLVMGetNextFunction(f))
    if (is_unresolved(f))
      kernel_error(k, LLVMGetUser(LLVMGetFirstUse(f)), "no pass has lowered this call to '%s'",
                   value_name(f));
  Functions kernels = module_kernels(k->arena, device);
  LIST_EACH (f, kernels)
    if (!k->failed && LLVMGetFunctionCallConv(f) != LLVMPTXKernelCallConv)
      kernel_error(k, NULL, "no pass has made '%s' a GPU entry point", value_name(f));
}

static const char *print(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine) {
  char *error;
  LLVMMemoryBufferRef buffer;
  // That pass takes a time quadratic in a block's addresses.
  if (module_emit(machine, device, OWN_LOADS_ATTRIBUTE, &error, &buffer)) {
    kernel_error(k, NULL, "internal error: NVPTX: %s", error);
    LLVMDisposeMessage(error);
    return NULL;
  }
  const char *ptx =
      arena_printf(k->arena, "%.*s", (int)LLVMGetBufferSize(buffer), LLVMGetBufferStart(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return ptx_mend(k->arena, ptx);
}

void ptx_finish(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine) {
  link_libdevice(k, device);
  settle_functions(k, device);
  if (k->failed) return;
  module_settle_debug_info(device);
  const char *error = run_passes(k->session, device, machine, optimiser);
  assert(!error);
  kernel_save_module(k, device, "optimised");
  check_lowered(k, device);
}

const char *ptx_emit(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine) {
  ptx_finish(k, device, machine);
  return k->failed ? NULL : print(k, device, machine);
}
