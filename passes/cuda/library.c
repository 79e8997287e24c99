// Builds a body from a function's meaning. Arguments and results go through memory, which hides how the
// host's ABI or the GPU's passes a struct; SROA removes that again.
#include "passes/cuda/cuda.h"
#include "passes/cuda/meaning.h"
#include "passes/raise/ir.h"
#include "passes/support/build.h"
#include "plugin/shims/function.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <math.h>
#include <string.h>

enum { MAX_ARGUMENTS = 3 };

static bool is_integer(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMIntegerTypeKind; }

static LLVMValueRef element(Kernel *k, LLVMValueRef address, LLVMTypeRef type, unsigned index) {
  return LLVMBuildInBoundsGEP2(k->builder, type, address, VALUES(ir_i64(k, index)), "");
}

static LLVMValueRef read_element(Kernel *k, LLVMValueRef argument, LLVMTypeRef type, unsigned index) {
  if (!type) return argument;
  LLVMValueRef address = argument;
  if (LLVMGetTypeKind(LLVMTypeOf(argument)) != LLVMPointerTypeKind) {
    address = LLVMBuildAlloca(k->builder, LLVMTypeOf(argument), "");
    LLVMBuildStore(k->builder, argument, address);
  }
  return LLVMBuildLoad2(k->builder, type, element(k, address, type, index), "");
}

// 16-bit floats are worked on as floats, as C does.
static LLVMValueRef promote(Kernel *k, LLVMValueRef x) {
  bool is_narrow = !is_integer(LLVMTypeOf(x)) && ir_bytes(LLVMTypeOf(x)) == 2;
  return is_narrow ? LLVMBuildFPExt(k->builder, x, LLVMFloatTypeInContext(k->context), "") : x;
}

static LLVMValueRef call(Kernel *k, const char *name, LLVMTypeRef result, LLVMValueRef *x, unsigned count) {
  if (strchr(name, '.')) return ir_intrinsic(k, name, LLVMTypeOf(x[0]), x, count);
  LLVMTypeRef types[MAX_ARGUMENTS];
  for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(x[i]);
  LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
  return LLVMBuildCall2(k->builder, type, LLVMGetOrInsertFunction(k->module, name, strlen(name), type), x,
                        count, "");
}

static LLVMValueRef real(LLVMValueRef like, double value) { return LLVMConstReal(LLVMTypeOf(like), value); }

// NaN becomes zero.
static LLVMValueRef saturate(Kernel *k, LLVMValueRef x) {
  return call(k, "llvm.minnum", NULL,
              VALUES(call(k, "llvm.maxnum", NULL, VALUES(x, real(x, 0))), real(x, 1)));
}

// PTX's cvt saturates, and where either side has 64 bits it turns NaN into the top bit.
static LLVMValueRef to_integer(Kernel *k, const Meaning *m, LLVMValueRef x) {
  x = promote(k, x);
  if (m->callee) x = call(k, m->callee, NULL, &x, 1);
  const char *name = m->is_unsigned ? "llvm.fptoui.sat" : "llvm.fptosi.sat";
  LLVMTypeRef types[] = {m->to, LLVMTypeOf(x)};
  LLVMValueRef value = ir_call(
      k, LLVMGetIntrinsicDeclaration(k->module, LLVMLookupIntrinsicID(name, strlen(name)), types, 2), &x, 1);
  if (ir_bytes(m->to) < 8 && ir_bytes(m->from) < 8) return value;
  return ir_select(k, LLVMBuildFCmp(k->builder, LLVMRealUNO, x, x, ""),
                   LLVMConstInt(m->to, 1ULL << (LLVMGetIntTypeWidth(m->to) - 1), false), value);
}

static LLVMValueRef convert(Kernel *k, const Meaning *m, LLVMValueRef x) {
  if (is_integer(m->to)) return to_integer(k, m, x);
  if (!is_integer(m->from)) return LLVMBuildFPCast(k->builder, x, m->to, "");
  return (m->is_unsigned ? LLVMBuildUIToFP : LLVMBuildSIToFP)(k->builder, x, m->to, "");
}

static LLVMValueRef compute(Kernel *k, const Meaning *m, LLVMTypeRef result, LLVMValueRef *x,
                            unsigned count) {
  LLVMBuilderRef b = k->builder;
  switch (m->action) {
  case ACTION_BINARY: return LLVMBuildBinOp(b, m->code, x[0], x[1], "");
  case ACTION_COMPARE: return LLVMBuildFCmp(b, m->code, x[0], x[count - 1], "");
  case ACTION_NEGATE: return LLVMBuildFNeg(b, x[0], "");
  case ACTION_RECIPROCAL:
    return LLVMBuildFDiv(b, real(x[0], 1), m->callee ? call(k, m->callee, NULL, x, 1) : x[0], "");
  case ACTION_SATURATE: return saturate(k, x[0]);
  case ACTION_ABSOLUTE: return call(k, "llvm.smax", NULL, VALUES(x[0], LLVMBuildNeg(b, x[0], "")));
  case ACTION_IS_INFINITE:
  case ACTION_IS_FINITE:
    return LLVMBuildFCmp(b, m->action == ACTION_IS_FINITE ? LLVMRealOLT : LLVMRealOEQ,
                         call(k, "llvm.fabs", NULL, x, 1), real(x[0], INFINITY), "");
  default: return call(k, m->callee, m->to ? LLVMTypeOf(x[0]) : result, x, count);
  }
}

static LLVMValueRef build_lane(Kernel *k, const Meaning *m, Values arguments, LLVMTypeRef result,
                               unsigned lane) {
  if (m->action == ACTION_CONVERT) {
    unsigned index =
        m->source == SOURCE_LANE ? lane : m->source == SOURCE_SECOND || m->source == SOURCE_SECONDS;
    return convert(k, m,
                   read_element(k, arguments.items[m->source >= SOURCE_FIRSTS ? lane : 0], m->from, index));
  }
  LLVMValueRef x[MAX_ARGUMENTS] = {0};
  LIST_EACH (argument, arguments) x[at_argument] = promote(k, read_element(k, argument, m->from, lane));
  LLVMValueRef value = compute(k, m, result, x, arguments.count);
  if (m->saturates) value = saturate(k, value);
  if (m->rectifies)
    value = ir_select(k, LLVMBuildFCmp(k->builder, LLVMRealOLT, value, real(value, 0), ""), real(value, 0),
                      value);
  if (!is_integer(LLVMTypeOf(value))) return m->to ? LLVMBuildFPCast(k->builder, value, m->to, "") : value;
  // A comparison of pairs gives a pair of ones and zeros.
  return m->lanes > 1 ? LLVMBuildUIToFP(k->builder, value, m->to, "")
                      : LLVMBuildZExtOrBitCast(k->builder, value, result, "");
}

static void define(Kernel *k, LLVMValueRef function, const Meaning *m) {
  LLVMAttributeRef indirect = LLVMGetEnumAttributeAtIndex(function, 1, attribute_kind("sret"));
  Values arguments = {0};
  for (unsigned i = !!indirect; i < LLVMCountParams(function); i++)
    LIST_PUSH(k->arena, arguments, LLVMGetParam(function, i));
  if (!arguments.count || arguments.count > MAX_ARGUMENTS) return;

  function_clear(function);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMPositionBuilderAtEnd(k->builder, LLVMAppendBasicBlockInContext(k->context, function, ""));
  LLVMSetCurrentDebugLocation2(k->builder, location_in(function, NULL));
  LLVMTypeRef type =
      indirect ? LLVMGetTypeAttributeValue(indirect) : LLVMGetReturnType(LLVMGlobalGetValueType(function));
  LLVMValueRef result = indirect ? LLVMGetParam(function, 0) : LLVMBuildAlloca(k->builder, type, "");
  if (m->action == ACTION_LOAD) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(k->module);
    unsigned alignment = LLVMABIAlignmentOfType(layout, type);
    LLVMBuildMemCpy(k->builder, result, alignment, arguments.items[0], alignment,
                    ir_i64(k, (int64_t)LLVMABISizeOfType(layout, type)));
  }
  for (unsigned lane = 0; lane < m->lanes && m->action != ACTION_LOAD; lane++) {
    LLVMValueRef value = build_lane(k, m, arguments, type, lane);
    LLVMBuildStore(k->builder, value, element(k, result, LLVMTypeOf(value), lane));
  }
  LLVMBuildRet(k->builder, indirect ? NULL : LLVMBuildLoad2(k->builder, type, result, ""));
  LLVMSetCurrentDebugLocation2(k->builder, NULL);
}

void define_cuda_library(Kernel *k) {
  for (LLVMValueRef f = LLVMGetFirstFunction(k->module); f; f = LLVMGetNextFunction(f)) {
    Meaning meaning = f == k->function ? (Meaning){0} : meaning_of(k, value_name(f));
    if (meaning.action) define(k, f, &meaning);
  }
}
