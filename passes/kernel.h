// What every pass is handed: one kernel function of the device module, and a way to speak to the user.
#ifndef TAWA_KERNEL_H
#define TAWA_KERNEL_H

#include "passes/support/arena.h"

#include <llvm-c/Core.h>
#include <stdbool.h>

// A function attribute that marks a kernel. Its value is the pragma's clauses, as the user would write them.
#define KERNEL_ATTRIBUTE "tawa-kernel"
// Clauses that the scheduler chose for one function. The flags and the pragma override them.
#define DEFAULTS_ATTRIBUTE "tawa-defaults"
// A `target` clause that picks the one of the kernel's targets which this copy is for.
#define TARGET_ATTRIBUTE "tawa-target"
// The pragma's place, as LINE:COLUMN:FILE, and the name that the user gave the function.
#define PRAGMA_ATTRIBUTE "tawa-pragma"
#define NAME_ATTRIBUTE "tawa-name"
// Marks a kernel that was compiled with -fwrapv, which a sanitizer's checked arithmetic does not show.
#define WRAPS_ATTRIBUTE "tawa-wraps"
// Marks the loops of a __global__ kernel. CUDA runs a launch that breaks a condition, so more may be assumed.
#define GLOBAL_ATTRIBUTE "tawa-global"

typedef enum Switch { SWITCH_UNSET, SWITCH_OFF, SWITCH_ON } Switch;

// What without(...) switches off, in the order of its words.
typedef enum Rewrite {
  REWRITE_HOIST = 1,
  REWRITE_DIVIDE = 2,
  REWRITE_EXP2 = 4,
  REWRITE_SHARE = 8,
  REWRITE_FUSE = 16,
  REWRITE_SKIP = 32,
  REWRITE_LAZY = 64,
} Rewrite;

enum { ORDERED_REWRITES = 4 }; // those that work on the formula: skip, hoist, divide and fuse

// One values(parameter: ...) clause.
typedef struct ExpectedValues {
  const char *parameter;
  LIST(int) values;
} ExpectedValues;

// A field that is zero was not given, and is the compiler's to choose.
typedef struct Clauses {
  unsigned tile_m, tile_n, tile_k;
  unsigned depth, mma_depth, consumers, cluster, split;
  bool transient;     // persistent(0)
  bool unspecialized; // specialize(0)
  bool no_overlap;    // overlap(0)
  Switch pingpong, stream;
  LIST(ExpectedValues) values;
  LIST(const char *) distinct;        // the parameters through which no two iterations write one element
  unsigned targets;                   // a set of places in the table of targets
  unsigned without;                   // a set of Rewrites
  Rewrite rewrites[ORDERED_REWRITES]; // those that are to come first, in their order; then zeros
  bool fast, exact, fp8, tf32;        // the words of precision(...)
  bool deterministic;                 // an output's bits depend on nothing but its own inputs
  bool timeline;                      // each role records what it does
  unsigned tune;                      // the most candidates to compile, the untuned choice among them
  unsigned given;                     // a bit for each kind of clause that was parsed, whatever its value
  unsigned written[3]; // no clause: the tile that the source's own loops step by, which is taken if it fits
} Clauses;

typedef struct HeldError {
  LLVMValueRef at;
  const char *text;
} HeldError;

typedef struct Kernel {
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMValueRef function; // a pass that replaces it stores the new one here, or null if it leaves several
  LLVMBuilderRef builder;
  Arena *arena; // freed when the pass returns
  Clauses clauses;
  bool failed;             // an error was reported, so no later pass runs
  struct Session *session; // what was said already; may be null
  HeldError *held;         // in a trial, takes the first error, and nothing is reported
} Kernel;

// Returns whether the IR changed.
typedef bool PassFunction(Kernel *k);

// The kernel's name in the user's source.
const char *kernel_name(const Kernel *k);

// `at` is an instruction whose source line is meant, or null for the kernel's pragma.
void kernel_error(Kernel *k, LLVMValueRef at, const char *format, ...) __attribute__((format(printf, 3, 4)));
void kernel_warning(Kernel *k, LLVMValueRef at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Shown under -Rpass=tawa and -Rpass-missed=tawa.
void kernel_remark(Kernel *k, LLVMValueRef at, const char *format, ...) __attribute__((format(printf, 3, 4)));
void kernel_missed(Kernel *k, LLVMValueRef at, const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
