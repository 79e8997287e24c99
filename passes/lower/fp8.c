// tawa-lower-fp8: converts single 8-bit floats with the hardware's cvt.
// Needs:  nothing.
// Leaves: no calls to the declarations of passes/support/fp8.h, in any function of the module.
#include "intrinsics/fp8.h"
#include "passes/lower/lower.h"

static bool lower_calls(Kernel *k, Coding coding, Fp8 format) {
  LLVMValueRef declaration = fp8_declaration(k->module, coding, format);
  Values calls = ir_users(k, declaration);
  LIST_EACH (call, calls) {
    ir_before(k, call);
    LLVMValueRef operand = LLVMGetOperand(call, 0);
    ir_replace(call, coding == DECODE
                         ? ptx_cvt_from_fp8(k, format, operand)
                         : LLVMBuildExtractElement(k->builder, ptx_cvt_to_fp8(k, format, operand, operand),
                                                   ir_i32(k, 0), ""));
  }
  LLVMDeleteFunction(declaration);
  return calls.count > 0;
}

bool lower_fp8(Kernel *k) {
  bool changed = false;
  for (Fp8 format = FP8_E4M3; format < FP8_END; format++)
    for (Coding coding = DECODE; coding <= ENCODE; coding++) changed |= lower_calls(k, coding, format);
  return changed;
}
