// Checks each access to shared memory against those before it. Two conflict unless one is known to come
// before the other, so a race is reported whichever way the schedule happens to run it.
#ifndef TAWA_SIM_RACES_H
#define TAWA_SIM_RACES_H

#include "runtime/sim/report.h"

enum { CHUNK_BYTES = 16 };

// The time of a TMA load that has not landed.
#define IN_FLIGHT UINT32_MAX

typedef struct Touch {
  Warp *warp;
  const Instruction *in;
  const Clock *clock; // what is known to come before it
  Access access;
} Touch;

static inline Touch touch_by(Warp *warp, const Instruction *in, AccessKind kind) {
  return (Touch){warp, in, &warp->clock, access_by(warp, in, kind)};
}

typedef struct SharedPlace {
  Block *block;
  uint32_t offset;
} SharedPlace;

void shadow_create(Block *block);

// Faults unless the bytes at this shared::cluster address exist and are aligned.
SharedPlace find_shared(Warp *warp, const Instruction *in, uint64_t address, uint64_t bytes,
                        unsigned alignment);

// `bytes` is a power of two that divides the offset, or both are multiples of CHUNK_BYTES.
void check_shared(const Touch *touch, SharedPlace place, uint32_t bytes);

// Replaces the history of these bytes, unchecked.
void record_write(Access access, SharedPlace place, uint32_t bytes);

// The block may exit only when it knows that this access is over.
void record_visit(Block *block, Visit visit);
void check_block_exit(Warp *last, const Instruction *in);

// XORs the index of an address's 16-byte chunk with that of its 128-byte row. A width of 16 does nothing.
static inline uint32_t swizzled(uint32_t offset, unsigned width, unsigned first_row) {
  return offset ^ (((offset >> 7) - first_row) & (width / CHUNK_BYTES - 1)) * CHUNK_BYTES;
}

#endif
