#include "runtime/plan/syntax.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

void reader_fail(Reader *reader, const char *format, ...) {
  if (reader->error) return;
  unsigned line = 1;
  for (const char *at = reader->text; at < reader->at; at++) line += *at == '\n';
  va_list arguments;
  va_start(arguments, format);
  reader->error =
      arena_printf(reader->arena, "line %u: %s", line, arena_vprintf(reader->arena, format, arguments));
  va_end(arguments);
  reader->at = "";
}

static bool take(Reader *reader, char wanted) {
  reader->at += strspn(reader->at, SPACE);
  if (*reader->at != wanted) return false;
  reader->at += wanted != '\0';
  return true;
}

static void expected(Reader *reader, const char *what) {
  reader_fail(reader, "expected %s%s", what, *reader->at ? "" : ", but the text ends");
}

const char *read_head(Reader *reader) { return take(reader, '(') ? read_word(reader) : NULL; }

void read_close(Reader *reader) {
  if (!take(reader, ')')) expected(reader, "')'");
}

void read_end(Reader *reader) {
  if (!take(reader, '\0')) expected(reader, "the end");
}

const char *read_word(Reader *reader) {
  const char *start = reader->at += strspn(reader->at, SPACE);
  size_t length = strcspn(start, SPACE "()\"");
  reader->at += length;
  if (!length) expected(reader, "a word");
  return memcpy(arena_alloc(reader->arena, length + 1, 1), start, length);
}

// A backslash and two hexadecimal digits stand for a byte, so a string ends at the next quote.
const char *read_string(Reader *reader) {
  const char *end = take(reader, '"') ? strchr(reader->at, '"') : NULL;
  if (!end) {
    expected(reader, "a string");
    return "";
  }
  char *string = arena_alloc(reader->arena, (size_t)(end - reader->at) + 1, 1);
  for (char *out = string; reader->at < end; out++) {
    *out = *reader->at++;
    if (*out != '\\') continue;
    if (strspn(reader->at, "0123456789abcdefABCDEF") < 2) {
      expected(reader, "two hexadecimal digits");
      return "";
    }
    *out = (char)strtol((char[]){reader->at[0], reader->at[1], '\0'}, NULL, 16);
    reader->at += 2;
  }
  reader->at++;
  return string;
}

int64_t word_integer(Reader *reader, const char *word) {
  char *end;
  errno = 0;
  int64_t number = strtoll(word, &end, 10);
  if (end != word && !*end && !errno) return number;
  reader_fail(reader, "'%.32s' is no 64-bit integer", word);
  return 0;
}

unsigned word_count(Reader *reader, const char *word, unsigned most) {
  int64_t number = word_integer(reader, word);
  if (number >= 0 && number <= most) return (unsigned)number;
  reader_fail(reader, "%.32s is not from 0 to %u", word, most);
  return 0;
}

unsigned read_count(Reader *reader, unsigned most) { return word_count(reader, read_word(reader), most); }
