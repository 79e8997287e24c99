// What a function of CUDA's library does, as its name tells.
#ifndef TAWA_CUDA_MEANING_H
#define TAWA_CUDA_MEANING_H

#include "passes/kernel.h"

typedef enum Action {
  ACTION_NONE, // the function is unknown, and keeps its body
  ACTION_LOAD, // through its one argument
  ACTION_CONVERT,
  ACTION_BINARY,  // `code` is the opcode
  ACTION_COMPARE, // `code` is the predicate; one argument is compared with itself
  ACTION_NEGATE,
  ACTION_CALL,       // of `callee`, an intrinsic or a function of libm
  ACTION_RECIPROCAL, // of the argument, or of `callee`'s result
  ACTION_SATURATE,
  ACTION_ABSOLUTE, // of an integer
  ACTION_IS_INFINITE,
  ACTION_IS_FINITE,
} Action;

// Which argument, and which element of it, gives a lane of the result.
typedef enum Source { SOURCE_FIRST, SOURCE_SECOND, SOURCE_LANE, SOURCE_FIRSTS, SOURCE_SECONDS } Source;

typedef struct Meaning {
  Action action;
  unsigned code;
  const char *callee;   // for a conversion to an integer, the intrinsic that rounds
  LLVMTypeRef from, to; // of one element; null for the types that the function is declared with
  bool is_unsigned;
  unsigned lanes;
  Source source;
  bool saturates, rectifies; // the suffixes _sat and _relu
} Meaning;

Meaning meaning_of(Kernel *k, const char *symbol);

#endif
