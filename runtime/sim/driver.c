// The table of driver functions: one H100, one context, and streams on which all but a capture happens at
// once.
#include "runtime/sim/sim.h"

#include "runtime/sim/graph.h"
#include "runtime/sim/ptx/module.h"
#include "runtime/sim/resources.h"
#include "runtime/sim/tensor_map.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { H100_MULTIPROCESSORS = 132, MAX_MULTIPROCESSORS = 1024 };

struct DriverFunction {
  Program program;
  unsigned allowed_shared_bytes;
};

struct DriverModule {
  Module text;
  LIST(DriverFunction *) functions;
};

struct DriverContext {
  Heap heap;
  uint64_t time;
  Arena *arena;
  LIST(DriverModule *) modules; // which live as long as the process
};

static DriverContext primary;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned contexts_pushed;

static DriverResult unlock(DriverResult result) {
  pthread_mutex_unlock(&lock);
  return result;
}

static DriverResult no_context(void) {
  return sim_error(DRIVER_INVALID_CONTEXT, "the thread has no current context");
}

static DriverResult check_device(int device) {
  return device ? sim_error(DRIVER_INVALID_VALUE, "the simulator has no device %d", device) : DRIVER_SUCCESS;
}

// Leaves `*value` alone if the variable is unset or empty.
static DriverResult read_setting(const char *name, uint64_t low, uint64_t high, uint64_t *value) {
  const char *text = getenv(name);
  if (!text || !*text) return DRIVER_SUCCESS;
  errno = 0;
  *value = strtoull(text, NULL, 10);
  if (!errno && !text[strspn(text, "0123456789")] && *value >= low && *value <= high) return DRIVER_SUCCESS;
  return sim_error(DRIVER_INVALID_VALUE,
                   "%s is '%s', but must be a whole number from %" PRIu64 " to %" PRIu64, name, text, low,
                   high);
}

static DriverResult read_settings(Launch *launch) {
  uint64_t multiprocessors = H100_MULTIPROCESSORS;
  DriverResult result = read_setting("TAWA_SIM_SMS", 1, MAX_MULTIPROCESSORS, &multiprocessors);
  launch->multiprocessors = (unsigned)multiprocessors;
  return result ? result : read_setting("TAWA_SIM_SEED", 0, UINT64_MAX, &launch->seed);
}

static DriverResult init(unsigned flags) {
  return flags ? sim_error(DRIVER_INVALID_VALUE, "the flags must be 0") : read_settings(&(Launch){0});
}

static DriverResult device_count(int *count) {
  *count = 1;
  return DRIVER_SUCCESS;
}

static DriverResult device_attribute(int *value, DeviceAttribute attribute, int device) {
  Launch settings = {0};
  DriverResult result = device ? check_device(device) : read_settings(&settings);
  switch (attribute) {
  case DEVICE_MULTIPROCESSOR_COUNT: *value = (int)settings.multiprocessors; return result;
  case DEVICE_CAPABILITY_MAJOR: *value = 9; return result;
  case DEVICE_CAPABILITY_MINOR: *value = 0; return result;
  }
  return sim_error(DRIVER_INVALID_VALUE, "unknown device attribute %u", (unsigned)attribute);
}

static DriverResult device_name(char *name, int size, int device) {
  snprintf(name, size, "simulator");
  return check_device(device);
}

static DriverResult context_retain_primary(DriverContext **context, int device) {
  *context = &primary;
  return check_device(device);
}

static DriverResult context_current(DriverContext **context) {
  *context = contexts_pushed ? &primary : NULL;
  return DRIVER_SUCCESS;
}

static DriverResult context_push(DriverContext *context) {
  if (context != &primary) return sim_error(DRIVER_INVALID_CONTEXT, "that is not the simulator's context");
  contexts_pushed++;
  return DRIVER_SUCCESS;
}

static DriverResult context_pop(DriverContext **context) {
  if (!contexts_pushed) return no_context();
  contexts_pushed--;
  if (context) *context = &primary;
  return DRIVER_SUCCESS;
}

static DriverResult context_device(int *device) {
  *device = 0;
  return contexts_pushed ? DRIVER_SUCCESS : no_context();
}

static DriverResult context_id(DriverContext *context, uint64_t *id) {
  *id = 1;
  return context || contexts_pushed ? DRIVER_SUCCESS : no_context();
}

static DriverResult module_load(DriverModule **loaded, const ModuleImage *image) {
  if (!contexts_pushed) return no_context();
  if (!image->ptx) return sim_error(DRIVER_INVALID_PTX, "the module has no PTX");
  Module text = {.arena = arena_create()};
  pthread_mutex_lock(&lock);
  DriverResult result = module_read(&text, &primary.heap, image->ptx);
  if (result) {
    arena_destroy(text.arena);
    return unlock(result);
  }
  *loaded = ARENA_NEW(text.arena, DriverModule, 1);
  (*loaded)->text = text;
  if (!primary.arena) primary.arena = arena_create();
  LIST_PUSH(primary.arena, primary.modules, *loaded);
  return unlock(DRIVER_SUCCESS);
}

static DriverResult module_function(DriverFunction **found, DriverModule *module, const char *name) {
  pthread_mutex_lock(&lock);
  LIST_EACH (function, module->functions) {
    if (strcmp(function->program.name, name) != 0) continue;
    *found = function;
    return unlock(DRIVER_SUCCESS);
  }
  DriverFunction *function = ARENA_NEW(module->text.arena, DriverFunction, 1);
  DriverResult result = module_decode(&module->text, name, &function->program);
  if (result) return unlock(result);
  if (function->program.static_shared_bytes > DEFAULT_SHARED_BYTES)
    return unlock(sim_error(DRIVER_INVALID_PTX, "kernel %s has over 48 KiB of static shared memory", name));
  function->allowed_shared_bytes = DEFAULT_SHARED_BYTES - function->program.static_shared_bytes;
  LIST_PUSH(module->text.arena, module->functions, function);
  *found = function;
  return unlock(DRIVER_SUCCESS);
}

static DriverResult function_set_attribute(DriverFunction *function, FunctionAttribute attribute, int value) {
  if (attribute != FUNCTION_MAX_DYNAMIC_SHARED_BYTES)
    return sim_error(DRIVER_INVALID_VALUE, "unknown function attribute %u", (unsigned)attribute);
  unsigned most = MAX_SHARED_BYTES - function->program.static_shared_bytes;
  if ((unsigned)value > most)
    return sim_error(DRIVER_INVALID_VALUE, "%d bytes of dynamic shared memory are over the limit of %u",
                     value, most);
  pthread_mutex_lock(&lock);
  function->allowed_shared_bytes = (unsigned)value;
  return unlock(DRIVER_SUCCESS);
}

static DriverResult blocks_per_multiprocessor(int *blocks, DriverFunction *function, int threads,
                                              size_t shared_bytes) {
  pthread_mutex_lock(&lock);
  bool allowed = shared_bytes <= function->allowed_shared_bytes;
  *blocks = allowed ? (int)resident_blocks(&function->program, (unsigned)threads, shared_bytes) : 0;
  return unlock(DRIVER_SUCCESS);
}

static DriverResult prepare_launch(Launch *launch, const DriverFunction *function,
                                   const LaunchConfig *config) {
  *launch = (Launch){.program = &function->program, .heap = &primary.heap, .time = &primary.time};
  DriverResult result = contexts_pushed ? read_settings(launch) : no_context();
  return result ? result : shape_launch(launch, config, function->allowed_shared_bytes);
}

static DriverResult active_clusters(int *clusters, DriverFunction *function, const LaunchConfig *config) {
  Launch launch;
  pthread_mutex_lock(&lock);
  DriverResult result = prepare_launch(&launch, function, config);
  if (result) return unlock(result);
  unsigned blocks =
      launch.multiprocessors * resident_blocks(launch.program, volume(launch.block), launch.shared_bytes);
  // However few multiprocessors are asked for, a cluster still runs.
  *clusters = blocks < volume(launch.cluster) ? 1 : (int)(blocks / volume(launch.cluster));
  return unlock(DRIVER_SUCCESS);
}

static DriverResult pointer_attributes(unsigned count, PointerAttribute *attributes, void **values,
                                       DeviceAddress address) {
  pthread_mutex_lock(&lock);
  bool on_device = heap_find(&primary.heap, address, 1);
  uint64_t start = on_device ? address - heap_offset_of(address) : 0;
  uint64_t bytes = on_device ? primary.heap.slots[heap_slot_of(address)].bytes : 0;
  for (unsigned i = 0; i < count; i++) {
    if (attributes[i] >= POINTER_RANGE_START) {
      bool is_size = attributes[i] == POINTER_RANGE_SIZE || attributes[i] == POINTER_MAPPING_SIZE;
      memcpy(values[i], is_size ? &bytes : &start, sizeof start);
      continue;
    }
    int32_t value = 0;
    if (attributes[i] == POINTER_MEMORY_TYPE) value = on_device ? MEMORY_DEVICE : MEMORY_UNKNOWN;
    if (attributes[i] == POINTER_DEVICE_ORDINAL && !on_device) value = -2; // CU_DEVICE_INVALID
    memcpy(values[i], &value, sizeof value);
  }
  return unlock(DRIVER_SUCCESS);
}

static DriverResult allocate(DeviceAddress *address, size_t bytes) {
  pthread_mutex_lock(&lock);
  return unlock(contexts_pushed ? heap_allocate(&primary.heap, address, bytes) : no_context());
}

static DriverResult release_memory(DeviceAddress address) {
  pthread_mutex_lock(&lock);
  return unlock(heap_release(&primary.heap, address));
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
  pthread_mutex_lock(&lock);
  memset(heap_find(&primary.heap, address, bytes), POISON, bytes);
  pthread_mutex_unlock(&lock);
}

static void *bytes_at(DeviceAddress address, size_t bytes) {
  void *found = heap_spans(address) ? heap_find(&primary.heap, address, bytes) : (void *)(uintptr_t)address;
  if (found) return found;
  char place[128];
  heap_describe(&primary.heap, address, place, sizeof place);
  sim_error(DRIVER_INVALID_VALUE, "cannot copy %zu bytes at %s", bytes, place);
  return NULL;
}

static DriverResult copy(DeviceAddress to, DeviceAddress from, size_t bytes, DriverStream *stream) {
  DriverResult result = contexts_pushed ? capture_forbids(stream, "copy") : no_context();
  if (result || !bytes) return result;
  pthread_mutex_lock(&lock);
  void *target = bytes_at(to, bytes), *source = bytes_at(from, bytes);
  if (!target || !source) return unlock(DRIVER_INVALID_VALUE);
  memmove(target, source, bytes);
  return unlock(DRIVER_SUCCESS);
}

static DriverResult launch_kernel(const LaunchConfig *config, DriverFunction *function, void **parameters,
                                  void **extra) {
  const Program *program = &function->program;
  if (extra || (program->parameters.count && !parameters))
    return sim_error(DRIVER_INVALID_VALUE, "a kernel's parameters must come as an array of pointers");
  Launch launch;
  pthread_mutex_lock(&lock);
  DriverResult result = prepare_launch(&launch, function, config);
  if (result || capture_launch(config, function, program, parameters, &result)) return unlock(result);
  Arena *arena = arena_create();
  launch.parameters = ARENA_NEW(arena, uint8_t, program->parameter_bytes);
  for (unsigned i = 0; i < program->parameters.count; i++)
    memcpy(launch.parameters + program->parameters.items[i].offset, parameters[i],
           program->parameters.items[i].bytes);
  result = run_launch(&launch);
  arena_destroy(arena);
  return unlock(result);
}

static DriverResult stream_synchronize(DriverStream *stream) {
  return contexts_pushed ? capture_forbids(stream, "wait") : no_context();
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
  if (!contexts_pushed) return no_context();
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
  pthread_mutex_lock(&lock);
  *event = (DriverEvent){primary.time, true};
  return unlock(DRIVER_SUCCESS);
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

static DriverResult exchange_capture_mode(CaptureMode *mode) {
  static _Thread_local CaptureMode current;
  CaptureMode before = current;
  current = *mode;
  *mode = before;
  return DRIVER_SUCCESS;
}

const Driver *sim_driver(void) {
  static const Driver driver = {
      .init = init,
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
