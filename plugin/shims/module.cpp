#include "plugin/shims/module.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

static bool has_final_value(const GlobalValue *global) {
  if (auto *variable = dyn_cast<GlobalVariable>(global))
    return variable->isConstant() && variable->hasDefinitiveInitializer();
  return isa<Function>(global) && !global->isDeclaration() && !global->isInterposable();
}

static SetVector<const Value *> reached_from(ArrayRef<Value *> roots) {
  SetVector<const Value *> reached(roots.begin(), roots.end());
  auto reach_operands = [&](const User &user) {
    for (const Value *operand : user.operand_values())
      if (isa<Constant>(operand) && !isa<ConstantData>(operand)) reached.insert(operand);
  };
  for (size_t i = 0; i < reached.size(); i++) {
    auto *global = dyn_cast<GlobalValue>(reached[i]);
    if (global && i >= roots.size() && !has_final_value(global)) continue;
    reach_operands(*cast<User>(reached[i]));
    if (auto *function = dyn_cast_or_null<Function>(global))
      for (const Instruction &instruction : instructions(function)) reach_operands(instruction);
  }
  return reached;
}

static GlobalObject *declare_in(Module &module, const GlobalValue &global) {
  if (auto *type = dyn_cast<FunctionType>(global.getValueType()))
    return Function::Create(type, GlobalValue::ExternalLinkage, global.getAddressSpace(), global.getName(),
                            &module);
  auto *variable = dyn_cast<GlobalVariable>(&global);
  return new GlobalVariable(module, global.getValueType(), variable && variable->isConstant(),
                            GlobalValue::ExternalLinkage, nullptr, global.getName(), nullptr,
                            global.getThreadLocalMode(), global.getAddressSpace());
}

static void define_like(const GlobalValue *global, ValueToValueMapTy &map) {
  if (auto *variable = dyn_cast<GlobalVariable>(global)) {
    auto *copy = cast<GlobalVariable>(map[variable]);
    copy->copyAttributesFrom(variable);
    copy->setInitializer(MapValue(variable->getInitializer(), map));
  } else {
    auto *function = cast<Function>(global);
    auto *copy = cast<Function>(map[function]);
    for (auto [from, to] : zip(function->args(), copy->args())) {
      to.setName(from.getName());
      map[&from] = &to;
    }
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(copy, function, map, CloneFunctionChangeType::ClonedModule, returns);
  }
  cast<GlobalValue>(map[global])->setLinkage(global->getLinkage());
}

// CloneModule would declare all of the file's globals again for each of its kernels.
LLVMValueRef module_clone_for(LLVMValueRef function) {
  Function *root = unwrap<Function>(function);
  const Module &host = *root->getParent();
  auto *copy = new Module(host.getModuleIdentifier(), host.getContext());
  copy->setSourceFileName(host.getSourceFileName());
  copy->setDataLayout(host.getDataLayout());
  copy->setTargetTriple(host.getTargetTriple());
  SmallVector<const GlobalValue *> globals;
  for (const Value *value : reached_from(root))
    if (auto *global = dyn_cast<GlobalValue>(value)) globals.push_back(global);

  ValueToValueMapTy map;
  for (const GlobalValue *global : globals) {
    GlobalObject *declared = declare_in(*copy, *global);
    if (isa<Function>(global))
      cast<Function>(declared)->setAttributes(cast<Function>(global)->getAttributes());
    map[global] = declared;
  }
  for (const GlobalValue *global : globals)
    if (global == root || has_final_value(global)) define_like(global, map);
  for (const NamedMDNode &node : host.named_metadata())
    for (const MDNode *operand : node.operands())
      copy->getOrInsertNamedMetadata(node.getName())
          ->addOperand(MapMetadata(operand, map, RF_NullMapMissingGlobalValues));
  return wrap(cast<Function>(map[root]));
}

static void make_declaration(GlobalObject &object) {
  if (auto *function = dyn_cast<Function>(&object)) function->deleteBody();
  if (auto *variable = dyn_cast<GlobalVariable>(&object)) variable->setInitializer(nullptr);
  object.setLinkage(GlobalValue::ExternalLinkage);
}

void module_keep_only(LLVMModuleRef module, LLVMValueRef *roots, unsigned count) {
  ArrayRef<Value *> kept(unwrap(roots), count);
  SetVector<const Value *> reached = reached_from(kept);
  for (GlobalObject &object : unwrap(module)->global_objects()) {
    object.setComdat(nullptr);
    if (is_contained(kept, &object))
      object.setLinkage(GlobalValue::ExternalLinkage);
    else if (reached.contains(&object) && has_final_value(&object))
      object.setLinkage(GlobalValue::InternalLinkage);
    else
      make_declaration(object);
  }
  for (GlobalValue &global : make_early_inc_range(unwrap(module)->global_values()))
    if (!reached.contains(&global)) {
      global.replaceAllUsesWith(PoisonValue::get(global.getType()));
      global.eraseFromParent();
    }
}

static bool has_debug_info(const Module &module) { return !module.debug_compile_units().empty(); }

void module_drop_host_details(LLVMModuleRef module) {
  Module &device = *unwrap(module);
  if (has_debug_info(device)) stripNonLineTableDebugInfo(device);
  device.setModuleInlineAsm("");
  for (NamedMDNode &node : make_early_inc_range(device.named_metadata()))
    if (node.getName().starts_with("llvm.") && node.getName() != "llvm.dbg.cu")
      device.eraseNamedMetadata(&node);
  if (device.getNamedMetadata("llvm.dbg.cu"))
    device.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  for (GlobalObject &object : device.global_objects()) {
    object.setSection("");
    object.setVisibility(GlobalValue::DefaultVisibility);
  }
  for (Function &function : device)
    for (Attribute attribute : function.getAttributes().getFnAttrs()) {
      if (!attribute.isStringAttribute()) {
        if (!function.isDeclaration()) function.removeFnAttr(attribute.getKindAsEnum());
      } else if (!attribute.getKindAsString().starts_with("tawa-")) {
        function.removeFnAttr(attribute.getKindAsString());
      }
    }
}

void module_settle_debug_info(LLVMModuleRef module) {
  Module &device = *unwrap(module);
  if (!has_debug_info(device)) {
    StripDebugInfo(device);
    return;
  }
  // Any other kind of unit marks the PTX as a debug build, which ptxas does not optimise.
  DICompileUnit *old_unit = *device.debug_compile_units_begin();
  DICompileUnit *unit = DICompileUnit::getDistinct(
      device.getContext(), old_unit->getSourceLanguage(), old_unit->getFile(), "Tawa", true, "", 0, "",
      DICompileUnit::DebugDirectivesOnly, nullptr, nullptr, nullptr, nullptr, nullptr, 0, false, false,
      DICompileUnit::DebugNameTableKind::None, false, "", "");
  DebugInfoFinder finder;
  finder.processModule(device);
  for (DISubprogram *subprogram : finder.subprograms())
    if (subprogram->getUnit()) subprogram->replaceUnit(unit);
  NamedMDNode *units = device.getNamedMetadata("llvm.dbg.cu");
  units->clearOperands();
  units->addOperand(unit);
}

const char *module_link_needed(Arena *arena, LLVMModuleRef module, const char *path) {
  Module &device = *unwrap(module);
  SMDiagnostic error;
  std::unique_ptr<Module> library = getLazyIRFileModule(path, error, device.getContext());
  if (!library) return arena_printf(arena, "%s", error.getMessage().str().c_str());
  library->setTargetTriple(device.getTargetTriple());
  library->setDataLayout(device.getDataLayout());
  return Linker::linkModules(device, std::move(library), Linker::LinkOnlyNeeded) ? "it does not link"
                                                                                 : nullptr;
}

namespace {
struct StrengthGate : OptPassGate {
  const Module *module = nullptr;
  const char *attribute = nullptr;

  [[nodiscard]] bool isEnabled() const override { return true; }
  [[nodiscard]] bool shouldRunPass(StringRef pass, StringRef unit) const override {
    if (pass != "Straight line strength reduction" || !unit.consume_front("function (")) return true;
    const Function *function = module->getFunction(unit.drop_back());
    return !function || !function->hasFnAttribute(attribute);
  }
};
} // namespace

LLVMBool module_emit(LLVMTargetMachineRef machine, LLVMModuleRef module, const char *attribute, char **error,
                     LLVMMemoryBufferRef *buffer) {
  StrengthGate gate;
  gate.module = unwrap(module);
  gate.attribute = attribute;
  LLVMContext &context = gate.module->getContext();
  OptPassGate &usual = context.getOptPassGate();
  context.setOptPassGate(gate);
  LLVMBool failed = LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, error, buffer);
  context.setOptPassGate(usual);
  return failed;
}
