#include "passes/support/map.h"

#include <assert.h>
#include <stdint.h>

typedef struct MapEntry {
  const void *key, *value;
} MapEntry;

static MapEntry *find(const Map *map, const void *key) {
  size_t at = (uintptr_t)key * 0x9e3779b97f4a7c15U >> 32;
  for (;; at++) {
    MapEntry *entry = &map->entries[at & (map->capacity - 1)];
    if (!entry->key || entry->key == key) return entry;
  }
}

void *map_get(const Map *map, const void *key) { return map->count ? (void *)find(map, key)->value : NULL; }

void map_put(Arena *arena, Map *map, const void *key, const void *value) {
  assert(key);
  if (2 * map->count >= map->capacity) {
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = ARENA_NEW(arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
      if (old.entries[i].key) *find(map, old.entries[i].key) = old.entries[i];
  }
  MapEntry *entry = find(map, key);
  map->count += !entry->key;
  *entry = (MapEntry){key, value};
}

Map *map_under(Arena *arena, Map *map, const void *key) {
  if (!map_get(map, key)) map_put(arena, map, key, ARENA_NEW(arena, Map, 1));
  return map_get(map, key);
}
