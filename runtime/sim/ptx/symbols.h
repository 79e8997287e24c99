// Names in nested scopes.
#ifndef TAWA_SIM_SYMBOLS_H
#define TAWA_SIM_SYMBOLS_H

#include "passes/support/map.h"
#include "runtime/sim/program.h"
#include "runtime/sim/ptx/reader.h"

typedef enum SymbolKind {
  SYMBOL_REGISTER,
  SYMBOL_NUMBERED,
  SYMBOL_VARIABLE,
  SYMBOL_LABEL,
  SYMBOL_FUNCTION
} SymbolKind;

typedef struct Symbol {
  const char *name;
  unsigned length;
  struct Symbol *next;
  SymbolKind kind;

  uint32_t row;   // of a register, from its first use on
  uint32_t count; // of numbered registers, such as %r<100>
  Map rows;       // of those that are used, by number

  Space space;
  uint64_t address; // a variable's, unless it is shared: each kernel places those
  uint32_t bytes, alignment;
  bool is_dynamic;

  uint32_t pc;             // of a label
  const Token *definition; // a function's header, or the labels of a .branchtargets
  bool is_entry;
} Symbol;

typedef struct Scope {
  const struct Scope *outer;
  Symbol **buckets;
  unsigned bucket_count;
} Scope;

Scope *scope_open(Arena *arena, const Scope *outer, unsigned bucket_count);

// Hides any earlier symbol of that name.
Symbol *scope_add(Arena *arena, Scope *scope, const Token *name, SymbolKind kind);
// For one of some numbered registers, it gives them all.
Symbol *scope_find(const Scope *scope, const Token *name);

enum { NO_NUMBER = UINT32_MAX };
// Takes the number off the end of a name.
uint32_t strip_number(Token *name);

// What follows a state space in a declaration, up to the initialiser.
typedef struct Declaration {
  const Token *name;
  const Type *type;
  uint32_t bytes, alignment; // no bytes if the size is left open
} Declaration;

Declaration read_declaration(Reader *r);
Symbol *declare_variable(Reader *r, Scope *scope, Space space, Declaration declaration);

// Reserves room for a variable in a space of which `*used` bytes are taken, and returns its offset.
uint32_t place_variable(Reader *r, const Symbol *variable, uint32_t *used);

#endif
