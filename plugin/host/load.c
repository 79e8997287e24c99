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

// llc names the architecture that the code is written for, and -tawa-save the one it is assembled for. Null
// after an error.
static const char *as_written(Kernel *k, const char *ptx) {
  const Target *target = target_of(k);
  const char *names[] = {target->written_for, target->assembled_for};
  for (unsigned i = 0; i < COUNT_OF(names); i++) {
    const char *line = arena_printf(k->arena, "\n.target %s\n", names[i]), *at = strstr(ptx, line);
    if (at)
      return arena_printf(k->arena, "%.*s\n.target %s\n%s", (int)(at - ptx), ptx, target->written_for,
                          at + strlen(line));
  }
  kernel_error(k, NULL, "the PTX in '%s' is not for %s; give llc -mcpu=%s -mattr=%s", options().load,
               target->name, target->written_for, target->isa);
  return NULL;
}

Compiled load_compiled(Kernel *k) {
  const char *plan = read_saved(k, "plan"), *ptx = read_saved(k, "ptx");
  if (ptx) ptx = as_written(k, ptx);
  if (!plan || !ptx) return (Compiled){0};
  const char *head = arena_printf(k->arena, "(plan %d\n", PLAN_VERSION);
  if (strncmp(plan, head, strlen(head)) != 0 || !has_same_parameters(k, plan)) {
    kernel_error(k, NULL,
                 "the plan in '%s' is of other parameters, or of another version of Tawa; make it again",
                 options().load);
    return (Compiled){0};
  }
  Compiled compiled = {.plan = plan, .ptx = ptx_mend(k->arena, ptx)};
  compiled.cubin = ptx_assemble(k, ptx_for_target(k, compiled.ptx), &compiled.log);
  return compiled;
}
