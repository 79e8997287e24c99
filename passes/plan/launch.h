// Records in the module's launch plan how one finished kernel function is launched.
#ifndef TAWA_PLAN_LAUNCH_H
#define TAWA_PLAN_LAUNCH_H

#include "passes/support/inspect.h"

LLVM_C_EXTERN_C_BEGIN

enum { TENSOR_MAP_MAX_RANK = 5 };

// Every LLVMValueRef here is an integer or pointer that plan_can_evaluate accepts.

typedef struct LaunchCondition {
  LLVMValueRef holds;
  const char *text; // what must be true, in the user's names
} LaunchCondition;

// Dimensions run from the contiguous one outwards, as cuTensorMapEncodeTiled takes them.
typedef struct TensorMap {
  LLVMValueRef usable; // where false, the kernel never touches the map, and gets zeros for it
  LLVMValueRef base;
  bool strays;                                 // the variant runs only if all of it is mapped
  unsigned element_bytes, rank, swizzle_bytes; // swizzle_bytes is 32, 64, 128, or 0 for none
  LLVMValueRef extents[TENSOR_MAP_MAX_RANK];
  LLVMValueRef byte_strides[TENSOR_MAP_MAX_RANK]; // the first is unused
  unsigned box[TENSOR_MAP_MAX_RANK];
  LLVMValueRef rows; // takes the place of box[1], unless it is null
} TensorMap;

// The runtime takes the first variant whose launches' conditions all hold, and runs its steps in order.
// The kernel's parameters are the user's arguments, then the workspace if it has one, the values that are
// passed, the timeline's buffer if it has roles, and the tensor maps by value.
typedef struct Launch {
  const char *entry;
  unsigned variant, step;
  LIST(LaunchCondition) conditions;
  LLVMValueRef blocks;          // a multiple of the cluster size; nothing is launched unless it is positive
  LLVMValueRef cluster;         // blocks in a cluster; 1 launches without clusters
  LLVMValueRef workspace_bytes; // null for a kernel that takes none
  bool resident;                // launch no more blocks than the GPU holds at once
  bool starts_early;            // the kernel itself waits for the one before it in its stream
  unsigned threads, shared_bytes;
  LIST(LLVMValueRef) passed;
  LIST(TensorMap) maps;
  const char *roles; // the clauses that tawa-timeline wrote, or null
} Launch;

// The parameter after the user's may be the address of the call's workspace. This makes the last one so.
LLVMValueRef mark_workspace(Kernel *k);
bool takes_workspace(LLVMValueRef function);

// Whether the runtime can compute this value from the arguments alone.
bool plan_can_evaluate(Kernel *k, LLVMValueRef value);
// All such instructions of the kernel, definitions before uses.
Values plan_evaluable(Kernel *k);
// Adds values to those that the launch passes, as far as it has room. Gives the place of each among them, or
// UINT_MAX; those that the plan computes alike share one.
unsigned *plan_pass(Kernel *k, Launch *launch, const LLVMValueRef *values, unsigned count);
void plan_add_launch(Kernel *k, const Launch *launch);

LLVM_C_EXTERN_C_END

#endif
