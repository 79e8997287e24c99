// Decodes an entry, and each function that it reaches, into one program. Nothing recurses, so every function
// has its own registers and its own part of local memory.
#include "runtime/sim/isa/isa.h"

enum { MAX_REGISTERS = 1 << 20, MAX_NESTING = 256 };

Function *function_of(Decoder *d, const Symbol *symbol) {
  LIST_EACH (callee, d->functions)
    if (callee.symbol == symbol) return callee.function;
  Function *function = ARENA_NEW(d->reader.arena, Function, 1);
  function->name = arena_printf(d->reader.arena, "%.*s", (int)symbol->length, symbol->name);
  function->link = symbol->is_entry ? ROW_ZERO : new_row(d, (RowStart){0});
  LIST_PUSH(d->reader.arena, d->functions, {symbol, function});
  return function;
}

static Parameter read_private_variable(Decoder *d, Space space) {
  Symbol *variable = declare_variable(&d->reader, d->scope, space, read_declaration(&d->reader));
  uint32_t *used = space == SPACE_PARAM ? &d->program->parameter_bytes : &d->program->local_bytes;
  uint32_t offset = place_variable(&d->reader, variable, used);
  variable->address = (uint32_t)space << SPACE_SHIFT | offset;
  return (Parameter){offset, variable->bytes};
}

static Parameters read_parameters(Decoder *d, Space space) {
  Reader *r = &d->reader;
  Parameters parameters = {0};
  if (!read_if(r, "(")) return parameters;
  while (!read_if(r, ")")) {
    if (parameters.count) read_mark(r, ",");
    read_mark(r, ".param");
    LIST_PUSH(r->arena, parameters, read_private_variable(d, space));
  }
  return parameters;
}

static unsigned read_dimensions(Reader *r, unsigned sizes[3]) {
  sizes[0] = read_at_most(r, 1024);
  for (int axis = 1; axis < 3; axis++) sizes[axis] = read_if(r, ",") ? read_at_most(r, 1024) : 1;
  return sizes[0] * sizes[1] * sizes[2];
}

static void read_tuning_directive(Reader *r, Program *program) {
  unsigned sizes[3];
  if (read_if(r, ".maxntid"))
    program->max_threads = read_dimensions(r, sizes);
  else if (read_if(r, ".reqntid"))
    program->max_threads = read_dimensions(r, program->required_block);
  else if (read_if(r, ".reqnctapercluster"))
    read_dimensions(r, program->required_cluster);
  else if (read_if(r, ".maxclusterrank"))
    program->max_cluster = read_at_most(r, 1024);
  else if (read_if(r, ".minnctapersm"))
    program->min_blocks = read_at_most(r, 1024);
  else if (read_if(r, ".maxnreg"))
    program->max_registers = read_at_most(r, 1024);
  else if (read_if(r, ".explicitcluster"))
    program->needs_cluster = true;
  else if (read_if(r, ".pragma"))
    skip_statement(r);
  else if (!read_if(r, ".noreturn"))
    read_error(r, r->at, "unknown directive '%.*s'", TOKEN_TEXT(r->at));
}

static void declare_registers(Decoder *d, const Token *name) {
  Reader *r = &d->reader;
  if (!read_if(r, "<")) {
    scope_add(r->arena, d->scope, name, SYMBOL_REGISTER);
    return;
  }
  scope_add(r->arena, d->scope, name, SYMBOL_NUMBERED)->count = read_at_most(r, MAX_REGISTERS);
  read_mark(r, ">");
}

// Code that has no line of its own takes the line into which it was inlined.
static void read_location(Decoder *d) {
  Reader *r = &d->reader;
  const Token *first = r->at;
  uint64_t file = read_number(r);
  d->line = read_at_most(r, UINT32_MAX);
  while (r->at->line == first->line && r->at->kind != TOKEN_END) {
    if (!token_is(read_any(r), "inlined_at") || d->line) continue;
    file = read_number(r);
    d->line = read_at_most(r, UINT32_MAX);
  }
  d->file = "?";
  LIST_EACH (source, d->module->files)
    if (source.number == file) d->file = source.name;
}

static void read_body_directive(Decoder *d) {
  Reader *r = &d->reader;
  if (read_if(r, ".loc")) {
    read_location(d);
    return;
  }
  if (read_if(r, ".reg")) {
    declare_registers(d, read_declaration(r).name);
    while (read_if(r, ",")) declare_registers(d, read_kind(r, TOKEN_NAME, "a register"));
  } else if (read_if(r, ".local") || read_if(r, ".param")) {
    read_private_variable(d, SPACE_LOCAL);
  } else if (read_if(r, ".shared")) {
    declare_variable(r, d->scope, SPACE_SHARED, read_declaration(r));
  } else if (!token_is(r->at, ".pragma")) {
    read_error(r, r->at, "unknown directive '%.*s'", TOKEN_TEXT(r->at));
  } else {
    skip_statement(r);
    return;
  }
  read_mark(r, ";");
}

static void define_label(Decoder *d) {
  Reader *r = &d->reader;
  Symbol *label = scope_add(r->arena, d->scope, read_any(r), SYMBOL_LABEL);
  label->pc = d->program->code.count;
  read_mark(r, ":");
  if (!read_if(r, ".branchtargets")) return;
  label->definition = r->at;
  skip_statement(r);
}

static void read_body(Decoder *d) {
  Reader *r = &d->reader;
  Scope *scopes[MAX_NESTING];
  read_mark(r, "{");
  for (unsigned depth = 0;;) {
    if (read_if(r, "{")) {
      if (depth == MAX_NESTING) read_error(r, r->at, "over %d scopes are open", MAX_NESTING);
      scopes[depth++] = d->scope;
      d->scope = scope_open(r->arena, d->scope, 4);
    } else if (read_if(r, "}")) {
      if (!depth) return;
      d->scope = scopes[--depth];
    } else if (r->at->kind == TOKEN_NOTE) {
      read_note(d);
    } else if (r->at->kind == TOKEN_DIRECTIVE) {
      read_body_directive(d);
    } else if (r->at->kind == TOKEN_NAME && token_is(r->at + 1, ":")) {
      define_label(d);
    } else if (!read_if(r, ";")) {
      read_instruction(d);
    }
  }
}

static const Symbol *find_label(Decoder *d, const Scope *scope, const Token *name) {
  const Symbol *label = scope_find(scope, name);
  if (!label || label->kind != SYMBOL_LABEL)
    read_error(&d->reader, name, "unknown label '%.*s'", TOKEN_TEXT(name));
  return label;
}

static void resolve_label(Decoder *d, LabelUse use) {
  Instruction *code = d->program->code.items;
  const Token *list = find_label(d, use.scope, use.name)->definition;
  for (const Token *name = list ? list : use.name;; name += 2) {
    uint32_t target = find_label(d, use.scope, name)->pc;
    LIST_PUSH(d->reader.arena, code[use.pc].targets, target);
    code[target].is_label = true;
    if (!list || !token_is(name + 1, ",")) return;
  }
}

static void read_function(Decoder *d, Callee callee) {
  Reader *r = &d->reader;
  Function *function = callee.function;
  r->at = callee.symbol->definition;
  d->scope = scope_open(r->arena, d->module->scope, 4096);
  d->function = function;
  d->line = 0;
  function->results = read_parameters(d, SPACE_LOCAL);
  read_any(r);
  function->arguments = read_parameters(d, callee.symbol->is_entry ? SPACE_PARAM : SPACE_LOCAL);
  while (!token_is(r->at, "{")) read_tuning_directive(r, d->program);
  function->start = d->program->code.count;
  read_body(d);
  Instruction last = {.text = "}", .text_length = 1, .ptx_line = r->at[-1].line};
  make_return(function, &last);
  LIST_PUSH(r->arena, d->program->code, last);
  function->end = d->program->code.count;
  LIST_EACH (use, d->label_uses) resolve_label(d, use);
  d->label_uses.count = 0;
  // Callees come after their callers, and so lie deeper.
  rank_instructions(d->program, function, function->start);
}

static void decode_program(Decoder *d, const Symbol *entry) {
  Program *program = d->program;
  new_row(d, (RowStart){0}); // ROW_ZERO
  new_row(d, (RowStart){0}); // ROW_SINK
  const Function *kernel = function_of(d, entry);
  LIST_EACH (callee, d->functions) read_function(d, callee);
  program->name = kernel->name;
  program->parameters = kernel->arguments;
  program->constants = d->module->constants;
  program->constant_bytes = d->module->constant_bytes;
  uint32_t used = SHARED_START + program->static_shared_bytes;
  program->dynamic_shared_start =
      place_variable(&d->reader, &(Symbol){.alignment = d->dynamic_alignment}, &used);
  watch_wgmma_registers(d->reader.arena, program);
}

DriverResult module_decode(const Module *module, const char *kernel, Program *program) {
  const Symbol *entry =
      scope_find(module->scope, &(Token){.text = kernel, .length = (unsigned)strlen(kernel)});
  if (!entry || !entry->is_entry) return sim_error(DRIVER_NOT_FOUND, "the module has no kernel '%s'", kernel);
  Decoder d = {.reader.arena = module->arena, .module = module, .program = program, .dynamic_alignment = 16};
  if (setjmp(d.reader.escape)) return DRIVER_INVALID_PTX;
  decode_program(&d, entry);
  return DRIVER_SUCCESS;
}
