// The host's side: from a marked stub to a kernel of plain loops, and back to the stub's cudaLaunchKernel.
#include "passes/raise/ir.h"
#include "passes/raise/raise.h"
#include "passes/support/inspect.h"
#include "plugin/cuda/cuda.h"
#include "plugin/cuda/thread.h"
#include "plugin/host/host.h"
#include "plugin/host/stub.h"
#include "plugin/shims/cfg.h"
#include "plugin/shims/function.h"
#include "plugin/shims/module.h"
#include "runtime/object.h"

#include <assert.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

typedef struct GlobalKernel {
  Slots slots; // of the user's parameters
  uint32_t max_threads;
  Axis axes[AXES];
  Compiled compiled;
  const char *loops; // the name of TawaObject's
} GlobalKernel;

static LLVMValueRef call_of(Kernel *k, LLVMValueRef function, const char *prefix) {
  Instructions all = instructions_of(k, function);
  LIST_EACH (at, all)
    if (LLVMIsACallInst(at) && has_prefix(LLVMGetCalledValue(at), prefix)) return at;
  return NULL;
}

static uint32_t launch_bound(LLVMValueRef function) {
  const char *bound = function_attribute(function, "nvvm.maxntid");
  return bound ? strtoul(bound, NULL, 10) : MAX_BLOCK_THREADS;
}

// The CPU runs the launch as it was written, so TAWA_CHECK checks the rewriting of the indices too.
static void add_loops(Kernel *k, LLVMValueRef thread, const char *name) {
  k->function = build_nest(k, thread, NULL);
  ir_set_name(build_loops(k, slots_of(k)), name);
}

static void compile_thread(Kernel *k, GlobalKernel *kernel) {
  const char *name = arena_printf(k->arena, "%s", value_name(k->function));
  LLVMValueRef as_written = k->function, thread = k->function = clone_as_helper(as_written);
  simplify_axes(k, kernel->axes);
  k->function = build_nest(k, thread, kernel->axes);
  const char *marks[] = {KERNEL_ATTRIBUTE, PRAGMA_ATTRIBUTE, NAME_ATTRIBUTE};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    function_set_attribute(k->function, marks[i], function_attribute(as_written, marks[i]));
  function_set_attribute(k->function, GLOBAL_ATTRIBUTE, "");
  ir_set_name(as_written, "thread");
  ir_set_name(k->function, name);
  kernel->compiled = compile_kernel(k);
  if (!k->failed && !k->session->failed) add_loops(k, as_written, kernel->loops);
}

// Consumes the module.
static LLVMValueRef link_loops(Kernel *host, LLVMModuleRef module, const char *name) {
  LLVMValueRef loops = LLVMGetNamedFunction(module, name);
  module_keep_only(module, &loops, 1);
  LLVMStripModuleDebugInfo(module);
  module_drop_host_details(module);
  LLVMSetTarget(module, LLVMGetTarget(host->module));
  LLVMSetDataLayout(module, LLVMGetDataLayoutStr(host->module));
  function_unmark(loops);
  bool failed = LLVMLinkModules2(host->module, module);
  assert(!failed);
  loops = LLVMGetNamedFunction(host->module, name);
  LLVMSetLinkage(loops, LLVMInternalLinkage);
  return loops;
}

static LLVMValueRef add_description(Kernel *k, const GlobalKernel *kernel, LLVMValueRef loops) {
  Values words = {0};
  LIST_PUSH(k->arena, words, ir_i32(k, kernel->max_threads));
  for (unsigned axis = 0; axis < AXES; axis++)
    LIST_PUSH(k->arena, words, ir_i32(k, kernel->axes[axis].block));
  for (unsigned axis = 0; axis < AXES; axis++)
    LIST_PUSH(k->arena, words, ir_i32(k, kernel->axes[axis].widest));
  LIST_PUSH(k->arena, words, ir_i32(k, 0));
  assert(sizeof(void *) + (words.count * sizeof(uint32_t)) == offsetof(TawaGlobalKernel, slots));
  LIST_EACH (slot, kernel->slots) {
    uint64_t fields[] = {slot.parameter, slot.offset,
                         LLVMStoreSizeOfType(LLVMGetModuleDataLayout(k->module), slot.type)};
    _Static_assert(COUNT_OF(fields) * sizeof(uint32_t) == sizeof(TawaSlot), "one field each");
    for (size_t i = 0; i < COUNT_OF(fields); i++) LIST_PUSH(k->arena, words, ir_i32(k, (int64_t)fields[i]));
  }
  LLVMValueRef parts[] = {build_object(k, &kernel->compiled, loops),
                          LLVMConstArray2(ir_int(k, 32), words.items, words.count)};
  return add_global(k, "global", LLVMConstStructInContext(k->context, parts, COUNT_OF(parts), false));
}

// The stub pops the launch's dimensions into locals, and ends in
// `cudaLaunchKernel(stub, grid, block, arguments, shared, stream)`, where the ABI may split a dim3.
static void offer_launch(Kernel *k, LLVMValueRef pop, LLVMValueRef launch, LLVMValueRef description) {
  unsigned count = LLVMGetNumArgOperands(launch);
  LLVMValueRef stream = LLVMGetOperand(launch, count - 1);
  ir_before(k, launch);
  if (strstr(value_name(LLVMGetCalledValue(launch)), "_ptsz")) {
    enum { STREAM_PER_THREAD = 2 };
    stream = ir_select(k, LLVMBuildIsNull(k->builder, stream, ""),
                       LLVMConstIntToPtr(ir_i64(k, STREAM_PER_THREAD), LLVMTypeOf(stream)), stream);
  }
  LLVMValueRef arguments[] = {description,
                              LLVMGetOperand(pop, 0),
                              LLVMGetOperand(pop, 1),
                              LLVMGetOperand(launch, count - 3),
                              LLVMGetOperand(launch, count - 2),
                              stream};
  LLVMTypeRef types[COUNT_OF(arguments)];
  for (size_t i = 0; i < COUNT_OF(arguments); i++) types[i] = LLVMTypeOf(arguments[i]);
  LLVMValueRef offer =
      LLVMGetOrInsertFunction(k->module, "tawa_launch_global", strlen("tawa_launch_global"),
                              LLVMFunctionType(ir_int(k, 32), types, COUNT_OF(types), false));
  Branch declined = ir_if(k, ir_is(k, ir_call(k, offer, arguments, COUNT_OF(arguments)), 0));
  LLVMInstructionRemoveFromParent(launch);
  LLVMInsertIntoBuilder(k->builder, launch);
  ir_end_if(k, declined);
}

// Null after an error.
static LLVMValueRef compile_parcel(Kernel *host, LLVMModuleRef module, GlobalKernel *kernel, Kernel *k) {
  Session *session = host->session;
  *k = kernel_open(session, module_kernels(host->arena, module).items[0]);
  kernel->max_threads = launch_bound(k->function);
  if (!k->failed) kernel->slots = slots_of(k);
  if (!k->failed) extract_kernels(session, module, "");
  if (!k->failed && !session->failed) {
    k->function = module_kernels(host->arena, module).items[0];
    prepare_kernel(k);
    if (!k->failed) make_thread(k);
    if (!k->failed) compile_thread(k, kernel);
  }
  if (!k->failed && !session->failed) return link_loops(host, module, kernel->loops);
  LLVMDisposeModule(module);
  return NULL;
}

static void compile_stub(Kernel *host, LLVMValueRef pop) {
  LLVMValueRef launch = call_of(host, host->function, "cudaLaunchKernel");
  LLVMModuleRef module = receive_global_kernel(host);
  if (!module) return;
  assert(launch);
  GlobalKernel kernel = {.loops = arena_printf(host->arena, "%s.tawa.loops", value_name(host->function))};
  Kernel device;
  LLVMValueRef loops = compile_parcel(host, module, &kernel, &device);
  if (loops) offer_launch(host, pop, launch, add_description(host, &kernel, loops));
  kernel_close(&device); // last, as its arena holds what was compiled
}

bool split_off_global_kernels(Arena *arena, LLVMModuleRef module) {
  Functions kernels = module_kernels(arena, module);
  bool found = false;
  LIST_EACH (function, kernels) {
    LLVMValueRef pop = call_of(&(Kernel){.arena = arena}, function, "__cudaPopCallConfiguration");
    if (pop) {
      Kernel host = kernel_open(&(Session){.arena = arena}, function);
      if (!host.failed) compile_stub(&host, pop);
      kernel_close(&host);
    } else if (LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv) {
      send_global_kernel(arena, function);
    } else {
      continue;
    }
    function_unmark(function);
    found = true;
  }
  return found;
}
