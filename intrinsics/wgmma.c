#include "intrinsics/wgmma.h"

#include "intrinsics/thread.h"
#include "passes/support/inspect.h"

#include <assert.h>

enum { ADDRESS_MASK = 0x3ffff, ADDRESS_UNIT = 16 };

LLVMValueRef ptx_wgmma_descriptor(Kernel *k, LLVMValueRef address, unsigned swizzle_bytes,
                                  unsigned panel_stride) {
  assert(swizzle_bytes == 128 || swizzle_bytes == 64 || swizzle_bytes == 32);
  static const uint8_t modes[] = {[128] = 1, [64] = 2, [32] = 3};
  uint64_t row_group_stride = (uint64_t)SWIZZLE_ROWS * swizzle_bytes;
  uint64_t fixed = (uint64_t)modes[swizzle_bytes] << 62 | row_group_stride / ADDRESS_UNIT << 32 |
                   (uint64_t)panel_stride / ADDRESS_UNIT << 16;
  LLVMValueRef start = ir_over(k, ir_and(k, address, ir_i32(k, ADDRESS_MASK)), ADDRESS_UNIT);
  return ir_or(k, LLVMBuildZExt(k->builder, start, ir_int(k, 64), ""), ir_i64(k, (int64_t)fixed));
}

LLVMValueRef ptx_wgmma_advance(Kernel *k, LLVMValueRef descriptor, unsigned bytes) {
  return ir_plus(k, descriptor, bytes / ADDRESS_UNIT);
}

// Inline PTX whose first operands are updated in place.
typedef struct Tied {
  const char *outputs, *ties;
  Values arguments;
} Tied;

static Tied tie(Kernel *k, LLVMValueRef *values, unsigned count, bool read) {
  Tied tied = {"", "", {0}};
  for (unsigned i = 0; i < count; i++) {
    bool is_float = LLVMGetTypeKind(LLVMTypeOf(values[i])) == LLVMFloatTypeKind;
    tied.outputs = arena_printf(k->arena, "%s=%c,", tied.outputs, is_float ? 'f' : 'r');
    if (!read) continue;
    tied.ties = arena_printf(k->arena, "%s%u,", tied.ties, i);
    LIST_PUSH(k->arena, tied.arguments, values[i]);
  }
  return tied;
}

static void update(Kernel *k, const char *text, Tied tied, const char *inputs, LLVMValueRef *values,
                   unsigned count) {
  assert(count > 1);
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, count);
  for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(values[i]);
  LLVMValueRef results = ptx_inline(
      k, text, arena_printf(k->arena, "%s%s%s~{memory}", tied.outputs, tied.ties, inputs),
      LLVMStructTypeInContext(k->context, types, count, false), tied.arguments.items, tied.arguments.count);
  for (unsigned i = 0; i < count; i++) values[i] = LLVMBuildExtractValue(k->builder, results, i, "");
}

static const char *operand_list(Kernel *k, unsigned first, unsigned count) {
  const char *list = "";
  for (unsigned i = 0; i < count; i++)
    list = arena_printf(k->arena, "%s%s$%u", list, i ? ", " : "", first + i);
  return arena_printf(k->arena, "{%s}", list);
}

static bool is_of_integers(const Wgmma *run) { return ir_bytes(run->element) == 1 && !run->a_format; }

static const char *factor_name(LLVMTypeRef element, Fp8 format, bool is_unsigned) {
  switch (LLVMGetTypeKind(element)) {
  case LLVMHalfTypeKind: return "f16";
  case LLVMBFloatTypeKind: return "bf16";
  case LLVMFloatTypeKind: return "tf32";
  default: return format ? fp8_name(format) : is_unsigned ? "u8" : "s8";
  }
}

// Without .satfinite, a sum of integers wraps.
static const char *shape_and_types(Kernel *k, const Wgmma *run) {
  return arena_printf(k->arena, "m64n%uk%u.%s.%s.%s", run->columns, MMA_STEP_BYTES / ir_bytes(run->element),
                      is_of_integers(run) ? "s32" : "f32",
                      factor_name(run->element, run->a_format, run->a_unsigned),
                      factor_name(run->element, run->b_format, run->b_unsigned));
}

// Only floats have signs to choose, and only 16-bit factors in shared memory can be transposed.
static const char *signs_and_transpositions(Kernel *k, const Wgmma *run, bool a_in_registers) {
  assert(ir_bytes(run->element) == 2 || (!run->a_mn_major && !run->b_mn_major));
  if (ir_bytes(run->element) != 2) return is_of_integers(run) ? "" : ", 1, 1";
  return a_in_registers ? arena_printf(k->arena, ", 1, 1, %d", run->b_mn_major)
                        : arena_printf(k->arena, ", 1, 1, %d, %d", run->a_mn_major, run->b_mn_major);
}

// One statement holds the whole run, since LLVM's time goes by the number of tied operands.
void ptx_wgmma(Kernel *k, const Wgmma *run, LLVMValueRef *accumulator) {
  assert(run->columns % (is_of_integers(run) ? 16 : 8) == 0 && run->columns <= MMA_MAX_COLUMNS);
  unsigned registers = run->columns / 2, steps = run->b.count;
  bool a_in_registers = run->a.count != steps;
  assert(!a_in_registers || (run->a.count == FRAGMENT_REGISTERS * steps && !run->a_mn_major));

  Tied tied = tie(k, accumulator, registers, !run->overwrite);
  unsigned first_a = registers + tied.arguments.count, first_b = first_a + run->a.count;
  const char *inputs = "";
  LIST_EACH (a, run->a) {
    LIST_PUSH(k->arena, tied.arguments, a);
    inputs = arena_printf(k->arena, "%s%s", inputs, a_in_registers ? "r," : "l,");
  }
  LIST_EACH (b, run->b) {
    LIST_PUSH(k->arena, tied.arguments, b);
    inputs = arena_printf(k->arena, "%sl,", inputs);
  }

  const char *sums = operand_list(k, 0, registers), *text = "";
  for (unsigned step = 0; step < steps; step++) {
    const char *a = a_in_registers ? operand_list(k, first_a + FRAGMENT_REGISTERS * step, FRAGMENT_REGISTERS)
                                   : arena_printf(k->arena, "$%u", first_a + step);
    text = arena_printf(k->arena, "%s%swgmma.mma_async.sync.aligned.%s %s, %s, $%u, %d%s;", text,
                        step ? "\n\t" : "", shape_and_types(k, run), sums, a, first_b + step,
                        step || !run->overwrite, signs_and_transpositions(k, run, a_in_registers));
  }
  update(k, text, tied, inputs, accumulator, registers);
}

void ptx_mma(Kernel *k, const Wgmma *kind, const LLVMValueRef a[4], const LLVMValueRef b[2],
             LLVMValueRef sums[4]) {
  const char *sum = is_of_integers(kind) ? "s32" : "f32";
  const char *text = arena_printf(
      k->arena,
      "mma.sync.aligned.m16n8k%u.row.col.%s.%s.%s.%s {$0, $1, $2, $3}, {$8, $9, $10, $11}, {$12, $13}, "
      "{$4, $5, $6, $7};",
      MMA_STEP_BYTES / ir_bytes(kind->element), sum,
      factor_name(kind->element, kind->a_format, kind->a_unsigned),
      factor_name(kind->element, kind->b_format, kind->b_unsigned), sum);
  Tied tied = tie(k, sums, FRAGMENT_REGISTERS, true);
  for (unsigned i = 0; i < FRAGMENT_REGISTERS + 2; i++)
    LIST_PUSH(k->arena, tied.arguments, i < FRAGMENT_REGISTERS ? a[i] : b[i - FRAGMENT_REGISTERS]);
  update(k, text, tied, "r,r,r,r,r,r,", sums, FRAGMENT_REGISTERS);
}

void ptx_wgmma_fence(Kernel *k) { ir_intrinsic(k, "llvm.nvvm.wgmma.fence.sync.aligned", NULL, NULL, 0); }
void ptx_wgmma_commit(Kernel *k) {
  ir_intrinsic(k, "llvm.nvvm.wgmma.commit_group.sync.aligned", NULL, NULL, 0);
}

void ptx_wgmma_wait(Kernel *k, unsigned pending) {
  ir_intrinsic(k, "llvm.nvvm.wgmma.wait_group.sync.aligned", NULL, VALUES(ir_i64(k, pending)));
}

void ptx_pin(Kernel *k, LLVMValueRef *values, unsigned count) {
  update(k, "", tie(k, values, count, true), "", values, count);
}

LLVMValueRef ptx_cvt_pair(Kernel *k, LLVMTypeRef element, LLVMValueRef low, LLVMValueRef high) {
  bool half = LLVMGetTypeKind(element) == LLVMHalfTypeKind;
  return ir_intrinsic(k, half ? "llvm.nvvm.ff2f16x2.rn" : "llvm.nvvm.ff2bf16x2.rn", NULL, VALUES(high, low));
}

// Seeing that the parts have no bit in common, LLVM would add them, in more instructions.
LLVMValueRef ptx_pack_fields(Kernel *k, LLVMValueRef low, LLVMValueRef high, uint32_t kept, uint32_t set) {
  LLVMValueRef word = ptx_inline(k, "lop3.b32 $0, $1, $2, $3, 0xea;", "=r,r,n,n", ir_int(k, 32),
                                 VALUES(low, ir_i32(k, kept & UINT16_MAX), ir_i32(k, (int32_t)set)));
  return ir_or(k, word, ir_and(k, ir_times(k, high, 1 << 16), ir_i32(k, (int32_t)kept)));
}

static const char *matrix_intrinsic(Kernel *k, const char *instruction, bool transposed) {
  return arena_printf(k->arena, "llvm.nvvm.%s.sync.aligned.m8n8.x4%s.b16", instruction,
                      transposed ? ".trans" : "");
}

void ptx_stmatrix(Kernel *k, LLVMValueRef address, bool transposed, LLVMValueRef fragments[4]) {
  ir_intrinsic(k, matrix_intrinsic(k, "stmatrix", transposed), ir_pointer(k, SHARED_SPACE),
               VALUES(ir_pointer_at(k, address, SHARED_SPACE), fragments[0], fragments[1], fragments[2],
                      fragments[3]));
}

void ptx_ldmatrix(Kernel *k, LLVMValueRef address, bool transposed, LLVMValueRef fragments[4]) {

  LLVMValueRef all = ir_intrinsic(k, matrix_intrinsic(k, "ldmatrix", transposed), ir_pointer(k, SHARED_SPACE),
                                  VALUES(ir_pointer_at(k, address, SHARED_SPACE)));
  for (unsigned i = 0; i < 4; i++) fragments[i] = LLVMBuildExtractValue(k->builder, all, i, "");
}
