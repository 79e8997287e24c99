// What a library exports as KERNEL.tawa.signature. Objects on disk hold this layout.
#ifndef TAWA_SIGNATURE_H
#define TAWA_SIGNATURE_H

#include "runtime/object.h"

enum { TAWA_SIGNATURE_VERSION = 1 };

typedef struct TawaSignature {
  uint64_t version; // of this layout and of the text
  TawaObject *object;
  const char *text; // docs/signature.md describes it
} TawaSignature;

#endif
