#include "runtime/device.h"

#include "runtime/nvidia.h"
#include "runtime/sim/sim.h"
#include "runtime/targets.h"
#include "runtime/timeline/timeline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool device_capability(const Device *device, int gpu, int *capability, Failure *failure) {
  const Driver *driver = device->driver;
  int major = 0, minor = 0;
  DriverResult result = driver->device_attribute(&major, DEVICE_CAPABILITY_MAJOR, gpu);
  if (result == DRIVER_SUCCESS) result = driver->device_attribute(&minor, DEVICE_CAPABILITY_MINOR, gpu);
  *capability = (10 * major) + minor;
  return succeeded(failure, driver, result, "query the GPU");
}

bool device_check_hopper(const Device *device, int gpu, Failure *failure) {
  int capability;
  if (!device_capability(device, gpu, &capability, failure)) return false;
  return capability == HOPPER || fail(failure,
                                      "GPU %d has compute capability %d.%d, but kernels need 9.0 (Hopper) "
                                      "unless a target(...) clause names others",
                                      gpu, capability / 10, capability % 10);
}

bool device_open(Device *device, Failure *failure) {
  const Driver *driver = device->driver;
  int count;
  if (!succeeded(failure, driver, driver->init(0), "initialise the driver") ||
      !succeeded(failure, driver, driver->device_count(&count), "count the GPUs"))
    return false;
  for (int gpu = 0; gpu < count; gpu++) {
    failure_clear(failure);
    device->default_gpu = gpu;
    int capability;
    if (device_capability(device, gpu, &capability, failure) &&
        (targets_include(capability) || device_check_hopper(device, gpu, failure)))
      return true;
  }
  return count ? false : fail(failure, "the driver finds no GPU");
}

const char *device_name(const Device *device) {
  static const char *const names[] = {
      [DEVICE_GPU] = "the GPU", [DEVICE_SIMULATOR] = "the simulator", [DEVICE_CPU] = "the CPU"};
  return names[device->kind];
}

const char *environment_setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static bool open_gpu(Device *device, Failure *failure) {
  device->kind = DEVICE_GPU;
  device->driver = nvidia_driver(failure);
  return device->driver && device_open(device, failure);
}

static bool use_cpu(Device *device, Failure *failure) {
  device->kind = DEVICE_CPU;
  device->driver = nvidia_is_loaded() ? nvidia_driver(failure) : NULL;
  failure_clear(failure);
  return true;
}

static bool configure_tuning(Device *device, Failure *failure) {
  static const char *const words[] = {[TUNING_OFF] = "0", [TUNING_ON] = "1", [TUNING_VERBOSE] = "verbose"};
  const char *word = environment_setting("TAWA_TUNE");
  for (Tuning tuning = TUNING_OFF; word && tuning <= TUNING_VERBOSE; tuning++) {
    device->tuning = tuning;
    if (strcmp(word, words[tuning]) == 0) return true;
  }
  return !word || fail(failure, "TAWA_TUNE is '%s', but must be 0, 1 or verbose", word);
}

static bool configure(Device *device, Failure *failure) {
  const char *check = environment_setting("TAWA_CHECK"), *name = environment_setting("TAWA_DEVICE");
  const char *timeline = environment_setting("TAWA_TIMELINE");
  device->target = environment_setting("TAWA_TARGET");
  if (!configure_tuning(device, failure)) return false;
  if (timeline && device->tuning)
    return fail(
        failure,
        "recording a timeline would spoil the tuner's times; set only one of TAWA_TIMELINE and TAWA_TUNE");
  device->check = check && strcmp(check, "1") == 0;
  if (check && !device->check && strcmp(check, "0") != 0)
    return fail(failure, "TAWA_CHECK is '%s', but must be 0 or 1", check);
  if (timeline) device->timeline = timeline_open(timeline, failure);
  if (timeline && !device->timeline) return false;
  if (!name) {
    if (open_gpu(device, failure)) return true;
    fprintf(stderr, "tawa: running kernels as plain loops on the CPU (%s)\n", failure_text(failure));
    device->is_fallback = true;
    return use_cpu(device, failure);
  }
  if (strcmp(name, "cpu") == 0) return use_cpu(device, failure);
  if (strcmp(name, "gpu") == 0)
    return open_gpu(device, failure) || fail(failure, "TAWA_DEVICE is gpu: %s", failure_text(failure));
  if (strcmp(name, "sim") != 0)
    return fail(failure, "TAWA_DEVICE is '%s', but must be gpu, sim or cpu", name);
  device->kind = DEVICE_SIMULATOR;
  device->driver = sim_driver();
  return device_open(device, failure);
}

static struct {
  Device device;
  Failure failure;
  bool usable;
} process;

static void configure_process(void) { process.usable = configure(&process.device, &process.failure); }

// After the program's own exit handlers, which may call kernels. It needs no driver.
__attribute__((destructor)) static void end_process(void) {
  if (process.usable && process.device.timeline) timeline_report(process.device.timeline, stderr);
}

Device *device_from_environment(Failure *failure) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure_process);
  if (process.usable) return &process.device;
  fail(failure, "%s", failure_text(&process.failure));
  return NULL;
}

bool device_locate(const Device *device, uint64_t address, Residence *residence, Failure *failure) {
  *residence = (Residence){.gpu = ANY_GPU};
  if (!device->driver) return true;
  int type = MEMORY_UNKNOWN, managed = 0, gpu = 0;
  DriverContext *owner = NULL;
  PointerAttribute attributes[] = {POINTER_MEMORY_TYPE, POINTER_IS_MANAGED, POINTER_DEVICE_ORDINAL,
                                   POINTER_CONTEXT};
  void *values[] = {&type, &managed, &gpu, &owner};
  DriverResult result =
      device->driver->pointer_attributes(sizeof values / sizeof *values, attributes, values, address);
  // No context knows the address, or the CPU's driver was never initialised: either way it is the host's.
  if (result == DRIVER_INVALID_CONTEXT || (result != DRIVER_SUCCESS && device->kind == DEVICE_CPU))
    return true;
  residence->on_device = managed || type == MEMORY_DEVICE;
  if (!managed && type == MEMORY_DEVICE) residence->gpu = gpu, residence->owner = owner;
  return succeeded(failure, device->driver, result, "tell host from device memory");
}

bool device_reaches(const Device *device, uint64_t address) {
  uint64_t seen = 0;
  DriverResult result = device->driver->pointer_attributes(1, &(PointerAttribute){POINTER_IN_CONTEXT},
                                                           &(void *){&seen}, address);
  return result == DRIVER_SUCCESS && seen == address;
}

static DriverContext *retained_primary(const Device *device, int gpu) {
  return __atomic_load_n(&device->primary[gpu], __ATOMIC_ACQUIRE);
}

static bool retain_primary(Device *device, int gpu, DriverContext **context, Failure *failure) {
  if (!succeeded(failure, device->driver, device->driver->context_retain_primary(context, gpu),
                 "create a context"))
    return false;
  __atomic_store_n(&device->primary[gpu], *context, __ATOMIC_RELEASE);
  return true;
}

// After cudaDeviceReset, a primary context is of no use until it is retained again.
static bool identify(Device *device, int gpu, ContextScope *scope, Failure *failure) {
  const Driver *driver = device->driver;
  DriverResult result = driver->context_id(scope->context, &scope->id);
  if (result == DRIVER_CONTEXT_IS_DESTROYED && gpu != ANY_GPU) {
    if (!retain_primary(device, gpu, &scope->context, failure)) return false;
    result = driver->context_id(scope->context, &scope->id);
  }
  return succeeded(failure, driver, result, "identify the context");
}

bool device_enter(Device *device, int gpu, ContextScope *scope, Failure *failure) {
  const Driver *driver = device->driver;
  *scope = (ContextScope){0};
  if (!succeeded(failure, driver, driver->context_current(&scope->context), "get the context")) return false;
  if (scope->context) return identify(device, ANY_GPU, scope, failure);
  if (gpu == ANY_GPU) gpu = device->default_gpu;
  if (gpu >= MAX_GPUS) return fail(failure, "GPU %d is past the %d that are supported", gpu, MAX_GPUS);
  scope->context = retained_primary(device, gpu);
  if (!scope->context && !retain_primary(device, gpu, &scope->context, failure)) return false;
  scope->pushed = identify(device, gpu, scope, failure) &&
                  succeeded(failure, driver, driver->context_push(scope->context), "enter the context");
  return scope->pushed;
}

bool device_leave(const Device *device, const ContextScope *scope, Failure *failure) {
  DriverContext *popped;
  return !scope->pushed ||
         succeeded(failure, device->driver, device->driver->context_pop(&popped), "leave the context");
}

bool device_wait_elsewhere(Device *device, const ContextScope *scope, Failure *failure) {
  const Driver *driver = device->driver;
  for (int gpu = 0; scope->pushed && gpu < MAX_GPUS; gpu++) {
    ContextScope other = {.context = retained_primary(device, gpu), .pushed = true};
    if (!other.context || other.context == scope->context) continue;
    if (!identify(device, gpu, &other, failure) ||
        !succeeded(failure, driver, driver->context_push(other.context), "enter the context"))
      return false;
    bool waited = succeeded(failure, driver, driver->stream_synchronize(NULL), "wait for the stream");
    if (!device_leave(device, &other, failure) || !waited) return false;
  }
  return true;
}
