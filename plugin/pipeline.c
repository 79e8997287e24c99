#include "plugin/pipeline.h"

#include "passes/lower/math.h"
#include "passes/plan/plan.h"
#include "passes/raise/raise.h"

#include <string.h>

static const Pass pipeline[] = {
    {"tawa-prepare", prepare_kernel}, // first: all that follows sees one function, with no helpers
    {"tawa-lower-math", lower_math},  // last: any lowering may leave calls to libm
};

// These run only when asked for by name.
static const Pass extras[] = {
    {"tawa-print-formula", print_formula}, // after tawa-prepare: what the loops were taken to mean
    {"tawa-print-plan", print_plan},       // anywhere after tawa-prepare: what the runtime will be told
    {"tawa-verify", NULL},                 // the runner's own checks, and nothing else
};

static const Pass *find(const Pass *passes, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(passes[i].name, name) == 0) return &passes[i];
  return NULL;
}

const Pass *pass_named(const char *name) {
  const Pass *pass = find(pipeline, COUNT_OF(pipeline), name);
  return pass ? pass : find(extras, COUNT_OF(extras), name);
}

const char *default_pipeline(Arena *arena) {
  const char *text = pipeline[0].name;
  for (size_t i = 1; i < COUNT_OF(pipeline); i++) text = arena_printf(arena, "%s,%s", text, pipeline[i].name);
  return text;
}
