// What a block's warp groups, shared memory and registers allow.
#ifndef TAWA_TILE_BUDGET_H
#define TAWA_TILE_BUDGET_H

#include "intrinsics/target.h"
#include "passes/tile/ops.h"

// Left by tawa-split-warps, for the passes that no longer see the tiles.
#define CONSUMERS_ATTRIBUTE "tawa-consumers"
// On a kernel whose loops have each thread load whole tiles, for which it needs all its spare registers.
#define OWN_LOADS_ATTRIBUTE "tawa-own-loads"

enum {
  STAGING_BUFFER_BYTES = MMA_WARP_ROWS * SWIZZLE_MAX_BYTES, // one warp's rows of one panel
  SCALAR_REGISTERS = 24,                                    // what a consumer needs beside its tiles
  DEFAULT_MMA_DEPTH = 2,
  COMFORTABLE_RING = 4,
};

// The rows of the kernel's tiles in registers.
unsigned kernel_rows(Kernel *k);
unsigned consumers_for_rows(const Clauses *clauses, unsigned rows);
unsigned consumer_count(Kernel *k);
// The warp groups before the first consumer, and those that fill the rings: the producer, or under
// specialize(0) and without setmaxnreg, none and all.
unsigned producer_count(Kernel *k);
unsigned loader_count(Kernel *k);

// The bytes that a tile takes in a slot.
unsigned slot_tile_bytes(Shape shape);
// The same, with the place where TMA leaves it if the producer transposes it.
unsigned fill_bytes(LLVMValueRef fill);
unsigned ring_bytes(unsigned slot_bytes, unsigned depth);
unsigned staging_bytes(unsigned consumers, unsigned buffers);
// The deepest worthwhile ring of such slots that fits beside `fixed_bytes` and the staging buffers.
unsigned deepest_ring(const Kernel *k, unsigned slot_bytes, unsigned fixed_bytes, unsigned consumers);

// How many of a tile's rows and columns one consumer thread holds.
unsigned thread_rows(Shape shape, unsigned consumers);
unsigned thread_columns(Shape shape);

// Registers a thread.
unsigned tile_registers(Shape shape, unsigned consumers);
unsigned entry_registers(const Kernel *k, unsigned consumers);
unsigned most_consumer_registers(const Kernel *k, unsigned consumers);
// Those of them that are free for its tiles and SCALAR_REGISTERS.
unsigned consumer_register_limit(const Kernel *k, unsigned consumers);
// What is left for the producer when each consumer has this many.
unsigned producer_registers(const Kernel *k, unsigned consumers, unsigned consumer_registers);
// Whether the product has more terms than the short accumulator is trusted with; and whether tawa-promote
// could then add up two runs of them.
bool is_long_for_fp8(Kernel *k, LLVMValueRef dot);
bool can_take_two_runs(LLVMValueRef dot);
// Whether tawa-promote is to give the product an accumulator of its own, beside the sum that it continues.
bool is_promoted(Kernel *k, LLVMValueRef dot);
// Whether there is room for only half of that, so that the product takes half of its columns at a time.
bool is_promoted_in_halves(Kernel *k, LLVMValueRef dot);
// The most that the kernel's tiles take during any product.
unsigned peak_tile_registers(Kernel *k);
// What they take in front of an instruction.
unsigned registers_before(Kernel *k, LLVMValueRef instruction);
// Beyond that, for an update that cannot work in place because its tile is needed again.
unsigned copied_registers(Kernel *k);
// For the values of each row that a loop of one block carries, and for their repair.
unsigned row_registers(LLVMBasicBlockRef loop, unsigned consumers);

// Whether tawa-speculate can keep a step's scores, if that takes these registers; and whether it also has
// room for the factor of the step before, and so need not wait for that product first.
typedef enum Guessing { GUESS_NOT, GUESS_AFTER_PRODUCTS, GUESS_UNDER_PRODUCT } Guessing;
Guessing room_to_guess(Kernel *k, unsigned registers, unsigned factor_registers);

// ptxas holds each instruction to the registers that a thread is launched with, before any change hands.
bool products_can_assemble(Kernel *k);

#endif
