// tawa-lower-launch: makes the function a GPU entry point, and tells the plan how to launch it.
// Needs:  no operations but those that describe the launch.
// Leaves: no operations at all; a by-value parameter for each tensor map; a launch in the module's plan.
#include "passes/plan/launch.h"
#include "intrinsics/thread.h"
#include "intrinsics/tma.h"
#include "passes/lower/lower.h"
#include "passes/tile/grid.h"
#include "passes/tile/view.h"
#include "passes/timeline/timeline.h"
#include "plugin/shims/function.h"

#include <limits.h>
#include <string.h>

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

static bool has_only_launch_operations(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (op_info(op_of(instruction))->role != ROLE_BOTH || op_of(instruction) == OP_IS_PRODUCER ||
        op_of(instruction) == OP_AREF_CREATE)
      return false;
  return true;
}

static bool is_flag(Kernel *k, LLVMValueRef value) { return LLVMTypeOf(value) == ir_int(k, 1); }

static void add_parameters(Kernel *k, Values passed, unsigned count) {
  unsigned first = LLVMCountParams(k->function) + passed.count;
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, first + count);
  LLVMGetParamTypes(LLVMGlobalGetValueType(k->function), types);
  LIST_EACH (value, passed)
    types[first - passed.count + at_value] = is_flag(k, value) ? ir_int(k, 32) : LLVMTypeOf(value);
  for (unsigned i = 0; i < count; i++) types[first + i] = ir_pointer(k, 0);
  LLVMValueRef entry =
      LLVMAddFunction(k->module, "", LLVMFunctionType(ir_void(k), types, first + count, false));
  move_body(k->function, entry);
  LLVMDeleteFunction(k->function);
  k->function = entry;

  const char *by_value = "byval", *constant = "nvvm.grid_constant";
  LLVMTypeRef bytes = LLVMArrayType2(ir_int(k, 8), TENSOR_MAP_BYTES);
  for (unsigned index = first + 1; index <= first + count; index++) {
    unsigned kind = LLVMGetEnumAttributeKindForName(by_value, strlen(by_value));
    LLVMAddAttributeAtIndex(entry, index, LLVMCreateTypeAttribute(k->context, kind, bytes));
    LLVMAddAttributeAtIndex(entry, index,
                            LLVMCreateStringAttribute(k->context, constant, strlen(constant), "", 0));
    ir_add_attribute(k, entry, index, "align", TENSOR_MAP_ALIGNMENT);
  }
}

static TensorMap describe_map(Kernel *k, LLVMValueRef request) {
  LLVMValueRef view = LLVMGetOperand(request, 0);
  TensorMap map = {.usable = LLVMGetOperand(request, 1),
                   .base = view_base(view),
                   .strays = view_strays(k, view),
                   .element_bytes = ir_bytes(view_element(view)),
                   .rank = view_rank(view),
                   .box = {ir_constant_operand(request, 3), 1, 1, 1, 1}};
  if (LLVMIsAConstant(LLVMGetOperand(request, 2)))
    map.box[1] = ir_constant_operand(request, 2);
  else
    map.rows = LLVMGetOperand(request, 2);
  map.swizzle_bytes = map.box[0] * map.element_bytes;
  ir_before(k, request);
  for (unsigned i = 0; i < map.rank; i++) {
    map.extents[i] = view_extent(view, map.rank - 1 - i);
    // The driver checks even a stride that is never taken.
    map.byte_strides[i] = ir_select(k, ir_is(k, map.extents[i], 1), ir_i64(k, TMA_ALIGNMENT),
                                    ir_times(k, view_stride(view, map.rank - 1 - i), map.element_bytes));
  }
  return map;
}

static bool is_same_map(LLVMValueRef a, LLVMValueRef b) {
  return LLVMGetOperand(a, 0) == LLVMGetOperand(b, 0) && LLVMGetOperand(a, 1) == LLVMGetOperand(b, 1) &&
         LLVMGetOperand(a, 2) == LLVMGetOperand(b, 2) && LLVMGetOperand(a, 3) == LLVMGetOperand(b, 3);
}

static Values distinct_maps(Kernel *k, Values requests) {
  Values distinct = {0};
  LIST_EACH (request, requests) {
    unsigned i = 0;
    while (i < distinct.count && !is_same_map(distinct.items[i], request)) i++;
    if (i == distinct.count) LIST_PUSH(k->arena, distinct, request);
  }
  return distinct;
}

static void pass_tensor_maps(Kernel *k, Values requests, Values distinct, Launch *launch) {
  unsigned first = LLVMCountParams(k->function) - distinct.count;
  for (unsigned i = 0; i < distinct.count; i++) {
    LLVMValueRef parameter = LLVMGetParam(k->function, first + i);
    ir_set_name(parameter,
                arena_printf(k->arena, "%s.map", ir_stem(k, LLVMGetOperand(distinct.items[i], 0))));
    LIST_PUSH(k->arena, launch->maps, describe_map(k, distinct.items[i]));
    LIST_EACH (request, requests)
      if (is_same_map(request, distinct.items[i])) LLVMReplaceAllUsesWith(request, parameter);
  }
  if (!distinct.count || !target_of(k)->has_tma) return;
  ir_at_entry(k);
  ir_if(k, ir_is(k, ptx_special(k, "tid.x"), 0));
  for (unsigned i = 0; i < distinct.count; i++)
    ptx_prefetch_tensor_map(k, LLVMGetParam(k->function, first + i));
}

static void take_passed(Kernel *k, Values values, const unsigned *places, unsigned first) {
  LIST_EACH (value, values) {
    if (places[at_value] == UINT_MAX) continue;
    LLVMValueRef parameter = LLVMGetParam(k->function, first + places[at_value]);
    ir_before(k, value);
    LLVMReplaceAllUsesWith(value, is_flag(k, value) ? ir_resize(k, parameter, 1) : parameter);
  }
}

static void describe_grid(Kernel *k, Launch *launch) {
  LLVMValueRef start = op_find(k, OP_LAUNCH), cluster = op_find(k, OP_CLUSTER),
               thread = op_find(k, OP_THREAD);
  launch->cluster = cluster ? LLVMGetOperand(cluster, 0) : ir_i64(k, 1);
  ir_hoist(k, launch->cluster, start);
  ir_before(k, start);
  launch->blocks = ir_mul(k, LLVMGetOperand(start, 0), launch->cluster);
  launch->starts_early =
      target_of(k)->is_since_hopper && ir_number_attribute(k, k->function, STARTS_EARLY_ATTRIBUTE);
  launch->roles = ir_text_attribute(k, k->function, TIMELINE_ATTRIBUTE);
  launch->resident = ir_constant_operand(start, 1);
  launch->threads = thread ? ir_constant_operand(thread, 0) : 1;
  if (is_allocated(k)) launch->threads = GROUP_THREADS * (producer_count(k) + consumer_count(k));
  launch->shared_bytes = ir_number_attribute(k, k->function, SHARED_BYTES_ATTRIBUTE);

  LLVMValueRef workspace = op_find(k, OP_WORKSPACE);
  if (takes_workspace(k->function))
    launch->workspace_bytes = workspace ? LLVMGetOperand(workspace, 0) : ir_i64(k, 0);

  Values requirements = ops_in(k, OP_REQUIRE);
  LIST_EACH (requirement, requirements) {
    ir_hoist(k, requirement, start);
    const char *text = ir_text_attribute(k, requirement, REQUIRE_TEXT_ATTRIBUTE);
    LIST_PUSH(k->arena, launch->conditions,
              (LaunchCondition){LLVMGetOperand(requirement, 0), text ? text : "tawa.require"});
  }
}

static const char *register_for(TileOp op, bool clustered) {
  switch (op) {
  case OP_LAUNCH: return clustered ? "clusterid.x" : "ctaid.x";
  case OP_LAUNCHED: return clustered ? "nclusterid.x" : "nctaid.x";
  case OP_CLUSTER: return "cluster.ctarank";
  case OP_THREAD: return "tid.x";
  default: return NULL;
  }
}

static void erase_operations(Kernel *k) {
  bool clustered = op_find(k, OP_CLUSTER) != NULL;
  Values all = ir_instructions(k), operations = {0};
  LIST_EACH (instruction, all) {
    if (!op_of(instruction)) continue;
    LIST_PUSH(k->arena, operations, instruction);
    ir_before(k, instruction);
    // What the runtime has checked spares the kernel its tests for empty loops.
    if (op_of(instruction) == OP_REQUIRE)
      ir_intrinsic(k, "llvm.assume", NULL, VALUES(LLVMGetOperand(instruction, 0)));
    const char *name = register_for(op_of(instruction), clustered);
    if (!name) continue;
    LLVMReplaceAllUsesWith(instruction,
                           LLVMBuildZExt(k->builder, ptx_special(k, name), LLVMTypeOf(instruction), ""));
  }
  ir_erase_all(operations);
}

bool lower_launch(Kernel *k) {
  if (LLVMGetFunctionCallConv(k->function) == LLVMPTXKernelCallConv) return false;
  if (!ops_expect(k, has_only_launch_operations(k), "tawa-lower-launch", "after tawa-lower-roles") ||
      !ops_expect(k, op_find(k, OP_GRID) || op_find(k, OP_LAUNCH), "tawa-lower-launch", "after tawa-tile"))
    return false;
  if (!op_find(k, OP_LAUNCH)) grid_assign(k, grid_launch(k, false));

  Launch launch = {.variant = ir_number_attribute(k, k->function, VARIANT_ATTRIBUTE),
                   .step = ir_number_attribute(k, k->function, STEP_ATTRIBUTE)};
  Values requests = ops_in(k, OP_TENSOR_MAP), distinct = distinct_maps(k, requests);
  Values quotients = find_quotients(k);
  unsigned first_passed = LLVMCountParams(k->function);
  const unsigned *places = plan_pass(k, &launch, quotients.items, quotients.count);
  Values taken = {0}, buffer = ops_in(k, OP_TIMELINE);
  LIST_EACH (value, launch.passed) LIST_PUSH(k->arena, taken, value);
  LIST_EACH (value, buffer) LIST_PUSH(k->arena, taken, value);
  add_parameters(k, taken, distinct.count);
  LIST_EACH (value, buffer)
    LLVMReplaceAllUsesWith(value, LLVMGetParam(k->function, first_passed + launch.passed.count + at_value));
  describe_grid(k, &launch);
  pass_tensor_maps(k, requests, distinct, &launch);
  launch.entry = ir_name(k->function);
  plan_add_launch(k, &launch);
  take_passed(k, quotients, places, first_passed);
  erase_operations(k);

  LLVMSetFunctionCallConv(k->function, LLVMPTXKernelCallConv);
  ir_add_attribute(k, k->function, LLVMAttributeFunctionIndex, "convergent", 0);
  ir_set_number_attribute(k, k->function, "nvvm.maxntid", launch.threads);
  // With one block to a multiprocessor, ptxas gives the kernel the registers that setmaxnreg then shares out.
  if (is_allocated(k)) ir_set_number_attribute(k, k->function, "nvvm.minctasm", 1);
  return true;
}
