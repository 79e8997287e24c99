// A kernel, with the functions that it calls, decoded for the interpreter.
#ifndef TAWA_SIM_PROGRAM_H
#define TAWA_SIM_PROGRAM_H

#include "passes/support/arena.h"
#include "runtime/sim/types.h"

enum { WARP_SIZE = 32 };

typedef uint32_t Lanes;
#define ALL_LANES UINT32_MAX

// One register of a warp. Constants and special registers have rows too, so that all operands look alike.
typedef uint64_t Row[WARP_SIZE];
enum { ROW_ZERO, ROW_SINK }; // what absent operands read, and what `_` writes

typedef enum Space { SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM, SPACE_CONST, SPACE_GENERIC } Space;

// An address in a space other than global has 32 bits. The top byte is the block's rank for shared memory,
// and the space's number otherwise. Its generic form adds the space's window.
enum { SPACE_SHIFT = 24, SHARED_START = 1024 }; // the system keeps the first kilobyte
static inline uint64_t space_window(Space space) { return (uint64_t)space << 48; }

static inline Space generic_space(uint64_t address) {
  uint64_t window = address >> 48;
  return window < SPACE_GENERIC ? (Space)window : SPACE_GLOBAL;
}

typedef enum Special {
  SPECIAL_NONE, // the row starts as `value`
  SPECIAL_TID,
  SPECIAL_NTID,
  SPECIAL_CTAID,
  SPECIAL_NCTAID,
  SPECIAL_CLUSTERID,
  SPECIAL_NCLUSTERID,
  SPECIAL_CLUSTER_CTAID,
  SPECIAL_CLUSTER_NCTAID,
  SPECIAL_CLUSTER_CTARANK,
  SPECIAL_CLUSTER_NCTARANK,
  SPECIAL_LANEID,
  SPECIAL_LANEMASK, // `value` holds Relation bits
  SPECIAL_WARPID,
  SPECIAL_SMID,
  SPECIAL_NSMID,
  SPECIAL_DYNAMIC_BYTES,
  SPECIAL_STATIC_SHARED, // the address of the variable at offset `value`
  SPECIAL_DYNAMIC_SHARED,
} Special;

typedef enum Relation { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 } Relation;

typedef struct RowStart {
  Special special;
  uint64_t value; // or the axis
} RowStart;

typedef LIST(uint32_t) Numbers;

// A parameter of a function or a call, in local memory.
typedef struct Parameter {
  uint32_t offset, bytes;
} Parameter;

typedef LIST(Parameter) Parameters;

typedef struct Function {
  const char *name;
  uint32_t start, end;
  uint32_t link; // the row that holds the return address
  Parameters arguments, results;
} Function;

typedef enum OperandKind { OPERAND_REGISTER, OPERAND_CONSTANT, OPERAND_VECTOR, OPERAND_ADDRESS } OperandKind;

typedef struct Operand {
  OperandKind kind;
  uint32_t row;     // of a scalar, or of an address's base
  Numbers elements; // a vector's rows, a scalar's one row, or a tensor address's coordinates
  uint32_t pair;    // the row after a `|`, else ROW_SINK
  uint64_t value;   // a constant, or an address's offset
  bool negated;
} Operand;

typedef enum Step {
  STEP_NEXT,
  STEP_YIELD,   // go on, but others may have a turn first
  STEP_BLOCKED, // try again once something has changed
  STEP_BRANCHED // the instruction has sent its lanes elsewhere
} Step;

typedef struct Warp Warp;
typedef struct Instruction Instruction;
typedef Step Execute(Warp *warp, const Instruction *in, Lanes lanes);

typedef enum Flow { FLOW_ON, FLOW_JUMP, FLOW_LEAVE, FLOW_TRAP } Flow;

struct Instruction {
  Execute *execute;
  uint32_t rows[5]; // of the first operands
  uint32_t guard;   // ROW_ZERO if there is none
  bool guard_negated;
  bool whole_warp; // waits for every lane that has not exited
  bool is_label;   // lanes that had parted may meet here
  bool watched;    // names a register that a wgmma may have in flight
  bool is_copy;    // a plain move between registers
  bool is_product; // a wgmma.mma_async
  bool writes;     // its first operand is a result
  bool flush, saturate;
  Rounding rounding;
  Space space;
  unsigned mode; // the instruction's own
  Width width;   // of `type`
  const Type *type, *source;
  const void *detail; // the instruction's own
  Operand *operands;
  unsigned operand_count;

  Flow flow;
  Numbers targets;
  uint32_t depth; // in the post-dominator tree: deeper lanes run first, and so catch up

  const char *text;
  unsigned text_length, ptx_line;
  const char *file;
  unsigned line; // 0 if unknown
};

// What the compiler's `// tawa.` comments tell, for reports. Offsets count from dynamic shared memory.
typedef struct RoleNote {
  const char *name;
  uint64_t first_warp, warps;
} RoleNote;

typedef struct ArefNote {
  const char *name;
  uint64_t depth, data, slot_bytes, full, empty;
} ArefNote;

typedef struct StagingNote {
  uint64_t data, bytes;
} StagingNote;

typedef struct Program {
  const char *name;
  LIST(Instruction) code; // starts with the entry's first
  LIST(RowStart) rows;
  Parameters parameters;
  uint32_t parameter_bytes, local_bytes, static_shared_bytes;
  uint32_t dynamic_shared_start; // as a shared address
  uint8_t *constants;
  uint32_t constant_bytes;
  bool *watched_rows; // null without a wgmma

  // From the entry's directives; 0 where there is none.
  unsigned max_threads, required_block[3], required_cluster[3], max_cluster, min_blocks, max_registers;
  bool needs_cluster;

  LIST(RoleNote) roles;
  LIST(ArefNote) arefs;
  LIST(StagingNote) stagings;
} Program;

#endif
