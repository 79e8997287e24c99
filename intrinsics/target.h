// The facts of the GPUs that passes plan by.
#ifndef TAWA_TARGET_H
#define TAWA_TARGET_H

#include "passes/kernel.h"

typedef struct Target {
  const char *name;
  // LLVM writes code for the first and ptxas reads it as the second, so an H100 can run every target's PTX.
  const char *written_for, *assembled_for;
  const char *isa;              // the oldest version of PTX that has all that the code uses
  unsigned least_gpu, most_gpu; // compute capabilities that run it, as ten times the major plus the minor
  unsigned shared_bytes;        // of a block
  bool has_wgmma;               // else products are made by mma.sync
  bool has_tma;
  bool has_setmaxnreg;  // else the producer is woven into the consumers
  bool is_since_hopper; // so it has clusters, early launches, stmatrix, and vectors and bf16 in red
  bool has_fp8;
} Target;

enum { TARGET_COUNT = 5 };
// The first is the default.
extern const Target targets[TARGET_COUNT];
// The first that the clauses name.
const Target *target_of(const Kernel *k);

enum {
  MULTIPROCESSORS = 132, // of an H100 SXM

  WARP_THREADS = 32,
  GROUP_WARPS = 4,
  GROUP_THREADS = GROUP_WARPS * WARP_THREADS,

  BLOCK_RESERVED_BYTES = 1024, // of shared memory, which the driver adds
  BLOCK_REGISTERS = 64 * 1024,
  THREAD_MAX_REGISTERS = 255,
  REGISTER_STEP = 8, // setmaxnreg's unit

  MMA_ROWS = 64,
  MMA_WARP_ROWS = MMA_ROWS / GROUP_WARPS,
  MMA_MAX_COLUMNS = 256,
  MMA_LANE_COLUMN_BITS = 6, // those of a column's number that its lane decides
  MMA_STEP_BYTES = 32,      // of each operand's row, along the sum
  FP8_LONGEST_SUM = 128,    // terms that the 14-bit accumulator for 8-bit floats is trusted with

  MBARRIER_BYTES = 8,
  SWIZZLE_UNIT_BYTES = 16,
  SWIZZLE_MAX_BYTES = 128,
  SWIZZLE_ROWS = 8, // after which the pattern repeats
  TMA_ALIGNMENT = 16,
  TMA_MAX_BOX = 256,
  TMA_STRIDE_BITS = 40,
};

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3, CLUSTER_SPACE = 7 };

#endif
