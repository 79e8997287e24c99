// Questions about the user's IR, shared by tawa-prepare and the raiser.
#ifndef TAWA_RAISE_IR_H
#define TAWA_RAISE_IR_H

#include "passes/kernel.h"

typedef LIST(LLVMValueRef) Instructions;

typedef enum CallKind {
  CALL_UNKNOWN,
  CALL_PURE,     // libm, or an intrinsic over scalars
  CALL_HINT,     // means nothing to the result: a lifetime marker, an assumption, free
  CALL_FILL,     // memset
  CALL_COPY,     // memcpy or memmove
  CALL_ALLOCATE, // malloc
  CALL_ALLOCATE_ZEROS,
} CallKind;

// A copy of the list, so that they may be erased on the way.
Instructions instructions_of(Kernel *k, LLVMValueRef function);
void run_llvm_passes(Kernel *k, const char *passes);
const char *value_name(LLVMValueRef value);
bool has_prefix(LLVMValueRef value, const char *prefix);
// As the source spells it, where C++ has mangled it.
const char *readable_name(Kernel *k, LLVMValueRef global);
// Each undoes what some of the host's flags do to a function.
void drop_instrumentation(Kernel *k, LLVMValueRef function);
void restore_builtins(Kernel *k, LLVMValueRef function);
// Takes off the numbers by which LLVM tells apart the variables that share a name in the C.
void restore_names(Kernel *k);
// Of the variable that the value holds, or null.
const char *source_name(Arena *arena, LLVMValueRef value);
unsigned attribute_kind(const char *name);
// CALL_UNKNOWN for an instruction that is no call.
CallKind call_kind(LLVMValueRef instruction);

#endif
