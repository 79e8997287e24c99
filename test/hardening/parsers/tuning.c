// A tuning file is refused with a reason, or else it keeps every entry when one more is saved in it.
#include "runtime/tune/entries.h"
#include "test/hardening/parsers/target.h"

#include <stdio.h>

// In the folder where the target runs.
static const char path[] = "fuzzed.tuning";

static void write_input(const uint8_t *data, size_t size) {
  FILE *file = fopen(path, "w");
  assert(file);
  size_t written = fwrite(data, 1, size, file);
  int unclosed = fclose(file);
  assert(written == size && !unclosed);
}

static bool are_same(const TuningEntry *a, const TuningEntry *b) {
  return tuning_find((TuningEntries){(TuningEntry *)a, 1, 1}, &b->key) &&
         strcmp(a->clauses, b->clauses) == 0 && a->nanoseconds == b->nanoseconds &&
         a->untuned_nanoseconds == b->untuned_nanoseconds;
}

static void check_saving(Arena *arena, TuningEntries before) {
  const TuningEntry added = {{"kernel", "code", "\"gpu\"", "N=\\1"}, "cluster(1)", 1, 2};
  TuningEntries after;
  Failure failure = {0};
  bool saved = tuning_file_add(path, &added, &failure) && tuning_file_read(arena, path, &after, &failure);
  tuning_put(arena, &before, &added);
  assert(saved && after.count == before.count);
  for (unsigned i = 0; i < before.count; i++) assert(are_same(&before.items[i], &after.items[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  write_input(data, size);
  Arena *arena = arena_create();
  Failure failure = {0};
  TuningEntries entries;
  if (tuning_file_read(arena, path, &entries, &failure))
    check_saving(arena, entries);
  else
    assert(failure.text && !entries.count);
  failure_clear(&failure);
  arena_destroy(arena);
  return 0;
}
