// Shorthand for building integer arithmetic and structured control flow at the builder's position, which
// must be in front of an instruction.
#ifndef TAWA_BUILD_H
#define TAWA_BUILD_H

#include "passes/kernel.h"

#include <stdint.h>

typedef LIST(LLVMValueRef) Values;

LLVMTypeRef ir_int(Kernel *k, unsigned bits);
LLVMTypeRef ir_void(Kernel *k);
LLVMTypeRef ir_pointer(Kernel *k, unsigned address_space);
unsigned ir_bytes(LLVMTypeRef scalar);

LLVMValueRef ir_i1(Kernel *k, bool value);
LLVMValueRef ir_i32(Kernel *k, int64_t value);
LLVMValueRef ir_i64(Kernel *k, int64_t value);
// A constant of the same type as `like`.
LLVMValueRef ir_like(LLVMValueRef like, int64_t value);

LLVMValueRef ir_add(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_sub(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_mul(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_udiv(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_urem(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_min(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_max(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_and(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_or(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_less(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_equal(Kernel *k, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_select(Kernel *k, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b);
// Sign-extends or truncates.
LLVMValueRef ir_resize(Kernel *k, LLVMValueRef value, unsigned bits);

// With a constant on the right. Division is unsigned.
LLVMValueRef ir_plus(Kernel *k, LLVMValueRef a, int64_t b);
LLVMValueRef ir_times(Kernel *k, LLVMValueRef a, int64_t b);
LLVMValueRef ir_over(Kernel *k, LLVMValueRef a, int64_t b);
LLVMValueRef ir_modulo(Kernel *k, LLVMValueRef a, int64_t b);
LLVMValueRef ir_is(Kernel *k, LLVMValueRef a, int64_t b);
LLVMValueRef ir_between(Kernel *k, LLVMValueRef a, int64_t low, int64_t end);
// How many pieces of this size cover the extent: none if it is negative.
LLVMValueRef ir_pieces(Kernel *k, LLVMValueRef extent, int64_t size);

LLVMValueRef ir_call(Kernel *k, LLVMValueRef function, LLVMValueRef *arguments, unsigned count);
// `overload` is the one type that the intrinsic's name leaves open, or null.
LLVMValueRef ir_intrinsic(Kernel *k, const char *name, LLVMTypeRef overload, LLVMValueRef *arguments,
                          unsigned count);
// Spells the last two arguments of a call such as the two above.
#define VALUES(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))

// The memory of an address space at an address held in an integer.
LLVMValueRef ir_pointer_at(Kernel *k, LLVMValueRef address, unsigned address_space);
LLVMValueRef ir_byte_offset(Kernel *k, LLVMValueRef pointer, LLVMValueRef bytes);

// Moves the builder, and takes the instruction's source line for what is built next.
void ir_before(Kernel *k, LLVMValueRef instruction);
void ir_after(Kernel *k, LLVMValueRef instruction);
void ir_at_entry(Kernel *k);
// A local of the entry block, for cfg_promote_allocas to turn into phis.
LLVMValueRef ir_variable(Kernel *k, LLVMValueRef initial, const char *name);
LLVMValueRef ir_read(Kernel *k, LLVMValueRef variable);

// What is built between ir_if and ir_else or ir_end_if runs under the condition.
typedef struct Branch {
  LLVMValueRef fork, resume;
} Branch;

Branch ir_if(Kernel *k, LLVMValueRef condition);
void ir_else(Kernel *k, Branch branch);
void ir_end_if(Kernel *k, Branch branch);
// Ends a branch with no else, and replaces each of its `values` by a phi that is `otherwise` where it was
// skipped.
void ir_end_if_with(Kernel *k, Branch branch, LLVMValueRef *values, const LLVMValueRef *otherwise,
                    unsigned count);

// for (index = first; index < end; index += step)
typedef struct Loop {
  LLVMValueRef index, end, step;
  LLVMBasicBlockRef guard, header;
  Branch entered;
  Values carried;
  bool may_unroll;
} Loop;

Loop ir_loop(Kernel *k, LLVMValueRef first, LLVMValueRef end, LLVMValueRef step, const char *name);
// A value that starts as `initial` and goes round the loop.
LLVMValueRef ir_carry(Kernel *k, Loop *loop, LLVMValueRef initial);
// Takes each carried value's next one in `values`, and replaces it by its value after the loop.
void ir_end_loop(Kernel *k, Loop *loop, LLVMValueRef *values);

#endif
