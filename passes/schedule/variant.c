#include "passes/schedule/variant.h"

#include "passes/plan/launch.h"
#include "passes/tile/ops.h"
#include "plugin/shims/function.h"
#include "runtime/plan/format.h"

#include <assert.h>

// Marks a declaration whose last parameter stands for a scratch array in formulas.
#define STAND_IN_ATTRIBUTE "tawa-scratch"

Variant variant_without_steps(const Variant *variant) {
  Variant copy = {.k = variant->k, .graph = variant->graph};
  LIST_EACH (condition, variant->conditions) LIST_PUSH(copy.k->arena, copy.conditions, condition);
  LIST_EACH (scratch, variant->scratch) LIST_PUSH(copy.k->arena, copy.scratch, scratch);
  return copy;
}

void variant_require(Variant *variant, Expr *holds, const char *text) {
  assert(launch_can_compute(holds));
  if (!expr_is_true(holds)) LIST_PUSH(variant->k->arena, variant->conditions, (Condition){holds, text, NULL});
}

static LLVMTypeRef with_more_pointers(Kernel *k, unsigned more) {
  unsigned own = LLVMCountParams(k->function);
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, own + more);
  LLVMGetParamTypes(LLVMGlobalGetValueType(k->function), types);
  for (unsigned i = 0; i < more; i++) types[own + i] = ir_pointer(k, 0);
  return LLVMFunctionType(ir_void(k), types, own + more, false);
}

// Formulas order arguments by position, so each array gets one of its own.
Expr *variant_add_scratch(Variant *variant, const char *name, Expr *bytes) {
  Kernel *k = variant->k;
  assert(launch_can_compute(bytes));
  LLVMValueRef holder = LLVMAddFunction(k->module, "", with_more_pointers(k, variant->scratch.count + 1));
  function_set_attribute(holder, STAND_IN_ATTRIBUTE, "");
  ir_set_name(LLVMGetLastParam(holder), name);
  Expr *array = expr_argument(variant->graph, LLVMGetLastParam(holder));
  LIST_PUSH(k->arena, variant->scratch, (Scratch){array, bytes});
  return array;
}

bool is_scratch(Expr *array) {
  return array->kind == EXPR_ARGUMENT && LLVMIsAArgument(array->value) &&
         function_attribute(LLVMGetParamParent(array->value), STAND_IN_ATTRIBUTE);
}

static bool writes_scratch(const Step *step, Expr *array) {
  LIST_EACH (store, step->stores)
    if (store.array == array) return is_scratch(array);
  return false;
}

bool step_waits_for(Graph *g, const Step *reader, const Step *writer) {
  LIST_EACH (store, reader->stores) {
    Expr *parts[] = {store.value, store.guard, store.offset};
    for (unsigned i = 0; i < COUNT_OF(parts); i++) {
      ExprList loads = expr_collect(g, parts[i], EXPR_LOAD);
      LIST_EACH (load, loads)
        if (writes_scratch(writer, load->operands[LOAD_ARRAY])) return true;
    }
  }
  return false;
}

void forget_scratch(Kernel *k) {
  for (LLVMValueRef function = LLVMGetFirstFunction(k->module), next; function; function = next) {
    next = LLVMGetNextFunction(function);
    if (function_attribute(function, STAND_IN_ATTRIBUTE)) LLVMDeleteFunction(function);
  }
}

static Kernel open_function(Kernel *k, const char *suffix, bool takes_workspace) {
  const char *name = arena_printf(k->arena, "%s_%s", ir_name(k->function), suffix);
  Kernel part = *k;
  part.function = clone_signature(k->function, name, with_more_pointers(k, takes_workspace));
  LLVMPositionBuilderAtEnd(k->builder, LLVMAppendBasicBlockInContext(k->context, part.function, "entry"));
  locate_at(&part, NULL);
  ir_before(&part, LLVMBuildRetVoid(k->builder));
  return part;
}

Kernel open_part(Kernel *k, const char *suffix) { return open_function(k, suffix, false); }

// The arrays lie one after another in the function's last parameter.
static void place_scratch(Scope *scope, const Variant *variant) {
  Kernel *k = scope->k;
  LLVMValueRef workspace = mark_workspace(k), used = ir_i64(k, 0);
  LIST_EACH (scratch, variant->scratch) {
    scope_bind(scope, scratch.array, ir_byte_offset(k, workspace, used));
    LLVMValueRef bytes = ir_max(k, scalar_value(scope, scratch.bytes), ir_i64(k, 0));
    used = ir_add(k, used, ir_times(k, ir_pieces(k, bytes, WORKSPACE_ALIGNMENT), WORKSPACE_ALIGNMENT));
  }
  op_build(k, OP_WORKSPACE, ir_void(k), VALUES(used));
}

Scope variant_open_step(const Variant *variant, unsigned number, unsigned step) {
  Kernel *k = variant->k, *part = ARENA_NEW(k->arena, Kernel, 1);
  *part = open_function(k, arena_printf(k->arena, "v%u_%u", number, step), variant->scratch.count);
  ir_set_number_attribute(k, part->function, VARIANT_ATTRIBUTE, number);
  ir_set_number_attribute(k, part->function, STEP_ATTRIBUTE, step);
  Scope scope = scope_of_kernel(part, variant->graph, k->function);
  LIST_EACH (condition, variant->conditions)
    op_require(part, scalar_value(&scope, condition.holds), condition.text);
  if (variant->scratch.count) place_scratch(&scope, variant);
  return scope;
}
