#include "runtime/sim/ptx/reader.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool in_name(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%'; }

static const char *name_end(const char *at, bool dotted) {
  for (;; at++)
    if (dotted && at[0] == ':' && at[1] == ':')
      at++;
    else if (!in_name(*at) && !(dotted && *at == '.'))
      return at;
}

static const char *string_end(const char *at) {
  while (*at && *at != '"' && *at != '\n') at += at[0] == '\\' && at[1] ? 2 : 1;
  return at + (*at == '"');
}

static const char *skip_blanks(const char *at, unsigned *line) {
  for (;;) {
    const char *end = at + 1;
    if (!strncmp(at, "//", 2)) {
      const char *words = at + 2 + strspn(at + 2, " \t");
      if (!strncmp(words, "tawa.", 5)) return at;
      end = at + strcspn(at, "\n");
    } else if (!strncmp(at, "/*", 2)) {
      end = strstr(at + 2, "*/");
      end = end ? end + 2 : at + strlen(at);
    } else if (!isspace((unsigned char)*at)) {
      return at;
    }
    for (; at < end; at++) *line += *at == '\n';
  }
}

static Token scan(const char *at, unsigned line) {
  TokenKind kind = TOKEN_MARK;
  const char *end = at + 1;
  if (!*at) return (Token){at, 0, line, TOKEN_END};
  if (!strncmp(at, "//", 2)) {
    at = strstr(at, "tawa.");
    kind = TOKEN_NOTE;
    end = at + strcspn(at, "\r\n");
  } else if (*at == '"') {
    kind = TOKEN_STRING;
    end = string_end(at + 1);
  } else if (*at == '.' || in_name(*at)) {
    kind = isdigit((unsigned char)*at) ? TOKEN_NUMBER : TOKEN_NAME;
    if (*at == '.') kind = TOKEN_DIRECTIVE;
    end = name_end(at + 1, kind != TOKEN_DIRECTIVE);
  }
  return (Token){at, (unsigned)(end - at), line, kind};
}

const Token *tokenize(Arena *arena, const char *text) {
  LIST(Token) tokens = {0};
  unsigned line = 1;
  for (;;) {
    text = skip_blanks(text, &line);
    Token token = scan(text, line);
    LIST_PUSH(arena, tokens, token);
    if (token.kind == TOKEN_END) return tokens.items;
    text = token.text + token.length;
  }
}

bool token_is(const Token *token, const char *text) {
  return *token->text == *text && !strncmp(token->text, text, token->length) && !text[token->length];
}

void read_error(Reader *r, const Token *where, const char *format, ...) {
  sim_error(DRIVER_INVALID_PTX, "PTX line %u: ", where->line);
  va_list arguments;
  va_start(arguments, format);
  sim_error_vadd(format, arguments);
  va_end(arguments);
  longjmp(r->escape, 1);
}

const Token *read_any(Reader *r) {
  if (r->at->kind == TOKEN_END) read_error(r, r->at, "the text ends too soon");
  return r->at++;
}

bool read_if(Reader *r, const char *text) {
  if (!token_is(r->at, text)) return false;
  r->at++;
  return true;
}

void read_mark(Reader *r, const char *text) {
  if (!read_if(r, text)) read_error(r, r->at, "expected '%s' before '%.*s'", text, TOKEN_TEXT(r->at));
}

const Token *read_kind(Reader *r, TokenKind kind, const char *what) {
  if (r->at->kind != kind) read_error(r, r->at, "expected %s before '%.*s'", what, TOKEN_TEXT(r->at));
  return r->at++;
}

uint64_t read_number(Reader *r) {
  bool negative = read_if(r, "-");
  const Token *token = read_kind(r, TOKEN_NUMBER, "a number");
  int prefix = token->text[0] == '0' ? tolower((unsigned char)token->text[1]) : 0;
  bool is_float = prefix == 'f' || prefix == 'd';
  char *end;
  errno = 0;
  uint64_t value = is_float || prefix == 'b' ? strtoull(token->text + 2, &end, is_float ? 16 : 2)
                                             : strtoull(token->text, &end, 0);
  if (errno || end + (*end == 'U') != token->text + token->length)
    read_error(r, token, "cannot read the number '%.*s'", TOKEN_TEXT(token));
  if (!negative) return value;
  return is_float ? value ^ (UINT64_C(1) << (prefix == 'f' ? 31 : 63)) : -value;
}

unsigned read_at_most(Reader *r, unsigned limit) {
  uint64_t value = read_number(r);
  if (value > limit) read_error(r, r->at - 1, "%.*s is over the limit of %u", TOKEN_TEXT(r->at - 1), limit);
  return (unsigned)value;
}

void skip_line(Reader *r, const Token *first) {
  while (r->at->kind != TOKEN_END && r->at->line == first->line) r->at++;
}

void skip_statement(Reader *r) {
  while (!read_if(r, ";")) read_any(r);
}

void skip_braces(Reader *r) {
  read_mark(r, "{");
  for (int depth = 1; depth;) {
    const Token *token = read_any(r);
    depth += token_is(token, "{") - token_is(token, "}");
  }
}
