#include "runtime/sim/ptx/symbols.h"

#include <ctype.h>

Scope *scope_open(Arena *arena, const Scope *outer, unsigned bucket_count) {
  Scope *scope = ARENA_NEW(arena, Scope, 1);
  *scope = (Scope){outer, ARENA_NEW(arena, Symbol *, bucket_count), bucket_count};
  return scope;
}

static Symbol **bucket_of(const Scope *scope, const Token *name) {
  unsigned hash = 0;
  for (unsigned i = 0; i < name->length; i++) hash = hash * 31 + (unsigned char)name->text[i];
  return &scope->buckets[hash % scope->bucket_count];
}

Symbol *scope_add(Arena *arena, Scope *scope, const Token *name, SymbolKind kind) {
  Symbol **bucket = bucket_of(scope, name), *symbol = ARENA_NEW(arena, Symbol, 1);
  *symbol = (Symbol){.name = name->text, .length = name->length, .next = *bucket, .kind = kind};
  *bucket = symbol;
  return symbol;
}

uint32_t strip_number(Token *name) {
  enum { MOST_DIGITS = 9 };
  const char *end = name->text + name->length, *first = end;
  while (first > name->text && isdigit((unsigned char)first[-1])) first--;
  if (first == end || end - first > MOST_DIGITS || (*first == '0' && end - first > 1)) return NO_NUMBER;
  name->length = (unsigned)(first - name->text);
  uint32_t number = 0;
  while (first < end) number = number * 10 + (uint32_t)(*first++ - '0');
  return number;
}

static Symbol *find_in(const Scope *scope, const Token *name, uint32_t number) {
  for (Symbol *symbol = *bucket_of(scope, name); symbol; symbol = symbol->next) {
    bool suits = number == NO_NUMBER ? symbol->kind != SYMBOL_NUMBERED : number < symbol->count;
    if (suits && symbol->length == name->length && !memcmp(symbol->name, name->text, name->length))
      return symbol;
  }
  return NULL;
}

Symbol *scope_find(const Scope *scope, const Token *name) {
  Token stem = *name;
  uint32_t number = strip_number(&stem);
  Symbol *symbol = NULL;
  for (; scope && !symbol; scope = scope->outer) {
    symbol = find_in(scope, name, NO_NUMBER);
    if (!symbol && number != NO_NUMBER) symbol = find_in(scope, &stem, number);
  }
  return symbol;
}

Declaration read_declaration(Reader *r) {
  Declaration declaration = {0};
  bool is_pointer = false; // the directives after .ptr describe what is pointed at
  while (r->at->kind == TOKEN_DIRECTIVE) {
    const Token *directive = read_any(r);
    if (token_is(directive, ".align")) {
      unsigned alignment = read_at_most(r, 1 << 16);
      if (!alignment || alignment & (alignment - 1))
        read_error(r, directive, "an alignment must be a power of two");
      if (!is_pointer) declaration.alignment = alignment;
    } else if (token_is(directive, ".ptr")) {
      is_pointer = true;
    } else if (!is_pointer) {
      declaration.type = type_named(directive->text + 1, directive->length - 1);
      if (!declaration.type) read_error(r, directive, "unknown type '%.*s'", TOKEN_TEXT(directive));
    }
  }
  if (!declaration.type) read_error(r, r->at, "expected a type before '%.*s'", TOKEN_TEXT(r->at));
  declaration.name = read_kind(r, TOKEN_NAME, "a name");
  declaration.bytes = type_bytes(declaration.type);
  if (!declaration.alignment) declaration.alignment = declaration.bytes ? declaration.bytes : 1;
  while (read_if(r, "[")) {
    unsigned limit = INT32_MAX / (declaration.bytes ? declaration.bytes : 1);
    declaration.bytes *= token_is(r->at, "]") ? 0 : read_at_most(r, limit);
    read_mark(r, "]");
  }
  return declaration;
}

Symbol *declare_variable(Reader *r, Scope *scope, Space space, Declaration declaration) {
  Symbol *variable = scope_add(r->arena, scope, declaration.name, SYMBOL_VARIABLE);
  variable->space = space;
  variable->bytes = declaration.bytes;
  variable->alignment = declaration.alignment;
  variable->is_dynamic = space == SPACE_SHARED && !declaration.bytes;
  return variable;
}

uint32_t place_variable(Reader *r, const Symbol *variable, uint32_t *used) {
  uint32_t offset = (*used + variable->alignment - 1) / variable->alignment * variable->alignment;
  *used = offset + variable->bytes;
  if (*used > 512 * 1024)
    read_error(r, r->at, "'%.*s' does not fit in its state space", (int)variable->length, variable->name);
  return offset;
}
