// Lists of text that a module keeps in its named metadata, and so from one run of opt to the next.
#ifndef TAWA_LINES_H
#define TAWA_LINES_H

#include "passes/support/arena.h"

#include <llvm-c/Core.h>

typedef LIST(const char *) Lines;

// What is no string reads as empty.
Lines lines_read(Arena *arena, LLVMModuleRef module, const char *list);
void lines_append(LLVMModuleRef module, const char *list, const char *text);

#endif
