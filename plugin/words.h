// Lists of words in one string, as passes declare them and flags give them.
#ifndef TAWA_WORDS_H
#define TAWA_WORDS_H

#include "passes/support/lines.h"

#include <stdbool.h>

// Spaces, commas or semicolons part the words. Null is an empty list.
Lines words_of(Arena *arena, const char *list);
bool words_have(Arena *arena, const char *list, const char *word);

#endif
