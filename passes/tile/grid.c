#include "passes/tile/grid.h"

#include "plugin/shims/cfg.h"

// Tiles are taken in bands of this many rows, so that those in flight together share operands in L2.
enum { BAND_ROWS = 16 };

// Leaves room for a resident block to step past the last piece in 32 bits.
static const int64_t work_limit = INT32_MAX - (1 << 20);

LLVMValueRef grid_launch(Kernel *k, bool resident) {
  Values axes = ops_in(k, OP_GRID), arefs = ops_in(k, OP_AREF_CREATE);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(k->function);
  cfg_split_block(LLVMGetFirstInstruction(entry), "work");
  LLVMValueRef end = LLVMGetBasicBlockTerminator(entry);
  LIST_EACH (aref, arefs) ir_hoist(k, aref, end);
  LIST_EACH (axis, axes) ir_hoist(k, LLVMGetOperand(axis, 0), end);

  ir_before(k, end);
  LLVMValueRef count = ir_i64(k, 1), limit = ir_i64(k, work_limit);
  LIST_EACH (axis, axes) {
    LLVMValueRef extent = ir_min(k, ir_max(k, LLVMGetOperand(axis, 0), ir_i64(k, 0)), limit);
    count = ir_min(k, ir_mul(k, count, extent), limit);
  }
  op_require(k, ir_less(k, count, limit), "the output has fewer than 2^31 tiles");
  return op_build(k, OP_LAUNCH, ir_int(k, 32), VALUES(count, ir_i1(k, resident)));
}

static LLVMValueRef extent_of(Kernel *k, LLVMValueRef axis) {
  return ir_resize(k, LLVMGetOperand(axis, 0), 32);
}

// Takes the lowest digit off `rest`. The highest digit needs no division.
static LLVMValueRef take_digit(Kernel *k, LLVMValueRef *rest, LLVMValueRef base, bool highest) {
  LLVMValueRef all = *rest;
  if (highest) return all;
  *rest = ir_udiv(k, all, base);
  return ir_sub(k, all, ir_mul(k, *rest, base));
}

static void locate_in_band(Kernel *k, LLVMValueRef at, LLVMValueRef rows, LLVMValueRef columns,
                           LLVMValueRef indices[2]) {
  LLVMValueRef cluster = op_find(k, OP_CLUSTER);
  LLVMValueRef band = ir_min(k, rows, ir_i32(k, BAND_ROWS / (cluster ? ir_constant_operand(cluster, 1) : 1)));
  LLVMValueRef within = take_digit(k, &at, ir_mul(k, band, columns), false), top = ir_mul(k, at, band);
  indices[0] = ir_add(k, top, take_digit(k, &within, ir_min(k, band, ir_sub(k, rows, top)), false));
  indices[1] = within;
}

static bool shares_a_load(Kernel *k, LLVMValueRef axis) {
  Map varying = ir_dependents(k, axis);
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (op_is_fill(instruction) && !map_get(&varying, instruction)) return true;
  return false;
}

bool grid_is_uneven(Kernel *k) {
  Values axes = ops_in(k, OP_GRID), all = ir_instructions(k);
  Map varying = ir_dependents(k, axes.items[axes.count - 1]);
  Cfg *cfg = cfg_analyse(k->function);
  bool uneven = false;
  LIST_EACH (instruction, all) {
    const CfgLoop *loop = cfg_loop_of(cfg, LLVMGetInstructionParent(instruction));
    if (loop && LLVMIsATerminatorInst(instruction) && map_get(&varying, instruction))
      uneven = uneven || cfg_loop_latch(loop) == LLVMGetInstructionParent(instruction);
  }
  cfg_dispose(cfg);
  return uneven;
}

// Last, first, last but one, second: where the cost grows along the axis, each two then cost the same.
static LLVMValueRef from_both_ends(Kernel *k, LLVMValueRef turn, LLVMValueRef extent) {
  LLVMValueRef inward = ir_over(k, turn, 2);
  return ir_select(k, ir_is(k, ir_modulo(k, turn, 2), 0), ir_sub(k, ir_plus(k, extent, -1), inward), inward);
}

void grid_assign(Kernel *k, LLVMValueRef work) {
  Values axes = ops_in(k, OP_GRID);
  LLVMValueRef *indices = ARENA_NEW(k->arena, LLVMValueRef, axes.count);
  unsigned left = axes.count;
  bool uneven = grid_is_uneven(k);
  if (left >= 2 && !uneven && shares_a_load(k, axes.items[left - 2])) {
    left -= 2;
    LLVMValueRef rows = extent_of(k, axes.items[left]), columns = extent_of(k, axes.items[left + 1]);
    locate_in_band(k, take_digit(k, &work, ir_mul(k, rows, columns), !left), rows, columns, indices + left);
  }
  while (left--) indices[left] = take_digit(k, &work, extent_of(k, axes.items[left]), !left);
  if (uneven)
    indices[axes.count - 1] =
        from_both_ends(k, indices[axes.count - 1], extent_of(k, axes.items[axes.count - 1]));
  for (unsigned i = 0; i < axes.count; i++)
    indices[i] = LLVMBuildZExt(k->builder, indices[i], ir_int(k, 64), "");
  for (unsigned i = 0; i < axes.count; i++) ir_replace(axes.items[i], indices[i]);
}
