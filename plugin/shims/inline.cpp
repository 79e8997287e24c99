#include "plugin/shims/inline.h"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

bool inline_call(LLVMValueRef call) {
  InlineFunctionInfo info;
  return InlineFunction(*unwrap<CallBase>(call), info, false, nullptr, false).isSuccess();
}

template <typename Callable> static void drop_attributes(Callable &callable) {
  AttributeMask mask;
  mask.addAttribute(Attribute::NoFPClass).addAttribute(Attribute::Dereferenceable);
  callable.removeRetAttrs(mask);
  for (unsigned i = 0; i < callable.arg_size(); i++) callable.removeParamAttrs(i, mask);
}

void drop_assumptions(LLVMValueRef function) {
  Function &body = *unwrap<Function>(function);
  drop_attributes(body);
  for (Instruction &instruction : instructions(body)) {
    if (isa<FPMathOperator>(instruction)) instruction.copyFastMathFlags(FastMathFlags());
    auto *call = dyn_cast<CallBase>(&instruction);
    if (call) drop_attributes(*call);
    if (call && call->getCalledFunction()) drop_attributes(*call->getCalledFunction());
  }
}
