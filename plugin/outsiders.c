#include "plugin/outsiders.h"

#include "plugin/history.h"
#include "plugin/kernel.h"
#include "plugin/shims/options.h"
#include "plugin/words.h"

#include <string.h>

// Each is here because scripts/orders has checked it there.
static const SafeStretch stretches[] = {
    {NULL, NULL, "dce adce sroa mem2reg"},
    // The raising counts on the loops, and the order of their accesses, as they were written.
    {"tawa-tile", NULL,
     "bdce early-cse instsimplify instcombine sccp reassociate correlated-propagation sink "
     "loop-simplify lcssa licm indvars"},
    // Rings are placed by the loops that tawa-tile built.
    {"tawa-split-warps", NULL, "simplifycfg jump-threading loop-rotate loop-unroll simple-loop-unswitch"},
    // It makes phis of values that the plan must compute.
    {"tawa-lower-launch", NULL, "gvn"},
    {0},
};

const SafeStretch *safe_stretches(void) { return stretches; }

// A pass with no name is another plugin's, or writes opt's output.
static bool only_looks(const char *name) {
  static const char *const starts[] = {"tawa",   "print",   "verify",     "dot-",      "view-",
                                       "no-op-", "require", "invalidate", "instcount", "instnamer"};
  for (unsigned i = 0; i < COUNT_OF(starts); i++)
    if (strncmp(name, starts[i], strlen(starts[i])) == 0) return true;
  return !*name;
}

static bool is_open(Arena *arena, LLVMModuleRef module, const SafeStretch *stretch) {
  return (!stretch->after || history_has_pass(arena, module, stretch->after)) &&
         (!stretch->before || !history_has_pass(arena, module, stretch->before));
}

static const char *in_words(Arena *arena, const SafeStretch *stretch) {
  if (!stretch->before) return arena_printf(arena, "after %s", stretch->after);
  if (!stretch->after) return arena_printf(arena, "before %s", stretch->before);
  return arena_printf(arena, "between %s and %s", stretch->after, stretch->before);
}

// Null if the pass may run.
static const char *refusal_of(Arena *arena, LLVMModuleRef module, const char *name) {
  const char *places = NULL;
  for (const SafeStretch *stretch = stretches; stretch->passes; stretch++) {
    if (!words_have(arena, stretch->passes, name)) continue;
    if (is_open(arena, module, stretch)) return NULL;
    places = places ? arena_printf(arena, "%s, or %s", places, in_words(arena, stretch))
                    : in_words(arena, stretch);
  }
  if (words_have(arena, options().allow, name)) return NULL;
  return places ? arena_printf(arena, "must run %s", places) : "is not known to be safe on a kernel";
}

void admit_outsider(Session *session, LLVMModuleRef module, const char *name) {
  if (only_looks(name) || !history_is_kept(module)) return;
  Arena *arena = arena_create();
  bool is_outsider = !pass_named(arena, name);
  const char *refusal = is_outsider ? refusal_of(arena, module, name) : NULL;
  Functions kernels = module_kernels(arena, module);
  if (refusal && kernels.count) {
    Kernel k = kernel_open(session, kernels.items[0]);
    kernel_error(&k, NULL, "LLVM's %s %s; -tawa-allow=%s runs it here at your own risk", name, refusal, name);
    kernel_close(&k);
  }
  if (is_outsider && !words_have(arena, session->outsiders, name))
    session->outsiders = session->outsiders
                             ? arena_printf(session->arena, "%s or %s", session->outsiders, name)
                             : arena_printf(session->arena, "%s", name);
  arena_destroy(arena);
}
