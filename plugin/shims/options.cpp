#include "plugin/shims/options.h"

#include <llvm/Support/CommandLine.h>

using namespace llvm;
using Flag = cl::opt<std::string>;

// An installed plugin may be on another machine than the one that built it.
static std::string in_cuda_home(const char *file, const char *as_built) {
  const char *home = getenv("CUDA_HOME");
  return home && *home ? std::string(home) + file : as_built;
}

static Flag passes("tawa-passes", cl::desc("Passes to run on each device module, in place of the default"));
static Flag save("tawa-save", cl::desc("Folder for the IR after each pass, the plan and the PTX"));
static Flag load("tawa-load", cl::desc("Folder with the plan and the PTX to take, in place of compiling"));
static Flag allow("tawa-allow", cl::desc("LLVM's passes that may run where they are not known to be safe"));
static Flag ptxas("tawa-ptxas", cl::desc("Path of ptxas"), cl::init(in_cuda_home("/bin/ptxas", TAWA_PTXAS)));
static Flag libdevice("tawa-libdevice", cl::desc("Path of libdevice.10.bc"),
                      cl::init(in_cuda_home("/nvvm/libdevice/libdevice.10.bc", TAWA_LIBDEVICE)));
static Flag tile("tawa-tile", cl::desc("Default for tile(m, n, k)"));
static Flag depth("tawa-depth", cl::desc("Default for depth(n)"));
static Flag mma_depth("tawa-mma-depth", cl::desc("Default for mma_depth(n)"));
static Flag consumers("tawa-consumers", cl::desc("Default for consumers(n)"));
static Flag cluster("tawa-cluster", cl::desc("Default for cluster(n)"));
static Flag persistent("tawa-persistent", cl::desc("Default for persistent(0 or 1)"));
static Flag specialize("tawa-specialize", cl::desc("Default for specialize(0 or 1)"));
static Flag overlap("tawa-overlap", cl::desc("Default for overlap(0 or 1)"));
static Flag pingpong("tawa-pingpong", cl::desc("Default for pingpong(0 or 1)"));
static Flag stream_flag("tawa-stream", cl::desc("Default for stream(0 or 1)"));
static Flag split_flag("tawa-split", cl::desc("Default for split(n)"));
static Flag without("tawa-without", cl::desc("Default for without(rewrites)"));
static Flag precision("tawa-precision", cl::desc("Default for precision(words)"));
static Flag target("tawa-target", cl::desc("Default for target(GPUs)"));
static cl::opt<bool> deterministic("tawa-deterministic", cl::desc("Gives every kernel the clause"));
static cl::opt<bool> timeline("tawa-timeline", cl::desc("Gives every kernel the clause"));
static Flag tune("tawa-tune", cl::desc("Gives every kernel tune, or tune(n)"), cl::ValueOptional);

static ClauseDefault default_of(const char *clause, const Flag &flag) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the name is a literal
  return {clause, flag.ArgStr.data(), flag.c_str()};
}

Options options() {
  return {passes.c_str(),
          save.c_str(),
          ptxas.c_str(),
          libdevice.c_str(),
          {default_of("tile", tile), default_of("depth", depth), default_of("mma_depth", mma_depth),
           default_of("consumers", consumers), default_of("cluster", cluster),
           default_of("persistent", persistent), default_of("specialize", specialize),
           default_of("overlap", overlap), default_of("pingpong", pingpong), default_of("split", split_flag),
           default_of("stream", stream_flag), default_of("without", without),
           default_of("precision", precision), default_of("tune", tune), default_of("target", target)},
          deterministic,
          timeline,
          tune.getNumOccurrences() > 0,
          load.c_str(),
          allow.c_str()};
}
