// What libtawa_rt exports for bindings to other languages. These use neither the thread's stream nor the
// error handler, which belong to the program's own C. Each returns null, or a message for the caller to free.
#ifndef TAWA_BINDING_H
#define TAWA_BINDING_H

#include "runtime/object.h"

#include <stdbool.h>

enum { TAWA_READS = 1, TAWA_WRITES = 2 };

typedef struct TawaBoundCall {
  TawaObject *object;
  const uint64_t *arguments;
  const uint64_t *bytes; // of the array that each pointer starts; the loops may touch no others
  void *stream;
  bool is_on_host; // then footprints with no closed form are checked too
  bool waits;      // for the stream, before it returns
} TawaBoundCall;

#pragma GCC visibility push(default)

// Sets what the loops do through each of the kernel's `count` arguments.
char *tawa_binding_uses(TawaObject *object, unsigned count, uint8_t *uses);
char *tawa_binding_call(const TawaBoundCall *bound);

#pragma GCC visibility pop

#endif
