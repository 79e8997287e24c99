// A thread's integers as polynomials in the four built-in variables of one axis.
#ifndef TAWA_CUDA_FORMS_H
#define TAWA_CUDA_FORMS_H

#include "passes/support/build.h"
#include "passes/support/map.h"
#include "plugin/cuda/thread.h"

// A term is a set of variables that are multiplied. The empty one is the constant.
enum {
  TERM_GRID = 1U << GRID_DIM,
  TERM_SIZE = 1U << BLOCK_DIM,
  TERM_BLOCK = 1U << BLOCK_IDX,
  TERM_THREAD = 1U << THREAD_IDX,
  TERM_COUNT = 1U << BUILTIN_COUNT
};

typedef struct Form {
  double of[TERM_COUNT]; // whole numbers, but in a guess
  bool has_rest;         // something else is added
} Form;

// An instruction that has no form, and an operand of it whose form holds blockIdx or threadIdx.
typedef struct Escape {
  LLVMValueRef user;
  Form form;
} Escape;

typedef struct Forms {
  Map of_values;
  LIST(Escape) escapes;
  uint32_t block; // blockDim, where that is a constant
  bool guesses;   // any axis's blockIdx counts, and a quotient is taken to be exact
} Forms;

Forms find_forms(Kernel *k, unsigned axis, uint32_t block, bool guesses);
Form form_of(const Forms *forms, LLVMValueRef value);

// The coefficient of a term that may hold blockDim, whether that is a variable or a constant.
double form_coefficient(const Forms *forms, Form form, unsigned term);
// How many terms hold any of these variables.
unsigned form_terms_with(Form form, unsigned variables);
// Whether the indices appear only as a multiple of `blockIdx * blockDim + threadIdx`.
bool form_is_global(const Forms *forms, Form form);

#endif
