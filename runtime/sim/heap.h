// Device memory. An address holds the number of its allocation, so bounds are exact and quick to check, a
// stray address lands in no other allocation, and the host cannot dereference one.
#ifndef TAWA_SIM_HEAP_H
#define TAWA_SIM_HEAP_H

#include "runtime/driver.h"

#include <stdbool.h>

// What memory and registers hold before they are written: NaN in every floating-point format.
enum { POISON = 0xff };

enum { HEAP_SPAN_BITS = 38, HEAP_SLOTS = 1 << 16, HEAP_FIRST_SPAN = 1 << 17 };

// An allocation starts in the middle of its span, so that addresses just below it still name it.
#define HEAP_MIDDLE (UINT64_C(1) << (HEAP_SPAN_BITS - 1))

typedef struct HeapSlot {
  uint8_t *data;
  uint64_t bytes; // 0 if free
} HeapSlot;

// The memory of one GPU.
typedef struct Room {
  uint64_t bytes, used;
} Room;

// The allocations of one context. No two heaps hold the same address.
typedef struct Heap {
  HeapSlot slots[HEAP_SLOTS];
  Room *room;
} Heap;

// One thread at a time, whatever the heap.
DriverResult heap_allocate(Heap *heap, DeviceAddress *address, size_t bytes);
DriverResult heap_release(Heap *heap, DeviceAddress address);
void heap_release_all(Heap *heap);

// Says where an address lies, for a report.
void heap_describe(const Heap *heap, DeviceAddress address, char *text, size_t size);

static inline uint64_t heap_slot_of(DeviceAddress address) {
  return (address >> HEAP_SPAN_BITS) - HEAP_FIRST_SPAN;
}

static inline uint64_t heap_offset_of(DeviceAddress address) {
  return address % (2 * HEAP_MIDDLE) - HEAP_MIDDLE;
}

static inline bool heap_spans(DeviceAddress address) { return heap_slot_of(address) < HEAP_SLOTS; }

// Null unless all the bytes lie in one allocation.
static inline uint8_t *heap_find(const Heap *heap, DeviceAddress address, uint64_t bytes) {
  if (!heap_spans(address)) return NULL;
  const HeapSlot *slot = &heap->slots[heap_slot_of(address)];
  uint64_t offset = heap_offset_of(address);
  return offset < slot->bytes && bytes <= slot->bytes - offset ? slot->data + offset : NULL;
}

#endif
