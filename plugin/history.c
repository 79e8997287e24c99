#include "plugin/history.h"

#include "plugin/shims/options.h"

#include <string.h>

// The first line of the passes is the version of both lists.
#define PASSES_METADATA "tawa.passes"
#define FLAGS_METADATA "tawa.flags"
#define VERSION "version 1"

bool history_is_kept(LLVMModuleRef module) {
  return LLVMGetNamedMetadataNumOperands(module, PASSES_METADATA);
}

void history_start(Arena *arena, LLVMModuleRef module) {
  if (history_is_kept(module)) return;
  lines_append(module, PASSES_METADATA, VERSION);
  history_add_flags(arena, module);
}

bool history_is_readable(Arena *arena, LLVMModuleRef module) {
  Lines lines = lines_read(arena, module, PASSES_METADATA);
  return !lines.count || strcmp(lines.items[0], VERSION) == 0;
}

void history_add_pass(LLVMModuleRef module, const char *name) {
  if (history_is_kept(module)) lines_append(module, PASSES_METADATA, name);
}

bool history_has_pass(Arena *arena, LLVMModuleRef module, const char *name) {
  Lines passes = lines_read(arena, module, PASSES_METADATA);
  LIST_EACH (pass, passes)
    if (strcmp(pass, name) == 0) return true;
  return false;
}

Lines history_flags(Arena *arena, LLVMModuleRef module) { return lines_read(arena, module, FLAGS_METADATA); }

static Lines present_flags(Arena *arena) {
  Options flags = options();
  Lines present = {0};
  if (flags.deterministic) LIST_PUSH(arena, present, "deterministic");
  if (flags.timeline) LIST_PUSH(arena, present, "timeline");
  for (const ClauseDefault *given = flags.defaults; given->clause; given++)
    if (*given->values)
      LIST_PUSH(arena, present, arena_printf(arena, "%s(%s)", given->clause, given->values));
  return present;
}

static bool is_in_force(Lines earlier, const char *flag) {
  for (unsigned i = earlier.count; i--;)
    if (strncmp(earlier.items[i], flag, strcspn(flag, "(") + 1) == 0)
      return strcmp(earlier.items[i], flag) == 0;
  return false;
}

Lines history_add_flags(Arena *arena, LLVMModuleRef module) {
  Lines earlier = history_flags(arena, module), present = present_flags(arena), added = {0};
  LIST_EACH (flag, present) {
    if (!history_is_kept(module) || is_in_force(earlier, flag)) continue;
    lines_append(module, FLAGS_METADATA, flag);
    LIST_PUSH(arena, added, flag);
  }
  return added;
}
