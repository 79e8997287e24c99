#include "passes/support/fp8.h"

#include "runtime/tawa_fp8.h"

#include <string.h>

static const struct {
  const char *name, *declared[2], *defined[2];
  float (*decode)(uint8_t);
  uint8_t (*encode)(float);
} formats[FP8_END] = {
    [FP8_E4M3] = {"e4m3",
                  {"e4m3.decode", "e4m3.encode"},
                  {"tawa_e4m3_decode", "tawa_e4m3_encode"},
                  tawa_e4m3_decode,
                  tawa_e4m3_encode},
    [FP8_E5M2] = {"e5m2",
                  {"e5m2.decode", "e5m2.encode"},
                  {"tawa_e5m2_decode", "tawa_e5m2_encode"},
                  tawa_e5m2_decode,
                  tawa_e5m2_encode},
};

const char *fp8_name(Fp8 format) { return formats[format].name; }

static LLVMTypeRef signature(LLVMContextRef context, Coding coding) {
  LLVMTypeRef types[] = {[DECODE] = LLVMFloatTypeInContext(context),
                         [ENCODE] = LLVMInt8TypeInContext(context)};
  return LLVMFunctionType(types[coding], &types[coding == DECODE ? ENCODE : DECODE], 1, false);
}

LLVMValueRef fp8_declaration(LLVMModuleRef module, Coding coding, Fp8 format) {
  const char *name = formats[format].declared[coding];
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef function = LLVMGetOrInsertFunction(module, name, strlen(name), signature(context, coding));
  static const char *const pure[] = {"memory", "nounwind", "willreturn", "speculatable"};
  for (unsigned i = 0; i < COUNT_OF(pure); i++) {
    unsigned kind = LLVMGetEnumAttributeKindForName(pure[i], strlen(pure[i]));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(context, kind, 0));
  }
  return function;
}

Fp8 fp8_of_callee(LLVMValueRef callee, Coding coding) {
  for (Fp8 format = FP8_E4M3; LLVMIsAFunction(callee) && format < FP8_END; format++)
    if (!strcmp(LLVMGetValueName2(callee, &(size_t){0}), formats[format].declared[coding])) return format;
  return FP8_NONE;
}

bool fp8_is_conversion(LLVMValueRef callee) {
  return fp8_of_callee(callee, DECODE) || fp8_of_callee(callee, ENCODE);
}

LLVMValueRef fp8_fold(LLVMValueRef callee, LLVMValueRef constant) {
  LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(callee));
  if (LLVMIsUndef(constant)) return LLVMGetUndef(type);
  Fp8 decoded = fp8_of_callee(callee, DECODE);
  if (decoded) return LLVMConstReal(type, formats[decoded].decode(LLVMConstIntGetZExtValue(constant)));
  float value = (float)LLVMConstRealGetDouble(constant, &(LLVMBool){0});
  return LLVMConstInt(type, formats[fp8_of_callee(callee, ENCODE)].encode(value), false);
}

// C++ mangles the name of a static function, and some flags add a suffix to it.
static bool is_defined_as(Kernel *k, LLVMValueRef function, const char *defined) {
  const char *name = LLVMGetValueName2(function, &(size_t){0});
  if (!strstr(name, defined)) return false;
  const char *mangled = arena_printf(k->arena, "_ZL%zu%s", strlen(defined), defined);
  return !strcmp(arena_printf(k->arena, "%.*s", (int)strcspn(name, "."), name), defined) ||
         !strncmp(name, mangled, strlen(mangled));
}

void fp8_recognise(Kernel *k) {
  for (LLVMValueRef f = LLVMGetFirstFunction(k->module); f; f = LLVMGetNextFunction(f))
    for (Fp8 format = FP8_E4M3; format < FP8_END; format++)
      for (Coding coding = DECODE; coding <= ENCODE; coding++)
        if (LLVMGlobalGetValueType(f) == signature(k->context, coding) &&
            is_defined_as(k, f, formats[format].defined[coding]))
          LLVMReplaceAllUsesWith(f, fp8_declaration(k->module, coding, format));
}
