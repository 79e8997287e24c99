#include "runtime/targets.h"

#include "runtime/module.h"

#include <stdatomic.h>
#include <string.h>

static atomic_bool announced[UINT8_MAX + 1];

void targets_announce(const TawaTargetedObject *object) {
  for (const TawaBuild *build = object->builds; build < object->builds + object->build_count; build++)
    for (unsigned gpu = build->least_gpu; gpu <= build->most_gpu && gpu < COUNT_OF(announced); gpu++)
      announced[gpu] = true;
}

bool targets_include(int capability) {
  return capability == HOPPER || ((unsigned)capability < COUNT_OF(announced) && announced[capability]);
}

static bool is_native(const TawaBuild *build, unsigned capability) {
  return build->least_gpu <= capability && capability <= build->most_gpu;
}

static bool refuse(const Call *call, const TawaTargetedObject *object, const char *wanted, int capability) {
  if (wanted) fail(call->failure, "TAWA_TARGET is '%s', and ", wanted);
  fail(call->failure, "%sthe GPU has compute capability %d.%d, but the kernel is compiled for",
       wanted ? failure_text(call->failure) : "", capability / 10, capability % 10);
  for (unsigned i = 0; i < object->build_count; i++)
    fail(call->failure, "%s%s %s", failure_text(call->failure), i ? "," : "", object->builds[i].target);
  return fail(call->failure, "%s; add to its target(...) clause", failure_text(call->failure));
}

// The builds for newer GPUs come later.
bool targets_choose(Call *call) {
  const TawaTargetedObject *object = (const TawaTargetedObject *)call->object;
  const char *wanted = call->device->target;
  int gpu, capability;
  if (!call_succeeded(call, call->device->driver->context_device(&gpu), "get the context's GPU") ||
      !device_capability(call->device, gpu, &capability, call->failure))
    return false;
  for (const TawaBuild *build = object->builds; build < object->builds + object->build_count; build++)
    if ((!wanted || strcmp(wanted, build->target) == 0) &&
        (is_native(build, capability) || (capability == HOPPER && !call->build)))
      call->build = build;
  if (!call->build) return refuse(call, object, wanted, capability);
  call->runs_ptx = !is_native(call->build, capability);
  call->object = call->build->object;
  call->plan = object_plan(call->object, call->failure);
  return call->plan;
}
