// The comments in which the compiler names its roles and arefs, such as
//   // tawa.aref name=A,B depth=4 data=0 slot_bytes=49152 full=229376 empty=229408
// Other kinds and other keys are passed over.
#include "runtime/sim/ptx/decoder.h"

#include <stdlib.h>

typedef struct Note {
  Reader *reader;
  const Token *token;
  const char *text;
} Note;

static const char *value_of(Note note, const char *key) {
  const char *pattern = arena_printf(note.reader->arena, " %s=", key), *found = strstr(note.text, pattern);
  if (!found) read_error(note.reader, note.token, "'%s' lacks '%s='", note.text, key);
  return found + strlen(pattern);
}

static uint64_t number_of(Note note, const char *key) { return strtoull(value_of(note, key), NULL, 10); }

static const char *name_of(Note note) {
  const char *name = value_of(note, "name");
  return arena_printf(note.reader->arena, "%.*s", (int)strcspn(name, " \t"), name);
}

static bool is_kind(Note note, const char *kind) { return !strncmp(note.text, kind, strlen(kind)); }

void read_note(Decoder *d) {
  Arena *arena = d->reader.arena;
  const Token *token = read_any(&d->reader);
  Note note = {&d->reader, token, arena_printf(arena, "%.*s", TOKEN_TEXT(token))};
  if (is_kind(note, "tawa.role "))
    LIST_PUSH(arena, d->program->roles,
              {name_of(note), number_of(note, "first_warp"), number_of(note, "warps")});
  if (is_kind(note, "tawa.aref "))
    LIST_PUSH(arena, d->program->arefs,
              {name_of(note), number_of(note, "depth"), number_of(note, "data"),
               number_of(note, "slot_bytes"), number_of(note, "full"), number_of(note, "empty")});
  if (is_kind(note, "tawa.staging "))
    LIST_PUSH(arena, d->program->stagings, {number_of(note, "data"), number_of(note, "bytes")});
}
