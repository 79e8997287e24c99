// Sums that one launch parks in memory for the next. They lie as the threads hold them, so a warp moves whole
// lines.
#include "intrinsics/thread.h"
#include "passes/lower/fragments.h"

enum { RUN = 4, RUN_BYTES = 16 };

static LLVMValueRef own_start(Lowering *l, LLVMValueRef memory) {
  Kernel *k = l->k;
  LLVMValueRef thread = ir_add(k, ir_times(k, l->warp, WARP_THREADS), ptx_lane(k));
  LLVMValueRef global = LLVMBuildAddrSpaceCast(k->builder, memory, ir_pointer(k, GLOBAL_SPACE), "");
  return ir_byte_offset(k, global, ir_resize(k, ir_times(k, thread, RUN_BYTES), 64));
}

static LLVMValueRef run_address(const Lowering *l, LLVMValueRef start, unsigned element) {
  return ir_byte_offset(l->k, start,
                        ir_i64(l->k, (int64_t)element / RUN * RUN_BYTES * l->consumers * GROUP_THREADS));
}

// A run is four registers that wgmma has side by side.
static LLVMValueRef *in_order(const Fragment *sum, unsigned i) {
  unsigned block = i / (2 * sum->columns);
  return accumulator_at(sum, block, i % (2 * sum->columns));
}

void lower_park(Lowering *l, LLVMValueRef park) {
  Kernel *k = l->k;
  const Fragment *sum = fragment_of(l, LLVMGetOperand(park, 0));
  LLVMValueRef start = own_start(l, LLVMGetOperand(park, 1));
  for (unsigned i = 0; i < sum->rows * sum->columns; i += RUN) {
    LLVMValueRef run = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(sum->elements[0]), RUN));
    for (unsigned j = 0; j < RUN; j++)
      run = LLVMBuildInsertElement(k->builder, run, *in_order(sum, i + j), ir_i32(k, j), "");
    LLVMSetAlignment(LLVMBuildStore(k->builder, run, run_address(l, start, i)), RUN_BYTES);
  }
}

void lower_collect(Lowering *l, LLVMValueRef collect) {
  Kernel *k = l->k;
  const Fragment *own = fragment_of(l, LLVMGetOperand(collect, COLLECT_TILE));
  Fragment *sum = new_fragment(l, collect);
  unsigned count = sum->rows * sum->columns;
  LLVMTypeRef element = shape_of(collect).element;
  LLVMOpcode add = LLVMGetTypeKind(element) == LLVMIntegerTypeKind ? LLVMAdd : LLVMFAdd;
  Loop parts = ir_loop(k, ir_i64(k, 0), LLVMGetOperand(collect, COLLECT_COUNT), ir_i64(k, 1), "part");
  for (unsigned i = 0; i < count; i++) sum->elements[i] = ir_carry(k, &parts, own->elements[i]);
  ptx_await_stream(k);
  LLVMValueRef start =
      own_start(l, ir_byte_offset(k, LLVMGetOperand(collect, COLLECT_FROM),
                                  ir_mul(k, parts.index, LLVMGetOperand(collect, COLLECT_STRIDE))));
  for (unsigned i = 0; i < count; i += RUN) {
    LLVMValueRef run = LLVMBuildLoad2(k->builder, LLVMVectorType(element, RUN), run_address(l, start, i), "");
    LLVMSetAlignment(run, RUN_BYTES);
    LLVMSetVolatile(run, true); // or it could be moved in front of the wait
    for (unsigned j = 0; j < RUN; j++)
      *in_order(sum, i + j) = LLVMBuildBinOp(k->builder, add, *in_order(sum, i + j),
                                             LLVMBuildExtractElement(k->builder, run, ir_i32(k, j), ""), "");
  }
  ir_end_loop(k, &parts, sum->elements);
}
