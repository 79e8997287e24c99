// Thread code. The variables whose ranges are known at launch are spread over the threads, the one with the
// smallest stride fastest, and each thread loops over the others.
#include "passes/schedule/schedule.h"

#include "passes/tile/ops.h"

enum { BLOCK_THREADS = 256 };

static bool is_spread(Expr *variable) {
  return launch_can_compute(variable->lo) && launch_can_compute(variable->hi);
}

static LLVMValueRef length_of(Scope *scope, Expr *variable) {
  Graph *g = scope->graph;
  return scalar_value(scope, index_max(g, index_sub(g, variable->hi, variable->lo), index_constant(g, 0)));
}

static void write_all(Scope *scope, const Step *step) {
  // A store may read what another one replaces.
  LIST_EACH (store, step->stores) {
    scalar_value(scope, store.guard);
    scalar_value(scope, store.offset);
    scalar_value(scope, store.value);
  }
  LIST_EACH (store, step->stores) scalar_store(scope, &store, ir_i1(scope->k, true));
}

static void loop_from(Scope *scope, const Step *step, unsigned first) {
  while (first < step->variables.count && is_spread(step->variables.items[first])) first++;
  if (first == step->variables.count) {
    write_all(scope, step);
    return;
  }
  Expr *variable = step->variables.items[first];
  LLVMValueRef lo = scalar_value(scope, variable->lo), hi = scalar_value(scope, variable->hi);
  Loop loop = ir_loop(scope->k, lo, hi, ir_i64(scope->k, 1), "element");
  Scope body = scope_within(scope);
  scope_bind(&body, variable, loop.index);
  loop_from(&body, step, first + 1);
  ir_end_loop(scope->k, &loop, NULL);
}

void build_thread_code(Scope *scope, const Step *step) {
  Kernel *k = scope->k;
  LLVMValueRef count = ir_i64(k, 1);
  LIST_EACH (variable, step->variables)
    if (is_spread(variable)) count = ir_mul(k, count, length_of(scope, variable));
  LLVMValueRef block = op_build(k, OP_GRID, ir_int(k, 64), VALUES(ir_pieces(k, count, BLOCK_THREADS)));
  LLVMValueRef thread = op_build(k, OP_THREAD, ir_int(k, 32), VALUES(ir_i32(k, BLOCK_THREADS)));
  LLVMValueRef rest = ir_add(k, ir_times(k, block, BLOCK_THREADS), ir_resize(k, thread, 64));

  ir_if(k, ir_less(k, rest, count));
  for (unsigned i = step->variables.count; i--;) {
    Expr *variable = step->variables.items[i];
    if (!is_spread(variable)) continue;
    LLVMValueRef length = length_of(scope, variable), position = i ? ir_urem(k, rest, length) : rest;
    scope_bind(scope, variable, ir_add(k, scalar_value(scope, variable->lo), position));
    if (i) rest = ir_udiv(k, rest, length);
  }
  loop_from(scope, step, 0);
}
