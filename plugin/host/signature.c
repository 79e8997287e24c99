#include "plugin/host/signature.h"

#include "passes/raise/ir.h"
#include "passes/support/build.h"
#include "plugin/host/stub.h"
#include "plugin/shims/function.h"
#include "runtime/signature.h"

void export_signature(Kernel *k, LLVMValueRef object) {
  const char *text = function_attribute(k->function, SIGNATURE_ATTRIBUTE);
  if (!text || LLVMGetLinkage(k->function) != LLVMExternalLinkage) return;
  LLVMValueRef fields[] = {ir_i64(k, TAWA_SIGNATURE_VERSION), object, add_text(k, "parameters", text)};
  _Static_assert(COUNT_OF(fields) * sizeof(uint64_t) == sizeof(TawaSignature), "one field each");
  LLVMValueRef value = LLVMConstStructInContext(k->context, fields, COUNT_OF(fields), false);
  // After the function's symbol, not its name, which overloads share.
  LLVMValueRef global = LLVMAddGlobal(k->module, LLVMTypeOf(value),
                                      arena_printf(k->arena, "%s.tawa.signature", value_name(k->function)));
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetVisibility(global, LLVMGetVisibility(k->function));
}
