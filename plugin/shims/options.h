// The -mllvm -tawa-* flags. One that was not given is an empty string.
#ifndef TAWA_SHIMS_OPTIONS_H
#define TAWA_SHIMS_OPTIONS_H

#include <llvm-c/ExternC.h>
#include <stdbool.h>

LLVM_C_EXTERN_C_BEGIN

typedef struct ClauseDefault {
  const char *clause, *flag, *values;
} ClauseDefault;

typedef struct Options {
  const char *passes, *save, *ptxas, *libdevice;
  ClauseDefault defaults[16]; // up to a null clause
  bool deterministic, timeline, tune;
  const char *load, *allow;
} Options;

Options options(void);

LLVM_C_EXTERN_C_END

#endif
