// What a pass declares of itself, and how another plugin adds one. docs/passes.md has an example.
#ifndef TAWA_PASS_H
#define TAWA_PASS_H

#include "passes/kernel.h"

// Lists are words with spaces between them. Null is an empty one.
typedef struct Pass {
  const char *name;
  PassFunction *run;
  const char *leaves;   // for the error that tells of its absence
  const char *needs;    // the passes that must have run, and with them all that they need
  const char *precedes; // those that must not have run
  const char *takes;    // the clauses that may be its parameters
  const char *replaces; // one of ours, which counts as having run when this one has
  // Whether this kernel cannot do without it, where another pass needs it. Null if none can.
  bool (*is_due)(Kernel *k);
  bool is_optional;      // no kernel is wrong without it, so -opt-bisect-limit may skip it
  bool may_repeat;       // in one list
  bool keeps_parameters; // as the kernel's clauses, for the passes after it
} Pass;

// Makes the pass known by its name. For a library's constructor.
void tawa_register_pass(const Pass *pass);

#endif
