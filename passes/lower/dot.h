// What the two lowerings of a product share: one by wgmma, and one by ldmatrix and mma.sync.
#ifndef TAWA_LOWER_DOT_H
#define TAWA_LOWER_DOT_H

#include "intrinsics/wgmma.h"
#include "passes/lower/fragments.h"

// Each takes MMA_STEP_BYTES of the factors' terms.
typedef struct ProductSteps {
  unsigned first_of_a, first_of_b, count;
} ProductSteps;

// It has no factors yet.
Wgmma kind_of_product(LLVMValueRef dot);
ProductSteps steps_of_product(Kernel *k, LLVMValueRef dot);
// Four registers for each step of a block of rows of a first factor in registers.
Values pack_first_factor(Lowering *l, LLVMValueRef dot, unsigned block);

// Adds the product to `sum`.
void multiply_by_warps(Lowering *l, LLVMValueRef dot, const Fragment *sum);

#endif
