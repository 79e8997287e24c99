// LLVM's diagnostics, which Clang shows with a caret under the source.
#ifndef TAWA_SHIMS_DIAGNOSTICS_H
#define TAWA_SHIMS_DIAGNOSTICS_H

#include <llvm-c/Core.h>

LLVM_C_EXTERN_C_BEGIN

typedef enum Severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK, SEVERITY_MISSED } Severity;

// Line 0 is nowhere.
typedef struct Place {
  const char *folder, *file;
  unsigned line, column;
} Place;

// `function` has a body, or is null.
void diagnose(LLVMContextRef context, LLVMValueRef function, Severity severity, Place place,
              const char *text);

LLVM_C_EXTERN_C_END

#endif
