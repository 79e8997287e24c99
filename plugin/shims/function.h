// Making one function out of another, debug information included.
#ifndef TAWA_SHIMS_FUNCTION_H
#define TAWA_SHIMS_FUNCTION_H

#include <llvm-c/Core.h>

LLVM_C_EXTERN_C_BEGIN

// The value of a string attribute, or null. It lives as long as the context.
const char *function_attribute(LLVMValueRef function, const char *name);
void function_set_attribute(LLVMValueRef function, const char *name, const char *value);

// An empty function with the string attributes of `like` and a distinct copy of its subprogram. Arguments
// take their names from those of `like` that have the same position and type.
LLVMValueRef clone_signature(LLVMValueRef like, const char *name, LLVMTypeRef type);

// The location of an instruction, restated in the subprogram of another function, as LLVM's verifier demands.
// Where `at` is null or has no location, the function's own line. Null if the function has no subprogram.
LLVMMetadataRef location_in(LLVMValueRef function, LLVMValueRef at);

// Gives `to`, which is empty, the blocks, subprogram, name, calling convention and attributes of `from`,
// whose parameters must be its leading ones. `from` is left an unnamed declaration, for the caller to delete.
void move_body(LLVMValueRef from, LLVMValueRef to);

// The two halves of move_body, for signatures that differ otherwise.
void move_blocks(LLVMValueRef from, LLVMValueRef to);
void move_argument(LLVMValueRef from, LLVMValueRef to);

// Removes the tawa-* attributes.
void function_unmark(LLVMValueRef function);
LLVMValueRef clone_function(LLVMValueRef function);
// An internal, unmarked copy.
LLVMValueRef clone_as_helper(LLVMValueRef function);
// Deletes the blocks, and the attributes that promise what they did with memory.
void function_clear(LLVMValueRef function);
// Gives a direct call its callee's calling convention and parameter attributes.
void call_as_declared(LLVMValueRef call);
// Makes it a constructor, which runs before those of the program.
void function_run_at_load(LLVMValueRef function);

LLVM_C_EXTERN_C_END

#endif
