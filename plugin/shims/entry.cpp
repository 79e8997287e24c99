// Where Clang and opt enter the plugin.
extern "C" {
#include "plugin/pipeline.h"
}

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

using namespace llvm;

namespace {
struct KernelPass : PassInfoMixin<KernelPass> {
  KernelPass(const ::Pass *pass, std::shared_ptr<Session> session)
      : pass(pass), session(std::move(session)) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return run_pass(session.get(), pass, wrap(&module)) ? PreservedAnalyses::none()
                                                        : PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
  const ::Pass *pass;
  std::shared_ptr<Session> session;
};
} // namespace

static void register_plugin(PassBuilder &builder) {
  std::shared_ptr<Session> session(new Session{}, [](Session *done) {
    arena_destroy(done->arena);
    delete done;
  });
  session->arena = arena_create();
  builder.registerPipelineParsingCallback(
      [session](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        const ::Pass *pass = pass_named(name.str().c_str());
        if (pass) passes.addPass(KernelPass(pass, session));
        return pass != nullptr;
      });
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Tawa", TAWA_VERSION, register_plugin};
}
