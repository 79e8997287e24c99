#include "runtime/call.h"

#include "runtime/footprint.h"
#include "runtime/module.h"
#include "runtime/staging.h"
#include "runtime/targets.h"
#include "runtime/timeline/timeline.h"
#include "runtime/tune/choice.h"

#include <stdio.h>

bool call_succeeded(const Call *call, DriverResult result, const char *action) {
  return succeeded(call->failure, call->device->driver, result, action);
}

const char *call_parameter_name(const Call *call, unsigned parameter) {
  return call->plan->parameters.items[parameter].name;
}

bool call_refuse(const Call *call, const PlanCondition *condition) {
  fail(call->failure, "the launch condition '%s' does not hold", condition->text);
  for (unsigned i = 0; i < call->plan->parameters.count; i++) {
    PlanParameter parameter = call->plan->parameters.items[i];
    fail(call->failure, "%s%s %s = %s", failure_text(call->failure), i ? "," : " for", parameter.name,
         scalar_print(parameter.type, call->arguments[i]).text);
  }
  return false;
}

// Where the memory that a call may touch lies.
typedef struct Placement {
  bool any_on_host;
  int gpu;
  unsigned gpu_parameter; // one that points into that GPU
  DriverContext *owner;   // of some of it, if any is a context's
  bool has_several_owners;
} Placement;

typedef bool Visit(const Call *call, unsigned parameter, uint64_t address, Placement *placement);

static bool place(const Call *call, unsigned parameter, uint64_t address, Placement *placement) {
  Residence residence;
  if (!device_locate(call->device, address, &residence, call->failure)) return false;
  placement->any_on_host |= !residence.on_device;
  if (residence.gpu == ANY_GPU) return true;
  if (placement->gpu != ANY_GPU && placement->gpu != residence.gpu)
    return fail(call->failure, "'%s' is on GPU %d, but '%s' is on GPU %d",
                call_parameter_name(call, placement->gpu_parameter), placement->gpu,
                call_parameter_name(call, parameter), residence.gpu);
  placement->gpu = residence.gpu;
  placement->gpu_parameter = parameter;
  if (!placement->owner) placement->owner = residence.owner;
  placement->has_several_owners |= residence.owner && residence.owner != placement->owner;
  return true;
}

static bool check_reach(const Call *call, unsigned parameter, uint64_t address, Placement *placement) {
  (void)placement;
  Residence residence;
  if (!device_locate(call->device, address, &residence, call->failure)) return false;
  return !residence.owner || device_reaches(call->device, address) ||
         fail(call->failure, "'%s' was allocated in another context, and the one in use cannot reach it",
              call_parameter_name(call, parameter));
}

// A pointer may lie outside its array, so a footprint's first byte is the better witness where it is known.
static bool visit_arrays(const Call *call, const Box *boxes, Visit *visit, Placement *placement) {
  bool placed[PLAN_MAX_PARAMETERS] = {0};
  for (unsigned i = 0; i < call->plan->accesses.count; i++) {
    const PlanAccess *access = &call->plan->accesses.items[i];
    if (placed[access->parameter] || !(access->varies || boxes[i].run_bytes)) continue;
    uint64_t address = access->varies ? call->arguments[access->parameter] : boxes[i].hull.begin;
    if (address && !visit(call, access->parameter, address, placement)) return false;
    placed[access->parameter] = true;
  }
  return true;
}

static bool find_placement(const Call *call, const Box *boxes, Placement *placement) {
  *placement = (Placement){.gpu = ANY_GPU};
  return visit_arrays(call, boxes, place, placement);
}

bool call_is_off(const Call *call, const Device *device, const char *memory) {
  LIST_EACH (access, call->plan->accesses) {
    Residence residence;
    if (!device_locate(device, call->arguments[access.parameter], &residence, call->failure)) return false;
    if (residence.gpu == ANY_GPU) continue;
    const char *earlier = call->failure->text;
    return fail(call->failure, "%s%s'%s' is in %s", earlier ? earlier : "", earlier ? ", and " : "",
                call_parameter_name(call, access.parameter), memory);
  }
  return true;
}

void call_run_loops(const Call *call) {
  call->object->loops(call->arguments);
  timeline_skip(call, "it ran on the CPU");
  if (call->device->check)
    fprintf(stderr, "tawa: %s ran on the CPU as its C loops, so there is nothing to compare\n",
            call->plan->name);
}

// The loops need none of the conditions under which the kernel was compiled, but the footprints do.
static bool run_loops(const Call *call, Box *boxes) {
  if (!first_unmet(call->values, &call->plan->requirements)) {
    Placement placement;
    if (!footprint_boxes(call, boxes) || !find_placement(call, boxes, &placement)) return false;
    if (placement.gpu != ANY_GPU)
      return fail(call->failure, "'%s' is in a GPU's memory, but kernels are running on the CPU",
                  call_parameter_name(call, placement.gpu_parameter));
  }
  call_run_loops(call);
  return true;
}

static bool run_build(Call *call) {
  Call own = *call;
  bool ran = targets_choose(&own) && call_run_planned(&own);
  call->is_unsuited = own.is_unsuited || !own.build;
  return ran;
}

static bool run_in_context(Call *call, const ContextScope *scope, const Box *boxes,
                           const Placement *placement) {
  if (call->object->version == TAWA_TARGETED_OBJECT_VERSION) return run_build(call);
  call->module = module_for_context(call, scope->id);
  if (!call->module) return false;
  if (call->takes_pointers_as_given && !call->device->check) return launch_kernel(call, call->values);
  if (placement->gpu != ANY_GPU && placement->gpu != call->module->gpu)
    return fail(call->failure, "'%s' is on GPU %d, but the thread's context is on GPU %d",
                call_parameter_name(call, placement->gpu_parameter), placement->gpu, call->module->gpu);
  bool is_foreign = placement->has_several_owners || (placement->owner && placement->owner != scope->context);
  if (is_foreign && !visit_arrays(call, boxes, check_reach, NULL)) return false;
  if (placement->any_on_host || call->device->check) return run_staged(call);
  return launch_kernel(call, call->values);
}

static bool run_on_device(Call *call, Box *boxes) {
  const PlanCondition *unmet = first_unmet(call->values, &call->plan->requirements);
  call->is_unsuited = unmet;
  if (unmet) return call_refuse(call, unmet);
  Placement placement;
  ContextScope scope;
  if (!footprint_boxes(call, boxes) || !check_boxes_apart(call, boxes) ||
      !find_placement(call, boxes, &placement) ||
      !device_enter(call->device, placement.gpu, &scope, call->failure))
    return false;
  bool ran = run_in_context(call, &scope, boxes, &placement);
  return device_leave(call->device, &scope, call->failure) && ran;
}

bool call_with_values(Call *call, bool (*run)(Call *call)) {
  Memo memos[call->plan->nodes.count + 1];
  Evaluator values;
  Evaluator *borrowed = object_borrow_values(call);
  if (!borrowed) evaluator_start(&values, call->plan, call->arguments, memos);
  call->values = borrowed ? borrowed : &values;
  bool ran = run(call);
  if (borrowed) object_return_values(call);
  call->values = NULL;
  return ran;
}

static bool run_anywhere(Call *call) {
  Box boxes[call->plan->accesses.count + 1];
  return call->device->kind == DEVICE_CPU ? run_loops(call, boxes) : run_on_device(call, boxes);
}

bool call_run_planned(Call *call) { return call_with_values(call, run_anywhere); }

bool call_turn_to(Call *call, TawaObject *object) {
  call->object = object;
  call->plan = object_plan(object, call->failure);
  call->module = call->plan ? module_for_context(call, call->module->context_id) : NULL;
  return call->module;
}

bool call_sign_failure(const Call *call) {
  const Plan *plan = call->plan;
  return fail(call->failure, "%s%s%s: %s", plan->location, *plan->location ? ": " : "", plan->name,
              failure_text(call->failure));
}

bool call_run(Call *call) {
  call->plan = object_plan(call->object, call->failure);
  return call->plan && (call_run_planned(call) || call_sign_failure(call));
}
