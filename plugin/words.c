#include "plugin/words.h"

#include <string.h>

Lines words_of(Arena *arena, const char *list) {
  Lines words = {0};
  for (char *rest = arena_printf(arena, "%s", list ? list : ""); rest;) {
    const char *word = strsep(&rest, " ,;");
    if (*word) LIST_PUSH(arena, words, word);
  }
  return words;
}

bool words_have(Arena *arena, const char *list, const char *word) {
  Lines words = words_of(arena, list);
  LIST_EACH (other, words)
    if (strcmp(other, word) == 0) return true;
  return false;
}
