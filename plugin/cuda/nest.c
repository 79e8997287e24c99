// The launch as loops: blocks outside threads, and z outside x. An index that nothing uses gets no loop, as
// the threads that differ only in it all do the same.
#include "passes/support/inspect.h"
#include "plugin/cuda/thread.h"
#include "plugin/shims/function.h"

// Leaves the builder in the body of `for (int index = 0; index < end; index++)`, in the form that Clang gives
// it.
static LLVMValueRef open_loop(Kernel *k, LLVMValueRef nest, LLVMValueRef end, LLVMBasicBlockRef *next) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(k->builder),
                    header = LLVMAppendBasicBlockInContext(k->context, nest, "launch.test"),
                    body = LLVMAppendBasicBlockInContext(k->context, nest, "launch.body"),
                    latch = LLVMAppendBasicBlockInContext(k->context, nest, "launch.step");
  LLVMBuildBr(k->builder, header);
  LLVMPositionBuilderAtEnd(k->builder, header);
  LLVMValueRef index = LLVMBuildPhi(k->builder, LLVMTypeOf(end), "index");
  LLVMBuildCondBr(k->builder, ir_less(k, index, end), body, *next);
  LLVMPositionBuilderAtEnd(k->builder, latch);
  LLVMValueRef values[] = {ir_like(index, 0), LLVMBuildNSWAdd(k->builder, index, ir_like(index, 1), "")};
  LLVMAddIncoming(index, values, (LLVMBasicBlockRef[]){before, latch}, 2);
  LLVMBuildBr(k->builder, header);
  LLVMPositionBuilderAtEnd(k->builder, body);
  *next = latch;
  return index;
}

LLVMValueRef build_nest(Kernel *k, LLVMValueRef thread, const Axis *axes) {
  unsigned total = LLVMCountParams(thread), count = total - (2 * AXES);
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, total), type = LLVMGlobalGetValueType(thread);
  LLVMGetParamTypes(type, types);
  LLVMValueRef nest = clone_signature(thread, "", LLVMFunctionType(ir_void(k), types, count, false));
  LLVMValueRef *arguments = ARENA_NEW(k->arena, LLVMValueRef, total);
  LLVMGetParams(nest, arguments);
  LLVMValueRef *blocks = arguments + count, *threads = blocks + AXES, *block = blocks - AXES,
               *grid = block - AXES;
  for (unsigned i = count; i < total; i++) arguments[i] = ir_i32(k, 0);

  LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(k->context, nest, "entry"),
                    next = LLVMAppendBasicBlockInContext(k->context, nest, "exit");
  LLVMPositionBuilderAtEnd(k->builder, next);
  LLVMSetCurrentDebugLocation2(k->builder, location_in(nest, NULL));
  LLVMBuildRetVoid(k->builder);
  LLVMPositionBuilderAtEnd(k->builder, entry);
  for (unsigned axis = AXES; axis-- > 0;) {
    if (axes && axes[axis].block) block[axis] = ir_i32(k, axes[axis].block);
    if (axes && axes[axis].is_merged)
      threads[axis] = open_loop(k, nest, LLVMBuildNSWMul(k->builder, grid[axis], block[axis], ""), &next);
    else if (LLVMGetFirstUse(builtin_of(thread, BLOCK_IDX, axis)))
      blocks[axis] = open_loop(k, nest, grid[axis], &next);
  }
  for (unsigned axis = AXES; axis-- > 0;)
    if (!(axes && axes[axis].is_merged) && LLVMGetFirstUse(builtin_of(thread, THREAD_IDX, axis)))
      threads[axis] = open_loop(k, nest, block[axis], &next);
  LLVMBuildCall2(k->builder, type, thread, arguments, total, "");
  LLVMBuildBr(k->builder, next);
  return nest;
}
