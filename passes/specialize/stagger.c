// tawa-stagger: consumers take turns at the special-function unit, which they share and which is slow. Left
// alone they keep in step, and so all want it at once, and then all leave it idle.
// Needs:  roles from tawa-split-warps.
// Leaves: in place of any other turns, one round each map of a whole tile that needs the unit, and that
//         follows a product of 8-bit floats in its block. Products of 16-bit floats are long enough to hide
//         it.
#include "passes/lower/math.h"
#include "passes/specialize/specialize.h"
#include "passes/tile/budget.h"

static bool needs_special_unit(Kernel *k, LLVMValueRef map) {
  if (shape_of(map).rows == 1 || shape_of(map).columns == 1) return false;
  Kernel function = *k;
  function.function = LLVMGetOperand(map, 0);
  Values all = ir_instructions(&function);
  LIST_EACH (instruction, all)
    if (LLVMIsACallInst(instruction) && is_special_function(ir_name(LLVMGetCalledValue(instruction))))
      return true;
  return false;
}

static bool follows_fp8_product(LLVMValueRef map) {
  for (LLVMValueRef at = map; at; at = LLVMGetPreviousInstruction(at))
    if (op_is_dot(at) && dot_format(at, DOT_A)) return true;
  return false;
}

// The touch keeps ptxas from starting the map's work before the turn comes.
static void take_turn_for(Kernel *k, LLVMValueRef map) {
  ir_before(k, map);
  op_build(k, OP_TURN_TAKE, ir_void(k), NULL, 0);
  op_build(k, OP_AREF_TOUCH, ir_void(k), VALUES(op_find(k, OP_AREF_CREATE)));
  ir_after(k, map);
  op_build(k, OP_TURN_PASS, ir_void(k), NULL, 0);
}

bool stagger(Kernel *k) {
  if (k->clauses.pingpong == SWITCH_OFF || !op_find(k, OP_AREF_GET) || consumer_count(k) == 1) return false;
  Values maps = ops_in(k, OP_MAP), chosen = {0};
  LIST_EACH (map, maps)
    if (needs_special_unit(k, map) && follows_fp8_product(map)) LIST_PUSH(k->arena, chosen, map);
  if (!chosen.count) return false;
  ir_erase_all(ops_in(k, OP_TURN_TAKE));
  ir_erase_all(ops_in(k, OP_TURN_PASS));
  LIST_EACH (map, chosen) take_turn_for(k, map);
  return true;
}
