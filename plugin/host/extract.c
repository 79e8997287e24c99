// tawa-extract: makes a device module out of a host module.
// Needs:  kernels marked by the front end, or by the attribute.
// Leaves: NVPTX's triple and layout; the kernels, whose parameters are scalars and pointers, and what they
//         reach; an empty history.
#include "passes/raise/ir.h"
#include "plugin/history.h"
#include "plugin/host/host.h"
#include "plugin/host/ptx.h"
#include "plugin/host/signature.h"
#include "plugin/host/slots.h"
#include "plugin/kernel.h"
#include "plugin/shims/annotations.h"
#include "plugin/shims/diagnostics.h"
#include "plugin/shims/function.h"
#include "plugin/shims/module.h"

#include <string.h>

static void flatten_parameters(Kernel *k, Slots slots) {
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, slots.count);
  for (unsigned i = 0; i < slots.count; i++) types[i] = slots.items[i].type;
  LLVMValueRef old = k->function;
  LLVMValueRef flat = LLVMAddFunction(
      k->module, "", LLVMFunctionType(LLVMVoidTypeInContext(k->context), types, slots.count, false));
  LLVMValueRef *values = ARENA_NEW(k->arena, LLVMValueRef, slots.count);
  LLVMGetParams(flat, values);
  for (unsigned i = 0; i < slots.count; i++) {
    Slot slot = slots.items[i];
    const char *name = arena_printf(k->arena, "%s", slot.name);
    if (!slot.is_part) move_argument(LLVMGetParam(old, slot.parameter), values[i]);
    LLVMSetValueName2(values[i], name, strlen(name));
  }
  move_blocks(old, flat);

  LLVMPositionBuilderBefore(k->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(flat)));
  LLVMValueRef *arguments = join_arguments(k, slots, values);
  for (unsigned i = 0; i < LLVMCountParams(old); i++)
    LLVMReplaceAllUsesWith(LLVMGetParam(old, i), arguments[i]);
  LLVMDeleteFunction(old);
  k->function = flat;
}

// Returns the function that takes this one's place.
static LLVMValueRef make_entry(Session *session, LLVMValueRef function) {
  Kernel k = kernel_open(session, function);
  Slots slots = slots_of(&k);
  if (!k.failed) {
    function_set_attribute(function, NAME_ATTRIBUTE, kernel_name(&k));
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, SIGNATURE_ATTRIBUTE,
                                     strlen(SIGNATURE_ATTRIBUTE));
    // An entry point cannot be called, so callers get a copy.
    if (LLVMGetFirstUse(function)) LLVMReplaceAllUsesWith(function, clone_as_helper(function));
    flatten_parameters(&k, slots);
    const char *name = ptx_identifier(k.arena, value_name(k.function));
    LLVMSetValueName2(k.function, name, strlen(name));
  }
  kernel_close(&k);
  return k.function;
}

bool extract_kernels(Session *session, LLVMModuleRef module, const char *only) {
  unpack_annotations(module);
  Functions kernels = module_kernels(session->arena, module), entries = {0};
  LIST_EACH (function, kernels) {
    if (*only && strcmp(only, value_name(function)) != 0)
      function_unmark(function);
    else
      LIST_PUSH(session->arena, entries, make_entry(session, function));
  }
  if (!entries.count) {
    diagnose(LLVMGetModuleContext(module), NULL, SEVERITY_ERROR, (Place){0},
             *only ? arena_printf(session->arena, "the module has no kernel named '%s'", only)
                   : "the module has no kernel");
    session->failed = true;
  }
  if (session->failed) return true;
  module_keep_only(module, entries.items, entries.count);
  module_drop_host_details(module);
  ptx_set_target(module);
  history_start(session->arena, module);
  return true;
}
