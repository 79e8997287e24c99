// Matrix products of warp groups and of warps, and the instructions that move their fragments.
#ifndef TAWA_INTRINSICS_WGMMA_H
#define TAWA_INTRINSICS_WGMMA_H

#include "intrinsics/target.h"
#include "passes/support/build.h"
#include "passes/support/fp8.h"

// The i64 that describes an operand in swizzled panels. `panel_stride` matters only if it is MN-major.
LLVMValueRef ptx_wgmma_descriptor(Kernel *k, LLVMValueRef address, unsigned swizzle_bytes,
                                  unsigned panel_stride);
LLVMValueRef ptx_wgmma_advance(Kernel *k, LLVMValueRef descriptor, unsigned bytes);

// A run of products into one accumulator of 64 rows, a step for each 32 bytes along the sum.
typedef struct Wgmma {
  LLVMTypeRef element;
  Fp8 a_format, b_format; // where that is i8; without them it is an integer
  bool a_unsigned, b_unsigned;
  unsigned columns;
  Values a;                    // a descriptor, or four i32 registers, for each step
  Values b;                    // a descriptor for each step
  bool a_mn_major, b_mn_major; // whether the sum runs across the rows in shared memory
  bool overwrite;              // the first step ignores what the accumulator held
} Wgmma;

// Replaces the columns / 2 sums of `accumulator` by results that are in flight.
void ptx_wgmma(Kernel *k, const Wgmma *run, LLVMValueRef *accumulator);
enum { FRAGMENT_REGISTERS = 4 }; // of a first factor for one step, and of sums for 8 columns

// One warp's step for 16 rows and 8 columns, with the types of `kind`. The sums are ready at once.
void ptx_mma(Kernel *k, const Wgmma *kind, const LLVMValueRef a[4], const LLVMValueRef b[2],
             LLVMValueRef sums[4]);
void ptx_wgmma_fence(Kernel *k);
void ptx_wgmma_commit(Kernel *k);
void ptx_wgmma_wait(Kernel *k, unsigned pending);
// LLVM takes a product's results as ready at once. This ties 32-bit values to their side of a wait or fence.
void ptx_pin(Kernel *k, LLVMValueRef *values, unsigned count);

// Rounds two floats to a vector of two 16-bit floats.
LLVMValueRef ptx_cvt_pair(Kernel *k, LLVMTypeRef element, LLVMValueRef low, LLVMValueRef high);
// The low halves of two i32 as one, with only the bits of `kept`, and those of `set` besides.
LLVMValueRef ptx_pack_fields(Kernel *k, LLVMValueRef low, LLVMValueRef high, uint32_t kept, uint32_t set);
// Stores four 8 x 8 fragments of 16-bit elements. Lane i gives the address of row i % 8 of fragment i / 8.
void ptx_stmatrix(Kernel *k, LLVMValueRef address, bool transposed, LLVMValueRef fragments[4]);

// Loads them from the same addresses.
void ptx_ldmatrix(Kernel *k, LLVMValueRef address, bool transposed, LLVMValueRef fragments[4]);

#endif
