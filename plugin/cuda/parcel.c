// A parcel is a global of the GPU's module, and so a run of bytes in the fat binary: the line
// "tawa-parcel VERSION NAME", then the size of the bitcode on a line, then the bitcode.
#include "passes/raise/ir.h"
#include "passes/support/inspect.h"
#include "plugin/cuda/cuda.h"
#include "plugin/shims/function.h"
#include "plugin/shims/module.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <stdlib.h>
#include <string.h>

enum { PARCEL_VERSION = 1, GLOBAL_MEMORY = 1 };

static const char *label(Arena *arena, const char *name) {
  return arena_printf(arena, "tawa-parcel %d %s\n", PARCEL_VERSION, name);
}

static LLVMMemoryBufferRef bitcode_of(LLVMValueRef function) {
  LLVMValueRef copy = module_clone_for(function);
  LLVMModuleRef module = LLVMGetGlobalParent(copy);
  module_keep_only(module, &copy, 1);
  LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
  LLVMDisposeModule(module);
  return bitcode;
}

// The source may differ with __CUDA_ARCH__, so the parcel of any other GPU is empty.
void send_global_kernel(Arena *arena, LLVMValueRef function) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  const char *gpu = function_attribute(function, "target-cpu");
  LLVMMemoryBufferRef bitcode = bitcode_of(function);
  size_t size = gpu && strncmp(gpu, "sm_90", strlen("sm_90")) == 0 ? LLVMGetBufferSize(bitcode) : 0;
  const char *head = arena_printf(arena, "%s%zu\n", label(arena, value_name(function)), size);
  size_t length = strlen(head) + size + 1;
  char *bytes = ARENA_NEW(arena, char, length);
  memcpy(stpcpy(bytes, head), LLVMGetBufferStart(bitcode), size);
  bytes[length - 1] = '\n'; // trailing zeros might not be stored
  LLVMDisposeMemoryBuffer(bitcode);

  LLVMValueRef contents = LLVMConstStringInContext2(LLVMGetModuleContext(module), bytes, length, true);
  const char *name = arena_printf(arena, "tawa_parcel_%s", value_name(function));
  LLVMValueRef parcel = LLVMAddGlobalInAddressSpace(module, LLVMTypeOf(contents), name, GLOBAL_MEMORY);
  LLVMSetInitializer(parcel, contents);
  LLVMSetLinkage(parcel, LLVMWeakAnyLinkage);
}

// Clang's constructor registers each stub under its kernel's name.
static const char *registered_name(Kernel *k) {
  Values users = ir_users(k, k->function);
  LIST_EACH (call, users)
    if (LLVMIsACallInst(call) && strcmp(value_name(LLVMGetCalledValue(call)), "__cudaRegisterFunction") == 0)
      return LLVMGetAsString(LLVMGetInitializer(LLVMGetOperand(call, 2)), &(size_t){0});
  return NULL;
}

static Bytes fat_binary(Kernel *k) {
  Bytes bytes = {0};
  for (LLVMValueRef global = LLVMGetFirstGlobal(k->module); global; global = LLVMGetNextGlobal(global)) {
    const char *section = LLVMGetSection(global);
    LLVMValueRef contents = section && strcmp(section, ".nv_fatbin") == 0 ? LLVMGetInitializer(global) : NULL;
    if (contents && LLVMIsAConstantDataArray(contents)) bytes.data = LLVMGetAsString(contents, &bytes.size);
  }
  return bytes;
}

// The data is null where there is no parcel, and the size zero where all are empty.
static Bytes find_bitcode(Arena *arena, Bytes fat, const char *name) {
  const char *wanted = label(arena, name), *end = fat.data + fat.size;
  size_t length = strlen(wanted);
  Bytes found = {0};
  for (const char *at = fat.data; (size_t)(end - at) > length && !found.size; at++) {
    const char *line = at + length,
               *after = memcmp(at, wanted, length) ? NULL : memchr(line, '\n', end - line);
    size_t size = after ? strtoul(line, NULL, 10) : 0;
    // In a compressed image the label may survive, but hardly the newline in its place after the bitcode.
    if (after && size < (size_t)(end - after - 1) && after[size + 1] == '\n')
      found = (Bytes){after + 1, size};
  }
  return found;
}

LLVMModuleRef receive_global_kernel(Kernel *k) {
  const char *name = registered_name(k);
  Bytes fat = fat_binary(k);
  if (!name || !fat.data) {
    kernel_error(k, NULL,
                 "the host's compilation does not get the device code of '%s'; compile this file without "
                 "-fgpu-rdc and --cuda-host-only",
                 kernel_name(k));
    return NULL;
  }
  Bytes bitcode = find_bitcode(k->arena, fat, name);
  LLVMModuleRef module = NULL;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.data, bitcode.size, name);
  if (bitcode.data && !bitcode.size)
    kernel_error(k, NULL, "'%s' is compiled for no GPU that Tawa supports; add --cuda-gpu-arch=sm_90a",
                 kernel_name(k));
  else if (!bitcode.data || LLVMParseBitcodeInContext2(k->context, buffer, &module))
    kernel_error(k, NULL,
                 "cannot read '%s' in the fat binary, which is compressed, as it is with -g at -O0; add "
                 "-Xcuda-fatbinary --compress=false",
                 kernel_name(k));
  LLVMDisposeMemoryBuffer(buffer);
  return module;
}
