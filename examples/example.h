// What the examples share: sizes from the command line, random inputs, and a one-line result.
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <tawa.h>

static inline _Noreturn void fail(const char *why) {
  fprintf(stderr, "error: %s\n", why);
  exit(2);
}

// The command line's index-th argument, or the fallback if it has fewer.
static inline int size_argument(int argc, char **argv, int index, int fallback) {
  if (index >= argc) return fallback;
  char *end = NULL;
  long size = strtol(argv[index], &end, 10);
  if (*end || size < 1 || size > INT_MAX) fail("a size must be a positive int");
  return (int)size;
}

static inline void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) fail("out of memory");
  return memory;
}

// Uniform in [-1, 1), and the same in every run.
static inline float next_random(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (float)(state >> 8) * 0x1p-23F - 1;
}

// random_half(count, scale) makes an array, and print_half(name, array, count) prints its first and last
// values.
#define EXAMPLE_TYPE(suffix, Type, convert)                                                                  \
  static inline void *random_##suffix(size_t count, float scale) {                                           \
    typeof(Type) *values = allocate(count, sizeof *values);                                                  \
    for (size_t i = 0; i < count; i++) values[i] = convert(scale * next_random());                           \
    return values;                                                                                           \
  }                                                                                                          \
  static inline void print_##suffix(const char *name, const void *array, size_t count) {                     \
    const Type *values = array;                                                                              \
    printf("%s = [%g ... %g], %zu values\n", name, tawa_float(values[0]), tawa_float(values[count - 1]),     \
           count);                                                                                           \
  }

EXAMPLE_TYPE(half, _Float16, (_Float16))
EXAMPLE_TYPE(bfloat, __bf16, (__bf16))
EXAMPLE_TYPE(float, float, (float))
EXAMPLE_TYPE(e4m3, tawa_e4m3, tawa_to_e4m3)

#endif
