// PTX text as tokens, and a cursor over them. An error leaves by longjmp, with its text set.
#ifndef TAWA_SIM_READER_H
#define TAWA_SIM_READER_H

#include "passes/support/arena.h"
#include "runtime/sim/error.h"

#include <setjmp.h>
#include <stdbool.h>

typedef enum TokenKind {
  TOKEN_END,
  TOKEN_NAME,      // with its dots: `ld.global.f32`, `%tid.x`
  TOKEN_DIRECTIVE, // `.reg`
  TOKEN_NUMBER,
  TOKEN_STRING,
  TOKEN_NOTE, // a comment from `tawa.` on
  TOKEN_MARK,
} TokenKind;

typedef struct Token {
  const char *text;
  unsigned length, line;
  TokenKind kind;
} Token;

// For "%.*s".
#define TOKEN_TEXT(token) (int)(token)->length, (token)->text

typedef struct Reader {
  Arena *arena;
  const Token *at;
  jmp_buf escape;
} Reader;

// The tokens point into `text`, and finish with TOKEN_END.
const Token *tokenize(Arena *arena, const char *text);

bool token_is(const Token *token, const char *text);

_Noreturn void read_error(Reader *r, const Token *where, const char *format, ...) PRINTF_LIKE(3, 4);
const Token *read_any(Reader *r);
bool read_if(Reader *r, const char *text);
void read_mark(Reader *r, const char *text);
const Token *read_kind(Reader *r, TokenKind kind, const char *what);

// The bits of an integer or a hexadecimal float, perhaps negative.
uint64_t read_number(Reader *r);
unsigned read_at_most(Reader *r, unsigned limit);

void skip_line(Reader *r, const Token *first);
void skip_statement(Reader *r);
void skip_braces(Reader *r);

#endif
