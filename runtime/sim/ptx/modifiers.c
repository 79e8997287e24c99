// The dotted words after an instruction's name.
#include "runtime/sim/ptx/decoder.h"

void unknown_instruction(Decoder *d) {
  read_error(&d->reader, d->opcode, "unknown instruction '%.*s'", TOKEN_TEXT(d->opcode));
}

void bad_instruction(Decoder *d, const char *why) {
  read_error(&d->reader, d->opcode, "'%.*s': %s", TOKEN_TEXT(d->opcode), why);
}

static int place_in(const char *names, const Token *word) {
  for (int place = 0; *names; place++) {
    size_t length = strcspn(names, " ");
    if (length == word->length && !memcmp(names, word->text, length)) return place;
    names += length + (names[length] == ' ');
  }
  return -1;
}

static void remove_modifier(Decoder *d, unsigned index) {
  d->modifier_count--;
  memmove(&d->modifiers[index], &d->modifiers[index + 1], (d->modifier_count - index) * sizeof(Token));
}

int take_one_of(Decoder *d, const char *names) {
  for (unsigned i = 0; i < d->modifier_count; i++) {
    int place = place_in(names, &d->modifiers[i]);
    if (place < 0) continue;
    remove_modifier(d, i);
    return place;
  }
  return -1;
}

bool take(Decoder *d, const char *name) { return take_one_of(d, name) >= 0; }

unsigned need_one_of(Decoder *d, const char *names) {
  int place = take_one_of(d, names);
  if (place < 0) unknown_instruction(d);
  return (unsigned)place;
}

void take_all(Decoder *d, const char *names) {
  while (take(d, names)) continue;
}

const Type *take_type(Decoder *d, const char *names) {
  for (unsigned i = 0; i < d->modifier_count; i++) {
    const Type *type = type_named(d->modifiers[i].text, d->modifiers[i].length);
    if (!type) continue;
    if (place_in(names, &d->modifiers[i]) < 0) break;
    remove_modifier(d, i);
    return type;
  }
  unknown_instruction(d);
}

void take_main_type(Decoder *d, Instruction *in, const char *names) {
  in->type = take_type(d, names);
  in->width = width_of(in->type);
}

bool has_type(const Decoder *d, TypeKind kind) {
  for (unsigned i = 0; i < d->modifier_count; i++) {
    const Type *type = type_named(d->modifiers[i].text, d->modifiers[i].length);
    if (type && type->kind == kind) return true;
  }
  return false;
}

Space take_space(Decoder *d) {
  if (take(d, "shared::cta shared::cluster")) return SPACE_SHARED;
  if (take(d, "param::entry param::func")) return SPACE_PARAM;
  int space = take_one_of(d, "global shared local param const");
  return space < 0 ? SPACE_GENERIC : (Space)space;
}

bool take_ordering(Decoder *d) {
  take_all(d, "weak cta cluster gpu sys");
  return take(d, "volatile relaxed acquire release acq_rel");
}
