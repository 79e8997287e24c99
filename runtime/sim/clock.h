// Vector clocks: what a warp knows to have happened. An agent is anything that acts in an order of its own:
// a warp, a warp group's tensor cores, a thread's bulk stores, or the phases of an mbarrier.
#ifndef TAWA_SIM_CLOCK_H
#define TAWA_SIM_CLOCK_H

#include "passes/support/arena.h"

#include <stdint.h>

typedef uint32_t Agent;

typedef struct Tick {
  uint32_t seen;   // the agent's actions up to this time come before ours
  uint32_t fenced; // and up to this time, with a fence.proxy.async on the way
} Tick;

// A zeroed clock knows nothing.
typedef struct Clock {
  Tick *ticks;
  unsigned count, capacity;
} Clock;

static inline Tick clock_at(const Clock *clock, Agent agent) {
  return agent < clock->count ? clock->ticks[agent] : (Tick){0};
}

void clock_see(Arena *arena, Clock *clock, Agent agent, uint32_t time);
void clock_join(Arena *arena, Clock *into, const Clock *from);
void clock_assign(Arena *arena, Clock *into, const Clock *from);
void clock_meet(Clock *into, const Clock *from); // keeps what both know
void clock_fence(Clock *clock);

// Asynchronous operations, numbered from 1, that are committed in groups and waited for in order.
typedef struct Group {
  uint32_t last;
  Clock clock; // what waiting for it teaches
} Group;

typedef struct Groups {
  Group open;
  LIST(Group) committed; // the first `pending` are; the rest only keep their memory
  unsigned pending;
  uint32_t finished; // the last operation that has been waited for
} Groups;

void groups_commit(Arena *arena, Groups *groups);
void groups_wait(Arena *arena, Groups *groups, uint64_t leave_pending, Clock *waiter);

#endif
