#include "plugin/shims/cfg.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace llvm;

struct Cfg {
  explicit Cfg(Function &function)
      : dominators(function), post_dominators(function), loops(dominators), order(&function) {}
  DominatorTree dominators;
  PostDominatorTree post_dominators;
  LoopInfo loops;
  ReversePostOrderTraversal<Function *> order;
};

static const Loop *unwrap_loop(const CfgLoop *loop) { return reinterpret_cast<const Loop *>(loop); }
static CfgLoop *wrap_loop(Loop *loop) { return reinterpret_cast<CfgLoop *>(loop); }

static LLVMBasicBlockRef parent_block(const DomTreeNode *node) {
  return node && node->getIDom() ? wrap(node->getIDom()->getBlock()) : nullptr;
}

Cfg *cfg_analyse(LLVMValueRef function) { return new Cfg(*unwrap<Function>(function)); }
void cfg_dispose(Cfg *cfg) { delete cfg; }

unsigned cfg_block_count(const Cfg *cfg) { return cfg->order.end() - cfg->order.begin(); }
LLVMBasicBlockRef cfg_block(const Cfg *cfg, unsigned index) { return wrap(cfg->order.begin()[index]); }

unsigned cfg_list_blocks(LLVMValueRef function, LLVMBasicBlockRef *blocks) {
  unsigned count = 0;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(unwrap<Function>(function)))
    blocks[count++] = wrap(block);
  return count;
}

bool cfg_is_irreducible(const Cfg *cfg) {
  return containsIrreducibleCFG<const BasicBlock *>(cfg->order, cfg->loops);
}

bool cfg_dominates(const Cfg *cfg, LLVMBasicBlockRef above, LLVMBasicBlockRef below) {
  return cfg->dominators.dominates(unwrap(above), unwrap(below));
}

bool cfg_post_dominates(const Cfg *cfg, LLVMBasicBlockRef below, LLVMBasicBlockRef above) {
  return cfg->post_dominators.dominates(unwrap(below), unwrap(above));
}

LLVMBasicBlockRef cfg_dominator(const Cfg *cfg, LLVMBasicBlockRef block) {
  return parent_block(cfg->dominators.getNode(unwrap(block)));
}

LLVMBasicBlockRef cfg_post_dominator(const Cfg *cfg, LLVMBasicBlockRef block) {
  return parent_block(cfg->post_dominators.getNode(unwrap(block)));
}

CfgLoop *cfg_loop_of(const Cfg *cfg, LLVMBasicBlockRef block) {
  return wrap_loop(cfg->loops.getLoopFor(unwrap(block)));
}

CfgLoop *cfg_loop_parent(const CfgLoop *loop) { return wrap_loop(unwrap_loop(loop)->getParentLoop()); }

bool cfg_loop_contains(const CfgLoop *loop, LLVMBasicBlockRef block) {
  return unwrap_loop(loop)->contains(unwrap(block));
}

bool cfg_loop_is_innermost(const CfgLoop *loop) { return unwrap_loop(loop)->isInnermost(); }
LLVMBasicBlockRef cfg_loop_header(const CfgLoop *loop) { return wrap(unwrap_loop(loop)->getHeader()); }
LLVMBasicBlockRef cfg_loop_preheader(const CfgLoop *loop) {
  return wrap(unwrap_loop(loop)->getLoopPreheader());
}
LLVMBasicBlockRef cfg_loop_latch(const CfgLoop *loop) { return wrap(unwrap_loop(loop)->getLoopLatch()); }
LLVMBasicBlockRef cfg_loop_exit(const CfgLoop *loop) { return wrap(unwrap_loop(loop)->getUniqueExitBlock()); }

void cfg_drop_dead_paths(LLVMValueRef function) { removeUnreachableBlocks(*unwrap<Function>(function)); }

void cfg_drop_unwinding(LLVMValueRef function) {
  Function &body = *unwrap<Function>(function);
  if (!body.hasPersonalityFn()) return;
  for (BasicBlock &block : body)
    if (auto *call = dyn_cast<InvokeInst>(block.getTerminator())) changeToCall(call);
  removeUnreachableBlocks(body);
  body.setPersonalityFn(nullptr);
}

void cfg_simplify_loops(LLVMValueRef function) {
  Cfg cfg(*unwrap<Function>(function));
  for (Loop *loop : cfg.loops)
    simplifyLoop(loop, &cfg.dominators, &cfg.loops, nullptr, nullptr, nullptr, false);
  for (Loop *loop : cfg.loops) formLCSSARecursively(*loop, cfg.dominators, &cfg.loops, nullptr);
}

namespace {
// What LLVM's utilities for loops ask for.
struct LoopAnalyses : Cfg {
  explicit LoopAnalyses(Function &function)
      : Cfg(function), library_facts(function.getParent()->getTargetTriple()), library(library_facts),
        assumptions(function), evolution(function, library, assumptions, dominators, loops) {}
  TargetLibraryInfoImpl library_facts;
  TargetLibraryInfo library;
  AssumptionCache assumptions;
  ScalarEvolution evolution;
};
} // namespace

void cfg_peel_first_iteration(LLVMBasicBlockRef header) {
  LoopAnalyses all(*unwrap(header)->getParent());
  ValueToValueMapTy copies;
  peelLoop(all.loops.getLoopFor(unwrap(header)), 1, false, &all.loops, &all.evolution, all.dominators,
           &all.assumptions, true, copies);
}

bool cfg_unroll_loop_round(const LLVMBasicBlockRef *blocks, unsigned count, unsigned most) {
  if (!count) return false;
  Function &function = *unwrap(blocks[0])->getParent();
  LoopAnalyses all(function);
  const TargetTransformInfo costs(function.getDataLayout());
  const auto outermost_first = all.loops.getLoopsInPreorder();
  // An inner loop whose trips vary may have exact ones once the loop round it is gone.
  for (const bool exact : {true, false})
    for (Loop *loop : reverse(outermost_first)) {
      UnrollLoopOptions options = {};
      options.Count = exact ? all.evolution.getSmallConstantTripCount(loop)
                            : all.evolution.getSmallConstantMaxTripCount(loop);
      // That counts the last test of a loop whose test comes first.
      if (options.Count && options.Count <= most + 1 &&
          any_of(ArrayRef(blocks, count),
                 [&](LLVMBasicBlockRef block) { return loop->contains(unwrap(block)); }))
        return UnrollLoop(loop, options, &all.loops, &all.evolution, &all.dominators, &all.assumptions,
                          &costs, nullptr, true) == LoopUnrollResult::FullyUnrolled;
    }
  return false;
}

LLVMBasicBlockRef cfg_split_block(LLVMValueRef first, const char *name) {
  auto *instruction = unwrap<Instruction>(first);
  return wrap(instruction->getParent()->splitBasicBlock(instruction, name));
}

LLVMBasicBlockRef cfg_clone_blocks(LLVMBasicBlockRef *blocks, unsigned count, const char *suffix) {
  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock *> copies;
  for (LLVMBasicBlockRef wrapped : ArrayRef(blocks, count)) {
    BasicBlock *block = unwrap(wrapped);
    copies.push_back(CloneBasicBlock(block, copy_of, suffix, block->getParent()));
    copy_of[block] = copies.back();
  }
  remapInstructionsInBlocks(copies, copy_of);
  return wrap(copies.front());
}

void cfg_demote_values(const LLVMBasicBlockRef *blocks, unsigned count) {
  SmallVector<Instruction *> values;
  SmallVector<PHINode *> phis;
  for (LLVMBasicBlockRef block : ArrayRef(blocks, count))
    for (Instruction &value : *unwrap(block)) {
      auto is_far = [&](User *user) {
        return isa<PHINode>(user) || cast<Instruction>(user)->getParent() != value.getParent();
      };
      if (any_of(value.users(), is_far)) values.push_back(&value);
      if (auto *phi = dyn_cast<PHINode>(&value)) phis.push_back(phi);
    }
  for (Instruction *value : values) DemoteRegToStack(*value);
  for (PHINode *phi : phis) DemotePHIToStack(phi);
}

void cfg_promote_allocas(LLVMValueRef function) {
  Function &body = *unwrap<Function>(function);
  SmallVector<AllocaInst *> allocas;
  for (Instruction &instruction : body.getEntryBlock())
    if (auto *alloca = dyn_cast<AllocaInst>(&instruction); alloca && isAllocaPromotable(alloca))
      allocas.push_back(alloca);
  DominatorTree dominators(body);
  PromoteMemToReg(allocas, dominators);
}
