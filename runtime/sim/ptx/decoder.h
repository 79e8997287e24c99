// The state in which one kernel is decoded, and what the decoder of each instruction may ask of it.
#ifndef TAWA_SIM_DECODER_H
#define TAWA_SIM_DECODER_H

#include "passes/support/map.h"
#include "runtime/sim/ptx/module.h"

// A label may come after its use.
typedef struct LabelUse {
  const Scope *scope;
  const Token *name;
  uint32_t pc;
} LabelUse;

typedef struct Callee {
  const Symbol *symbol;
  Function *function;
} Callee;

enum { MAX_MODIFIERS = 16 };

typedef struct Decoder {
  Reader reader;
  const Module *module;
  Program *program;
  Scope *scope;
  Map constant_rows, shared_rows;
  LIST(Callee) functions; // the entry first
  const Function *function;
  LIST(LabelUse) label_uses;
  uint32_t dynamic_alignment, carry_row;
  const char *file;
  unsigned line;

  // The instruction at hand
  const Token *opcode;
  Token name;                     // the opcode without its modifiers
  Token modifiers[MAX_MODIFIERS]; // those not yet taken
  unsigned modifier_count;
} Decoder;

uint32_t new_row(Decoder *d, RowStart start);
uint32_t constant_row(Decoder *d, uint64_t value);
uint32_t carry_row(Decoder *d);
Function *function_of(Decoder *d, const Symbol *symbol);

void read_instruction(Decoder *d);
void read_note(Decoder *d);

// Ends the decoding: the instruction at hand is not one that the simulator knows.
_Noreturn void unknown_instruction(Decoder *d);
_Noreturn void bad_instruction(Decoder *d, const char *why);

// Each removes the modifiers that it finds; one that is left over makes the instruction unknown.
// `names` is a list with spaces between.
bool take(Decoder *d, const char *name);
int take_one_of(Decoder *d, const char *names); // its place in the list, or -1
unsigned need_one_of(Decoder *d, const char *names);
void take_all(Decoder *d, const char *names);
const Type *take_type(Decoder *d, const char *names); // the first; it must be in the list
void take_main_type(Decoder *d, Instruction *in, const char *names);
Space take_space(Decoder *d);
bool take_ordering(Decoder *d); // the memory order and scope; whether the access synchronises
bool has_type(const Decoder *d, TypeKind kind);

#define INTEGER_TYPES "u16 u32 u64 s16 s32 s64"
#define BIT_TYPES "b16 b32 b64"
#define FLOAT_TYPES "f16 f16x2 bf16 bf16x2 f32 f64"
#define BYTE_TYPES "b8 u8 s8"

// Reads the operands, which must fit `shape`, a letter for each:
//   d a register written   D that, or a vector of them   v a value   V a value or a vector
//   n a constant           a an address                  ? those that follow are optional
void read_operands(Decoder *d, Instruction *in, const char *shape);
void read_label(Decoder *d);

typedef void Decode(Decoder *d, Instruction *in);

// A table of these ends with a null name.
typedef struct Opcode {
  const char *name;
  Decode *decode;
} Opcode;

// Finds the decoder of the instruction at hand.
Decode *find_decoder(const Decoder *d);

// Sets each instruction's depth.
void rank_instructions(Program *program, const Function *function, uint32_t base);

#endif
