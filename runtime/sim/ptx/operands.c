// Operands, and the rows that stand for them.
#include "runtime/sim/ptx/decoder.h"

#include <stdlib.h>

typedef struct SpecialName {
  const char *name;
  Special special;
  uint64_t value;
} SpecialName;

#define AXES(name, special) {name ".x", special, 0}, {name ".y", special, 1}, {name ".z", special, 2}

static const SpecialName special_names[] = {
    AXES("%tid", SPECIAL_TID),
    AXES("%ntid", SPECIAL_NTID),
    AXES("%ctaid", SPECIAL_CTAID),
    AXES("%nctaid", SPECIAL_NCTAID),
    AXES("%clusterid", SPECIAL_CLUSTERID),
    AXES("%nclusterid", SPECIAL_NCLUSTERID),
    AXES("%cluster_ctaid", SPECIAL_CLUSTER_CTAID),
    AXES("%cluster_nctaid", SPECIAL_CLUSTER_NCTAID),
    {"%cluster_ctarank", SPECIAL_CLUSTER_CTARANK, 0},
    {"%cluster_nctarank", SPECIAL_CLUSTER_NCTARANK, 0},
    {"%laneid", SPECIAL_LANEID, 0},
    {"%lanemask_lt", SPECIAL_LANEMASK, LESS},
    {"%lanemask_le", SPECIAL_LANEMASK, LESS | EQUAL},
    {"%lanemask_eq", SPECIAL_LANEMASK, EQUAL},
    {"%lanemask_ge", SPECIAL_LANEMASK, GREATER | EQUAL},
    {"%lanemask_gt", SPECIAL_LANEMASK, GREATER},
    {"%warpid", SPECIAL_WARPID, 0},
    {"%smid", SPECIAL_SMID, 0},
    {"%nsmid", SPECIAL_NSMID, 0},
    {"%dynamic_smem_size", SPECIAL_DYNAMIC_BYTES, 0},
    {"WARP_SZ", SPECIAL_NONE, WARP_SIZE},
};

uint32_t new_row(Decoder *d, RowStart start) {
  LIST_PUSH(d->reader.arena, d->program->rows, start);
  return d->program->rows.count - 1;
}

// The row filed under `key`, made on first use.
static uint32_t filed_row(Decoder *d, Map *map, const void *key, RowStart start) {
  uint32_t *row = map_get(map, key);
  if (!row) {
    row = ARENA_NEW(d->reader.arena, uint32_t, 1);
    *row = new_row(d, start);
    map_put(d->reader.arena, map, key, row);
  }
  return *row;
}

uint32_t constant_row(Decoder *d, uint64_t value) {
  const void *key;
  memcpy((void *)&key, &value, sizeof value);
  return value ? filed_row(d, &d->constant_rows, key, (RowStart){SPECIAL_NONE, value}) : ROW_ZERO;
}

uint32_t carry_row(Decoder *d) {
  if (!d->carry_row) d->carry_row = new_row(d, (RowStart){0});
  return d->carry_row;
}

// A kernel has room only for the shared variables that it uses.
static uint32_t shared_row(Decoder *d, const Symbol *variable) {
  RowStart start = {variable->is_dynamic ? SPECIAL_DYNAMIC_SHARED : SPECIAL_STATIC_SHARED, 0};
  if (variable->is_dynamic && variable->alignment > d->dynamic_alignment)
    d->dynamic_alignment = variable->alignment;
  if (!variable->is_dynamic && !map_get(&d->shared_rows, variable))
    start.value = place_variable(&d->reader, variable, &d->program->static_shared_bytes);
  return filed_row(d, &d->shared_rows, variable, start);
}

static uint32_t named_row(Decoder *d, const Token *name, OperandKind *kind) {
  Symbol *symbol = scope_find(d->scope, name);
  const RowStart poison = {SPECIAL_NONE, UINT64_MAX};
  *kind = OPERAND_REGISTER;
  if (symbol && symbol->kind == SYMBOL_REGISTER) {
    if (!symbol->row) symbol->row = new_row(d, poison);
    return symbol->row;
  }
  if (symbol && symbol->kind == SYMBOL_NUMBERED) {
    Token stem = *name;
    return filed_row(d, &symbol->rows, (const void *)((uintptr_t)strip_number(&stem) + 1), poison);
  }
  if (token_is(name, "_")) return ROW_SINK;
  *kind = OPERAND_CONSTANT;
  if (symbol && symbol->kind == SYMBOL_VARIABLE) {
    return symbol->space == SPACE_SHARED ? shared_row(d, symbol) : constant_row(d, symbol->address);
  }
  for (const SpecialName *s = special_names; s < special_names + COUNT_OF(special_names); s++)
    if (token_is(name, s->name)) return filed_row(d, &d->shared_rows, s, (RowStart){s->special, s->value});
  read_error(&d->reader, name, "unknown register or variable '%.*s'", TOKEN_TEXT(name));
}

// A decimal fraction takes the instruction's last type.
static uint64_t read_constant(Decoder *d) {
  Reader *r = &d->reader;
  const Token *number = r->at + token_is(r->at, "-");
  if (number->kind != TOKEN_NUMBER || !memchr(number->text, '.', number->length)) return read_number(r);
  double value = (number == r->at ? 1 : -1) * strtod(number->text, NULL);
  r->at = number + 1;
  bool is_double = d->opcode->length > 2 && !strncmp(d->opcode->text + d->opcode->length - 2, "64", 2);
  return is_double ? double_bits(value) : float_bits((float)value);
}

static Operand read_scalar(Decoder *d) {
  Operand operand = {.kind = OPERAND_CONSTANT, .pair = ROW_SINK, .negated = read_if(&d->reader, "!")};
  if (d->reader.at->kind == TOKEN_NAME) {
    operand.row = named_row(d, read_any(&d->reader), &operand.kind);
  } else {
    operand.value = read_constant(d);
    operand.row = constant_row(d, operand.value);
  }
  return operand;
}

static uint32_t read_result(Decoder *d) {
  Operand operand = read_scalar(d);
  if (operand.kind != OPERAND_REGISTER) bad_instruction(d, "only a register can take a result");
  return operand.row;
}

static Numbers read_elements(Decoder *d, bool written) {
  Numbers rows = {0};
  do LIST_PUSH(d->reader.arena, rows, written ? read_result(d) : read_scalar(d).row);
  while (read_if(&d->reader, ","));
  read_mark(&d->reader, "}");
  return rows;
}

static Operand read_address(Decoder *d) {
  Reader *r = &d->reader;
  read_mark(r, "[");
  Operand address = {.kind = OPERAND_ADDRESS, .row = read_scalar(d).row, .pair = ROW_SINK};
  if (read_if(r, "+") || token_is(r->at, "-")) address.value = read_number(r);
  if (read_if(r, ",")) {
    read_mark(r, "{");
    address.elements = read_elements(d, false);
  }
  read_mark(r, "]");
  return address;
}

static Operand read_operand(Decoder *d, char letter) {
  Reader *r = &d->reader;
  if (letter == 'a') return read_address(d);
  if ((letter == 'D' || letter == 'V') && read_if(r, "{")) {
    Numbers elements = read_elements(d, letter == 'D');
    return (Operand){
        .kind = OPERAND_VECTOR, .row = elements.items[0], .elements = elements, .pair = ROW_SINK};
  }
  Operand operand = {.kind = OPERAND_REGISTER, .pair = ROW_SINK};
  if (letter == 'd' || letter == 'D') {
    operand.row = read_result(d);
    if (read_if(r, "|")) operand.pair = read_result(d);
  } else {
    if (letter == 'n' && r->at->kind == TOKEN_NAME) bad_instruction(d, "an operand must be a constant");
    operand = read_scalar(d);
  }
  LIST_PUSH(r->arena, operand.elements, operand.row);
  return operand;
}

void read_operands(Decoder *d, Instruction *in, const char *shape) {
  Reader *r = &d->reader;
  if (d->modifier_count) unknown_instruction(d);
  in->operands = ARENA_NEW(r->arena, Operand, strlen(shape) + 1); // those absent read as zero;
  in->writes = *shape == 'd' || *shape == 'D';
  for (bool optional = false; *shape; shape++) {
    optional |= *shape == '?';
    if (*shape == '?') continue;
    if (token_is(r->at, ";")) {
      if (optional) return;
      bad_instruction(d, "too few operands");
    }
    if (in->operand_count) read_mark(r, ",");
    Operand operand = read_operand(d, *shape);
    if (in->operand_count < COUNT_OF(in->rows)) in->rows[in->operand_count] = operand.row;
    in->operands[in->operand_count++] = operand;
  }
}

void read_label(Decoder *d) {
  LabelUse use = {d->scope, read_kind(&d->reader, TOKEN_NAME, "a label"), d->program->code.count};
  LIST_PUSH(d->reader.arena, d->label_uses, use);
}

static Token split_opcode(Decoder *d) {
  Token name = *d->opcode;
  const char *end = name.text + name.length, *dot = memchr(name.text, '.', name.length);
  if (dot) name.length = (unsigned)(dot - name.text);
  for (d->modifier_count = 0; dot; d->modifier_count++) {
    if (d->modifier_count == MAX_MODIFIERS) unknown_instruction(d);
    const char *word = dot + 1;
    dot = memchr(word, '.', (size_t)(end - word));
    d->modifiers[d->modifier_count] =
        (Token){word, (unsigned)((dot ? dot : end) - word), name.line, name.kind};
  }
  return name;
}

void read_instruction(Decoder *d) {
  Reader *r = &d->reader;
  Instruction in = {.text = r->at->text, .ptx_line = r->at->line, .file = d->file, .line = d->line};
  d->opcode = r->at; // for a fault in the guard
  if (read_if(r, "@")) {
    in.guard_negated = read_if(r, "!");
    in.guard = read_result(d);
  }
  d->opcode = read_kind(r, TOKEN_NAME, "an instruction");
  d->name = split_opcode(d);
  Decode *decode = find_decoder(d);
  if (!decode) unknown_instruction(d);
  decode(d, &in);
  if (d->modifier_count || !in.execute) unknown_instruction(d);
  in.text_length = (unsigned)(r->at->text - in.text);
  read_mark(r, ";");
  LIST_PUSH(r->arena, d->program->code, in);
}
