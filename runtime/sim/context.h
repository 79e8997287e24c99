// Contexts: each has memory and modules that no other can use, and each thread has a stack of them.
#ifndef TAWA_SIM_CONTEXT_H
#define TAWA_SIM_CONTEXT_H

#include "passes/support/arena.h"
#include "runtime/sim/heap.h"

// It stays after it is destroyed, so that a later use can be refused.
struct DriverContext {
  DriverContext *next;
  int gpu;
  uint64_t id; // zero once it is destroyed
  Heap heap;
  Arena *arena;
  LIST(DriverModule *) modules;
};

// One lock guards all contexts and what they hold.
void sim_lock(void);
DriverResult sim_unlock(DriverResult result);

// These two need the lock. The first fails unless the thread has a context that is not destroyed.
DriverResult context_in_use(DriverContext **context);
// Null for an address that is in no allocation.
DriverContext *context_holding(DeviceAddress address);

// Makes it the thread's current one.
DriverResult context_create(DriverContext **context, int gpu);
// Frees its memory. A primary context comes back, with a new id, when it is next retained.
DriverResult context_destroy(DriverContext *context);

// For the driver's table.
DriverResult context_retain_primary(DriverContext **context, int gpu);
DriverResult context_current(DriverContext **context);
DriverResult context_push(DriverContext *context);
DriverResult context_pop(DriverContext **context);
DriverResult context_device(int *gpu);
DriverResult context_id(DriverContext *context, uint64_t *id);

#endif
