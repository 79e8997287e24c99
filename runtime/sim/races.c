#include "runtime/sim/races.h"

#include "runtime/sim/isa/isa.h"

#include <inttypes.h>

// The latest read, or atomic access, of one agent.
typedef struct Reading {
  Access access;
  struct Reading *next;
} Reading;

// Bytes that share a history: their last write, and what has read them since.
typedef struct Cell {
  Access write;
  Reading *readings;
} Cell;

// TMA and wgmma move whole chunks, so a chunk is one cell until a thread touches a part of it.
typedef struct Chunk {
  Cell whole;
  Cell *parts;
  unsigned part_bytes; // 0 while it is whole
} Chunk;

void shadow_create(Block *block) {
  block->shadow = ARENA_NEW(block->cluster->arena, Chunk, block->shared_end / CHUNK_BYTES + 1);
}

SharedPlace find_shared(Warp *warp, const Instruction *in, uint64_t address, uint64_t bytes,
                        unsigned alignment) {
  uint32_t rank = (uint32_t)address >> SPACE_SHIFT, offset = (uint32_t)(address & low_bits(SPACE_SHIFT));
  if (rank >= warp->cluster->block_count)
    fault(warp, in, FAULT_BOUNDS, "shared address 0x%x is in none of the cluster's %u blocks",
          (uint32_t)address, warp->cluster->block_count);
  Block *block = &warp->cluster->blocks[rank];
  if (offset < SHARED_START || offset + bytes > block->shared_end)
    fault(warp, in, FAULT_BOUNDS, "%" PRIu64 " bytes at %s, which has %u bytes of dynamic shared memory",
          bytes, shared_place(block, offset), warp->cluster->launch->shared_bytes);
  if (offset & (alignment - 1))
    fault(warp, in, FAULT_ALIGNMENT, "%s is not a multiple of %u", shared_place(block, offset), alignment);
  if (!block->live_warps)
    fault(warp, in, FAULT_EARLY_EXIT, "%s is addressed, but that block has exited",
          shared_place(block, offset));
  return (SharedPlace){block, offset};
}

static void add_reading(Cluster *cluster, Cell *cell, Access access) {
  if (!cluster->spare_readings) {
    enum { BATCH = 1024 };
    Reading *batch = ARENA_NEW(cluster->arena, Reading, BATCH);
    for (unsigned i = 0; i + 1 < BATCH; i++) batch[i].next = &batch[i + 1];
    cluster->spare_readings = batch;
  }
  Reading *reading = cluster->spare_readings;
  cluster->spare_readings = reading->next;
  *reading = (Reading){access, cell->readings};
  cell->readings = reading;
}

static void overwrite(Cluster *cluster, Cell *cell, Access access) {
  while (cell->readings) {
    Reading *reading = cell->readings;
    cell->readings = reading->next;
    reading->next = cluster->spare_readings;
    cluster->spare_readings = reading;
  }
  cell->write = access;
}

static void split(Cluster *cluster, Chunk *chunk, unsigned bytes) {
  if (!chunk->part_bytes) {
    if (!chunk->parts) chunk->parts = ARENA_NEW(cluster->arena, Cell, CHUNK_BYTES);
    chunk->parts[0] = chunk->whole;
    chunk->whole.readings = NULL;
    chunk->part_bytes = CHUNK_BYTES;
  }
  if (bytes >= chunk->part_bytes) return;
  for (unsigned at = bytes; at < CHUNK_BYTES; at += bytes) {
    const Cell *from = &chunk->parts[at & -chunk->part_bytes];
    if (from == &chunk->parts[at]) continue;
    chunk->parts[at] = (Cell){from->write, NULL};
    for (const Reading *r = from->readings; r; r = r->next)
      add_reading(cluster, &chunk->parts[at], r->access);
  }
  chunk->part_bytes = bytes;
}

static bool is_atomic(Access a) { return a.kind == ACCESS_ATOMIC_READ || a.kind == ACCESS_ATOMIC_WRITE; }
static bool is_async(Access a) {
  return a.kind == ACCESS_WGMMA_READ || a.kind == ACCESS_TMA_READ || a.kind == ACCESS_TMA_WRITE;
}

static bool is_plain_write(Access a) {
  return a.kind == ACCESS_WRITE || a.kind == ACCESS_TMA_WRITE || a.kind == ACCESS_BARRIER;
}

static bool is_write(Access a) { return is_plain_write(a) || a.kind == ACCESS_ATOMIC_WRITE; }

static _Noreturn void report(const Touch *touch, SharedPlace place, Access before, Fault kind,
                             const char *why) {
  conflict(touch->warp, touch->in, before, kind, "%s is %s by %s and then %s by %s, %s",
           shared_place(place.block, place.offset), is_write(before) ? "written" : "read",
           access_name(before), is_write(touch->access) ? "written" : "read", access_name(touch->access),
           why);
}

// A warp has one clock, so two of its lanes take this further test. One instruction may name a byte twice.
static bool lanes_race(const Touch *touch, Access before) {
  Access now = touch->access;
  const Warp *warp = touch->warp;
  if (before.warp != now.warp || before.lane == now.lane || before.pc == now.pc ||
      now.kind == ACCESS_WGMMA_READ)
    return false;
  if (before.kind == ACCESS_TMA_READ) return before.time > stores_told(warp, warp->bulk_stores[before.lane]);
  return before.agent == warp->agent && before.time >= warp->together_at;
}

static void check_pair(const Touch *touch, SharedPlace place, Access before) {
  Access now = touch->access;
  Tick known = clock_at(touch->clock, before.agent);
  Fault race = is_write(before) ? FAULT_OVERWRITTEN_WRITE : FAULT_OVERWRITTEN_READ;
  if (!is_write(now)) race = FAULT_READ_EARLY;
  if (known.seen < before.time) report(touch, place, before, race, "with no wait for the first to finish");
  if (lanes_race(touch, before))
    report(touch, place, before, race, "by different lanes with no bar.warp.sync between them");
  if (is_async(now) && !is_async(before) && is_write(before) && known.fenced < before.time)
    report(touch, place, before, FAULT_PROXY_FENCE, "with no fence.proxy.async between them");
}

// Reading what was never written is harmless, unless it is a slot whose barrier has not been waited for.
static void check_unwritten(const Touch *touch, SharedPlace place) {
  const Barrier *full = barrier_at(place.block, full_barrier_of(touch->warp->program, place.offset));
  if (full && !clock_at(touch->clock, full->agent).seen)
    fault(touch->warp, touch->in, FAULT_READ_EARLY, "%s is read by %s, with no wait for it to be filled",
          shared_place(place.block, place.offset), access_name(touch->access));
}

static void check_last_write(const Touch *touch, SharedPlace place, Access write) {
  Access now = touch->access;
  if (write.kind == ACCESS_NONE && !is_write(now)) check_unwritten(touch, place);
  if (write.kind == ACCESS_BARRIER && now.kind != ACCESS_BARRIER)
    report(touch, place, write, FAULT_BARRIER, "while it is a live mbarrier");
  check_pair(touch, place, write);
  if (write.swizzle && now.kind == ACCESS_WGMMA_READ && write.swizzle != now.swizzle)
    report(touch, place, write, FAULT_SWIZZLE,
           arena_printf(touch->warp->cluster->arena, "one swizzling in rows of %u bytes and the other of %u",
                        write.swizzle, now.swizzle));
}

static void check_cell(const Touch *touch, SharedPlace place, Cell *cell) {
  Access now = touch->access;
  Reading *own = NULL;
  // A write that replaces a write is first of all a fault against those who still read.
  for (Reading *r = cell->readings; r; r = r->next) {
    if (r->access.agent == now.agent && r->access.kind == now.kind) own = r;
    if ((is_write(now) || is_write(r->access)) && !(is_atomic(now) && is_atomic(r->access)))
      check_pair(touch, place, r->access);
  }
  check_last_write(touch, place, cell->write);
  if (own && own->access.lane != now.lane && !is_async(now) && own->access.time >= touch->warp->together_at)
    now.lane = WHOLE_WARP; // several have read it
  if (is_plain_write(now))
    overwrite(touch->warp->cluster, cell, now);
  else if (own)
    own->access = now;
  else
    add_reading(touch->warp->cluster, cell, now);
}

static void record_chunk(Cluster *cluster, Chunk *chunk, Access access) {
  for (unsigned at = 0; chunk->part_bytes && at < CHUNK_BYTES; at += chunk->part_bytes)
    overwrite(cluster, &chunk->parts[at], access);
  chunk->part_bytes = 0;
  overwrite(cluster, &chunk->whole, access);
}

static void check_in_chunk(const Touch *touch, SharedPlace place, uint32_t bytes) {
  Chunk *chunk = &place.block->shadow[place.offset / CHUNK_BYTES];
  if (bytes == CHUNK_BYTES && !chunk->part_bytes) {
    check_cell(touch, place, &chunk->whole);
    return;
  }
  split(touch->warp->cluster, chunk, bytes);
  for (uint32_t end = place.offset + bytes; place.offset < end; place.offset += chunk->part_bytes)
    check_cell(touch, place, &chunk->parts[place.offset % CHUNK_BYTES]);
  if (bytes == CHUNK_BYTES && is_plain_write(touch->access))
    record_chunk(touch->warp->cluster, chunk, touch->access);
}

void check_shared(const Touch *touch, SharedPlace place, uint32_t bytes) {
  uint32_t step = bytes < CHUNK_BYTES ? bytes : CHUNK_BYTES;
  for (uint32_t end = place.offset + bytes; place.offset < end; place.offset += step)
    check_in_chunk(touch, place, step);
}

void record_write(Access access, SharedPlace place, uint32_t bytes) {
  Cluster *cluster = place.block->cluster;
  Chunk *chunk = &place.block->shadow[place.offset / CHUNK_BYTES];
  for (uint32_t i = 0; i < bytes / CHUNK_BYTES; i++) record_chunk(cluster, chunk + i, access);
  if (bytes >= CHUNK_BYTES) return;
  split(cluster, chunk, bytes);
  for (uint32_t at = place.offset; at < place.offset + bytes; at += chunk->part_bytes)
    overwrite(cluster, &chunk->parts[at % CHUNK_BYTES], access);
}

void record_visit(Block *block, Visit visit) {
  for (Visit *old = block->visits.items; old < block->visits.items + block->visits.count; old++)
    if (old->access.agent == visit.access.agent) {
      *old = visit;
      return;
    }
  LIST_PUSH(block->cluster->arena, block->visits, visit);
}

void check_block_exit(Warp *last, const Instruction *in) {
  Block *block = last->block;
  for (unsigned i = 0; i < block->warp_count; i++) acquire(last, &block->warps[i].clock);
  record_loads_in_flight(block);
  LIST_EACH (visit, block->visits)
    if (!knows(&last->clock, visit.access))
      conflict(last, in, visit.access, FAULT_EARLY_EXIT,
               "%s is addressed by %s that the block has not waited for", shared_place(block, visit.offset),
               access_name(visit.access));
}
