#include "plugin/parameters.h"

#include "plugin/clauses.h"
#include "plugin/history.h"
#include "plugin/kernel.h"
#include "plugin/shims/function.h"
#include "plugin/words.h"

#include <string.h>

static const char *name_of(Arena *arena, const char *setting) {
  return arena_printf(arena, "%.*s", (int)strcspn(setting, "=("), setting);
}

// LLVM's lists give commas and parentheses a meaning of their own.
static const char *as_clause(Arena *arena, const char *parameter) {
  const char *equals = strchr(parameter, '=');
  if (!equals) return parameter;
  char *clause = arena_printf(arena, "%s(%s)", name_of(arena, parameter), equals + 1);
  for (char *colon = clause; (colon = strchr(colon, ':'));) *colon = ',';
  return clause;
}

// The last one in the default order, or null.
static const Pass *taker_of(Kernel *k, const char *name) {
  const Pass *taker = NULL;
  Passes all = all_passes(k->arena);
  LIST_EACH (pass, all)
    if (words_have(k->arena, pass->takes, name)) taker = pass;
  return taker;
}

static const char *refusal_of_name(Kernel *k, const Pass *pass, const char *name) {
  const Pass *taker = taker_of(k, name);
  if (!taker)
    return pass->takes ? arena_printf(k->arena, "its parameters are: %s", pass->takes)
                       : "it has no parameters";
  return arena_printf(k->arena, "'%s' %s; give it to %s", name,
                      taker->keeps_parameters ? "must be known when the tiles are chosen"
                                              : "has no effect on this pass",
                      taker->name);
}

static const char *refusal_of(Kernel *k, const Pass *pass, const char *parameter) {
  const char *name = name_of(k->arena, parameter);
  if (!words_have(k->arena, pass->takes, name)) return refusal_of_name(k, pass, name);
  Clauses own = {0};
  const char *error = clauses_parse(k->arena, DIRECTIVE_KERNEL, as_clause(k->arena, parameter), &own).message;
  if (error) return error;
  Kernel settled = *k;
  settled.clauses = (Clauses){0};
  kernel_read_given_clauses(&settled);
  if (!(own.given & settled.clauses.given)) return NULL;
  return arena_printf(k->arena,
                      "the pragma, a flag or tawa-tile's parameter has settled '%s' for all passes; drop one",
                      name);
}

const char *take_parameters(Kernel *k, const Pass *pass, const char *parameters) {
  const char *clauses = "";
  Lines words = words_of(k->arena, parameters);
  LIST_EACH (parameter, words) {
    const char *refusal = refusal_of(k, pass, parameter);
    if (refusal) kernel_error(k, NULL, "%s<%s>: %s", pass->name, parameter, refusal);
    clauses = arena_printf(k->session->arena, "%s %s", clauses, as_clause(k->arena, parameter));
  }
  const char *error =
      k->failed ? NULL : clauses_parse(k->arena, DIRECTIVE_KERNEL, clauses, &k->clauses).message;
  if (error) kernel_error(k, NULL, "%s<%s>: %s", pass->name, parameters, error);
  if (k->failed) return NULL;
  if (!pass->keeps_parameters) return clauses;
  function_set_attribute(
      k->function, KERNEL_ATTRIBUTE,
      arena_printf(k->arena, "%s%s", function_attribute(k->function, KERNEL_ATTRIBUTE), clauses));
  return NULL;
}

void take_flags(Kernel *k) {
  Lines added = history_add_flags(k->arena, k->module);
  LIST_EACH (flag, added) {
    const Pass *taker = taker_of(k, name_of(k->arena, flag));
    if ((!taker || taker->keeps_parameters) && history_has_pass(k->arena, k->module, "tawa-tile"))
      kernel_error(k, NULL, "the flag for %s comes too late: give it to the run of tawa-tile", flag);
  }
}
