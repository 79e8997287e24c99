#include "runtime/binding.h"

#include "runtime/capture.h"
#include "runtime/footprint.h"
#include "runtime/module.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct BoundCall {
  Call call; // first, so that a callback finds the rest
  const TawaBoundCall *bound;
} BoundCall;

// Null would say that all went well.
static char *message_of(const Failure *failure) {
  if (!failure->text) abort();
  return failure->text;
}

char *tawa_binding_uses(TawaObject *object, unsigned count, uint8_t *uses) {
  Failure failure = {0};
  const Plan *plan = object_plan(object, &failure);
  if (!plan) return message_of(&failure);
  if (plan->parameters.count != count) {
    fail(&failure, "%s takes %u values, not %u", plan->name, plan->parameters.count, count);
    return message_of(&failure);
  }
  for (unsigned i = 0; i < count; i++) uses[i] = 0;
  LIST_EACH (access, plan->accesses) uses[access.parameter] |= access.writes ? TAWA_WRITES : TAWA_READS;
  return NULL;
}

static bool check_within(const BoundCall *bound, const PlanAccess *access, Run touched) {
  const Call *call = &bound->call;
  uint64_t begin = call->arguments[access->parameter], bytes = bound->bound->bytes[access->parameter];
  if (touched.begin >= begin && touched.end <= begin + bytes) return true;
  return fail(call->failure, "the loops %s bytes %" PRId64 " to %" PRId64 " of '%s', which has %" PRIu64,
              access->writes ? "write" : "read", (int64_t)(touched.begin - begin),
              (int64_t)(touched.end - 1 - begin), call_parameter_name(call, access->parameter), bytes);
}

static bool check_enumerated(const BoundCall *bound, unsigned index) {
  Runs runs = {0};
  bool fits = footprint_runs_of(&bound->call, index, 1, &runs) &&
              (!runs.count || check_within(bound, &bound->call.plan->accesses.items[index],
                                           (Run){runs.items[0].begin, runs.items[runs.count - 1].end}));
  runs_free(&runs);
  return fits;
}

// The closed forms come first, since the others may read indices from those arrays.
static bool check_bounds(Call *call) {
  const BoundCall *bound = (const BoundCall *)call;
  const Plan *plan = call->plan;
  const PlanCondition *unmet = first_unmet(call->values, &plan->requirements);
  if (unmet) return call_refuse(call, unmet); // on the CPU too, since the footprints rest on it
  Box boxes[plan->accesses.count + 1];
  if (!footprint_boxes(call, boxes)) return false;
  for (unsigned i = 0; i < plan->accesses.count; i++) {
    const PlanAccess *access = &plan->accesses.items[i];
    if (boxes[i].run_bytes && !access->inexact && !check_within(bound, access, boxes[i].hull)) return false;
  }
  for (unsigned i = 0; bound->bound->is_on_host && i < plan->accesses.count; i++) {
    const PlanAccess *access = &plan->accesses.items[i];
    if (access->varies && !access->inexact && !check_enumerated(bound, i)) return false;
  }
  return true;
}

static bool wait_for_stream(const Call *call) {
  ContextScope scope;
  if (!device_enter(call->device, ANY_GPU, &scope, call->failure)) return false;
  bool waited = wait_relaxed(call->device->driver, call->stream, call->failure);
  return device_leave(call->device, &scope, call->failure) && waited;
}

static bool run(BoundCall *bound) {
  Call *call = &bound->call;
  if (!call_with_values(call, check_bounds)) return call_sign_failure(call);
  return call_run(call) &&
         (!bound->bound->waits || call->device->kind == DEVICE_CPU || wait_for_stream(call));
}

char *tawa_binding_call(const TawaBoundCall *bound) {
  Failure failure = {0};
  BoundCall state = {{.device = device_from_environment(&failure),
                      .stream = bound->stream,
                      .object = bound->object,
                      .arguments = bound->arguments,
                      .failure = &failure},
                     bound};
  state.call.plan = state.call.device ? object_plan(bound->object, &failure) : NULL;
  return state.call.plan && run(&state) ? NULL : message_of(&failure);
}
