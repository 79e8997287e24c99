#include "plugin/cuda/thread.h"

#include "passes/raise/ir.h"
#include "passes/support/inspect.h"
#include "plugin/shims/function.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { SHARED_MEMORY = 3 };

static const struct {
  const char *name, *special_register;
} builtins[BUILTIN_COUNT] = {[GRID_DIM] = {"gridDim", "nctaid"},
                             [BLOCK_DIM] = {"blockDim", "ntid"},
                             [BLOCK_IDX] = {"blockIdx", "ctaid"},
                             [THREAD_IDX] = {"threadIdx", "tid"}};

static const char no_barrier[] = "threads run in any order here, so none can wait for another; drop the "
                                 "barrier, and have each thread read what it needs from global memory";
static const char no_warps[] = "threads do not form warps here, so they cannot shuffle or vote; write the "
                               "sum or the maximum as a loop in one thread";
static const char no_atomics[] =
    "a kernel cannot hold atomic operations; give each output one thread, which adds up its terms in a loop";

// By a part of the callee's name, in order.
static const struct {
  const char *part, *why;
} refusals[] = {{"shfl", no_warps},  {"vote", no_warps},       {"redux", no_warps},
                {"match", no_warps}, {"activemask", no_warps}, {"lane", no_warps},
                {"bar", no_barrier}, {"fence", no_barrier},    {"atom", no_atomics}};

static void add_builtins(Kernel *k) {
  unsigned own = LLVMCountParams(k->function), count = own + (AXES * BUILTIN_COUNT);
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, count);
  LLVMGetParamTypes(LLVMGlobalGetValueType(k->function), types);
  for (unsigned i = own; i < count; i++) types[i] = ir_int(k, 32);
  LLVMValueRef thread = LLVMAddFunction(k->module, "", LLVMFunctionType(ir_void(k), types, count, false));
  move_body(k->function, thread);
  LLVMDeleteFunction(k->function);
  LLVMSetFunctionCallConv(thread, LLVMCCallConv);
  k->function = thread;
  for (Builtin builtin = 0; builtin < BUILTIN_COUNT; builtin++)
    for (unsigned axis = 0; axis < AXES; axis++) {
      LLVMValueRef parameter = builtin_of(thread, builtin, axis);
      ir_set_name(parameter, arena_printf(k->arena, "%s.%c", builtins[builtin].name, "xyz"[axis]));
      LLVMValueRef reader =
          LLVMGetNamedFunction(k->module, arena_printf(k->arena, "llvm.nvvm.read.ptx.sreg.%s.%c",
                                                       builtins[builtin].special_register, "xyz"[axis]));
      Values reads = reader ? ir_users(k, reader) : (Values){0};
      LIST_EACH (read, reads)
        if (LLVMGetBasicBlockParent(LLVMGetInstructionParent(read)) == thread) ir_replace(read, parameter);
    }
}

// What came from a header, such as atomicAdd's instruction, is put on the user's line that called it.
static void relocate(Kernel *k, LLVMValueRef instruction) {
  LLVMMetadataRef own = LLVMGetSubprogram(k->function), at = LLVMInstructionGetDebugLoc(instruction);
  while (own && at && LLVMDILocationGetInlinedAt(at) &&
         LLVMDIScopeGetFile(LLVMDILocationGetScope(at)) != LLVMDIScopeGetFile(own))
    at = LLVMDILocationGetInlinedAt(at);
  LLVMInstructionSetDebugLoc(instruction, at);
}

// Constant tables move to the generic address space, the only one that the host has.
static void generalise_tables(Kernel *k) {
  for (LLVMValueRef old = LLVMGetFirstGlobal(k->module); old; old = LLVMGetNextGlobal(old)) {
    if (LLVMIsDeclaration(old) || !LLVMGetPointerAddressSpace(LLVMTypeOf(old))) continue;
    LLVMValueRef table = LLVMAddGlobal(k->module, LLVMGlobalGetValueType(old), value_name(old));
    LLVMSetInitializer(table, LLVMGetInitializer(old));
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMInternalLinkage);
    LLVMSetAlignment(table, LLVMGetAlignment(old));
    LLVMReplaceAllUsesWith(old, LLVMConstAddrSpaceCast(table, LLVMTypeOf(old)));
  }
}

static LLVMValueRef global_in(LLVMValueRef value) {
  while (LLVMIsAConstantExpr(value)) value = LLVMGetOperand(value, 0);
  return LLVMIsAGlobalVariable(value);
}

static void check_globals(Kernel *k, LLVMValueRef at) {
  for (int i = 0; i < LLVMGetNumOperands(at) && !k->failed; i++) {
    LLVMValueRef global = global_in(LLVMGetOperand(at, i));
    if (!global || !LLVMIsDeclaration(global)) continue;
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == SHARED_MEMORY)
      kernel_error(k, at,
                   "a kernel cannot use __shared__ memory, which Tawa lays out and fills itself; read the "
                   "arguments directly, or make the tile a local array that one thread fills");
    else
      kernel_error(k, at,
                   "a kernel cannot use a __device__ or __constant__ variable, whose address it does not "
                   "know; pass it, or a pointer to it, as an argument, or make it constexpr");
  }
}

static void check_call(Kernel *k, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  const char *name = value_name(callee);
  if (LLVMIsAInlineAsm(callee)) {
    const char *text = LLVMGetInlineAsmAsmString(callee, &(size_t){0});
    kernel_error(k, call, "%s",
                 strstr(text, "shfl.") ? no_warps
                 : strstr(text, "atom.")
                     ? no_atomics
                     : "a kernel cannot hold inline PTX, its own or that of a function of "
                       "CUDA's which Tawa does not know; write it as arithmetic on floats");
  } else if (strcmp(name, "vprintf") == 0 || strcmp(name, "__assertfail") == 0) {
    kernel_error(k, call, "a kernel cannot print or assert; do that on the host, or compile with -DNDEBUG");
  } else if (strstr(name, "llvm.nvvm.") || strstr(name, "__nvvm_")) {
    for (size_t i = 0; i < COUNT_OF(refusals) && !k->failed; i++)
      if (strstr(name, refusals[i].part)) kernel_error(k, call, "%s", refusals[i].why);
    if (!k->failed)
      kernel_error(k, call,
                   "a kernel cannot use this function of CUDA's, which needs '%s'; write it with arithmetic "
                   "and the functions of <math.h>",
                   name);
  }
}

void make_thread(Kernel *k) {
  add_builtins(k);
  generalise_tables(k);
  Instructions all = instructions_of(k, k->function);
  LIST_EACH (at, all) {
    if (k->failed) return;
    relocate(k, at);
    if (LLVMIsACallInst(at)) check_call(k, at);
    if (LLVMIsAAtomicRMWInst(at) || LLVMIsAAtomicCmpXchgInst(at)) kernel_error(k, at, "%s", no_atomics);
    if (LLVMIsAAddrSpaceCastInst(at))
      kernel_error(k, at, "a kernel cannot name an address space; use plain pointers");
    check_globals(k, at);
  }
}
