#include "passes/raise/ir.h"

#include "passes/lower/math.h"
#include "passes/support/fp8.h"
#include "plugin/shims/system.h"

#include <assert.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

Instructions instructions_of(Kernel *k, LLVMValueRef function) {
  Instructions all = {0};
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
      LIST_PUSH(k->arena, all, at);
  return all;
}

void run_llvm_passes(Kernel *k, const char *passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPassesOnFunction(k->function, passes, NULL, options);
  assert(!error);
  LLVMDisposePassBuilderOptions(options);
}

const char *value_name(LLVMValueRef value) { return LLVMGetValueName2(value, &(size_t){0}); }

bool has_prefix(LLVMValueRef value, const char *prefix) {
  return strncmp(value_name(value), prefix, strlen(prefix)) == 0;
}

const char *readable_name(Kernel *k, LLVMValueRef global) { return demangled(k->arena, value_name(global)); }

const char *source_name(Arena *arena, LLVMValueRef value) {
  const char *name = value_name(value);
  int length = (int)strcspn(name, ".");
  return length && strncmp(name, "vla", strlen("vla")) != 0 ? arena_printf(arena, "%.*s", length, name)
                                                            : NULL;
}

unsigned attribute_kind(const char *name) { return LLVMGetEnumAttributeKindForName(name, strlen(name)); }

// A name here stands for its overloads too.
static const struct {
  const char *name;
  CallKind kind;
} known_calls[] = {{"llvm.lifetime", CALL_HINT},
                   {"llvm.stacksave", CALL_HINT},
                   {"llvm.stackrestore", CALL_HINT},
                   {"llvm.assume", CALL_HINT},
                   {"llvm.prefetch", CALL_HINT},
                   {"llvm.experimental.noalias", CALL_HINT},
                   {"llvm.sideeffect", CALL_HINT},
                   {"llvm.fake.use", CALL_HINT},
                   {"llvm.var.annotation", CALL_HINT},
                   {"free", CALL_HINT},
                   {"llvm.memset", CALL_FILL},
                   {"memset", CALL_FILL},
                   {"__memset_chk", CALL_FILL},
                   {"llvm.memcpy", CALL_COPY},
                   {"memcpy", CALL_COPY},
                   {"__memcpy_chk", CALL_COPY},
                   {"llvm.memmove", CALL_COPY},
                   {"memmove", CALL_COPY},
                   {"__memmove_chk", CALL_COPY},
                   {"malloc", CALL_ALLOCATE},
                   {"aligned_alloc", CALL_ALLOCATE},
                   {"calloc", CALL_ALLOCATE_ZEROS}};

static bool is_pure_intrinsic(LLVMValueRef callee) {
  unsigned speculatable = attribute_kind("speculatable");
  const char *name = value_name(callee);
  return LLVMGetIntrinsicID(callee) &&
         LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex, speculatable) &&
         !strstr(name, ".p0") && !strstr(name, ".x86.");
}

CallKind call_kind(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  if (!callee || !LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee) ||
      LLVMGetCalledFunctionType(instruction) != LLVMGlobalGetValueType(callee))
    return CALL_UNKNOWN;
  const char *name = value_name(callee);
  for (size_t i = 0; i < COUNT_OF(known_calls); i++) {
    size_t length = strlen(known_calls[i].name);
    if (strncmp(name, known_calls[i].name, length) == 0 && (!name[length] || name[length] == '.'))
      return known_calls[i].kind;
  }
  return libm_is_supported(name) || fp8_is_conversion(callee) || is_pure_intrinsic(callee) ? CALL_PURE
                                                                                           : CALL_UNKNOWN;
}
