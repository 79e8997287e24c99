// Clauses, under each directive. Each line is parsed over what those before it gave, as a pragma is over
// flags.
#include "plugin/clauses.h"

#include "test/hardening/parsers/target.h"

// What the passes take for granted.
static void check_accepted(const Clauses *c) {
  assert(c->tile_m % 64 == 0 && c->tile_n % 16 == 0 && c->tile_k % 16 == 0 && c->tile_n <= 256);
  assert(c->consumers <= 3 && (!c->consumers || c->tile_m % (64 * c->consumers) == 0));
  assert(c->cluster <= 4 && c->cluster != 3 && c->tune <= MOST_CANDIDATES);
  assert(!c->depth || c->mma_depth <= c->depth);
  assert(!c->exact || !(c->fp8 || c->tf32));
  LIST_EACH (clause, c->values) assert(*clause.parameter && clause.values.count);
  LIST_EACH (name, c->distinct) assert(*name);
}

static void parse_lines(Arena *arena, Directive directive, char *lines) {
  Clauses clauses = {0};
  for (const char *line; (line = strsep(&lines, "\n"));) {
    ClauseError error = clauses_parse(arena, directive, arena_printf(arena, "%s", line), &clauses);
    assert(error.offset <= strlen(line));
    if (error.message) return;
    check_accepted(&clauses);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena *arena = arena_create();
  for (Directive directive = DIRECTIVE_KERNEL; directive <= DIRECTIVE_PIPELINE; directive++)
    parse_lines(arena, directive, input_text(arena, data, size));
  arena_destroy(arena);
  return 0;
}
