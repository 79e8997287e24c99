#include "passes/support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
  struct Allocation *next;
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
  Allocation *allocation = allocate(sizeof(Allocation) + count * size);
  allocation->next = arena->newest;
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
  if (count < *capacity) return items;
  *capacity = count ? 2 * count : 4;
  void *larger = arena_alloc(arena, *capacity, size);
  return count ? memcpy(larger, items, count * size) : larger;
}
