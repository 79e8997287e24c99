// LLVM's passes among ours: which may run where.
#ifndef TAWA_OUTSIDERS_H
#define TAWA_OUTSIDERS_H

#include "plugin/pipeline.h"

// Passes that are safe once `after` has run, and until `before` does. Null is the list's start, or its end.
typedef struct SafeStretch {
  const char *after, *before, *passes;
} SafeStretch;

// Up to one that has no passes.
const SafeStretch *safe_stretches(void);

// Fails the session unless the pass of this name may run on the module next.
void admit_outsider(Session *session, LLVMModuleRef module, const char *name);

#endif
