#include "intrinsics/red.h"

#include "intrinsics/thread.h"
#include "passes/support/inspect.h"

#include <assert.h>

static bool is_float(LLVMTypeRef type) { return LLVMGetTypeKind(type) != LLVMIntegerTypeKind; }

bool red_takes(Red red, LLVMTypeRef element) {
  return red == RED_NONE || ir_bytes(element) >= 4 || (red == RED_ADD && is_float(element));
}

static const char *register_class(unsigned bits) { return bits == 16 ? "h" : bits == 32 ? "r" : "l"; }

static LLVMValueRef as_bits(Kernel *k, LLVMValueRef value) {
  return LLVMBuildBitCast(k->builder, value, ir_int(k, 8 * ir_bytes(LLVMTypeOf(value))), "");
}

// red has no extrema of these floats. Their bits decide between zeros, so that no order shows in the result.
static void swap_in_extremum(Kernel *k, Red red, LLVMValueRef pointer, LLVMValueRef value) {
  unsigned bits = 8 * ir_bytes(LLVMTypeOf(value));
  const char *beats = red == RED_MAX || red == RED_IF_GREATER ? "gt" : "lt";
  const char *text = arena_printf(
      k->arena,
      "{ .reg .b%u old, seen; .reg .pred p, q; ld.relaxed.gpu.global.b%u old, [$0];\n"
      "again: setp.%s.s%u q, $1, old; setp.eq.and.f%u q, $1, old, q; setp.%s%s.or.f%u p, $1, old, q;\n"
      "setp.num.and.f%u p, $1, $1, p; @!p bra done; atom.global.cas.b%u seen, [$0], old, $1;\n"
      "setp.ne.b%u p, seen, old; mov.b%u old, seen; @p bra again;\ndone: }",
      bits, bits, beats, bits, bits, beats, red < RED_IF_GREATER ? "u" : "", bits, bits, bits, bits, bits);
  ptx_inline(k, text, arena_printf(k->arena, "l,%s", register_class(bits)), ir_void(k),
             VALUES(pointer, as_bits(k, value)));
}

static const char *type_name(Kernel *k, Red red, LLVMTypeRef type) {
  const char *kind = LLVMGetTypeKind(type) == LLVMBFloatTypeKind ? "bf"
                     : is_float(type)                            ? "f"
                     : red == RED_MAX || red == RED_MIN          ? "s"
                                                                 : "u";
  return arena_printf(k->arena, "%s%u", kind, 8 * ir_bytes(type));
}

static void reduce(Kernel *k, Red red, LLVMValueRef pointer, Values elements) {
  static const char *const operations[] = {[RED_ADD] = "add",
                                           [RED_MAX] = "max",
                                           [RED_MIN] = "min",
                                           [RED_UNSIGNED_MAX] = "max",
                                           [RED_UNSIGNED_MIN] = "min"};
  LLVMTypeRef type = LLVMTypeOf(elements.items[0]);
  if (is_float(type) && red != RED_ADD) {
    swap_in_extremum(k, red, pointer, elements.items[0]);
    return;
  }
  if (LLVMGetTypeKind(type) == LLVMBFloatTypeKind &&
      !target_of(k)->is_since_hopper) { // LLVM makes a loop of swaps
    LLVMBuildAtomicRMW(k->builder, LLVMAtomicRMWBinOpFAdd, pointer, elements.items[0],
                       LLVMAtomicOrderingMonotonic, false);
    return;
  }
  const char *operands = "", *constraints = "l", *vector = "";
  Values arguments = {0};
  LIST_PUSH(k->arena, arguments, pointer);
  LIST_EACH (element, elements) {
    operands = arena_printf(k->arena, "%s%s$%u", operands, at_element ? ", " : "", arguments.count);
    constraints = arena_printf(k->arena, "%s,%s", constraints, register_class(8 * ir_bytes(type)));
    LIST_PUSH(k->arena, arguments, as_bits(k, element));
  }
  if (elements.count > 1) {
    operands = arena_printf(k->arena, "{%s}", operands);
    vector = arena_printf(k->arena, ".v%u", elements.count);
  }
  ptx_inline(k,
             arena_printf(k->arena, "red.global.%s%s%s.%s [$0], %s;", operations[red],
                          ir_bytes(type) == 2 ? ".noftz" : "", vector, type_name(k, red, type), operands),
             constraints, ir_void(k), arguments.items, arguments.count);
}

void ptx_write(Kernel *k, Red red, LLVMValueRef pointer, LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
  unsigned count = is_vector ? LLVMGetVectorSize(type) : 1;
  if (is_vector) type = LLVMGetElementType(type);
  assert(red_takes(red, type));
  if (red == RED_NONE) {
    LLVMSetAlignment(LLVMBuildStore(k->builder, value, pointer), count * ir_bytes(type));
    return;
  }
  pointer = LLVMBuildPointerCast(k->builder, pointer, ir_pointer(k, GLOBAL_SPACE), "");
  unsigned at_once =
      red == RED_ADD && is_float(type) && ir_bytes(type) <= 4 && target_of(k)->is_since_hopper ? count : 1;
  for (unsigned first = 0; first < count; first += at_once) {
    Values elements = {0};
    for (unsigned i = first; i < first + at_once; i++)
      LIST_PUSH(k->arena, elements,
                is_vector ? LLVMBuildExtractElement(k->builder, value, ir_i32(k, i), "") : value);
    reduce(k, red, ir_byte_offset(k, pointer, ir_i64(k, (int64_t)first * ir_bytes(type))), elements);
  }
}

void ptx_red_word(Kernel *k, Red red, LLVMValueRef address, LLVMValueRef value, LLVMValueRef wanted) {
  assert(red == RED_ADD || red == RED_UNSIGNED_MAX);
  ptx_inline(k, arena_printf(k->arena, "@$2 red.global.%s.u64 [$0], $1;", red == RED_ADD ? "add" : "max"),
             "l,l,b", ir_void(k), VALUES(address, value, wanted));
}
