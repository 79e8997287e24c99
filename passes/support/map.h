// A hash table from pointers to pointers. A zeroed one is empty.
#ifndef TAWA_MAP_H
#define TAWA_MAP_H

#include "passes/support/arena.h"

typedef struct Map {
  struct MapEntry *entries;
  size_t count, capacity;
} Map;

// Null where the key is absent.
void *map_get(const Map *map, const void *key);
void map_put(Arena *arena, Map *map, const void *key, const void *value);
// For keys of several parts: the map that stands under this part, empty at first.
Map *map_under(Arena *arena, Map *map, const void *key);

#endif
