// The tokens of a plan. After the first error every read gives a harmless value and every list ends,
// so that the parser need only check once, at the end.
#ifndef TAWA_PLAN_SYNTAX_H
#define TAWA_PLAN_SYNTAX_H

#include "passes/support/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Reader {
  Arena *arena;
  const char *text, *at;
  const char *error; // the first, with its line
} Reader;

void reader_fail(Reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Takes "(" and the word after it, or gives null where no list starts.
const char *read_head(Reader *reader);
void read_close(Reader *reader);
void read_end(Reader *reader);

const char *read_word(Reader *reader);
const char *read_string(Reader *reader);
// A number from 0 to `most`.
unsigned read_count(Reader *reader, unsigned most);

// The number that a word, or its tail, spells.
int64_t word_integer(Reader *reader, const char *word);
unsigned word_count(Reader *reader, const char *word, unsigned most);

#endif
