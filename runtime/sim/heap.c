#include "runtime/sim/heap.h"

#include "runtime/sim/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_taken[HEAP_SLOTS];
static unsigned next_slot;

DriverResult heap_allocate(Heap *heap, DeviceAddress *address, size_t bytes) {
  if (!bytes) return sim_error(DRIVER_INVALID_VALUE, "an allocation cannot be empty");
  // Slots are taken in turn, so that a freed address stays invalid for as long as possible.
  for (unsigned tried = 0; tried < HEAP_SLOTS; tried++) {
    uint64_t index = next_slot++ % HEAP_SLOTS;
    if (is_taken[index]) continue;
    uint8_t *data =
        bytes <= heap->room->bytes && heap->room->used <= heap->room->bytes - bytes ? malloc(bytes) : NULL;
    if (!data) break;
    is_taken[index] = true;
    heap->room->used += bytes;
    heap->slots[index] = (HeapSlot){memset(data, POISON, bytes), bytes};
    *address = ((HEAP_FIRST_SPAN + index) << HEAP_SPAN_BITS) + HEAP_MIDDLE;
    return DRIVER_SUCCESS;
  }
  return sim_error(DRIVER_OUT_OF_MEMORY, "out of memory: the simulator has no room for %zu more bytes",
                   bytes);
}

static void release_slot(Heap *heap, uint64_t index) {
  free(heap->slots[index].data);
  heap->room->used -= heap->slots[index].bytes;
  heap->slots[index] = (HeapSlot){0};
  is_taken[index] = false;
}

DriverResult heap_release(Heap *heap, DeviceAddress address) {
  if (!heap_find(heap, address, 1) || heap_offset_of(address))
    return sim_error(DRIVER_INVALID_VALUE, "no allocation starts at 0x%" PRIx64, address);
  release_slot(heap, heap_slot_of(address));
  return DRIVER_SUCCESS;
}

void heap_release_all(Heap *heap) {
  for (unsigned index = 0; index < HEAP_SLOTS; index++)
    if (heap->slots[index].bytes) release_slot(heap, index);
}

void heap_describe(const Heap *heap, DeviceAddress address, char *text, size_t size) {
  uint64_t bytes = heap_spans(address) ? heap->slots[heap_slot_of(address)].bytes : 0;
  if (bytes)
    snprintf(text, size, "offset %" PRId64 " of an allocation of %" PRIu64 " bytes",
             (int64_t)heap_offset_of(address), bytes);
  else
    snprintf(text, size, "address 0x%" PRIx64 ", which is in no allocation", address);
}
