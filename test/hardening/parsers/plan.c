// A launch plan is refused with a reason, or else all its values can be computed, for any arguments.
#include "runtime/plan/evaluate.h"
#include "test/hardening/parsers/target.h"

static uint64_t load(void *memory, uint64_t address, unsigned bytes) {
  (void)memory;
  assert(bytes >= 1 && bytes <= sizeof address);
  return address >> (64 - 8 * bytes);
}

static void evaluate_nodes(Evaluator *values) {
  for (unsigned i = 0; i < values->plan->nodes.count; i++) evaluate(values, (Term){TERM_NODE, true, i, 0});
}

static void evaluate_accesses(Evaluator *values) {
  LIST_EACH (access, values->plan->accesses) {
    assert(values->plan->parameters.items[access.parameter].type->is_pointer);
    LIST_EACH (level, access.levels) {
      Term terms[] = {level.first, level.end, level.extent, level.stride, level.holds};
      for (unsigned i = 0; i < COUNT_OF(terms); i++)
        evaluator_set_variable(values, level.variable, evaluate(values, terms[i]));
    }
    evaluate(values, access.offset);
  }
}

// A launch has nothing to load from.
static void evaluate_launch(Evaluator values, const PlanLaunch *launch) {
  values.load = NULL;
  assert(launch->threads && launch->passed.count <= PLAN_MAX_PASSED && launch->maps.count <= PLAN_MAX_MAPS);
  first_unmet(&values, &launch->conditions);
  evaluate(&values, launch->blocks), evaluate(&values, launch->cluster);
  evaluate(&values, launch->workspace_bytes);
  LIST_EACH (term, launch->passed) evaluate(&values, term);
  LIST_EACH (map, launch->maps) {
    assert(map.rank && map.element_bytes && map.element_bytes <= 8 && map.swizzle_bytes <= 128);
    evaluate(&values, map.usable), evaluate(&values, map.base), evaluate(&values, map.rows);
    for (unsigned i = 0; i < map.rank; i++)
      evaluate(&values, map.extents[i]), evaluate(&values, map.byte_strides[i]);
  }
}

static void evaluate_plan(Arena *arena, const Plan *plan) {
  static const uint64_t edges[] = {0, 1, 200, INT32_MAX, UINT64_C(1) << 31, UINT64_C(1) << 63, UINT64_MAX};
  uint64_t *own = ARENA_NEW(arena, uint64_t, plan->parameters.count);
  uint64_t *next = ARENA_NEW(arena, uint64_t, plan->parameters.count);
  Evaluator values;
  evaluator_start(&values, plan, own, ARENA_NEW(arena, Memo, plan->nodes.count));
  values.load = load;
  for (unsigned round = 0; round < COUNT_OF(edges); round++) {
    for (unsigned i = 0; i < plan->parameters.count; i++) next[i] = edges[(round + i) % COUNT_OF(edges)];
    evaluator_move(&values, own, next);
    first_unmet(&values, &plan->requirements);
    for (unsigned i = 0; i < plan->launches.count; i++) evaluate_launch(values, &plan->launches.items[i]);
    evaluate_accesses(&values);
    evaluate_nodes(&values);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena *arena = arena_create();
  Failure failure = {0};
  const Plan *plan = plan_parse(arena, input_text(arena, data, size), &failure);
  assert(!plan == !!failure.text);
  if (plan) evaluate_plan(arena, plan);
  failure_clear(&failure);
  arena_destroy(arena);
  return 0;
}
