#include "runtime/module.h"

#include <inttypes.h>
#include <pthread.h>

// A model calls one kernel at a few sizes in turn, and a choice of tiles takes longer than a launch.
enum { REMEMBERED_SIZES = 8 };

typedef struct Remembered {
  Evaluator values;
  uint64_t *arguments; // that the values are of
} Remembered;

// It lasts as long as the process, since the driver may be gone by the time destructors run.
typedef struct ObjectState {
  Arena *arena;
  const Plan *plan;
  const LoadedModule *modules; // atomic; only ever grows
  Remembered remembered[REMEMBERED_SIZES];
  unsigned oldest;
  bool values_are_lent; // atomic
} ObjectState;

static pthread_mutex_t first_call_lock = PTHREAD_MUTEX_INITIALIZER;

static ObjectState *state_of(const TawaObject *object) {
  return __atomic_load_n(&object->state, __ATOMIC_ACQUIRE);
}

static void create_state(TawaObject *object, Failure *failure) {
  Arena *arena = arena_create();
  ObjectState *state = ARENA_NEW(arena, ObjectState, 1);
  *state = (ObjectState){.arena = arena, .plan = plan_parse(arena, object->plan, failure)};
  if (!state->plan) {
    arena_destroy(arena);
    return;
  }
  for (Remembered *each = state->remembered; each < state->remembered + REMEMBERED_SIZES; each++) {
    each->arguments = ARENA_NEW(arena, uint64_t, state->plan->parameters.count);
    evaluator_start(&each->values, state->plan, each->arguments,
                    ARENA_NEW(arena, Memo, state->plan->nodes.count));
  }
  __atomic_store_n(&object->state, state, __ATOMIC_RELEASE);
}

const Plan *object_plan(TawaObject *object, Failure *failure) {
  if (object->version < TAWA_OBJECT_VERSION || object->version > TAWA_TARGETED_OBJECT_VERSION) {
    fail(failure, "a kernel's object has version %" PRIu64 ", but this libtawa_rt reads up to %d; update it",
         object->version, TAWA_TARGETED_OBJECT_VERSION);
    return NULL;
  }
  if (!state_of(object)) {
    pthread_mutex_lock(&first_call_lock);
    if (!state_of(object)) create_state(object, failure);
    pthread_mutex_unlock(&first_call_lock);
  }
  const ObjectState *state = state_of(object);
  return state ? state->plan : NULL;
}

static bool has_same_integers(const Call *call, const uint64_t *arguments) {
  LIST_EACH (parameter, call->plan->parameters)
    if (arguments[at_parameter] != call->arguments[at_parameter] && !parameter.type->is_pointer &&
        !parameter.type->fraction_bits)
      return false;
  return true;
}

Evaluator *object_borrow_values(const Call *call) {
  ObjectState *state = state_of(call->object);
  if (__atomic_exchange_n(&state->values_are_lent, true, __ATOMIC_ACQUIRE)) return NULL;
  Remembered *nearest = state->remembered, *end = nearest + REMEMBERED_SIZES;
  while (nearest < end && !has_same_integers(call, nearest->arguments)) nearest++;
  if (nearest == end) nearest = &state->remembered[state->oldest++ % REMEMBERED_SIZES];
  evaluator_move(&nearest->values, nearest->arguments, call->arguments);
  return &nearest->values;
}

void object_return_values(const Call *call) {
  __atomic_store_n(&state_of(call->object)->values_are_lent, false, __ATOMIC_RELEASE);
}

// A driver says only that it cannot read code which is newer than itself.
static bool load_image(const Call *call, DriverModule **module) {
  const Driver *driver = call->device->driver;
  ModuleImage image = {call->object->cubin, call->runs_ptx ? 0 : call->object->cubin_bytes,
                       call->object->ptx};
  DriverResult result = driver->module_load(module, &image);
  if (call_succeeded(call, result, "load the kernel")) return true;
  bool is_unreadable = result == DRIVER_INVALID_IMAGE || result == DRIVER_NO_BINARY_FOR_GPU ||
                       result == DRIVER_UNSUPPORTED_PTX_VERSION;
  int version;
  if (!is_unreadable || driver->version(&version) != DRIVER_SUCCESS) return false;
  return fail(call->failure,
              "%s; the NVIDIA driver may be too old: it is for CUDA %d.%d, so update it or compile with that "
              "CUDA's ptxas",
              failure_text(call->failure), version / 1000, version % 1000 / 10);
}

static bool load_entries(const Call *call, LoadedEntry *entries) {
  if (!call->plan->launches.count) return true;
  const Driver *driver = call->device->driver;
  DriverModule *module;
  if (!load_image(call, &module)) return false;
  for (unsigned i = 0; i < call->plan->launches.count; i++) {
    const PlanLaunch *launch = &call->plan->launches.items[i];
    DriverResult result = driver->module_function(&entries[i].function, module, launch->entry);
    if (!call_succeeded(call, result, "find the kernel in its module")) return false;
    result = driver->function_set_attribute(entries[i].function, FUNCTION_MAX_DYNAMIC_SHARED_BYTES,
                                            (int)launch->shared_bytes);
    if (!call_succeeded(call, result, "reserve shared memory")) return false;
  }
  return true;
}

static const LoadedModule *load(const Call *call, ObjectState *state, uint64_t context_id) {
  const Driver *driver = call->device->driver;
  int gpu, multiprocessors;
  if (!call_succeeded(call, driver->context_device(&gpu), "get the context's GPU") ||
      (!call->build && !device_check_hopper(call->device, gpu, call->failure)) ||
      !call_succeeded(call, driver->device_attribute(&multiprocessors, DEVICE_MULTIPROCESSOR_COUNT, gpu),
                      "query the GPU"))
    return NULL;
  LoadedEntry *entries = ARENA_NEW(state->arena, LoadedEntry, call->plan->launches.count);
  if (!load_entries(call, entries)) return NULL;
  LoadedModule *module = ARENA_NEW(state->arena, LoadedModule, 1);
  *module = (LoadedModule){state->modules, context_id, gpu, multiprocessors, entries};
  __atomic_store_n(&state->modules, module, __ATOMIC_RELEASE);
  return module;
}

static const LoadedModule *find(const ObjectState *state, uint64_t context_id) {
  const LoadedModule *module = __atomic_load_n(&state->modules, __ATOMIC_ACQUIRE);
  while (module && module->context_id != context_id) module = module->next;
  return module;
}

const LoadedModule *module_for_context(const Call *call, uint64_t id) {
  ObjectState *state = state_of(call->object);
  const LoadedModule *module = find(state, id);
  if (module) return module;
  pthread_mutex_lock(&first_call_lock);
  module = find(state, id);
  if (!module) module = load(call, state, id);
  pthread_mutex_unlock(&first_call_lock);
  return module;
}
