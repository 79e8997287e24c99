// Conversions between types, and between the forms of an address.
#include "runtime/sim/isa/isa.h"

#include <math.h>

enum { MODE_INTEGRAL = 1, MODE_RELU = 2, MODE_FINITE = 4 };

// f32 to f16, to nearest. Adding 0.5 makes the processor round a subnormal result.
static inline uint64_t half_bits(uint64_t single) {
  uint32_t magnitude = (uint32_t)single & 0x7fffffff, sign = (uint32_t)single >> 16 & 0x8000;
  uint32_t subnormal = (uint32_t)float_bits(as_float(magnitude) + 0.5F) - 0x3f000000;
  uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  uint32_t rounded = magnitude < 113U << 23 ? subnormal : normal;
  return magnitude > 0x7f800000 ? 0x7fff : sign | (rounded < 0x7c00 ? rounded : 0x7c00);
}

LANEWISE(resize, extend(w, a))
LANEWISE(half_to_single, float_bits(half_value(a)))
LANEWISE(brain_to_single, a << 16)
LANEWISE(single_to_half, half_bits(a))
LANEWISE(singles_to_halves, half_bits(a) << 16 | half_bits(b))

static uint64_t clamp_integer(const Type *type, __int128_t value) {
  Width w = width_of(type);
  __int128_t lowest = -(__int128_t)w.sign, highest = w.mask - w.sign;
  if (value < lowest) return (uint64_t)lowest;
  return (uint64_t)(value > highest ? highest : value);
}

static double integral(double value, Rounding rounding) {
  double (*const roundings[])(double) = {nearbyint, trunc, floor, ceil};
  return roundings[rounding](value);
}

// ftz concerns f32 alone.
static double source_value(const Instruction *in, uint64_t bits) {
  double value =
      in->source->bits == 32 ? float_operand(in, in->source, bits) : format_value(in->source, bits);
  return in->mode & MODE_INTEGRAL ? integral(value, in->rounding) : value;
}

static uint64_t finish_float(const Instruction *in, double value) {
  if (in->saturate) value = clamp_to_unit(value);
  if (in->mode & MODE_RELU && value <= 0) value = 0;
  uint64_t bits = format_round(in->type, value, in->rounding, in->mode & MODE_FINITE);
  return in->flush && in->type->bits == 32 ? format_flush(in->type, bits) : bits;
}

static uint64_t from_integer(const Instruction *in, const uint64_t x[4]) {
  Width source = width_of(in->source);
  uint64_t value = extend(source, x[0]);
  bool negative = value & source.sign;
  if (type_is_integer(in->type))
    return clamp_integer(in->type, negative ? (__int128_t)(int64_t)value : value);
  if (in->saturate) return finish_float(in, value && !negative);
  return format_round_integer(in->type, negative, negative ? -value : value, in->rounding);
}

// NaN becomes 0, but the top bit alone where either side has 64 bits.
static uint64_t float_to_integer(const Instruction *in, const uint64_t x[4]) {
  double value = source_value(in, x[0]);
  if (!isnan(value)) return clamp_integer(in->type, (__int128_t)fmax(-0x1p65, fmin(value, 0x1p65)));
  bool is_wide = in->source->bits == 64 || in->type->bits == 64;
  Width w = width_of(in->type);
  return is_wide ? extend(w, w.mask - w.mask / 2) : 0;
}

// The first of two operands goes to the upper part.
static uint64_t float_to_float(const Instruction *in, const uint64_t x[4]) {
  if (in->type->parts == 1) return finish_float(in, source_value(in, x[0]));
  bool packed = in->source->parts > 1;
  uint64_t upper = finish_float(in, source_value(in, packed ? x[0] >> in->source->bits : x[0]));
  return upper << in->type->bits | finish_float(in, source_value(in, packed ? x[0] : x[1]));
}

static Execute *direct_conversion(const Instruction *in) {
  static const struct {
    const char *to, *from;
    Execute *execute;
  } direct[] = {
      {"f32", "f16", half_to_single},
      {"f32", "bf16", brain_to_single},
      {"f16", "f32", single_to_half},
      {"f16x2", "f32", singles_to_halves},
  };
  if (in->mode || in->rounding || in->flush || in->saturate) return NULL;
  for (unsigned i = 0; i < COUNT_OF(direct); i++)
    if (type_is(in->type, direct[i].to) && type_is(in->source, direct[i].from)) return direct[i].execute;
  return NULL;
}

// Truncating to the source and then to the result is one extension, unless a signed value widens into an
// unsigned one: a register that is wider still would then show the sign.
static uint64_t resize_twice(const Instruction *in, const uint64_t x[4]) {
  return extend(width_of(in->type), extend(width_of(in->source), x[0]));
}

static void decode_cvt(Decoder *d, Instruction *in) {
  static const char types[] = "u8 s8 " INTEGER_TYPES " " FLOAT_TYPES " tf32 e4m3x2 e5m2x2";
  take_float_modifiers(d, in);
  int to_integer = take_one_of(d, "rni rzi rmi rpi");
  if (to_integer >= 0) in->rounding = (Rounding)to_integer;
  if (to_integer < 0 && take(d, "rna")) in->rounding = ROUND_NEAREST_AWAY;
  in->mode = (to_integer >= 0 ? MODE_INTEGRAL : 0) | (take(d, "relu") ? MODE_RELU : 0);
  if (take(d, "satfinite")) in->mode |= MODE_FINITE;
  const Type *to = in->type = take_type(d, types), *from = in->source = take_type(d, types);
  read_operands(d, in, to->parts > from->parts ? "dvv" : "dv");
  in->width = width_of(to->bits <= from->bits ? to : from);
  if (!type_is_integer(from) && type_is_integer(to))
    USE_RULE(in, float_to_integer);
  else if (!type_is_integer(from))
    USE_RULE(in, float_to_float);
  else if (!type_is_integer(to) || in->saturate)
    USE_RULE(in, from_integer);
  else if (to->bits > from->bits && from->kind > to->kind)
    USE_RULE(in, resize_twice);
  else
    in->execute = resize;
  if (direct_conversion(in)) in->execute = direct_conversion(in);
}

static uint64_t to_generic(const Instruction *in, const uint64_t x[4]) {
  return in->space == SPACE_GLOBAL ? x[0] : space_window(in->space) + (uint32_t)x[0];
}

static uint64_t from_generic(const Instruction *in, const uint64_t x[4]) {
  return x[0] - space_window(in->space);
}

static uint64_t is_in_space(const Instruction *in, const uint64_t x[4]) {
  return generic_space(x[0]) == in->space;
}

static void decode_cvta(Decoder *d, Instruction *in) {
  USE_RULE(in, to_generic);
  if (take(d, "to")) USE_RULE(in, from_generic);
  in->space = take_space(d);
  if (in->space == SPACE_GENERIC) unknown_instruction(d);
  take_main_type(d, in, "u64");
  read_operands(d, in, "dv");
}

static void decode_isspacep(Decoder *d, Instruction *in) {
  in->space = take_space(d);
  read_operands(d, in, "dv");
  USE_RULE(in, is_in_space);
}

static uint64_t map_to_block(const Instruction *in, const uint64_t x[4]) {
  (void)in;
  uint64_t rank = (uint32_t)x[1] < 0xff ? (uint32_t)x[1] : 0xff;
  return (x[0] & ~(UINT64_C(0xff) << SPACE_SHIFT)) | rank << SPACE_SHIFT;
}

static uint64_t block_of(const Instruction *in, const uint64_t x[4]) {
  (void)in;
  return (uint32_t)x[0] >> SPACE_SHIFT;
}

static void decode_mapa(Decoder *d, Instruction *in) {
  take(d, "shared::cluster");
  take_main_type(d, in, "u32 u64");
  bool maps = token_is(&d->name, "mapa");
  read_operands(d, in, maps ? "dvv" : "dv");
  USE_RULE(in, block_of);
  if (maps) USE_RULE(in, map_to_block);
}

const Opcode convert_opcodes[] = {
    {"cvt", decode_cvt},   {"cvta", decode_cvta},       {"isspacep", decode_isspacep},
    {"mapa", decode_mapa}, {"getctarank", decode_mapa}, {NULL, NULL},
};
