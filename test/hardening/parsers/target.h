// What the fuzz targets share.
#ifndef TAWA_TEST_TARGET_H
#define TAWA_TEST_TARGET_H

#include "passes/support/arena.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input up to its first zero byte, in an allocation that ends with that byte.
static inline char *input_text(Arena *arena, const uint8_t *data, size_t size) {
  size_t length = strnlen((const char *)data, size);
  return memcpy(arena_alloc(arena, length + 1, 1), data, length);
}

#endif
