// How `#pragma tawa grid` and `#pragma tawa pipeline` reach the IR.
//
// Clang has no loop hint for foreign metadata, so the front end packs the pragma into the value of the
// pipeline_initiation_interval hint. Before anything else runs, the plugin unpacks that into one property
// of the loop's !llvm.loop node:
//   !{!"tawa.grid"}
//   !{!"tawa.pipeline", i32 DEPTH, i32 MMA_DEPTH}    0 for a clause that was not given
#ifndef TAWA_LOOP_PRAGMAS_H
#define TAWA_LOOP_PRAGMAS_H

#define LOOP_GRID "tawa.grid"
#define LOOP_PIPELINE "tawa.pipeline"

// The hint's bytes, from the top: this tag, whether it is a pipeline, the depth, the mma_depth.
enum { LOOP_HINT_TAG = 0x7a };

#ifndef __cplusplus
#include <llvm-c/Core.h>
#include <stdbool.h>

typedef struct LoopPragma {
  bool is_grid, is_pipeline;
  unsigned depth, mma_depth;
} LoopPragma;

// From the branch that ends a loop's latch. All zero where the loop has none.
LoopPragma loop_pragma(LLVMValueRef back_edge);
#endif

#endif
