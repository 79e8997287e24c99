// Integer arithmetic.
#include "runtime/sim/isa/isa.h"

typedef enum Part { PART_LOW, PART_HIGH, PART_WIDE } Part;

static __int128_t wide(Width w, uint64_t value) {
  return w.sign ? (__int128_t)(int64_t)extend(w, value) : (__int128_t)extend(w, value);
}

static uint64_t high_product(Width w, uint64_t a, uint64_t b) {
  return (uint64_t)((__uint128_t)wide(w, a) * (__uint128_t)wide(w, b) >> w.bits);
}

static bool is_less(Width w, uint64_t a, uint64_t b) {
  return ((a & w.mask) ^ w.sign) < ((b & w.mask) ^ w.sign);
}

// PTX leaves division by zero unspecified.
static uint64_t quotient(Width w, uint64_t a, uint64_t b) {
  a = extend(w, a);
  b = extend(w, b);
  if (!b) return UINT64_MAX;
  if (!w.sign) return a / b;
  return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

LANEWISE(add, a + b)
LANEWISE(subtract, a - b)
LANEWISE(multiply_low, (a * b) + c)
LANEWISE(multiply_wide, (extend(w, a) * extend(w, b)) + c)
LANEWISE(multiply_high, high_product(w, a, b) + c)
LANEWISE(minimum, is_less(w, a, b) ? a : b)
LANEWISE(maximum, is_less(w, a, b) ? b : a)
LANEWISE(negate, -a)
LANEWISE(absolute, (a & w.sign) ? -a : a)

static uint64_t divide(const Instruction *in, const uint64_t x[4]) { return quotient(in->width, x[0], x[1]); }
static uint64_t modulo(const Instruction *in, const uint64_t x[4]) { return x[0] - divide(in, x) * x[1]; }

static uint64_t distance(const Instruction *in, const uint64_t x[4]) {
  return x[2] + (is_less(in->width, x[0], x[1]) ? x[1] - x[0] : x[0] - x[1]);
}

static uint64_t multiply_24(const Instruction *in, const uint64_t x[4]) {
  Width w = {low_bits(24), in->width.sign >> 8, 24};
  return (extend(w, x[0]) * extend(w, x[1]) >> (in->mode == PART_HIGH ? 16 : 0)) + x[2];
}

// dp4a, and dp2a on the bytes of b from `mode` on.
static uint64_t dot_product(const Instruction *in, const uint64_t x[4], unsigned terms) {
  unsigned bits = 32 / terms;
  Width a = {low_bits(bits), in->width.sign >> (32 - bits), bits},
        b = {0xff, width_of(in->source).sign >> 24, 8};
  uint64_t sum = x[2];
  for (unsigned i = 0; i < terms; i++)
    sum += extend(a, x[0] >> (bits * i)) * extend(b, x[1] >> (8 * (in->mode + i)));
  return sum;
}

static uint64_t dot_4(const Instruction *in, const uint64_t x[4]) { return dot_product(in, x, 4); }
static uint64_t dot_2(const Instruction *in, const uint64_t x[4]) { return dot_product(in, x, 2); }

typedef enum Pairwise { PAIR_ADD, PAIR_SUBTRACT, PAIR_MINIMUM, PAIR_MAXIMUM } Pairwise;

// The packed forms, and those with .sat or .relu: both set `saturate`.
static uint64_t clamped_parts(const Instruction *in, const uint64_t x[4]) {
  Width w = in->width;
  uint64_t result = 0;
  for (unsigned shift = 0; shift < 32; shift += (unsigned)w.bits) {
    int64_t a = (int64_t)extend(w, x[0] >> shift), b = (int64_t)extend(w, x[1] >> shift);
    const int64_t values[] = {a + b, a - b, a < b ? a : b, a < b ? b : a};
    int64_t value = values[in->mode], lowest = in->mode >= PAIR_MINIMUM ? 0 : INT32_MIN;
    if (in->saturate && value < lowest) value = lowest;
    if (in->saturate && value > INT32_MAX) value = INT32_MAX;
    result |= ((uint64_t)value & w.mask) << shift;
  }
  return result;
}

enum { CARRY_IN = 1, CARRY_OUT = 2, CARRY_SUBTRACTS = 4, CARRY_LOW_PRODUCT = 8, CARRY_HIGH_PRODUCT = 16 };

// The carry flag is operand 4.
static Step add_with_carry(Warp *warp, const Instruction *in, Lanes lanes) {
  Width w = in->width;
  uint64_t *carry = warp->rows[in->rows[4]];
  EACH_LANE (lane, lanes) {
    uint64_t a = operand(warp, in, 1, lane), b = operand(warp, in, 2, lane);
    if (in->mode >= CARRY_LOW_PRODUCT) {
      a = in->mode & CARRY_HIGH_PRODUCT ? high_product(w, a, b) : a * b;
      b = operand(warp, in, 3, lane);
    }
    __uint128_t term = (__uint128_t)(b & w.mask) + (in->mode & CARRY_IN ? carry[lane] : 0);
    __uint128_t sum = in->mode & CARRY_SUBTRACTS ? (a & w.mask) - term : (a & w.mask) + term;
    if (in->mode & CARRY_OUT) carry[lane] = (uint64_t)(sum >> w.bits) & 1;
    warp->rows[in->rows[0]][lane] = (uint64_t)sum;
  }
  return STEP_NEXT;
}

static bool decode_carry(Decoder *d, Instruction *in, unsigned mode) {
  if (take(d, "cc")) mode |= CARRY_OUT;
  if (!(mode & (CARRY_IN | CARRY_OUT))) return false;
  take_main_type(d, in, "u32 s32 u64 s64");
  read_operands(d, in, mode >= CARRY_LOW_PRODUCT ? "dvvv" : "dvv");
  in->mode = mode;
  in->rows[4] = carry_row(d);
  in->execute = add_with_carry;
  return true;
}

static void decode_pairwise(Decoder *d, Instruction *in, Pairwise operation) {
  static Execute *const plain[] = {add, subtract, minimum, maximum};
  in->mode = operation;
  in->saturate = take(d, operation >= PAIR_MINIMUM ? "relu" : "sat");
  take_main_type(d, in, in->saturate ? "s32 s16x2" : INTEGER_TYPES " u16x2 s16x2");
  in->execute = plain[operation];
  if (in->saturate || in->type->parts > 1) USE_RULE(in, clamped_parts);
  read_operands(d, in, "dvv");
}

static void decode_add(Decoder *d, Instruction *in) {
  if (!decode_carry(d, in, 0)) decode_pairwise(d, in, PAIR_ADD);
}

static void decode_sub(Decoder *d, Instruction *in) {
  if (!decode_carry(d, in, CARRY_SUBTRACTS)) decode_pairwise(d, in, PAIR_SUBTRACT);
}

static void decode_addc(Decoder *d, Instruction *in) { decode_carry(d, in, CARRY_IN); }
static void decode_subc(Decoder *d, Instruction *in) { decode_carry(d, in, CARRY_IN | CARRY_SUBTRACTS); }
static void decode_min(Decoder *d, Instruction *in) { decode_pairwise(d, in, PAIR_MINIMUM); }
static void decode_max(Decoder *d, Instruction *in) { decode_pairwise(d, in, PAIR_MAXIMUM); }

static void decode_madc(Decoder *d, Instruction *in) {
  decode_carry(d, in, CARRY_IN | CARRY_LOW_PRODUCT << need_one_of(d, "lo hi"));
}

static void decode_plain(Decoder *d, Instruction *in, const char *shape) {
  take_main_type(d, in, INTEGER_TYPES);
  read_operands(d, in, shape);
}

// mul is mad with its absent addend, which reads as zero.
static void decode_product(Decoder *d, Instruction *in) {
  static Execute *const products[] = {multiply_low, multiply_high, multiply_wide};
  bool adds = d->opcode->text[1] == 'a', is_24 = d->opcode->text[3] == '2';
  in->mode = need_one_of(d, is_24 ? "lo hi" : "lo hi wide");
  if (adds && !is_24 && in->mode != PART_WIDE && decode_carry(d, in, CARRY_LOW_PRODUCT << in->mode)) return;
  in->execute = products[in->mode];
  if (is_24) USE_RULE(in, multiply_24);
  decode_plain(d, in, adds ? "dvvv" : "dvv");
}

static void decode_div(Decoder *d, Instruction *in) {
  USE_RULE(in, divide);
  decode_plain(d, in, "dvv");
}

static void decode_rem(Decoder *d, Instruction *in) {
  USE_RULE(in, modulo);
  decode_plain(d, in, "dvv");
}

static void decode_sad(Decoder *d, Instruction *in) {
  USE_RULE(in, distance);
  decode_plain(d, in, "dvvv");
}

static void decode_neg(Decoder *d, Instruction *in) {
  in->execute = negate;
  decode_plain(d, in, "dv");
}

static void decode_abs(Decoder *d, Instruction *in) {
  in->execute = absolute;
  decode_plain(d, in, "dv");
}

static void decode_dp4a(Decoder *d, Instruction *in) {
  USE_RULE(in, dot_4);
  take_main_type(d, in, "u32 s32");
  in->source = take_type(d, "u32 s32");
  read_operands(d, in, "dvvv");
}

static void decode_dp2a(Decoder *d, Instruction *in) {
  in->mode = 2 * need_one_of(d, "lo hi");
  decode_dp4a(d, in);
  USE_RULE(in, dot_2);
}

const Opcode integer_opcodes[] = {
    {"add", decode_add},       {"sub", decode_sub},     {"addc", decode_addc}, {"subc", decode_subc},
    {"mul", decode_product},   {"mad", decode_product}, {"madc", decode_madc}, {"mul24", decode_product},
    {"mad24", decode_product}, {"div", decode_div},     {"rem", decode_rem},   {"sad", decode_sad},
    {"neg", decode_neg},       {"abs", decode_abs},     {"min", decode_min},   {"max", decode_max},
    {"dp4a", decode_dp4a},     {"dp2a", decode_dp2a},   {NULL, NULL},
};
