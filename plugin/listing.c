#include "plugin/listing.h"

#include "plugin/outsiders.h"
#include "plugin/words.h"

#include <stdio.h>

static const char *or_empty(const char *text) { return text ? text : ""; }

static const char *kind_of(Arena *arena, const Pass *pass) {
  if (passes_contain(passes_named(arena, default_pipeline(arena)), pass))
    return pass->is_optional ? "optional" : pass->is_due ? "where due" : "required";
  return pass->is_optional ? "added" : "tool";
}

bool print_passes(Arena *arena) {
  puts("name\tkind\tneeds\tprecedes\ttakes\tleaves");
  Passes all = all_passes(arena);
  LIST_EACH (pass, all)
    printf("%s\t%s\t%s\t%s\t%s\t%s\n", pass->name, kind_of(arena, pass), or_empty(pass->needs),
           or_empty(pass->precedes), or_empty(pass->takes), or_empty(pass->leaves));
  for (const SafeStretch *stretch = safe_stretches(); stretch->passes; stretch++) {
    Lines names = words_of(arena, stretch->passes);
    LIST_EACH (name, names)
      printf("%s\tLLVM\t%s\t%s\t\t\n", name, or_empty(stretch->after), or_empty(stretch->before));
  }
  return false;
}
