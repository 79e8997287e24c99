// Appends to the plan in a module's metadata.
#ifndef TAWA_PLAN_WRITER_H
#define TAWA_PLAN_WRITER_H

#include "passes/plan/value.h"
#include "passes/support/map.h"

typedef struct Writer {
  Kernel *k;
  Map names; // from a value's text, uniqued as metadata, to its name
  Map forms; // the set of those written, likewise
  unsigned value_count;
} Writer;

// Records the kernel's name and signature, unless the module has them already.
Writer writer_open(Kernel *k);

// How a form refers to the value, which is recorded on first use.
const char *writer_name(Writer *w, PlanValue *value);
// A string of the plan's syntax, whatever bytes the text holds.
const char *writer_quote(const Writer *w, const char *text);
// Returns false for a form that is there already, and is not repeated.
bool writer_add(Writer *w, const char *form);

#endif
