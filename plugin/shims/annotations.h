// Turns what the front end could leave in the IR into what the passes read.
#ifndef TAWA_SHIMS_ANNOTATIONS_H
#define TAWA_SHIMS_ANNOTATIONS_H

#include <llvm-c/Core.h>
#include <stdbool.h>

LLVM_C_EXTERN_C_BEGIN

// A function's annotation "tawa-KEY=VALUE" becomes its attribute, and loop hints become the properties of
// plugin/loop_pragmas.h. Returns whether there were any.
bool unpack_annotations(LLVMModuleRef module);

LLVM_C_EXTERN_C_END

#endif
