// Where Clang and opt enter the plugin.
#include "plugin/shims/entry.h"

#include "plugin/shims/system.h"

extern "C" {
#include "plugin/host/host.h"
}

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/Path.h>

#include <dlfcn.h>

using namespace llvm;

namespace {
struct TawaPass : PassInfoMixin<TawaPass> {
  explicit TawaPass(std::function<bool(LLVMModuleRef)> body) : body(std::move(body)) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return body(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
  static bool isRequired() { return true; } // also at -O0
  std::function<bool(LLVMModuleRef)> body;
};
} // namespace

static void register_names(PassBuilder &builder, const std::shared_ptr<Session> &session) {
  builder.registerPipelineParsingCallback([session](StringRef name, ModulePassManager &passes,
                                                    ArrayRef<PassBuilder::PipelineElement>) {
    if (const ::Pass *pass = pass_named(name.str().c_str())) {
      passes.addPass(TawaPass([=](LLVMModuleRef module) { return run_pass(session.get(), pass, module); }));
    } else if (PassBuilder::checkParametrizedPassName(name, "tawa-extract")) {
      std::string only = name.split('<').second.split('>').first.str();
      passes.addPass(TawaPass(
          [=](LLVMModuleRef module) { return extract_kernels(session.get(), module, only.c_str()); }));
    } else if (name == "tawa") {
      passes.addPass(TawaPass(compile_kernels));
    } else {
      return false;
    }
    return true;
  });
}

const char *run_passes(Session *session, LLVMModuleRef module, LLVMTargetMachineRef machine,
                       const char *list) {
  PassInstrumentationCallbacks instrumentation;
  instrumentation.registerShouldRunOptionalPassCallback(
      [=](StringRef, const Any &) { return !session->failed; });
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), {}, std::nullopt, &instrumentation);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  register_names(builder, std::shared_ptr<Session>(session, [](Session *) {}));

  // The first name would otherwise fix the level of all: after a function pass, ours would be unknown.
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, "module(" + std::string(list) + ")"))
    return arena_printf(session->arena, "%s", toString(std::move(error)).c_str());
  passes.run(*unwrap(module), modules);
  return nullptr;
}

static void register_plugin(PassBuilder &builder) {
  std::shared_ptr<Session> session(new Session{}, [](Session *done) {
    arena_destroy(done->arena);
    delete done;
  });
  session->arena = arena_create();
  register_names(builder, session);
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager &passes, OptimizationLevel) { passes.addPass(TawaPass(compile_kernels)); });
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Tawa", TAWA_VERSION, register_plugin};
}

// Going on without the front end would quietly leave every kernel on the CPU.
[[gnu::constructor]] static void load_front_end() {
  Dl_info self;
  if (!inside_clang() || !dladdr(reinterpret_cast<void *>(load_front_end), &self)) return;
  SmallString<128> path = sys::path::parent_path(self.dli_fname);
  sys::path::append(path, "libtawa_frontend.so");
  if (!dlopen(path.c_str(), RTLD_NOW))
    reportFatalUsageError(Twine("Tawa cannot load its front end: ") + dlerror());
}
