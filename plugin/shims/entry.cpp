// Where Clang and opt enter the plugin.
#include "plugin/shims/entry.h"

#include "plugin/shims/system.h"

extern "C" {
#include "plugin/host/host.h"
#include "plugin/listing.h"
#include "plugin/outsiders.h"
}

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/Path.h>

#include <dlfcn.h>

using namespace llvm;

namespace {
using Body = std::function<bool(LLVMModuleRef)>;

// PassInfoMixin would give all our passes one name, since they share a class.
struct TawaPass : detail::PassConcept<Module, ModuleAnalysisManager> {
  TawaPass(StringRef id, StringRef parameters, bool required, Body body)
      : id(id), parameters(parameters), required(required), body(std::move(body)) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) override {
    return body(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
  void printPipeline(raw_ostream &out, function_ref<StringRef(StringRef)>) override {
    out << id << (parameters.empty() ? "" : "<" + parameters + ">");
  }
  [[nodiscard]] StringRef name() const override { return id; }
  [[nodiscard]] bool isRequired() const override { return required; }
  StringRef id;
  std::string parameters;
  bool required;
  Body body;
};

struct OnePass : ModulePassManager {
  explicit OnePass(TawaPass pass) { Passes.push_back(std::make_unique<TawaPass>(std::move(pass))); }
};
} // namespace

static void add_pass(PassBuilder &builder, ModulePassManager &passes, TawaPass pass) {
  if (auto *instrumentation = builder.getPassInstrumentationCallbacks())
    instrumentation->addClassToPassName(pass.id, pass.id);
  passes.addPass<ModulePassManager>(OnePass(std::move(pass)));
}

// LLVM's passes that one of ours runs are parts of it, which -opt-bisect-limit may not skip.
static bool run_whole(Session *session, const ::Pass *pass, const char *parameters, LLVMModuleRef module) {
  LLVMContext &context = unwrap(module)->getContext();
  OptPassGate open, &usual = context.getOptPassGate();
  context.setOptPassGate(open);
  bool changed = run_pass(session, pass, parameters, module);
  context.setOptPassGate(usual);
  return changed;
}

static void register_names(PassBuilder &builder, const std::shared_ptr<Session> &session) {
  builder.registerPipelineParsingCallback([&builder, session](StringRef text, ModulePassManager &passes,
                                                              ArrayRef<PassBuilder::PipelineElement> inner) {
    auto [name, rest] = text.split('<');
    if (!inner.empty() || (name != text && !rest.consume_back(">"))) return false;
    const char *parameters = arena_printf(session->arena, "%s", rest.str().c_str());
    auto add = [&](StringRef id, bool required, Body body) {
      add_pass(builder, passes, TawaPass(id, parameters, required, std::move(body)));
      return true;
    };
    if (text == "tawa") return add("tawa", true, compile_kernels);
    if (text == "tawa-print-passes")
      return add("tawa-print-passes", true, [=](LLVMModuleRef) { return print_passes(session->arena); });
    if (name == "tawa-extract")
      return add("tawa-extract", true,
                 [=](LLVMModuleRef module) { return extract_kernels(session.get(), module, parameters); });
    if (name == "tawa-finish")
      return add("tawa-finish", true,
                 [=](LLVMModuleRef module) { return finish_module(session.get(), module, parameters); });
    Passes named = passes_named(session->arena, name.str().c_str());
    for (const ::Pass *pass : ArrayRef(named.items, named.count))
      add(pass->name, !pass->is_optional,
          [=](LLVMModuleRef module) { return run_whole(session.get(), pass, parameters, module); });
    return named.count > 0;
  });
}

// Only an optional pass can be skipped, but a required one is reported too.
static void watch_outsiders(PassInstrumentationCallbacks &callbacks,
                            const std::shared_ptr<Session> &session) {
  // A pass on anything smaller runs inside one on its module.
  auto module = std::make_shared<const Module *>();
  auto admit = [&callbacks, session, module](StringRef id, const Any &unit) {
    if (const auto *whole = any_cast<const Module *>(&unit)) *module = *whole;
    if (*module && !session->trusted && !session->failed &&
        !isSpecialPass(id, {"PassManager", "PassAdaptor"}))
      admit_outsider(session.get(), wrap(*module), callbacks.getPassNameForClassName(id).str().c_str());
    return !session->failed;
  };
  callbacks.registerShouldRunOptionalPassCallback(admit);
  callbacks.registerBeforeNonSkippedPassCallback(admit);
}

const char *run_passes(Session *session, LLVMModuleRef module, LLVMTargetMachineRef machine,
                       const char *list) {
  std::shared_ptr<Session> borrowed(session, [](Session *) {});
  PassInstrumentationCallbacks instrumentation;
  watch_outsiders(instrumentation, borrowed);
  StandardInstrumentations standard(unwrap(module)->getContext(), false);
  if (!session->is_quiet) standard.registerCallbacks(instrumentation);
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
  register_names(builder, borrowed);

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
  // Clang's own passes never see a device module.
  if (auto *callbacks = builder.getPassInstrumentationCallbacks(); callbacks && !inside_clang())
    watch_outsiders(*callbacks, session);
  builder.registerPipelineStartEPCallback([&builder](ModulePassManager &passes, OptimizationLevel) {
    add_pass(builder, passes, TawaPass("tawa", "", true, compile_kernels));
  });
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
