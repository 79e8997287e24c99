// The instruction set. Each file of this folder decodes and executes one family of instructions.
#ifndef TAWA_SIM_ISA_H
#define TAWA_SIM_ISA_H

#include "runtime/sim/ptx/decoder.h"
#include "runtime/sim/races.h"

// Defines an instruction whose result is `expression` of the lane's operands a, b, c and d.
// Idle lanes are computed too, so it must be harmless on any values.
#define LANEWISE(name, expression)                                                                           \
  VECTORISED static Step name(Warp *warp, const Instruction *in, Lanes lanes) {                              \
    const uint64_t *as = warp->rows[in->rows[1]], *bs = warp->rows[in->rows[2]];                             \
    const uint64_t *cs = warp->rows[in->rows[3]], *ds = warp->rows[in->rows[4]];                             \
    __attribute__((unused)) const Width w = in->width;                                                       \
    __attribute__((unused)) const unsigned mode = in->mode;                                                  \
    Row result;                                                                                              \
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {                                                      \
      __attribute__((unused)) uint64_t a = as[lane], b = bs[lane], c = cs[lane], d = ds[lane];               \
      result[lane] = (uint64_t)(expression);                                                                 \
    }                                                                                                        \
    write_row(warp, in->rows[0], result, lanes);                                                             \
    return STEP_NEXT;                                                                                        \
  }

// The same for rare instructions, in less code: `detail` is a LaneRule.
typedef struct LaneRule {
  uint64_t (*apply)(const Instruction *in, const uint64_t x[4]);
} LaneRule;

Step apply_rule(Warp *warp, const Instruction *in, Lanes lanes);

#define USE_RULE(in, function)                                                                               \
  do {                                                                                                       \
    static const LaneRule rule = {function};                                                                 \
    (in)->detail = &rule;                                                                                    \
    (in)->execute = apply_rule;                                                                              \
  } while (0)

extern const Opcode integer_opcodes[], bit_opcodes[], float_opcodes[], compare_opcodes[], convert_opcodes[],
    memory_opcodes[], matrix_opcodes[], control_opcodes[], collective_opcodes[], meeting_opcodes[],
    mbarrier_opcodes[], tma_opcodes[], wgmma_opcodes[], mma_opcodes[];

// warp.c
Step wait_for_lanes(Warp *warp, const Instruction *in, Lanes missing);

// control.c
void make_return(const Function *function, Instruction *in);
Step do_nothing(Warp *warp, const Instruction *in, Lanes lanes);

// floating.c: takes a rounding, ftz and sat
void take_float_modifiers(Decoder *d, Instruction *in);
double float_operand(const Instruction *in, const Type *type, uint64_t bits);
double clamp_to_unit(double value);

// memory.c: faults unless the bytes exist and are aligned
uint8_t *find_bytes(Warp *warp, const Instruction *in, unsigned lane, Space space, uint64_t address,
                    unsigned bytes, AccessKind kind);
uint8_t *find_global(Warp *warp, const Instruction *in, uint64_t address, uint64_t bytes);
uint64_t combine_integers(const Instruction *in, uint64_t old, uint64_t b, uint64_t c); // as atom does
uint32_t shared_address(Warp *warp, const Instruction *in, uint64_t address);

// collective.c
Step synchronise_warp(Warp *warp, const Instruction *in, Lanes lanes);

// meeting.c: barriers no longer wait for a warp that has exited
void leave_meetings(Warp *warp);

// mbarrier.c
Barrier *barrier_at(const Block *block, uint32_t offset); // null if there is none
Barrier *find_barrier(Warp *warp, const Instruction *in, uint32_t address);
void barrier_arrive(Warp *warp, const Instruction *in, Barrier *barrier, int64_t count);
void barrier_receive(Warp *warp, const Instruction *in, Barrier *barrier, int64_t bytes);

// tma.c: the first two return whether there was one to complete
bool complete_a_load(Cluster *cluster);
bool complete_any_transfer(Cluster *cluster);
void record_loads_in_flight(Block *block);
void drop_transfers(Cluster *cluster);

// copy.c
Decode decode_thread_copy;

// time.c: takes a mov, if that reads a clock
bool decode_clock(Decoder *d, Instruction *in);

// registers.c
void watch_wgmma_registers(Arena *arena, Program *program);
void start_register_watch(Warp *warp);
void check_registers(Warp *warp, const Instruction *in);
void lend_registers(Warp *warp, const Instruction *in);

#endif
