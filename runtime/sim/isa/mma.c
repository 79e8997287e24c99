// mma.sync, for 16 rows, 8 columns and 32 bytes of terms, with sums of 32 bits.
#include "runtime/sim/isa/factor.h"

enum { ROWS = 16, COLUMNS = 8, DEPTH_BYTES = 32 };

typedef struct FactorTypes {
  const Type *a, *b;
} FactorTypes;

// Each register holds 4 bytes of terms of one line. Registers go through the lines, 8 at a time, and then on
// to the second half of the terms.
INLINED void read_factor(const Warp *warp, Numbers registers, const Type *type, float terms[][ROWS]) {
  unsigned bands = registers.count / 2;
  for (unsigned i = 0; i < registers.count; i++)
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
      unsigned k = (i / bands * 16 + lane % 4 * 4) / type_bytes(type), line = (i % bands * 8) + (lane / 4);
      unpack(type, (const uint8_t *)&warp->rows[registers.items[i]][lane], 4, &terms[k][line], ROWS);
    }
}

VECTORISED static Step multiply(Warp *warp, const Instruction *in, Lanes lanes) {
  if (lanes != ALL_LANES) fault(warp, in, FAULT_OPERAND, "only lanes 0x%08x of the warp take part", lanes);
  const FactorTypes *types = in->detail;
  float a[DEPTH_BYTES][ROWS] = {0}, b[DEPTH_BYTES][ROWS] = {0}, sums[ROWS][COLUMNS] = {0};
  read_factor(warp, in->operands[1].elements, types->a, a);
  read_factor(warp, in->operands[2].elements, types->b, b);
  for (unsigned k = 0; k < DEPTH_BYTES / type_bytes(types->a); k++)
    for (unsigned row = 0; row < ROWS; row++)
      for (unsigned column = 0; column < COLUMNS; column++) sums[row][column] += a[k][row] * b[k][column];
  Row results[4];
  for (unsigned i = 0; i < 4; i++)
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
      uint64_t old = warp->rows[in->operands[3].elements.items[i]][lane];
      float sum = sums[(i / 2 * 8) + (lane / 4)][(lane % 4 * 2) + (i % 2)];
      results[i][lane] =
          type_is_integer(in->type) ? (uint32_t)(old + (int64_t)sum) : float_bits(as_float(old) + sum);
    }
  for (unsigned i = 0; i < 4; i++) write_row(warp, in->operands[0].elements.items[i], results[i], lanes);
  return STEP_NEXT;
}

static void decode_mma(Decoder *d, Instruction *in) {
  static const char factors[] = "f16 bf16 tf32 e4m3 e5m2 s8 u8";
  static const unsigned lengths[] = {4, 4, 2, 4};
  take_all(d, "sync aligned row col");
  unsigned size = 1U << need_one_of(d, "m16n8k32 m16n8k16 m16n8k8");
  FactorTypes *types = ARENA_NEW(d->reader.arena, FactorTypes, 1);
  take_main_type(d, in, "f32 s32");
  types->a = take_type(d, factors);
  types->b = take_type(d, factors);
  if (take_type(d, "f32 s32") != in->type || type_bytes(types->a) != size || type_bytes(types->b) != size)
    unknown_instruction(d);
  read_operands(d, in, "DVVV");
  for (unsigned i = 0; i < COUNT_OF(lengths); i++)
    if (in->operands[i].elements.count != lengths[i]) bad_instruction(d, "a vector has the wrong length");
  in->detail = types;
  in->whole_warp = true;
  in->execute = multiply;
}

const Opcode mma_opcodes[] = {{"mma", decode_mma}, {NULL, NULL}};
