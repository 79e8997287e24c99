#include "runtime/sim/isa/isa.h"

static Decode *find_in(const Opcode *table, const Token *name) {
  while (table->name && !token_is(name, table->name)) table++;
  return table->decode;
}

Decode *find_decoder(const Decoder *d) {
  const Token *name = &d->name;
  static const Opcode *const tables[] = {
      integer_opcodes, bit_opcodes,     compare_opcodes,    convert_opcodes, memory_opcodes,
      matrix_opcodes,  control_opcodes, collective_opcodes, meeting_opcodes, mbarrier_opcodes,
      tma_opcodes,     wgmma_opcodes,   mma_opcodes,
  };
  Decode *decode = has_type(d, TYPE_FLOAT) ? find_in(float_opcodes, name) : NULL;
  for (unsigned i = 0; i < COUNT_OF(tables) && !decode; i++) decode = find_in(tables[i], name);
  return decode;
}

Step apply_rule(Warp *warp, const Instruction *in, Lanes lanes) {
  const LaneRule *rule = in->detail;
  Row *rows = warp->rows;
  EACH_LANE (lane, lanes) {
    const uint64_t x[] = {rows[in->rows[1]][lane], rows[in->rows[2]][lane], rows[in->rows[3]][lane],
                          rows[in->rows[4]][lane]};
    rows[in->rows[0]][lane] = rule->apply(in, x);
  }
  return STEP_NEXT;
}
