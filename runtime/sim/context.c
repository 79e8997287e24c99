#include "runtime/sim/context.h"

#include "runtime/sim/error.h"
#include "runtime/sim/settings.h"

#include <pthread.h>

enum { MAX_PUSHED = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static DriverContext *contexts, *primaries[MAX_SIMULATED_GPUS];
static Room rooms[MAX_SIMULATED_GPUS];
static uint64_t last_id;
static _Thread_local DriverContext *stack[MAX_PUSHED];
static _Thread_local unsigned pushed;

void sim_lock(void) { pthread_mutex_lock(&lock); }

DriverResult sim_unlock(DriverResult result) {
  pthread_mutex_unlock(&lock);
  return result;
}

static DriverResult check_alive(const DriverContext *context) {
  if (context && context->id) return DRIVER_SUCCESS;
  DriverResult result = context ? DRIVER_CONTEXT_IS_DESTROYED : DRIVER_INVALID_CONTEXT;
  sim_error(result, context ? "the context is destroyed" : "the thread has no current context");
  return result;
}

DriverResult context_current(DriverContext **context) {
  *context = pushed ? stack[pushed - 1] : NULL;
  return DRIVER_SUCCESS;
}

DriverResult context_in_use(DriverContext **context) {
  context_current(context);
  return check_alive(*context);
}

DriverContext *context_holding(DeviceAddress address) {
  DriverContext *context = contexts;
  while (context && !heap_find(&context->heap, address, 1)) context = context->next;
  return context;
}

// Makes one where there is none, and gives it an id.
static void start(DriverContext **context, int gpu, const Settings *settings) {
  if (!*context) {
    Arena *arena = arena_create();
    *context = ARENA_NEW(arena, DriverContext, 1);
    (*context)->next = contexts, (*context)->gpu = gpu, (*context)->arena = arena;
    (*context)->heap.room = &rooms[gpu];
    contexts = *context;
  }
  rooms[gpu].bytes = settings->memory_bytes;
  if (!(*context)->id) (*context)->id = ++last_id;
}

DriverResult context_retain_primary(DriverContext **context, int gpu) {
  Settings settings;
  DriverResult result = read_settings_for(gpu, &settings);
  if (result) return result;
  sim_lock();
  start(&primaries[gpu], gpu, &settings);
  *context = primaries[gpu];
  return sim_unlock(DRIVER_SUCCESS);
}

DriverResult context_create(DriverContext **context, int gpu) {
  Settings settings;
  DriverResult result = read_settings_for(gpu, &settings);
  if (result) return result;
  *context = NULL;
  sim_lock();
  start(context, gpu, &settings);
  sim_unlock(DRIVER_SUCCESS);
  return context_push(*context);
}

DriverResult context_destroy(DriverContext *context) {
  sim_lock();
  DriverResult result = check_alive(context);
  if (result) return sim_unlock(result);
  heap_release_all(&context->heap);
  context->id = 0;
  return sim_unlock(DRIVER_SUCCESS);
}

DriverResult context_push(DriverContext *context) {
  sim_lock();
  const DriverContext *known = contexts;
  while (known && known != context) known = known->next;
  sim_unlock(DRIVER_SUCCESS);
  if (!known) return sim_error(DRIVER_INVALID_CONTEXT, "that is not a context of the simulator");
  if (pushed == MAX_PUSHED)
    return sim_error(DRIVER_INVALID_VALUE, "the thread has %d contexts already", MAX_PUSHED);
  stack[pushed++] = context;
  return DRIVER_SUCCESS;
}

DriverResult context_pop(DriverContext **context) {
  if (!pushed) return check_alive(NULL);
  pushed--;
  if (context) *context = stack[pushed];
  return DRIVER_SUCCESS;
}

DriverResult context_device(int *gpu) {
  DriverContext *context;
  sim_lock();
  DriverResult result = context_in_use(&context);
  if (!result) *gpu = context->gpu;
  return sim_unlock(result);
}

DriverResult context_id(DriverContext *context, uint64_t *id) {
  sim_lock();
  DriverResult result = context ? check_alive(context) : context_in_use(&context);
  if (!result) *id = context->id;
  return sim_unlock(result);
}
