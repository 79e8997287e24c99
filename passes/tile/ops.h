// The operations of the tile IR: calls to declarations named tawa.OPERATION[.TYPES]. docs/tile-ir.md
// defines them.
#ifndef TAWA_TILE_OPS_H
#define TAWA_TILE_OPS_H

#include "passes/support/fp8.h"
#include "passes/support/inspect.h"
#include "passes/tile/types.h"

typedef enum TileOp {
  OP_NONE,
  OP_GRID,
  OP_GROUP,
  OP_THREAD,
  OP_REQUIRE,
  OP_WORKSPACE,
  OP_TIMELINE,
  OP_CLUSTER,
  OP_LAUNCH,
  OP_LAUNCHED,
  OP_STRETCH,
  OP_VIEW,
  OP_LOAD,
  OP_MULTICAST,
  OP_GATHER,
  OP_TRANSPOSE,
  OP_READ,
  OP_SPLAT,
  OP_MAP,
  OP_UPDATE,
  OP_TRIM,
  OP_INTERLEAVE,
  OP_HALF,
  OP_JOIN,
  OP_CONVERT,
  OP_REDUCE,
  OP_SHARE,
  OP_TOTAL,
  OP_SURELY,
  OP_ANY,
  OP_COPY,
  OP_DOT,
  OP_DOT_START,
  OP_DOT_WAIT,
  OP_DOT_RESULT,
  OP_STORE,
  OP_STORE_PANEL,
  OP_SCATTER,
  OP_PARK,
  OP_COLLECT,
  OP_AREF_CREATE,
  OP_AREF_AWAIT,
  OP_AREF_PUT,
  OP_AREF_GET,
  OP_AREF_OLDEST,
  OP_AREF_CONSUMED,
  OP_AREF_TOUCH,
  OP_TURN_TAKE,
  OP_TURN_PASS,
  OP_AFTER,
  OP_IS_PRODUCER,
  OP_PRODUCER,
  OP_CONSUMER,
  OP_SHARED_AT,
  OP_TENSOR_MAP,
  OP_COUNT
} TileOp;

typedef enum Role { ROLE_BOTH, ROLE_PRODUCER, ROLE_CONSUMER } Role;

// In `result` and `operands`, a letter stands for each value, and '*' repeats the last any number of times:
//   t tile   s shared tile   o either   v view   a aref   S slot   x scalar   ? scalar or either tile
//   b i1   i i32   l i64   B, I constant i1, i32   p pointer   f function with a body   - nothing
typedef struct OpInfo {
  const char *name;
  char result;
  const char *operands;
  Role role;
  bool removable; // when nothing uses its result
} OpInfo;

// Only a product of i8 tiles has the formats.
enum { DOT_A, DOT_B, DOT_SUM, DOT_A_TRANSPOSED, DOT_B_TRANSPOSED, DOT_A_FORMAT, DOT_B_FORMAT };
enum { READ_TILE, READ_TRANSPOSED, READ_ROW_RUN, READ_COLUMN_RUN, READ_FIRST, READ_SKIPPED };
enum { COLLECT_TILE, COLLECT_FROM, COLLECT_COUNT, COLLECT_STRIDE };
// What a stretch tells of a piece of work: its number, its steps of the sum, and the slots of its parked
// sums.
typedef enum StretchField {
  STRETCH_WORK,
  STRETCH_FIRST,
  STRETCH_END,
  STRETCH_SLOT,
  STRETCH_SLOTS,
  STRETCH_APART,
  STRETCH_FIELDS
} StretchField;
// The formats of integers follow those of 8-bit floats.
enum { FORMAT_SIGNED = FP8_END, FORMAT_UNSIGNED, FORMAT_END };
// Any number of margins follow a store's coordinates. It writes the elements at which all are positive.
enum { MARGIN_AT_CORNER, MARGIN_PER_ROW, MARGIN_PER_COLUMN, MARGIN_OPERANDS };

// What a `require` asks for, in the user's words.
#define REQUIRE_TEXT_ATTRIBUTE "tawa-text"
// On a product whose first factor is in registers and has only some of the second's terms: where those start.
#define FIRST_TERM_ATTRIBUTE "tawa-first-term"
// On a product whose sum has only half of the second factor's columns: which half.
#define HALF_ATTRIBUTE "tawa-half"
// On a product of 8-bit floats that takes only a run of its factors' terms: which run of FP8_LONGEST_SUM.
#define RUN_ATTRIBUTE "tawa-run"
// On a store whose view has the tile's columns before its rows.
#define TRANSPOSED_ATTRIBUTE "tawa-transposed"
// On a gather of rows that start at multiples of 4 bytes, and not of 16.
#define BY_WORDS_ATTRIBUTE "tawa-by-words"
// On a scatter of rows: the Red by which they meet what is there.
#define RED_ATTRIBUTE "tawa-red"
// On the map that steps a loop's lagging maximum, if any value would do that keeps the weights under 2^14.
#define LAGGING_ATTRIBUTE "tawa-lagging"
// The place of a kernel function in the launch plan.
#define VARIANT_ATTRIBUTE "tawa-variant"
#define STEP_ATTRIBUTE "tawa-step"
// The kernel runs beside the step before it, and needs nothing of that until it collects.
#define JOINS_ATTRIBUTE "tawa-joins"
// The step after the kernel joins it.
#define LEADS_ATTRIBUTE "tawa-leads"
// The consumers' threads run the producer, which counts the slots that it may fill.
#define WOVEN_ATTRIBUTE "tawa-woven"
// No other block loads what one does, so it should push nothing else out of L2.
#define READS_ONCE_ATTRIBUTE "tawa-reads-once"

const OpInfo *op_info(TileOp op);
TileOp op_of(LLVMValueRef value);
// Whether the value calls a function named tawa.*, known or not.
bool op_is_claimed(LLVMValueRef value);
bool op_is_dot(LLVMValueRef value);
// Of the factor DOT_A or DOT_B.
Fp8 dot_format(LLVMValueRef dot, unsigned factor);
bool dot_is_unsigned(LLVMValueRef dot, unsigned factor);
// The terms of each sum.
unsigned dot_length(LLVMValueRef dot);
// Of a store's tile, as it lies in the view.
Shape op_stored_shape(Kernel *k, LLVMValueRef store);
bool op_is_zeros(LLVMValueRef tile);
// Whether the value is a gather, or a scatter, whose function gives addresses.
bool op_gathers_rows(LLVMValueRef value);
bool op_scatters_rows(LLVMValueRef value);
// Whether the value is the structure of a slot's tiles.
bool op_lends(LLVMValueRef value);
// Whether the value is a shared tile that the producer fills.
bool op_is_fill(LLVMValueRef value);
// The instruction whose value the function of a map, update or reduce returns, if it has one block; or null.
LLVMValueRef op_function_result(LLVMValueRef call);
// Whether it is a map of a whole tile that ends in the hardware's exponential.
bool op_makes_weights(LLVMValueRef map);
// Whether that instruction of a reduce takes just the two elements.
bool op_combines_directly(LLVMValueRef reduce);
// The operand whose elements a parameter of the map's function gets. Null for any other value.
LLVMValueRef op_operand_for(LLVMValueRef map, LLVMValueRef parameter);

LLVMValueRef op_build(Kernel *k, TileOp op, LLVMTypeRef result, LLVMValueRef *operands, unsigned count);
// Leaves the builder in the body of a new function for a map, whose operands start at parameter 2.
LLVMValueRef op_open_function(Kernel *k, const char *name, LLVMTypeRef result, const LLVMTypeRef *operands,
                              unsigned count);
// A tile that nothing will read.
LLVMValueRef op_poison(Kernel *k, LLVMTypeRef tile);
// Replaces a call by another operation on the same operands.
LLVMValueRef op_change(Kernel *k, LLVMValueRef call, TileOp op);
// Builds an operation on the tile alone, for all its users to take instead.
void op_interpose(Kernel *k, TileOp op, LLVMValueRef tile);
// That, with a dot.result.
void op_take_result(Kernel *k, LLVMValueRef tile);
// Builds the operation, which is to wait for the tile unless that is null. `aref` may be null too.
LLVMValueRef op_build_after(Kernel *k, TileOp op, LLVMValueRef aref, LLVMValueRef tile);
void op_require(Kernel *k, LLVMValueRef holds, const char *text);

Values ops_in(Kernel *k, TileOp op);
// The first such operation of the kernel, or null.
LLVMValueRef op_find(Kernel *k, TileOp op);
// Whether the kernel has tiles, as opposed to being code for single threads.
bool ops_have_tiles(Kernel *k);
// Erases what no store, branch or hand-over needs, cycles through phis included.
void ops_remove_dead(Kernel *k);
// Reports that a pass was run out of order, unless `ready`. Returns `ready`.
bool ops_expect(Kernel *k, bool ready, const char *pass, const char *order);

#endif
