#include "plugin/pipeline.h"

#include "passes/lower/lower.h"
#include "passes/lower/math.h"
#include "passes/plan/plan.h"
#include "passes/raise/raise.h"
#include "passes/schedule/schedule.h"
#include "passes/specialize/specialize.h"
#include "passes/timeline/timeline.h"

#include <string.h>

static const Pass pipeline[] = {
    {"tawa-prepare", prepare_kernel},          // first: all that follows sees one function, with no helpers
    {"tawa-tile", tile},                       // tile shapes size every buffer below
    {"tawa-multicast", multicast},             // before persist: it picks the grid axis that a cluster spans
    {"tawa-stream", stream},                   // after multicast: whole clusters share out the steps
    {"tawa-persist", persist},                 // before split-warps: both roles loop over the same tiles
    {"tawa-partition", partition},             // after all that adds loads
    {"tawa-insert-arefs", insert_arefs},       // after partition: arefs go on the edges between roles
    {"tawa-split-warps", split_warps},         // after insert-arefs: nothing else may cross between roles
    {"tawa-share-sums", share_sums},           // before pipeline-stages: that peels the loops
    {"tawa-pipeline-stages", pipeline_stages}, // after split-warps: only the consumers' loop changes
    {"tawa-speculate", speculate},             // after pipeline-stages: it leaves loops of several blocks
    {"tawa-stagger", stagger},                 // after pipeline-stages: turns follow its order of the work
    {"tawa-promote", promote}, // after pipeline-stages: a delayed product is added to its sum as late
    {"tawa-pipeline-mma", pipeline_mma}, // after pipeline-stages: it takes the loops of products alone
    {"tawa-defer-stores", defer_stores}, // after pipeline-mma: panels go out under products in flight
    {"tawa-weave", weave},       // after all that changes the consumers' loops, which it fills with branches
    {"tawa-allocate", allocate}, // once it is known which tiles are live together
    {"tawa-timeline", record_timeline},  // after all that decides anything, so that it changes nothing
    {"tawa-lower-arefs", lower_arefs},   // gives shared tiles their addresses
    {"tawa-lower-tiles", lower_tiles},   // after lower-arefs: wgmma needs those addresses
    {"tawa-lower-roles", lower_roles},   // last user of the role markers
    {"tawa-lower-launch", lower_launch}, // once every tensor map has been asked for
    {"tawa-lower-fp8", lower_fp8},       // after lower-tiles: that converts whole tiles in pairs
    {"tawa-lower-math", lower_math},     // last: any lowering may leave calls to libm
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
