// ldmatrix and stmatrix: lanes 8m to 8m + 7 give the rows of matrix m, and each lane holds two elements of
// it.
#include "runtime/sim/isa/isa.h"

enum { SIDE = 8, MAX_MATRICES = 4 };

// `mode` says whether the matrices are transposed.
static uint8_t *element_of(const Instruction *in, uint8_t *const rows[SIDE], unsigned lane, unsigned half) {
  size_t row = lane / 4, column = lane % 4 * 2 + half;
  return in->mode ? rows[column] + 2 * row : rows[row] + 2 * column;
}

static Step move_matrices(Warp *warp, const Instruction *in, Lanes lanes) {
  if (lanes != ALL_LANES) fault(warp, in, FAULT_OPERAND, "only lanes 0x%08x of the warp take part", lanes);
  Numbers registers = in->operands[!in->writes].elements;
  uint8_t *rows[MAX_MATRICES][SIDE];
  for (unsigned matrix = 0; matrix < registers.count; matrix++)
    for (unsigned row = 0; row < SIDE; row++) {
      unsigned lane = matrix * SIDE + row;
      uint32_t address = shared_address(warp, in, address_in(warp, in, in->writes, lane));
      rows[matrix][row] = find_bytes(warp, in, WHOLE_WARP, SPACE_SHARED, address, 2 * SIDE,
                                     in->writes ? ACCESS_READ : ACCESS_WRITE);
    }
  for (unsigned matrix = 0; matrix < registers.count; matrix++)
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
      for (unsigned half = 0; half < 2; half++) {
        uint8_t *held = (uint8_t *)&warp->rows[registers.items[matrix]][lane] + (size_t)2 * half;
        uint8_t *element = element_of(in, rows[matrix], lane, half);
        memcpy(in->writes ? held : element, in->writes ? element : held, 2);
      }
  return STEP_NEXT;
}

static void decode_matrices(Decoder *d, Instruction *in) {
  take_all(d, "sync aligned b16");
  need_one_of(d, "m8n8");
  unsigned count = 1U << need_one_of(d, "x1 x2 x4");
  in->mode = take(d, "trans");
  in->space = take(d, "shared shared::cta") ? SPACE_SHARED : SPACE_GENERIC;
  read_operands(d, in, token_is(&d->name, "stmatrix") ? "aV" : "Da");
  if (in->operands[!in->writes].elements.count != count) bad_instruction(d, "a vector has the wrong length");
  in->whole_warp = true;
  in->execute = move_matrices;
}

const Opcode matrix_opcodes[] = {{"ldmatrix", decode_matrices}, {"stmatrix", decode_matrices}, {NULL, NULL}};
