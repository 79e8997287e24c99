// What is left of a kernel on the host: a stub that calls the runtime, and the loops as the user wrote them.
#ifndef TAWA_STUB_H
#define TAWA_STUB_H

#include "intrinsics/target.h"
#include "plugin/host/slots.h"
#include "plugin/shims/system.h"

typedef struct Compiled {
  const char *plan, *ptx;
  Bytes cubin, log;                 // from ptxas
  LIST(struct Compiled) candidates; // that `tune` adds to this one
  const char *clauses;              // that a candidate has beyond the kernel's own
  LIST(struct Compiled) builds;     // under `target`, one for each; this is then a copy of the first
  const Target *target;
} Compiled;

// Takes a copy of k->function all the way to a cubin.
Compiled compile_kernel(Kernel *k);
// The same as if the pragma ended in these clauses, and with no candidates; and the first step of that.
Compiled compile_with(Kernel *k, const char *more_clauses);
LLVMModuleRef device_module(Kernel *k, const char *more_clauses);

// An internal global that is named after the kernel, and a string and the TawaObject as one.
LLVMValueRef add_global(Kernel *k, const char *part, LLVMValueRef value);
LLVMValueRef add_text(Kernel *k, const char *part, const char *text);
LLVMValueRef build_object(Kernel *k, const Compiled *compiled, LLVMValueRef loops);

// TawaObject's `loops`. It reaches only copies of the user's functions, so that a kernel that it calls stays
// on the CPU too. Build it before any stub of the module.
LLVMValueRef build_loops(Kernel *k, Slots slots);

// Replaces the body of k->function.
void build_stub(Kernel *k, Slots slots, const Compiled *compiled, LLVMValueRef loops);

#endif
