// What was done to a device module. It is kept in the module, so a list of passes may be cut into several
// runs of opt. A module that tawa-extract did not make has no history, and gets none.
#ifndef TAWA_HISTORY_H
#define TAWA_HISTORY_H

#include "passes/support/lines.h"

#include <stdbool.h>

// Records the flags, too.
void history_start(Arena *arena, LLVMModuleRef module);
bool history_is_kept(LLVMModuleRef module);
// False for one in another version's format.
bool history_is_readable(Arena *arena, LLVMModuleRef module);

void history_add_pass(LLVMModuleRef module, const char *name);
bool history_has_pass(Arena *arena, LLVMModuleRef module, const char *name);

// Flags, as clauses. Of two for one clause, the later counts.
Lines history_flags(Arena *arena, LLVMModuleRef module);
// Records those of this run that are not in force already, and returns them.
Lines history_add_flags(Arena *arena, LLVMModuleRef module);

#endif
