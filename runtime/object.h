// What a compiled kernel's stub hands to the runtime. Objects on disk hold this layout.
#ifndef TAWA_OBJECT_H
#define TAWA_OBJECT_H

#include <stdint.h>

enum { TAWA_OBJECT_VERSION = 1 };

// Each argument travels in the low bytes of a 64-bit slot; the other bytes are zero.
typedef struct TawaObject {
  uint64_t version;
  const char *plan;
  const char *ptx;
  const void *cubin;
  uint64_t cubin_bytes;
  void (*loops)(const uint64_t *arguments); // the function as the user wrote it
  void *state;                              // the runtime's; null at first
} TawaObject;

void tawa_launch(TawaObject *object, const uint64_t *arguments);

#endif
