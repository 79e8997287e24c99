#include "plugin/shims/annotations.h"

#include "plugin/loop_pragmas.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

using namespace llvm;

static bool unpack_function_annotations(Module &module) {
  GlobalVariable *table = module.getNamedGlobal("llvm.global.annotations");
  auto *entries =
      table && table->hasInitializer() ? dyn_cast<ConstantArray>(table->getInitializer()) : nullptr;
  if (!entries) return false;
  SmallVector<Constant *> others;
  for (Value *operand : entries->operand_values()) {
    auto *entry = cast<Constant>(operand);
    auto *function = dyn_cast<Function>(entry->getOperand(0));
    StringRef text;
    if (!function || !getConstantStringInfo(entry->getOperand(1), text) || !text.starts_with("tawa-"))
      others.push_back(entry);
    else if (!function->isDeclaration())
      function->addFnAttr(text.split('=').first, text.split('=').second);
  }
  if (others.size() == entries->getNumOperands()) return false;
  if (others.empty())
    table->eraseFromParent();
  else
    table->replaceInitializer(
        ConstantArray::get(ArrayType::get(others[0]->getType(), others.size()), others));
  return true;
}

static MDNode *unpack_loop_hint(MDNode *loop) {
  const char *hint_name = "llvm.loop.pipeline.initiationinterval";
  MDNode *hint = findOptionMDForLoopID(loop, hint_name);
  uint64_t code = hint ? mdconst::extract<ConstantInt>(hint->getOperand(1))->getZExtValue() : 0;
  if (code >> 24 != LOOP_HINT_TAG) return loop;
  LLVMContext &context = loop->getContext();
  auto byte = [&](unsigned shift) {
    return ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), code >> shift & 0xff));
  };
  MDNode *property = code >> 16 & 1
                         ? MDNode::get(context, {MDString::get(context, LOOP_PIPELINE), byte(8), byte(0)})
                         : MDNode::get(context, MDString::get(context, LOOP_GRID));
  return makePostTransformationMetadata(context, loop, {hint_name}, property);
}

bool unpack_annotations(LLVMModuleRef module) {
  bool changed = unpack_function_annotations(*unwrap(module));
  DenseMap<MDNode *, MDNode *> unpacked; // the latches of one loop must share their node
  for (Function &function : *unwrap(module))
    for (BasicBlock &block : function)
      if (MDNode *loop = block.back().getMetadata(LLVMContext::MD_loop)) {
        MDNode *&node = unpacked[loop];
        if (!node) node = unpack_loop_hint(loop);
        block.back().setMetadata(LLVMContext::MD_loop, node);
        changed |= node != loop;
      }
  return changed;
}
