#include "plugin/shims/function.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

using namespace llvm;

const char *function_attribute(LLVMValueRef function, const char *name) {
  Attribute attribute = unwrap<Function>(function)->getFnAttribute(name);
  if (!attribute.isValid()) return nullptr;
  StringRef value = attribute.getValueAsString();
  return value.empty() ? "" : value.data(); // LLVM ends attribute strings with a zero
}

void function_set_attribute(LLVMValueRef function, const char *name, const char *value) {
  unwrap<Function>(function)->addFnAttr(name, value);
}

LLVMValueRef clone_signature(LLVMValueRef like, const char *name, LLVMTypeRef type) {
  Function &model = *unwrap<Function>(like);
  Function *clone =
      Function::Create(unwrap<FunctionType>(type), Function::ExternalLinkage, name, model.getParent());
  for (Attribute attribute : model.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute()) clone->addFnAttr(attribute);
  for (auto [old_argument, argument] : zip(model.args(), clone->args()))
    if (old_argument.getType() == argument.getType()) argument.setName(old_argument.getName());
  if (DISubprogram *subprogram = model.getSubprogram()) {
    DISubprogram *copy = MDNode::replaceWithDistinct(subprogram->clone());
    copy->replaceRetainedNodes(MDNode::get(model.getContext(), {})); // they name the original as their scope
    clone->setSubprogram(copy);
  }
  return wrap(clone);
}

LLVMMetadataRef location_in(LLVMValueRef function, LLVMValueRef at) {
  DISubprogram *subprogram = unwrap<Function>(function)->getSubprogram();
  if (!subprogram) return nullptr;
  LLVMContext &context = subprogram->getContext();
  auto *instruction = dyn_cast_or_null<Instruction>(unwrap(at));
  DILocation *location = instruction ? instruction->getDebugLoc().get() : nullptr;
  if (!location) return wrap(DILocation::get(context, subprogram->getLine(), 0, subprogram));
  DILocalScope *scope = subprogram;
  if (location->getFile() != subprogram->getFile())
    scope = DILexicalBlockFile::get(context, subprogram, location->getFile(), 0);
  return wrap(DILocation::get(context, location->getLine(), location->getColumn(), scope));
}

void move_body(LLVMValueRef from, LLVMValueRef to) {
  Function &source = *unwrap<Function>(from), &target = *unwrap<Function>(to);
  target.splice(target.end(), &source);
  for (auto [old_argument, argument] : zip_first(source.args(), target.args())) {
    old_argument.replaceAllUsesWith(&argument);
    argument.takeName(&old_argument);
    target.addParamAttrs(argument.getArgNo(), AttrBuilder(source.getContext(), old_argument.getAttributes()));
  }
  target.addFnAttrs(AttrBuilder(source.getContext(), source.getAttributes().getFnAttrs()));
  target.setCallingConv(source.getCallingConv());
  target.setSubprogram(source.getSubprogram());
  source.setSubprogram(nullptr);
  target.takeName(&source);
}
