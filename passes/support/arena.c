// Each allocation is one of malloc's, and under ASan the word before it and a list's spare room are poisoned.
#include "passes/support/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
  struct Allocation *next; // never poisoned, or the leak checker would not follow it
  uint64_t guard;
  alignas(max_align_t) char bytes[];
} Allocation;

struct Arena {
  Allocation *newest;
};

static void *allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (memory) return memory;
  fputs("tawa: out of memory\n", stderr);
  abort();
}

Arena *arena_create(void) { return allocate(sizeof(Arena)); }

void arena_destroy(Arena *arena) {
  for (Allocation *at = arena->newest, *next; at; at = next) {
    next = at->next;
    free(at);
  }
  free(arena);
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX;
  Allocation *allocation = allocate(overflows ? SIZE_MAX : sizeof(Allocation) + bytes);
  allocation->next = arena->newest;
  ASAN_POISON_MEMORY_REGION(&allocation->guard, sizeof allocation->guard);
  arena->newest = allocation;
  return allocation->bytes;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_alloc(arena, size, 1);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_vprintf(arena, format, arguments);
  va_end(arguments);
  return text;
}

void *arena_grow(Arena *arena, void *items, unsigned count, unsigned *capacity, size_t size) {
  if (count >= *capacity) {
    *capacity = count ? 2 * count : 4;
    void *larger = arena_alloc(arena, *capacity, size);
    items = count ? memcpy(larger, items, count * size) : larger;
    ASAN_POISON_MEMORY_REGION((char *)items + count * size, (*capacity - count) * size);
  }
  ASAN_UNPOISON_MEMORY_REGION((char *)items + count * size, size);
  return items;
}
