// Control-flow analyses and utilities that LLVM's C API lacks.
#ifndef TAWA_SHIMS_CFG_H
#define TAWA_SHIMS_CFG_H

#include <llvm-c/Core.h>
#include <stdbool.h>

LLVM_C_EXTERN_C_BEGIN
#pragma GCC visibility push(default) // for other plugins' passes

// Dominators, post-dominators and loops, valid until the control flow changes.
typedef struct Cfg Cfg;
typedef struct CfgLoop CfgLoop;

Cfg *cfg_analyse(LLVMValueRef function);
void cfg_dispose(Cfg *cfg);

// The reachable blocks in reverse post-order, so that definitions come before their uses.
unsigned cfg_block_count(const Cfg *cfg);
LLVMBasicBlockRef cfg_block(const Cfg *cfg, unsigned index);
bool cfg_is_irreducible(const Cfg *cfg);
// The same blocks without the analyses. `blocks` has room for all of the function's. Returns their count.
unsigned cfg_list_blocks(LLVMValueRef function, LLVMBasicBlockRef *blocks);

bool cfg_dominates(const Cfg *cfg, LLVMBasicBlockRef above, LLVMBasicBlockRef below);
bool cfg_post_dominates(const Cfg *cfg, LLVMBasicBlockRef below, LLVMBasicBlockRef above);
// The immediate one, or null.
LLVMBasicBlockRef cfg_dominator(const Cfg *cfg, LLVMBasicBlockRef block);
LLVMBasicBlockRef cfg_post_dominator(const Cfg *cfg, LLVMBasicBlockRef block);

// The innermost loop that holds the block, or null.
CfgLoop *cfg_loop_of(const Cfg *cfg, LLVMBasicBlockRef block);
CfgLoop *cfg_loop_parent(const CfgLoop *loop);
bool cfg_loop_contains(const CfgLoop *loop, LLVMBasicBlockRef block);
bool cfg_loop_is_innermost(const CfgLoop *loop);
LLVMBasicBlockRef cfg_loop_header(const CfgLoop *loop);
// Null where the loop has no single such block.
LLVMBasicBlockRef cfg_loop_preheader(const CfgLoop *loop);
LLVMBasicBlockRef cfg_loop_latch(const CfgLoop *loop);
LLVMBasicBlockRef cfg_loop_exit(const CfgLoop *loop);

// Folds the branches on constants, and deletes the blocks that are then never reached.
void cfg_drop_dead_paths(LLVMValueRef function);
// Makes plain calls of those that have a path for exceptions, and deletes those paths.
void cfg_drop_unwinding(LLVMValueRef function);

// Gives every loop a preheader, one latch, exits of its own, and a phi for each value that leaves it.
void cfg_simplify_loops(LLVMValueRef function);
// Puts a copy of the first iteration in front of the simplified loop with this header.
void cfg_peel_first_iteration(LLVMBasicBlockRef header);
// Writes out, in full, the innermost loop round any of the blocks whose trips are a constant of at most
// `most`.
bool cfg_unroll_loop_round(const LLVMBasicBlockRef *blocks, unsigned count, unsigned most);

// Moves `first` and all after it to a new block, which the old one then branches to.
LLVMBasicBlockRef cfg_split_block(LLVMValueRef first, const char *name);
// Copies the blocks to the end of their function, and returns the copy of the first.
LLVMBasicBlockRef cfg_clone_blocks(LLVMBasicBlockRef *blocks, unsigned count, const char *suffix);
// Keeps in allocas the blocks' phis, and those of their values that other blocks use.
void cfg_demote_values(const LLVMBasicBlockRef *blocks, unsigned count);
// Turns the scalar allocas of the entry block into phis.
void cfg_promote_allocas(LLVMValueRef function);

#pragma GCC visibility pop
LLVM_C_EXTERN_C_END

#endif
