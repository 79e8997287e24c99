// The passes, and the runner that applies one of them to a module.
#ifndef TAWA_PIPELINE_H
#define TAWA_PIPELINE_H

#include "plugin/pass.h"

// What one run of a list of passes remembers.
typedef struct Session {
  Arena *arena;
  LIST(const char *) said; // diagnostics so far, since variants of one kernel would repeat them
  const char *name;        // what saved files are named after; null saves nothing
  const char *parameters;  // of the pass that is running, as clauses; or null
  const char *outsiders;   // LLVM's passes since the last of ours; or null
  unsigned passes_run;
  bool trusted;  // only the default pipeline touches the module, so a pass's input was checked already
  bool is_quiet; // it tries out a candidate, of which the user hears nothing
  bool failed;
} Session;

typedef LIST(const Pass *) Passes;

bool passes_contain(Passes passes, const Pass *pass);
// The default ones in their order, then the others.
Passes all_passes(Arena *arena);
// Null if there is no such pass.
const Pass *pass_named(Arena *arena, const char *name);
// What one element of a list stands for: a pass, or with FIRST..LAST a stretch of the default ones. Empty if
// it is not ours.
Passes passes_named(Arena *arena, const char *name);
// The default passes, as -passes= takes them.
const char *default_pipeline(Arena *arena);

// Runs the pass on each kernel, unless the session has failed. `parameters` is what stood between its angle
// brackets. Returns whether the IR changed.
bool run_pass(Session *session, const Pass *pass, const char *parameters, LLVMModuleRef module);
// Reports a pass that the kernels still need. If there is none, the session is trusted from here on.
void end_of_passes(Session *session, LLVMModuleRef module);

#endif
