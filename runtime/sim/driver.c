// The table of driver functions, with streams on which all but a capture happens at once.
#include "runtime/sim/sim.h"

#include "runtime/sim/context.h"
#include "runtime/sim/graph.h"
#include "runtime/sim/ptx/module.h"
#include "runtime/sim/resources.h"
#include "runtime/sim/settings.h"
#include "runtime/sim/tensor_map.h"

#include <stdio.h>
#include <stdlib.h>

enum { NEW_VERSION = 13000, OLD_VERSION = 12000, NO_DEVICE_ORDINAL = -2 };

struct DriverFunction {
  Program program;
  uint64_t context_id;
  unsigned allowed_shared_bytes;
};

// It lives as long as the process.
struct DriverModule {
  Module text;
  uint64_t context_id;
  LIST(DriverFunction *) functions;
};

static uint64_t instructions_run;

static DriverResult check_context(void) { return context_id(NULL, &(uint64_t){0}); }

static DriverResult init(unsigned flags) {
  if (flags) return sim_error(DRIVER_INVALID_VALUE, "the flags must be 0");
  Settings settings;
  DriverResult result = read_settings(&settings);
  if (result || settings.driver != SIM_DRIVER_NONE) return result;
  return sim_error(DRIVER_NO_DEVICE, "no NVIDIA driver, since TAWA_SIM_DRIVER is none");
}

static DriverResult version(int *version) {
  Settings settings;
  DriverResult result = read_settings(&settings);
  *version = settings.driver == SIM_DRIVER_OLD ? OLD_VERSION : NEW_VERSION;
  return result;
}

static DriverResult device_count(int *count) {
  Settings settings;
  DriverResult result = read_settings(&settings);
  *count = settings.gpu_count;
  return result;
}

static DriverResult device_attribute(int *value, DeviceAttribute attribute, int device) {
  Settings settings;
  DriverResult result = read_settings_for(device, &settings);
  if (result) return result;
  switch (attribute) {
  case DEVICE_MULTIPROCESSOR_COUNT: *value = (int)settings.multiprocessors; return result;
  case DEVICE_CAPABILITY_MAJOR: *value = settings.gpus[device].major; return result;
  case DEVICE_CAPABILITY_MINOR: *value = settings.gpus[device].minor; return result;
  }
  return sim_error(DRIVER_INVALID_VALUE, "unknown device attribute %u", (unsigned)attribute);
}

static DriverResult device_name(char *name, int size, int device) {
  snprintf(name, size, "simulator");
  return read_settings_for(device, &(Settings){0});
}

static DriverResult load_into(DriverContext *context, DriverModule **loaded, const char *ptx) {
  Module text = {.arena = arena_create()};
  DriverResult result = module_read(&text, &context->heap, ptx);
  if (result) {
    module_release(&text, &context->heap);
    return result;
  }
  *loaded = ARENA_NEW(text.arena, DriverModule, 1);
  **loaded = (DriverModule){text, .context_id = context->id};
  LIST_PUSH(context->arena, context->modules, *loaded);
  return DRIVER_SUCCESS;
}

static DriverResult module_load(DriverModule **loaded, const ModuleImage *image) {
  Settings settings;
  DriverResult result = read_settings(&settings);
  if (result) return result;
  if (settings.driver == SIM_DRIVER_OLD)
    return sim_error(DRIVER_INVALID_IMAGE, "the kernel's image is invalid");
  if (!image->ptx) return sim_error(DRIVER_INVALID_PTX, "the module has no PTX");
  DriverContext *context;
  sim_lock();
  result = context_in_use(&context);
  return sim_unlock(result ? result : load_into(context, loaded, image->ptx));
}

static DriverResult module_function(DriverFunction **found, DriverModule *module, const char *name) {
  sim_lock();
  LIST_EACH (function, module->functions) {
    if (strcmp(function->program.name, name) != 0) continue;
    *found = function;
    return sim_unlock(DRIVER_SUCCESS);
  }
  DriverFunction *function = ARENA_NEW(module->text.arena, DriverFunction, 1);
  DriverResult result = module_decode(&module->text, name, &function->program);
  if (result) return sim_unlock(result);
  if (function->program.static_shared_bytes > DEFAULT_SHARED_BYTES)
    return sim_unlock(
        sim_error(DRIVER_INVALID_PTX, "kernel %s has over 48 KiB of static shared memory", name));
  function->context_id = module->context_id;
  function->allowed_shared_bytes = DEFAULT_SHARED_BYTES - function->program.static_shared_bytes;
  LIST_PUSH(module->text.arena, module->functions, function);
  *found = function;
  return sim_unlock(DRIVER_SUCCESS);
}

static DriverResult function_set_attribute(DriverFunction *function, FunctionAttribute attribute, int value) {
  if (attribute != FUNCTION_MAX_DYNAMIC_SHARED_BYTES)
    return sim_error(DRIVER_INVALID_VALUE, "unknown function attribute %u", (unsigned)attribute);
  unsigned most = MAX_SHARED_BYTES - function->program.static_shared_bytes;
  if ((unsigned)value > most)
    return sim_error(DRIVER_INVALID_VALUE, "%d bytes of dynamic shared memory are over the limit of %u",
                     value, most);
  sim_lock();
  function->allowed_shared_bytes = (unsigned)value;
  return sim_unlock(DRIVER_SUCCESS);
}

static DriverResult blocks_per_multiprocessor(int *blocks, DriverFunction *function, int threads,
                                              size_t shared_bytes) {
  sim_lock();
  bool allowed = shared_bytes <= function->allowed_shared_bytes;
  *blocks = allowed ? (int)resident_blocks(&function->program, (unsigned)threads, shared_bytes) : 0;
  return sim_unlock(DRIVER_SUCCESS);
}

static DriverResult prepare_launch(Launch *launch, const DriverFunction *function,
                                   const LaunchConfig *config) {
  DriverContext *context;
  Settings settings;
  DriverResult result = context_in_use(&context);
  if (!result) result = read_settings(&settings);
  if (result) return result;
  *launch = (Launch){.program = &function->program,
                     .heap = &context->heap,
                     .time = &instructions_run,
                     .multiprocessors = (unsigned)settings.multiprocessors,
                     .seed = settings.seed};
  result = shape_launch(launch, config, function->allowed_shared_bytes);
  if (result || function->context_id == context->id) return result;
  return sim_error(DRIVER_INVALID_CONTEXT, "kernel %s was loaded in another context", function->program.name);
}

static DriverResult active_clusters(int *clusters, DriverFunction *function, const LaunchConfig *config) {
  Launch launch;
  sim_lock();
  DriverResult result = prepare_launch(&launch, function, config);
  if (result) return sim_unlock(result);
  unsigned blocks =
      launch.multiprocessors * resident_blocks(launch.program, volume(launch.block), launch.shared_bytes);
  // However few multiprocessors are asked for, a cluster still runs.
  *clusters = blocks < volume(launch.cluster) ? 1 : (int)(blocks / volume(launch.cluster));
  return sim_unlock(DRIVER_SUCCESS);
}

static uint64_t pointer_attribute(PointerAttribute attribute, DeviceAddress address) {
  DriverContext *owner = context_holding(address), *current;
  context_current(&current);
  if (!owner) return attribute == POINTER_DEVICE_ORDINAL ? NO_DEVICE_ORDINAL : 0;
  switch (attribute) {
  case POINTER_CONTEXT: return (uintptr_t)owner;
  case POINTER_MEMORY_TYPE: return MEMORY_DEVICE;
  case POINTER_IN_CONTEXT: return owner == current ? address : 0;
  case POINTER_IS_MANAGED: return false;
  case POINTER_DEVICE_ORDINAL: return owner->gpu;
  case POINTER_RANGE_START:
  case POINTER_MAPPING_START: return address - heap_offset_of(address);
  default: return owner->heap.slots[heap_slot_of(address)].bytes;
  }
}

static DriverResult pointer_attributes(unsigned count, PointerAttribute *attributes, void **values,
                                       DeviceAddress address) {
  sim_lock();
  for (unsigned i = 0; i < count; i++) {
    uint64_t value = pointer_attribute(attributes[i], address);
    memcpy(values[i], &value, pointer_attribute_bytes(attributes[i]));
  }
  return sim_unlock(DRIVER_SUCCESS);
}

static DriverResult allocate(DeviceAddress *address, size_t bytes) {
  DriverResult result = capture_forbids_unsafe("allocate");
  if (result) return result;
  DriverContext *context;
  sim_lock();
  result = context_in_use(&context);
  return sim_unlock(result ? result : heap_allocate(&context->heap, address, bytes));
}

// That of the address's context or, for a report on a stray address, an empty one.
static Heap *heap_of(DeviceAddress address) {
  static Heap empty;
  DriverContext *owner = context_holding(address - heap_offset_of(address));
  return owner ? &owner->heap : &empty;
}

static DriverResult release_memory(DeviceAddress address) {
  DriverResult result = capture_forbids_unsafe("free memory");
  if (result) return result;
  sim_lock();
  return sim_unlock(heap_release(heap_of(address), address));
}

static DriverResult allocate_on_stream(DeviceAddress *address, size_t bytes, DriverStream *stream) {
  DriverResult result = capture_forbids(stream, "allocate");
  return result ? result : allocate(address, bytes);
}

static DriverResult release_on_stream(DeviceAddress address, DriverStream *stream) {
  DriverResult result = capture_forbids(stream, "free memory");
  return result ? result : release_memory(address);
}

static void poison(DeviceAddress address, size_t bytes) {
  sim_lock();
  memset(heap_find(heap_of(address), address, bytes), POISON, bytes);
  sim_unlock(DRIVER_SUCCESS);
}

static void *bytes_at(DeviceAddress address, size_t bytes) {
  void *found =
      heap_spans(address) ? heap_find(heap_of(address), address, bytes) : (void *)(uintptr_t)address;
  if (found) return found;
  char place[128];
  heap_describe(heap_of(address), address, place, sizeof place);
  sim_error(DRIVER_INVALID_VALUE, "cannot copy %zu bytes at %s", bytes, place);
  return NULL;
}

static DriverResult copy(DeviceAddress to, DeviceAddress from, size_t bytes, DriverStream *stream) {
  DriverResult result = check_context();
  if (!result) result = capture_forbids(stream, "copy");
  if (result || !bytes) return result;
  sim_lock();
  void *target = bytes_at(to, bytes), *source = bytes_at(from, bytes);
  if (!target || !source) return sim_unlock(DRIVER_INVALID_VALUE);
  memmove(target, source, bytes);
  return sim_unlock(DRIVER_SUCCESS);
}

static DriverResult launch_kernel(const LaunchConfig *config, DriverFunction *function, void **parameters,
                                  void **extra) {
  const Program *program = &function->program;
  if (extra || (program->parameters.count && !parameters))
    return sim_error(DRIVER_INVALID_VALUE, "a kernel's parameters must come as an array of pointers");
  Launch launch;
  sim_lock();
  DriverResult result = prepare_launch(&launch, function, config);
  if (result || capture_launch(config, function, program, parameters, &result)) return sim_unlock(result);
  Arena *arena = arena_create();
  launch.parameters = ARENA_NEW(arena, uint8_t, program->parameter_bytes);
  for (unsigned i = 0; i < program->parameters.count; i++)
    memcpy(launch.parameters + program->parameters.items[i].offset, parameters[i],
           program->parameters.items[i].bytes);
  result = run_launch(&launch);
  arena_destroy(arena);
  return sim_unlock(result);
}

static DriverResult stream_synchronize(DriverStream *stream) {
  DriverResult result = check_context();
  if (!result) result = capture_forbids(stream, "wait");
  return result ? result : capture_forbids_unsafe("wait");
}

static DriverResult stream_id(DriverStream *stream, uint64_t *id) {
  *id = (uintptr_t)stream;
  return capture_forbids(stream, "give its id");
}

struct DriverEvent {
  uint64_t time;
  bool is_recorded;
};

static DriverResult event_create(DriverEvent **event, unsigned flags) {
  DriverResult result = check_context();
  if (result) return result;
  if (flags) return sim_error(DRIVER_INVALID_VALUE, "the simulator's events take no flags");
  *event = calloc(1, sizeof **event);
  return *event ? DRIVER_SUCCESS : sim_error(DRIVER_OUT_OF_MEMORY, "the simulator has no room for an event");
}

static DriverResult event_destroy(DriverEvent *event) {
  free(event);
  return DRIVER_SUCCESS;
}

static DriverResult event_record(DriverEvent *event, DriverStream *stream) {
  DriverResult result = capture_forbids(stream, "record an event");
  if (result) return result;
  sim_lock();
  *event = (DriverEvent){instructions_run, true};
  return sim_unlock(DRIVER_SUCCESS);
}

static DriverResult event_synchronize(DriverEvent *event) {
  (void)event;
  return DRIVER_SUCCESS;
}

// An instruction of a warp takes a nanosecond.
static DriverResult event_elapsed(float *milliseconds, DriverEvent *start, DriverEvent *end) {
  if (!start->is_recorded || !end->is_recorded)
    return sim_error(DRIVER_INVALID_VALUE, "an event was never recorded");
  *milliseconds = (float)((double)(int64_t)(end->time - start->time) / 1e6);
  return DRIVER_SUCCESS;
}

const Driver *sim_driver(void) {
  static const Driver driver = {
      .init = init,
      .version = version,
      .device_count = device_count,
      .device_attribute = device_attribute,
      .device_name = device_name,
      .context_retain_primary = context_retain_primary,
      .context_current = context_current,
      .context_push = context_push,
      .context_pop = context_pop,
      .context_device = context_device,
      .context_id = context_id,
      .module_load = module_load,
      .module_function = module_function,
      .function_set_attribute = function_set_attribute,
      .blocks_per_multiprocessor = blocks_per_multiprocessor,
      .active_clusters = active_clusters,
      .pointer_attributes = pointer_attributes,
      .allocate = allocate,
      .release = release_memory,
      .allocate_on_stream = allocate_on_stream,
      .release_on_stream = release_on_stream,
      .poison = poison,
      .copy = copy,
      .encode_tensor_map = encode_tensor_map,
      .launch = launch_kernel,
      .stream_synchronize = stream_synchronize,
      .stream_id = stream_id,
      .event_create = event_create,
      .event_destroy = event_destroy,
      .event_record = event_record,
      .event_synchronize = event_synchronize,
      .event_elapsed = event_elapsed,
      .stream_capture = stream_capture,
      .exchange_capture_mode = exchange_capture_mode,
      .user_object_create = user_object_create,
      .graph_retain = graph_retain,
      .error_text = sim_error_text,
  };
  return &driver;
}
