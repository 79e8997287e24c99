#include "plugin/pipeline.h"

#include "passes/lower/lower.h"
#include "passes/lower/math.h"
#include "passes/plan/plan.h"
#include "passes/raise/raise.h"
#include "passes/schedule/schedule.h"
#include "passes/specialize/specialize.h"
#include "passes/timeline/timeline.h"

#include <string.h>

static bool is_tiled(Kernel *k) { return ops_have_tiles(k) || op_find(k, OP_CONSUMER); }
static bool is_streamed(Kernel *k) { return op_find(k, OP_STRETCH); }
static bool has_grouped_tiles(Kernel *k) { return op_find(k, OP_GROUP) && ops_have_tiles(k); }
static bool lacks_producer_warps(Kernel *k) { return op_find(k, OP_PRODUCER) && !producer_count(k); }
static bool wants_timeline(Kernel *k) { return k->clauses.timeline; }

static bool has_short_sums(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (dot, all)
    if (op_is_dot(dot) && dot_format(dot, DOT_A) && !k->clauses.fast) return true;
  return false;
}

// An optional rewrite of the consumers' work, and the passes that come too late for one: the first fills its
// loops with branches, and the second must know which tiles are live together.
#define CONSUMER_REWRITE .needs = "tawa-split-warps", .is_optional = true
#define LATE "tawa-weave tawa-allocate"

// The comments give the reasons for a place that the declarations leave open.
static const Pass pipeline[] = {
    {"tawa-prepare", prepare_kernel, .leaves = "one function with tidy loops"},
    {"tawa-tile", tile, "the tile IR", .needs = "tawa-prepare", .precedes = "tawa-print-plan",
     .keeps_parameters = true,
     .takes = "tile consumers specialize split stream without rewrites precision deterministic timeline "
              "depth mma_depth cluster persistent overlap pingpong"},
    {"tawa-multicast", multicast, "loads that a cluster shares", .needs = "tawa-tile",
     .precedes = "tawa-stream tawa-persist tawa-partition", .takes = "cluster", .is_optional = true},
    {"tawa-stream", stream, "the two launches of a streamed sum", .needs = "tawa-tile",
     .is_due = is_streamed},
    {"tawa-persist", persist, "a loop over the tiles", .needs = "tawa-stream", .precedes = "tawa-split-warps",
     .takes = "persistent", .is_due = has_grouped_tiles},
    {"tawa-partition", partition, "a role on each operation", .needs = "tawa-stream", .is_due = is_tiled},
    {"tawa-insert-arefs", insert_arefs, "rings between the roles", .needs = "tawa-partition",
     .takes = "depth", .is_due = is_tiled},
    {"tawa-split-warps", split_warps, "a branch for each role", .needs = "tawa-persist tawa-insert-arefs",
     .is_due = is_tiled},
    // Before pipeline-stages: that peels the loops.
    {"tawa-share-sums", share_sums, "sums in shares", CONSUMER_REWRITE, .precedes = LATE},
    {"tawa-pipeline-stages", pipeline_stages, "products that run a step late", CONSUMER_REWRITE,
     .precedes = "tawa-stagger " LATE, .takes = "overlap pingpong"},
    // After pipeline-stages: it leaves loops of several blocks.
    {"tawa-speculate", speculate, "steps with no maximum", CONSUMER_REWRITE, .precedes = LATE},
    {"tawa-stagger", stagger, "turns at the special-function unit", CONSUMER_REWRITE, .precedes = LATE,
     .takes = "pingpong"},
    // After pipeline-stages: a delayed product is added to its sum as late.
    {"tawa-promote", promote, "sums of 8-bit floats in full precision", .needs = "tawa-split-warps",
     .is_due = has_short_sums},
    // After pipeline-stages: it takes the loops of products alone.
    {"tawa-pipeline-mma", pipeline_mma, "products in flight", .needs = "tawa-promote", .precedes = LATE,
     .takes = "mma_depth pingpong", .is_optional = true},
    // After pipeline-mma: panels go out under products in flight.
    {"tawa-defer-stores", defer_stores, "stores under the next tile", CONSUMER_REWRITE, .precedes = LATE,
     .takes = "overlap"},
    {"tawa-weave", weave, "the producer's work among the consumers'", .needs = "tawa-promote",
     .is_due = lacks_producer_warps},
    {"tawa-allocate", allocate, "places in shared memory, and counts of registers", .needs = "tawa-weave",
     .is_due = is_tiled},
    {"tawa-timeline", record_timeline, "the timeline's readings", .needs = "tawa-allocate",
     .takes = "timeline", .is_due = wants_timeline},
    {"tawa-lower-arefs", lower_arefs, "barriers, and addresses of shared tiles", .needs = "tawa-timeline",
     .is_due = is_tiled},
    {"tawa-lower-tiles", lower_tiles, "each thread's scalars", .needs = "tawa-lower-arefs",
     .is_due = is_tiled},
    {"tawa-lower-roles", lower_roles, "warps for the roles", .needs = "tawa-lower-tiles", .is_due = is_tiled},
    {"tawa-lower-launch", lower_launch, "entry points and their launches", .needs = "tawa-lower-roles"},
    // Only now, since the plan cannot repeat the instructions that these two make.
    {"tawa-lower-fp8", lower_fp8, "the hardware's conversions", .needs = "tawa-lower-launch",
     .may_repeat = true},
    {"tawa-lower-math", lower_math, "no calls to libm", .needs = "tawa-lower-launch", .may_repeat = true},
};

// These run only when asked for by name.
static const Pass extras[] = {
    {"tawa-print-formula", print_formula, .needs = "tawa-prepare", .precedes = "tawa-tile",
     .may_repeat = true},
    {"tawa-print-plan", print_plan, .needs = "tawa-prepare", .may_repeat = true},
    {"tawa-verify", NULL, .may_repeat = true}, // the runner's own checks, and nothing else
};

// Other plugins' passes, which stay for as long as the process does.
static Arena *registry;
static Passes registered;

void tawa_register_pass(const Pass *pass) {
  if (!registry) registry = arena_create();
  LIST_PUSH(registry, registered, pass);
}

bool passes_contain(Passes passes, const Pass *pass) {
  LIST_EACH (other, passes)
    if (other == pass) return true;
  return false;
}

Passes all_passes(Arena *arena) {
  Passes all = {0};
  for (size_t i = 0; i < COUNT_OF(pipeline); i++) LIST_PUSH(arena, all, &pipeline[i]);
  for (size_t i = 0; i < COUNT_OF(extras); i++) LIST_PUSH(arena, all, &extras[i]);
  LIST_EACH (pass, registered) LIST_PUSH(arena, all, pass);
  return all;
}

const Pass *pass_named(Arena *arena, const char *name) {
  Passes all = all_passes(arena);
  LIST_EACH (pass, all)
    if (strcmp(pass->name, name) == 0) return pass;
  return NULL;
}

static size_t place_of(const char *name) {
  size_t place = 0;
  while (place < COUNT_OF(pipeline) && strcmp(pipeline[place].name, name) != 0) place++;
  return place;
}

Passes passes_named(Arena *arena, const char *name) {
  Passes passes = {0};
  const Pass *single = pass_named(arena, name);
  if (single) LIST_PUSH(arena, passes, single);
  const char *dots = strstr(name, "..");
  if (!dots) return passes;
  size_t first = place_of(arena_printf(arena, "%.*s", (int)(dots - name), name)), last = place_of(dots + 2);
  for (size_t i = first; i <= last && last < COUNT_OF(pipeline); i++) LIST_PUSH(arena, passes, &pipeline[i]);
  return passes;
}

const char *default_pipeline(Arena *arena) {
  return arena_printf(arena, "%s..%s", pipeline[0].name, pipeline[COUNT_OF(pipeline) - 1].name);
}
