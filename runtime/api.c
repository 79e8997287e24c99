// All that libtawa_rt exports.
#include "runtime/tawa.h"

#include "runtime/capture.h"
#include "runtime/global.h"
#include "runtime/targets.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256 };

static _Thread_local DriverStream *thread_stream;
static _Atomic TawaErrorHandler error_handler;

void tawa_set_stream(void *stream) { thread_stream = stream; }

TawaErrorHandler tawa_set_error_handler(TawaErrorHandler handler) {
  return atomic_exchange(&error_handler, handler);
}

// Returns false.
static bool report(Failure *failure) {
  TawaErrorHandler handler = error_handler;
  if (!handler) {
    fprintf(stderr, "tawa: error: %s\n", failure_text(failure));
    abort();
  }
  handler(failure_text(failure));
  failure_clear(failure);
  return false;
}

__attribute__((visibility("default"))) void tawa_launch(TawaObject *object, const uint64_t *arguments) {
  Failure failure = {0};
  Call call = {.device = device_from_environment(&failure),
               .stream = thread_stream,
               .object = object,
               .arguments = arguments,
               .failure = &failure};
  if (!call.device || !call_run(&call)) report(&failure);
}

__attribute__((visibility("default"))) void tawa_announce(const TawaTargetedObject *object) {
  targets_announce(object);
}

__attribute__((visibility("default"))) int tawa_launch_global(TawaGlobalKernel *kernel,
                                                              const uint32_t grid[3], const uint32_t block[3],
                                                              void **arguments, size_t shared_bytes,
                                                              void *stream) {
  GlobalLaunch launch = {kernel, grid, block, arguments, shared_bytes};
  if (!global_launch_is_plain(&launch)) return false;
  Failure failure = {0};
  Call call = {.device = device_from_environment(&failure), .stream = stream, .failure = &failure};
  Outcome outcome = call.device ? global_launch_run(&launch, call) : OUTCOME_FAILED;
  if (outcome == OUTCOME_FAILED) report(&failure);
  return outcome != OUTCOME_LEFT_TO_CUDA;
}

typedef struct MemoryRequest {
  enum { REQUEST_ALLOCATE, REQUEST_FREE, REQUEST_COPY, REQUEST_WAIT } kind;
  const char *function;
  void *to; // also what was allocated, or is to be freed
  const void *from;
  size_t bytes;
} MemoryRequest;

static bool serve_on_cpu(MemoryRequest *request, Failure *failure) {
  if (request->kind == REQUEST_FREE) free(request->to);
  if (request->kind == REQUEST_COPY) memmove(request->to, request->from, request->bytes);
  if (request->kind != REQUEST_ALLOCATE ||
      !posix_memalign(&request->to, ALLOCATION_ALIGNMENT, request->bytes))
    return true;
  return fail(failure, "cannot allocate %zu bytes: out of memory", request->bytes);
}

static bool serve_in_context(const Driver *driver, MemoryRequest *request, Failure *failure) {
  DeviceAddress to = (uintptr_t)request->to;
  if (request->kind == REQUEST_ALLOCATE) {
    DriverResult result = driver->allocate(&to, request->bytes);
    if (result != DRIVER_SUCCESS)
      return fail(failure, "cannot allocate %zu bytes: %s", request->bytes, driver->error_text(result));
    request->to = as_pointer(to);
    return true;
  }
  if (request->kind == REQUEST_COPY &&
      !succeeded(failure, driver, driver->copy(to, (uintptr_t)request->from, request->bytes, thread_stream),
                 "copy"))
    return false;
  if (!succeeded(failure, driver, driver->stream_synchronize(thread_stream), "wait for the stream"))
    return false;
  return request->kind != REQUEST_FREE || succeeded(failure, driver, driver->release(to), "free the memory");
}

static bool serve_relaxed(Device *device, const ContextScope *scope, MemoryRequest *request,
                          Failure *failure) {
  CaptureMode mode;
  if (!capture_relax(device->driver, &mode, failure)) return false;
  bool waits_for_default_stream = request->kind != REQUEST_ALLOCATE && !thread_stream;
  bool served = (!waits_for_default_stream || device_wait_elsewhere(device, scope, failure)) &&
                serve_in_context(device->driver, request, failure);
  return capture_restore(device->driver, mode, failure) && served;
}

static bool serve_on(Device *device, MemoryRequest *request, Failure *failure) {
  if (request->kind == REQUEST_COPY && (!request->to || !request->from))
    return fail(failure, "cannot copy through a null pointer");
  if (device->kind == DEVICE_CPU) return serve_on_cpu(request, failure);
  ContextScope scope;
  if (!device_enter(device, ANY_GPU, &scope, failure)) return false;
  bool served = serve_relaxed(device, &scope, request, failure);
  return device_leave(device, &scope, failure) && served;
}

static bool serve(MemoryRequest *request) {
  Failure failure = {0};
  Device *device = device_from_environment(&failure);
  if (device && serve_on(device, request, &failure)) return true;
  fail(&failure, "%s: %s", request->function, failure_text(&failure));
  return report(&failure);
}

void *tawa_alloc(size_t bytes) {
  MemoryRequest request = {REQUEST_ALLOCATE, __func__, .bytes = bytes};
  return bytes && serve(&request) ? request.to : NULL;
}

void tawa_free(void *memory) {
  if (memory) serve(&(MemoryRequest){REQUEST_FREE, __func__, .to = memory});
}

bool tawa_copy(void *to, const void *from, size_t bytes) {
  return !bytes || serve(&(MemoryRequest){REQUEST_COPY, __func__, to, from, bytes});
}

bool tawa_synchronize(void) { return serve(&(MemoryRequest){.kind = REQUEST_WAIT, .function = __func__}); }
