// Whole-module operations that the device module needs.
#ifndef TAWA_SHIMS_MODULE_H
#define TAWA_SHIMS_MODULE_H

#include "plugin/shims/system.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

LLVM_C_EXTERN_C_BEGIN

// A copy of the function's module that holds only what the function reaches. Returns the function's copy.
LLVMValueRef module_clone_for(LLVMValueRef function);

// Deletes all that the roots do not reach, and makes the rest internal. Mutable globals, and whatever the
// linker may replace, are left as declarations.
void module_keep_only(LLVMModuleRef module, LLVMValueRef *roots, unsigned count);

// Drops attributes, flags and sections that belong to the host, and all debug information but lines.
void module_drop_host_details(LLVMModuleRef module);

// Where the user asked for debug information, leaves what prints as .file and .loc alone.
// Otherwise strips the locations, which were there for diagnostics.
void module_settle_debug_info(LLVMModuleRef module);

// Links what the module needs of a bitcode library. Returns the reason for a failure, or null.
const char *module_link_needed(Arena *arena, LLVMModuleRef module, const char *path);

// LLVMTargetMachineEmitToMemoryBuffer for assembly, with no straight-line strength reduction in the functions
// that have this attribute.
LLVMBool module_emit(LLVMTargetMachineRef machine, LLVMModuleRef module, const char *attribute, char **error,
                     LLVMMemoryBufferRef *buffer);

LLVM_C_EXTERN_C_END

#endif
