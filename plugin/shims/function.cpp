#include "plugin/shims/function.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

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
  clone->setCallingConv(model.getCallingConv());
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

void move_blocks(LLVMValueRef from, LLVMValueRef to) {
  Function &source = *unwrap<Function>(from), &target = *unwrap<Function>(to);
  target.splice(target.end(), &source);
  target.addFnAttrs(AttrBuilder(source.getContext(), source.getAttributes().getFnAttrs()));
  target.setCallingConv(source.getCallingConv());
  if (source.hasPersonalityFn()) target.setPersonalityFn(source.getPersonalityFn());
  target.setSubprogram(source.getSubprogram());
  source.setSubprogram(nullptr);
  target.takeName(&source);
}

void move_argument(LLVMValueRef from, LLVMValueRef to) {
  Argument &source = *unwrap<Argument>(from), &target = *unwrap<Argument>(to);
  source.replaceAllUsesWith(&target);
  target.takeName(&source);
  AttrBuilder attributes(source.getContext(), source.getAttributes());
  target.addAttrs(attributes);
}

void move_body(LLVMValueRef from, LLVMValueRef to) {
  move_blocks(from, to);
  for (unsigned i = 0; i < LLVMCountParams(from); i++)
    move_argument(LLVMGetParam(from, i), LLVMGetParam(to, i));
}

LLVMValueRef clone_function(LLVMValueRef function) {
  ValueToValueMapTy map;
  return wrap(CloneFunction(unwrap<Function>(function), map));
}

LLVMValueRef clone_as_helper(LLVMValueRef function) {
  auto *clone = unwrap<Function>(clone_function(function));
  clone->setLinkage(Function::InternalLinkage);
  clone->setComdat(nullptr);
  function_unmark(wrap(clone));
  return wrap(clone);
}

void function_unmark(LLVMValueRef function) {
  Function &marked = *unwrap<Function>(function);
  for (Attribute attribute : marked.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute() && attribute.getKindAsString().starts_with("tawa-"))
      marked.removeFnAttr(attribute.getKindAsString());
}

void function_clear(LLVMValueRef function) {
  Function &cleared = *unwrap<Function>(function);
  // The checks of calls through pointers, such as -fsanitize=cfi, find a function's type in its metadata.
  SmallVector<std::pair<unsigned, MDNode *>> notes;
  cleared.getAllMetadata(notes);
  cleared.dropAllReferences();
  for (auto [kind, note] : notes) cleared.addMetadata(kind, *note);
  for (Attribute::AttrKind promise : {Attribute::Memory, Attribute::WillReturn, Attribute::NoRecurse,
                                      Attribute::NoSync, Attribute::NoFree, Attribute::NoCallback})
    cleared.removeFnAttr(promise);
  for (Argument &argument : cleared.args())
    for (Attribute::AttrKind promise : {Attribute::NoAlias, Attribute::Captures, Attribute::ReadNone,
                                        Attribute::ReadOnly, Attribute::WriteOnly, Attribute::Initializes})
      argument.removeAttr(promise);
}

void call_as_declared(LLVMValueRef call) {
  CallInst &site = *unwrap<CallInst>(call);
  site.setCallingConv(site.getCalledFunction()->getCallingConv());
  site.setAttributes(site.getCalledFunction()->getAttributes().removeFnAttributes(site.getContext()));
}

void function_run_at_load(LLVMValueRef function) {
  appendToGlobalCtors(*unwrap<Function>(function)->getParent(), unwrap<Function>(function), 1);
}
