#include "runtime/sim/ptx/module.h"

enum { CONSTANT_BANK_BYTES = 64 * 1024 };

// A number, or an address such as `generic(table)+8`.
static uint64_t read_initial_value(Reader *r, const Module *module) {
  if (r->at->kind != TOKEN_NAME) return read_number(r);
  bool generic = token_is(r->at + 1, "(") && read_if(r, "generic") && read_if(r, "(");
  const Token *name = read_kind(r, TOKEN_NAME, "a variable");
  const Symbol *variable = scope_find(module->scope, name);
  if (!variable || variable->kind != SYMBOL_VARIABLE || variable->space == SPACE_SHARED)
    read_error(r, name, "'%.*s' has no address that an initialiser can hold", TOKEN_TEXT(name));
  if (generic) read_mark(r, ")");
  uint64_t offset = read_if(r, "+") ? read_number(r) : 0;
  return variable->address + (generic ? space_window(variable->space) : 0) + offset;
}

static void read_initialiser(Reader *r, const Module *module, Declaration declaration, uint8_t *data) {
  memset(data, 0, declaration.bytes);
  unsigned size = type_bytes(declaration.type), offset = 0;
  if (!read_if(r, "=")) return;
  while (!token_is(r->at, ";")) {
    if (read_if(r, "{") || read_if(r, "}") || read_if(r, ",")) continue;
    if (offset >= declaration.bytes) read_error(r, r->at, "too many initial values");
    uint64_t value = read_initial_value(r, module);
    memcpy(data + offset, &value, size);
    offset += size;
  }
}

static void read_variable(Reader *r, Module *module, Heap *heap, Space space) {
  Declaration declaration = read_declaration(r);
  Symbol *variable = declare_variable(r, module->scope, space, declaration);
  if (space == SPACE_CONST) {
    uint32_t offset = place_variable(r, variable, &module->constant_bytes);
    if (module->constant_bytes > CONSTANT_BANK_BYTES) read_error(r, r->at, "constants take over 64 KiB");
    variable->address = SPACE_CONST << SPACE_SHIFT | offset;
    read_initialiser(r, module, declaration, module->constants + offset);
  } else if (space == SPACE_GLOBAL) {
    if (heap_allocate(heap, &variable->address, variable->bytes))
      read_error(r, declaration.name, "cannot allocate '%.*s'", TOKEN_TEXT(declaration.name));
    LIST_PUSH(r->arena, module->globals, variable->address);
    read_initialiser(r, module, declaration, heap_find(heap, variable->address, variable->bytes));
  }
  read_mark(r, ";");
}

static void index_function(Reader *r, Module *module, bool is_entry) {
  const Token *header = r->at;
  if (read_if(r, "("))
    while (!read_if(r, ")")) read_any(r);
  const Token *name = read_kind(r, TOKEN_NAME, "a function's name");
  while (!token_is(r->at, "{")) {
    if (read_if(r, ";")) return;
    if (read_if(r, ".pragma"))
      skip_statement(r);
    else
      read_any(r);
  }
  skip_braces(r);
  Symbol *function = scope_add(r->arena, module->scope, name, SYMBOL_FUNCTION);
  function->definition = header;
  function->is_entry = is_entry;
}

static void read_file(Reader *r, Module *module) {
  SourceFile file = {read_number(r), NULL};
  const Token *name = read_kind(r, TOKEN_STRING, "a file's name");
  if (name->length < 2 || name->text[name->length - 1] != '"')
    read_error(r, name, "a file's name lacks its last quote");
  file.name = arena_printf(r->arena, "%.*s", (int)name->length - 2, name->text + 1);
  LIST_PUSH(r->arena, module->files, file);
  skip_line(r, name);
}

static void read_directive(Reader *r, Module *module, Heap *heap) {
  const Token *token = read_any(r);
  if (token->kind == TOKEN_NOTE || token_is(token, ".visible") || token_is(token, ".extern") ||
      token_is(token, ".weak") || token_is(token, ".common"))
    return;
  if (token_is(token, ".version") || token_is(token, ".target") || token_is(token, ".pragma")) {
    skip_line(r, token);
  } else if (token_is(token, ".address_size")) {
    if (read_number(r) != 64) read_error(r, token, "addresses must have 64 bits");
  } else if (token_is(token, ".file")) {
    read_file(r, module);
  } else if (token_is(token, ".section")) {
    read_any(r);
    skip_braces(r);
  } else if (token_is(token, ".entry") || token_is(token, ".func")) {
    index_function(r, module, token_is(token, ".entry"));
  } else if (token_is(token, ".global")) {
    read_variable(r, module, heap, SPACE_GLOBAL);
  } else if (token_is(token, ".const") || token_is(token, ".shared")) {
    read_variable(r, module, heap, token_is(token, ".const") ? SPACE_CONST : SPACE_SHARED);
  } else {
    read_error(r, token, "unknown directive '%.*s'", TOKEN_TEXT(token));
  }
}

DriverResult module_read(Module *module, Heap *heap, const char *ptx) {
  Arena *arena = module->arena;
  module->scope = scope_open(arena, NULL, 256);
  module->constants = ARENA_NEW(arena, uint8_t, CONSTANT_BANK_BYTES);
  size_t bytes = strlen(ptx) + 1;
  Reader r = {.arena = arena, .at = tokenize(arena, memcpy(arena_alloc(arena, bytes, 1), ptx, bytes))};
  if (setjmp(r.escape)) return DRIVER_INVALID_PTX;
  while (r.at->kind != TOKEN_END) read_directive(&r, module, heap);
  return DRIVER_SUCCESS;
}

void module_release(Module *module, Heap *heap) {
  LIST_EACH (address, module->globals) heap_release(heap, address);
  arena_destroy(module->arena);
}
