// Files, programs and symbols. A function that can fail returns the reason, or null.
#ifndef TAWA_SHIMS_SYSTEM_H
#define TAWA_SHIMS_SYSTEM_H

#include <llvm-c/ExternC.h>
#include <stdbool.h>

LLVM_C_EXTERN_C_BEGIN

#include "passes/support/arena.h"

// A zero byte follows the data.
typedef struct Bytes {
  const char *data;
  size_t size;
} Bytes;

// Whether Clang loaded the plugin, rather than opt or a linker.
bool inside_clang(void);

// A symbol of C++ as its source spells it. Any other stays as it is.
const char *demangled(Arena *arena, const char *symbol);

// Makes the file's folder too.
const char *write_file(Arena *arena, const char *path, const char *text);

// Runs `COMMAND... INPUT -o OUTPUT` on temporary files, with no shell. The command ends at a null word.
// `log` gets what the program printed, even if it failed.
const char *run_tool(Arena *arena, const char *const *command, const char *input, Bytes *output, Bytes *log);

LLVM_C_EXTERN_C_END

#endif
