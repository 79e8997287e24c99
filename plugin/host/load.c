#include "plugin/host/load.h"

#include "passes/plan/value.h"
#include "plugin/host/mend.h"
#include "plugin/host/ptx.h"
#include "plugin/pipeline.h"
#include "plugin/shims/options.h"
#include "runtime/plan/format.h"

#include <string.h>

// Null after an error.
static const char *read_saved(Kernel *k, const char *suffix) {
  const char *path = arena_printf(k->arena, "%s/%s.%s", options().load, k->session->name, suffix);
  char *error;
  LLVMMemoryBufferRef buffer;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &error)) {
    kernel_error(k, NULL, "-tawa-load cannot read '%s': %s", path, error);
    LLVMDisposeMessage(error);
    return NULL;
  }
  const char *text =
      arena_printf(k->arena, "%.*s", (int)LLVMGetBufferSize(buffer), LLVMGetBufferStart(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return text;
}

// The runtime reads the stub's arguments as the plan describes them.
static bool has_same_parameters(Kernel *k, const char *plan) {
  static const char start[] = "\n  (parameter \"";
  Slots slots = slots_of(k);
  LIST_EACH (slot, slots) {
    const char *line = strstr(plan, start),
               *end = arena_printf(k->arena, "\" %s)", plan_type_name(slot.type));
    plan = line ? strchr(line + strlen(start), '"') : NULL;
    if (!plan || strncmp(plan, end, strlen(end)) != 0) return false;
  }
  return !strstr(plan, start);
}

Compiled load_compiled(Kernel *k) {
  const char *plan = read_saved(k, "plan"), *ptx = read_saved(k, "ptx");
  if (!plan || !ptx) return (Compiled){0};
  const char *head = arena_printf(k->arena, "(plan %d\n", PLAN_VERSION);
  if (strncmp(plan, head, strlen(head)) != 0 || !has_same_parameters(k, plan)) {
    kernel_error(k, NULL,
                 "the plan in '%s' is of other parameters, or of another version of Tawa; make it again",
                 options().load);
    return (Compiled){0};
  }
  Compiled compiled = {.plan = plan, .ptx = ptx_mend(k->arena, ptx)};
  compiled.cubin = ptx_assemble(k, compiled.ptx, &compiled.log);
  return compiled;
}
