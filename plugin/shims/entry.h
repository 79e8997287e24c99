// LLVM's pass manager, with our passes known to it by name.
#ifndef TAWA_SHIMS_ENTRY_H
#define TAWA_SHIMS_ENTRY_H

#include <llvm-c/TargetMachine.h>

LLVM_C_EXTERN_C_BEGIN

#include "plugin/pipeline.h"

// Runs a list as -passes= takes it, until the session fails. Returns what is wrong with the list, or null.
const char *run_passes(Session *session, LLVMModuleRef module, LLVMTargetMachineRef machine,
                       const char *list);

LLVM_C_EXTERN_C_END

#endif
