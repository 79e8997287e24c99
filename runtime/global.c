#include "runtime/global.h"

#include "runtime/capture.h"
#include "runtime/module.h"
#include "runtime/nvidia.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { AXES = 3, MAX_PLAIN_SHARED_BYTES = 48 * 1024 };

bool global_launch_is_plain(const GlobalLaunch *launch) {
  static const uint32_t largest_grid[AXES] = {INT32_MAX, 65535, 65535},
                        largest_block[AXES] = {1024, 1024, 64};
  uint32_t threads = 1;
  for (unsigned axis = 0; axis < AXES; axis++) {
    if (!launch->grid[axis] || launch->grid[axis] > largest_grid[axis] || !launch->block[axis] ||
        launch->block[axis] > largest_block[axis])
      return false;
    threads *= launch->block[axis];
  }
  return threads <= largest_block[0] && threads <= launch->kernel->max_threads &&
         launch->shared_bytes <= MAX_PLAIN_SHARED_BYTES;
}

// The launch's dimensions follow the kernel's own arguments.
static void gather_arguments(const GlobalLaunch *launch, unsigned count, uint64_t *arguments) {
  unsigned own = count - (2 * AXES);
  for (unsigned i = 0; i < own; i++) {
    TawaSlot slot = launch->kernel->slots[i];
    arguments[i] = 0;
    memcpy(&arguments[i], (const char *)launch->arguments[slot.parameter] + slot.offset, slot.bytes);
  }
  for (unsigned axis = 0; axis < AXES; axis++) {
    arguments[own + axis] = launch->grid[axis];
    arguments[own + AXES + axis] = launch->block[axis];
  }
}

static bool check_dimensions(const GlobalLaunch *launch, Failure *failure) {
  const TawaGlobalKernel *kernel = launch->kernel;
  for (unsigned axis = 0; axis < AXES; axis++) {
    if (kernel->block[axis] && kernel->block[axis] != launch->block[axis])
      return fail(failure,
                  "its indices are written for blockDim.%c = %" PRIu32 ", but the launch has %" PRIu32,
                  "xyz"[axis], kernel->block[axis], launch->block[axis]);
    if ((uint64_t)launch->grid[axis] * launch->block[axis] > kernel->widest[axis])
      return fail(failure, "the grid has more than %" PRIu32 " threads along %c", kernel->widest[axis],
                  "xyz"[axis]);
  }
  return true;
}

static bool has_gpu(const Driver *driver) {
  int count = 0;
  return driver && driver->device_count(&count) == DRIVER_SUCCESS && count;
}

// Off the GPU, what the program has put on CUDA's stream must be done first, and a GPU's memory is out of
// reach.
static bool leave_gpu(Call *call) {
  Device real = {.kind = DEVICE_CPU, .driver = nvidia_is_loaded() ? nvidia_driver(call->failure) : NULL};
  DriverContext *context = NULL;
  if (real.driver && real.driver->context_current(&context) == DRIVER_SUCCESS && context &&
      !wait_relaxed(real.driver, call->stream, call->failure))
    return false;
  call->stream = NULL;
  return call_is_off(call, &real, "a GPU's memory, but kernels are not running on it");
}

static Outcome run_as_written(const GlobalLaunch *launch, Call *call, bool by_cuda) {
  if (!by_cuda && !call_is_off(call, call->device, "the simulator's memory, where only Tawa's kernels run"))
    return OUTCOME_FAILED;
  if (!__atomic_exchange_n(&launch->kernel->has_warned, 1, __ATOMIC_RELAXED))
    fprintf(stderr, "tawa: %s: %s runs as it was written, without Tawa: %s\n", call->plan->location,
            call->plan->name, failure_text(call->failure));
  failure_clear(call->failure);
  if (by_cuda) return OUTCOME_LEFT_TO_CUDA;
  call->object->loops(call->arguments);
  return OUTCOME_RAN;
}

static Outcome run(const GlobalLaunch *launch, Call *call) {
  const Device *device = call->device;
  if (device->is_fallback && has_gpu(device->driver)) {
    fail(call->failure, "no GPU has compute capability 9.0");
    return run_as_written(launch, call, true);
  }
  if (device->kind != DEVICE_GPU && !leave_gpu(call)) return OUTCOME_FAILED;
  if (device->kind == DEVICE_CPU) {
    call_run_loops(call);
    return OUTCOME_RAN;
  }
  call->is_unsuited = !check_dimensions(launch, call->failure);
  if (!call->is_unsuited && call_run_planned(call)) return OUTCOME_RAN;
  return call->is_unsuited ? run_as_written(launch, call, device->kind == DEVICE_GPU) : OUTCOME_FAILED;
}

Outcome global_launch_run(const GlobalLaunch *launch, Call call) {
  call.object = launch->kernel->object;
  call.plan = object_plan(call.object, call.failure);
  if (!call.plan) return OUTCOME_FAILED;
  uint64_t arguments[PLAN_MAX_PARAMETERS];
  gather_arguments(launch, call.plan->parameters.count, arguments);
  call.arguments = arguments;
  call.takes_pointers_as_given = call.device->kind == DEVICE_GPU;
  Outcome outcome = run(launch, &call);
  if (outcome == OUTCOME_FAILED) call_sign_failure(&call);
  return outcome;
}
