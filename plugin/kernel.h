// Making a Kernel for a function, which passes never need to do.
#ifndef TAWA_PLUGIN_KERNEL_H
#define TAWA_PLUGIN_KERNEL_H

#include "plugin/pipeline.h"

typedef LIST(LLVMValueRef) Functions;

// The functions that have a body and the kernel attribute.
Functions module_kernels(Arena *arena, LLVMModuleRef module);

// Bad clauses are reported, and leave the kernel failed. Closing a failed kernel fails the session.
Kernel kernel_open(Session *session, LLVMValueRef function);
void kernel_close(Kernel *k);
// Adds to k->clauses those of the flags and the pragma.
void kernel_read_given_clauses(Kernel *k);

// Under -tawa-save=DIR, writes DIR/NAME.SUFFIX, where NAME is the session's.
void kernel_save(Kernel *k, const char *suffix, const char *text);
// Likewise, the module as it is after the session's next step.
void kernel_save_module(Kernel *k, LLVMModuleRef module, const char *step);

#endif
