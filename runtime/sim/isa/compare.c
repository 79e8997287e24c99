// Comparison and selection. A comparison's `mode` holds the relations under which it is true.
#include "runtime/sim/isa/isa.h"

#include <math.h>

enum { COMBINE_SHIFT = 4 }; // above the relations: none, and, or, xor

static inline unsigned integer_relation(Width w, uint64_t a, uint64_t b) {
  a = (a & w.mask) ^ w.sign;
  b = (b & w.mask) ^ w.sign;
  return (a < b ? LESS : 0) | (a == b ? EQUAL : 0) | (a > b ? GREATER : 0);
}

static inline unsigned float_relation(double a, double b) {
  return (a < b ? LESS : 0) | (a == b ? EQUAL : 0) | (a > b ? GREATER : 0) |
         (isunordered(a, b) ? UNORDERED : 0);
}

LANEWISE(compare_integers, (integer_relation(w, a, b) & mode) != 0)
LANEWISE(compare_singles, (float_relation(as_float(a), as_float(b)) & mode) != 0)
LANEWISE(choose, c % 2 ? a : b)

static bool holds(const Warp *warp, const Instruction *in, unsigned lane, unsigned part) {
  const Type *type = in->source;
  uint64_t a = operand(warp, in, 1, lane) >> (part * type->bits),
           b = operand(warp, in, 2, lane) >> (part * type->bits);
  return in->mode &
         (type->kind == TYPE_FLOAT ? float_relation(float_operand(in, type, a), float_operand(in, type, b))
                                   : integer_relation(in->width, a, b));
}

static bool combined(const Warp *warp, const Instruction *in, unsigned lane, bool value) {
  bool other = operand(warp, in, 3, lane) % 2 != in->operands[3].negated;
  const bool results[] = {value, value && other, value || other, value != other};
  return results[in->mode >> COMBINE_SHIFT];
}

static Step set_predicates(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes) {
    bool first = holds(warp, in, lane, 0), second = in->source->parts > 1 ? holds(warp, in, lane, 1) : !first;
    second = combined(warp, in, lane, second);
    warp->rows[in->rows[0]][lane] = combined(warp, in, lane, first);
    warp->rows[in->operands[0].pair][lane] = second;
  }
  return STEP_NEXT;
}

// Truth is 1.0 in a float, and all ones in an integer.
static Step set_value(Warp *warp, const Instruction *in, Lanes lanes) {
  unsigned bits = in->source->parts > 1 ? in->source->bits : in->type->bits;
  uint64_t truth =
      in->type->kind == TYPE_FLOAT ? format_round(in->type, 1, ROUND_NEAREST, false) : low_bits(bits);
  EACH_LANE (lane, lanes) {
    uint64_t result = 0;
    for (unsigned part = 0; part < in->source->parts; part++)
      if (combined(warp, in, lane, holds(warp, in, lane, part))) result |= truth << (part * bits);
    warp->rows[in->rows[0]][lane] = result;
  }
  return STEP_NEXT;
}

static void decode_comparison(Decoder *d, Instruction *in) {
  // Each name's place in its list, from 1, is its set of relations.
  int unsigned_form = take_one_of(d, "lo - ls hi - hs");
  in->mode = 1 + (unsigned_form >= 0 ? (unsigned)unsigned_form
                                     : need_one_of(d, "lt eq le gt ne ge num nan ltu equ leu gtu neu geu"));
  unsigned combine = (unsigned)(take_one_of(d, "and or xor") + 1);
  in->mode |= combine << COMBINE_SHIFT;
  in->flush = take(d, "ftz");
  in->source = take_type(d, BIT_TYPES " " INTEGER_TYPES " " FLOAT_TYPES);
  in->width = width_of(in->source);
  read_operands(d, in, combine ? "dvvv" : "dvv");
}

static void decode_setp(Decoder *d, Instruction *in) {
  decode_comparison(d, in);
  in->execute = set_predicates;
  if (in->mode >> COMBINE_SHIFT || in->operands[0].pair != ROW_SINK || in->flush) return;
  if (type_is_integer(in->source)) in->execute = compare_integers;
  if (type_is(in->source, "f32")) in->execute = compare_singles;
}

static void decode_set(Decoder *d, Instruction *in) {
  in->type = take_type(d, "u16 s16 u32 s32 f16 f16x2 bf16 bf16x2 f32");
  decode_comparison(d, in);
  in->execute = set_value;
}

static void decode_selp(Decoder *d, Instruction *in) {
  take_main_type(d, in, "f32 f64 " BIT_TYPES " " INTEGER_TYPES);
  read_operands(d, in, "dvvv");
  in->execute = choose;
}

static uint64_t choose_by_sign(const Instruction *in, const uint64_t x[4]) {
  bool first = in->source->kind == TYPE_FLOAT ? float_operand(in, in->source, x[2]) >= 0 : (int32_t)x[2] >= 0;
  return first ? x[0] : x[1];
}

static void decode_slct(Decoder *d, Instruction *in) {
  in->flush = take(d, "ftz");
  take_main_type(d, in, "f32 f64 " BIT_TYPES " " INTEGER_TYPES);
  in->source = take_type(d, "s32 f32");
  read_operands(d, in, "dvvv");
  USE_RULE(in, choose_by_sign);
}

const Opcode compare_opcodes[] = {
    {"setp", decode_setp}, {"set", decode_set}, {"selp", decode_selp}, {"slct", decode_slct}, {NULL, NULL},
};
