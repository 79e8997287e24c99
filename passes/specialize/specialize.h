// The passes that turn a tile program into roles that talk through arefs.
#ifndef TAWA_SPECIALIZE_H
#define TAWA_SPECIALIZE_H

#include "passes/tile/ops.h"

PassFunction multicast, stream, persist, partition, insert_arefs, split_warps, share_sums, pipeline_stages,
    stagger, speculate, promote, pipeline_mma, defer_stores, weave;

// What tawa-persist does to a kernel with a tawa.group.
void walk_groups(Kernel *k);

// Whether it is a map of a whole tile that keeps the special-function unit busy.
bool needs_special_unit(Kernel *k, LLVMValueRef map);

// The role that tawa-partition gave an instruction. Unmarked ones run in both.
Role role_of(Kernel *k, LLVMValueRef instruction);
void set_role(Kernel *k, LLVMValueRef instruction, Role role);
bool is_partitioned(Kernel *k);

#endif
