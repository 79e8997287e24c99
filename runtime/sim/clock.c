#include "runtime/sim/clock.h"

#include <string.h>

static void widen(Arena *arena, Clock *clock, unsigned count) {
  if (count <= clock->count) return;
  if (count > clock->capacity) {
    clock->capacity = 2 * count;
    Tick *ticks = ARENA_NEW(arena, Tick, clock->capacity);
    if (clock->count) memcpy(ticks, clock->ticks, clock->count * sizeof *ticks);
    clock->ticks = ticks;
  }
  memset(clock->ticks + clock->count, 0, (count - clock->count) * sizeof(Tick));
  clock->count = count;
}

static uint32_t later(uint32_t a, uint32_t b) { return a > b ? a : b; }
static uint32_t earlier(uint32_t a, uint32_t b) { return a < b ? a : b; }

void clock_see(Arena *arena, Clock *clock, Agent agent, uint32_t time) {
  widen(arena, clock, agent + 1);
  clock->ticks[agent].seen = later(clock->ticks[agent].seen, time);
}

void clock_join(Arena *arena, Clock *into, const Clock *from) {
  widen(arena, into, from->count);
  for (unsigned i = 0; i < from->count; i++) {
    Tick a = into->ticks[i], b = from->ticks[i];
    into->ticks[i] = (Tick){later(a.seen, b.seen), later(a.fenced, b.fenced)};
  }
}

void clock_assign(Arena *arena, Clock *into, const Clock *from) {
  into->count = 0;
  clock_join(arena, into, from);
}

void clock_meet(Clock *into, const Clock *from) {
  for (unsigned i = 0; i < into->count; i++) {
    Tick a = into->ticks[i], b = clock_at(from, i);
    into->ticks[i] = (Tick){earlier(a.seen, b.seen), earlier(a.fenced, b.fenced)};
  }
}

void clock_fence(Clock *clock) {
  for (unsigned i = 0; i < clock->count; i++) clock->ticks[i].fenced = clock->ticks[i].seen;
}

void groups_commit(Arena *arena, Groups *groups) {
  if (groups->pending == groups->committed.count) LIST_PUSH(arena, groups->committed, {0});
  Group *group = &groups->committed.items[groups->pending++];
  group->last = groups->open.last;
  clock_assign(arena, &group->clock, &groups->open.clock);
}

void groups_wait(Arena *arena, Groups *groups, uint64_t leave_pending, Clock *waiter) {
  for (Group *queue = groups->committed.items; groups->pending > leave_pending;) {
    Group oldest = queue[0];
    clock_join(arena, waiter, &oldest.clock);
    groups->finished = oldest.last;
    memmove(queue, queue + 1, --groups->pending * sizeof *queue);
    queue[groups->pending] = oldest;
  }
}
