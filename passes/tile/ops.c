#include "passes/tile/ops.h"

#include "passes/support/map.h"

#include <string.h>

static const char prefix[] = "tawa.";

static const OpInfo table[OP_COUNT] = {
    [OP_NONE] = {"", '-', "", ROLE_BOTH, false},
    [OP_GRID] = {"grid", 'l', "l", ROLE_BOTH, false},
    [OP_GROUP] = {"group", 'l', "l", ROLE_BOTH, false},
    [OP_THREAD] = {"thread", 'i', "I", ROLE_BOTH, false},
    [OP_REQUIRE] = {"require", '-', "b", ROLE_BOTH, false},
    [OP_WORKSPACE] = {"workspace", '-', "l", ROLE_BOTH, false},
    [OP_TIMELINE] = {"timeline", 'l', "", ROLE_BOTH, false},
    [OP_CLUSTER] = {"cluster", 'l', "lI", ROLE_BOTH, false},
    [OP_LAUNCH] = {"launch", 'i', "lB", ROLE_BOTH, false},
    [OP_LAUNCHED] = {"launched", 'i', "", ROLE_BOTH, true},
    [OP_STRETCH] = {"stretch", 'l', "Il", ROLE_BOTH, true},
    [OP_VIEW] = {"view", 'v', "pl*", ROLE_BOTH, true},
    [OP_LOAD] = {"load", 's', "vl*", ROLE_PRODUCER, true},
    [OP_MULTICAST] = {"multicast", 's', "vl*", ROLE_PRODUCER, true},
    [OP_GATHER] = {"gather", 's', "fx*", ROLE_PRODUCER, true},
    [OP_TRANSPOSE] = {"transpose", 's', "s", ROLE_PRODUCER, true},
    [OP_READ] = {"read", 't', "sBIIIi", ROLE_CONSUMER, true},
    [OP_SPLAT] = {"splat", 't', "x", ROLE_CONSUMER, true},
    [OP_MAP] = {"map", 't', "f?*", ROLE_CONSUMER, true},
    [OP_UPDATE] = {"update", 't', "f?t?*", ROLE_CONSUMER, true},
    [OP_TRIM] = {"trim", 't', "ti", ROLE_CONSUMER, true},
    [OP_INTERLEAVE] = {"interleave", 't', "tt", ROLE_CONSUMER, true},
    [OP_HALF] = {"half", 't', "tB", ROLE_CONSUMER, true},
    [OP_JOIN] = {"join", 't', "tt", ROLE_CONSUMER, true},
    [OP_CONVERT] = {"convert", 't', "tI*", ROLE_CONSUMER, true},
    [OP_REDUCE] = {"reduce", 't', "ft", ROLE_CONSUMER, true},
    [OP_SHARE] = {"share", 't', "t", ROLE_CONSUMER, true},
    [OP_TOTAL] = {"total", 't', "t", ROLE_CONSUMER, true},
    [OP_SURELY] = {"surely", 'b', "", ROLE_CONSUMER, true},
    [OP_ANY] = {"any", 'b', "t", ROLE_CONSUMER, true},
    [OP_COPY] = {"copy", 't', "t", ROLE_CONSUMER, true},
    [OP_DOT] = {"dot", 't', "ostBBI*", ROLE_CONSUMER, true},
    [OP_DOT_START] = {"dot.start", 't', "ostBBI*", ROLE_CONSUMER, false},
    [OP_DOT_WAIT] = {"dot.wait", '-', "I", ROLE_CONSUMER, false},
    [OP_DOT_RESULT] = {"dot.result", 't', "t", ROLE_CONSUMER, true},
    [OP_STORE] = {"store", '-', "vtl*", ROLE_CONSUMER, false},
    [OP_STORE_PANEL] = {"store.panel", '-', "vtil*", ROLE_CONSUMER, false},
    [OP_SCATTER] = {"scatter", '-', "ft?*", ROLE_CONSUMER, false},
    [OP_PARK] = {"park", '-', "tp", ROLE_CONSUMER, false},
    [OP_COLLECT] = {"collect", 't', "tpll", ROLE_CONSUMER, true},
    [OP_AREF_CREATE] = {"aref.create", 'a', "", ROLE_BOTH, true},
    [OP_AREF_AWAIT] = {"aref.await", '-', "a", ROLE_PRODUCER, false},
    [OP_AREF_PUT] = {"aref.put", '-', "as*", ROLE_PRODUCER, false},
    [OP_AREF_GET] = {"aref.get", 'S', "a", ROLE_CONSUMER, false},
    [OP_AREF_OLDEST] = {"aref.oldest", 'S', "a", ROLE_CONSUMER, true},
    [OP_AREF_CONSUMED] = {"aref.consumed", '-', "aI", ROLE_CONSUMER, false},
    [OP_AREF_TOUCH] = {"aref.touch", '-', "ai*", ROLE_CONSUMER, false},
    [OP_TURN_TAKE] = {"turn.take", '-', "i*", ROLE_CONSUMER, false},
    [OP_TURN_PASS] = {"turn.pass", '-', "i*", ROLE_CONSUMER, false},
    [OP_AFTER] = {"after", 'i', "t", ROLE_CONSUMER, true},
    [OP_IS_PRODUCER] = {"is_producer", 'b', "", ROLE_BOTH, false},
    [OP_PRODUCER] = {"producer", '-', "", ROLE_PRODUCER, false},
    [OP_CONSUMER] = {"consumer", '-', "", ROLE_CONSUMER, false},
    [OP_SHARED_AT] = {"shared_at", 's', "i", ROLE_CONSUMER, true},
    [OP_TENSOR_MAP] = {"tensor_map", 'p', "vbiI", ROLE_BOTH, false},
};

const OpInfo *op_info(TileOp op) { return &table[op]; }

bool op_is_claimed(LLVMValueRef value) {
  if (!LLVMIsACallInst(value)) return false;
  LLVMValueRef callee = LLVMGetCalledValue(value);
  return LLVMIsAFunction(callee) && !strncmp(ir_name(callee), prefix, strlen(prefix));
}

TileOp op_of(LLVMValueRef value) {
  if (!op_is_claimed(value)) return OP_NONE;
  const char *name = ir_name(LLVMGetCalledValue(value)) + strlen(prefix);
  // Backwards, so that dot.start is tried before dot.
  for (TileOp op = OP_COUNT - 1; op > OP_NONE; op--) {
    if (*name != *table[op].name) continue;
    size_t length = strlen(table[op].name);
    if (!strncmp(name, table[op].name, length) && (!name[length] || name[length] == '.')) return op;
  }
  return OP_NONE;
}

bool op_is_dot(LLVMValueRef value) { return op_of(value) == OP_DOT || op_of(value) == OP_DOT_START; }
bool op_lends(LLVMValueRef value) { return table[op_of(value)].result == 'S'; }
bool op_is_fill(LLVMValueRef value) { return table[op_of(value)].role == ROLE_PRODUCER && value_kind(value); }

static unsigned byte_format(LLVMValueRef dot, unsigned factor) {
  return LLVMGetNumArgOperands(dot) > DOT_B_FORMAT ? ir_constant_operand(dot, DOT_A_FORMAT + factor) : 0;
}

Fp8 dot_format(LLVMValueRef dot, unsigned factor) {
  return byte_format(dot, factor) < FP8_END ? byte_format(dot, factor) : FP8_NONE;
}

bool dot_is_unsigned(LLVMValueRef dot, unsigned factor) {
  return byte_format(dot, factor) == FORMAT_UNSIGNED;
}

unsigned dot_length(LLVMValueRef dot) {
  Shape a = shape_of(LLVMGetOperand(dot, DOT_A));
  return ir_constant_operand(dot, DOT_A_TRANSPOSED) ? a.rows : a.columns;
}

Shape op_stored_shape(Kernel *k, LLVMValueRef store) {
  Shape shape = shape_of(LLVMGetOperand(store, 1));
  return ir_number_attribute(k, store, TRANSPOSED_ATTRIBUTE)
             ? (Shape){shape.element, shape.columns, shape.rows}
             : shape;
}

bool op_is_zeros(LLVMValueRef tile) { return op_of(tile) == OP_SPLAT && LLVMIsNull(LLVMGetOperand(tile, 0)); }

static bool gives_addresses(LLVMValueRef call) {
  return LLVMGetTypeKind(LLVMGetReturnType(LLVMGlobalGetValueType(LLVMGetOperand(call, 0)))) ==
         LLVMPointerTypeKind;
}

bool op_gathers_rows(LLVMValueRef value) { return op_of(value) == OP_GATHER && gives_addresses(value); }
bool op_scatters_rows(LLVMValueRef value) { return op_of(value) == OP_SCATTER && gives_addresses(value); }

// Only the types that the table leaves open go into the name.
static const char *mangled_name(Kernel *k, TileOp op, LLVMTypeRef result, LLVMTypeRef *types,
                                unsigned count) {
  const char *name = arena_printf(k->arena, "%s%s", prefix, table[op].name);
  if (type_kind(result)) name = arena_printf(k->arena, "%s.%s", name, type_mangle(k, result));
  const char *letter = table[op].operands;
  for (unsigned i = 0; i < count; i++, letter += letter[1] != '*')
    if (strchr("tsovax?", *letter) || !strcmp(letter, "i*"))
      name = arena_printf(k->arena, "%s.%s", name, type_mangle(k, types[i]));
  return name;
}

LLVMValueRef op_build(Kernel *k, TileOp op, LLVMTypeRef result, LLVMValueRef *operands, unsigned count) {
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, count);
  for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(operands[i]);
  const char *name = mangled_name(k, op, result, types, count);
  LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
  LLVMValueRef function = LLVMGetNamedFunction(k->module, name);
  // Forms that differ only in their number of coordinates.
  if (function && LLVMGlobalGetValueType(function) != type) {
    name = arena_printf(k->arena, "%s.%u", name, count);
    function = LLVMGetNamedFunction(k->module, name);
  }
  if (!function) {
    // With unknown effects on memory, and convergent, LLVM's passes leave operations in their order.
    function = LLVMAddFunction(k->module, name, type);
    ir_add_attribute(k, function, LLVMAttributeFunctionIndex, "convergent", 0);
    ir_add_attribute(k, function, LLVMAttributeFunctionIndex, "nomerge", 0);
    ir_add_attribute(k, function, LLVMAttributeFunctionIndex, "nounwind", 0);
  }
  return ir_call(k, function, operands, count);
}

LLVMValueRef op_open_function(Kernel *k, const char *name, LLVMTypeRef result, const LLVMTypeRef *operands,
                              unsigned count) {
  LLVMTypeRef *parameters = ARENA_NEW(k->arena, LLVMTypeRef, 2 + count);
  for (unsigned i = 0; i < 2 + count; i++) parameters[i] = i < 2 ? ir_int(k, 32) : operands[i - 2];
  LLVMValueRef function =
      LLVMAddFunction(k->module, name, LLVMFunctionType(result, parameters, 2 + count, false));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  ir_add_attribute(k, function, LLVMAttributeFunctionIndex, "alwaysinline", 0);
  LLVMPositionBuilderAtEnd(k->builder, LLVMAppendBasicBlockInContext(k->context, function, "entry"));
  LLVMSetCurrentDebugLocation2(k->builder, NULL);
  return function;
}

LLVMValueRef op_poison(Kernel *k, LLVMTypeRef tile) {
  return op_build(k, OP_SPLAT, tile, VALUES(LLVMGetPoison(type_shape(tile).element)));
}

LLVMValueRef op_change(Kernel *k, LLVMValueRef call, TileOp op) {
  Values operands = ir_arguments(k, call, 0);
  const char *name = arena_printf(k->arena, "%s", ir_name(call));
  ir_before(k, call);
  LLVMValueRef changed = op_build(k, op, LLVMTypeOf(call), operands.items, operands.count);
  const char *first_term = ir_text_attribute(k, call, FIRST_TERM_ATTRIBUTE);
  if (first_term) ir_set_text_attribute(k, changed, FIRST_TERM_ATTRIBUTE, first_term);
  ir_replace(call, changed);
  ir_set_name(changed, name);
  ir_after(k, changed);
  return changed;
}

LLVMValueRef op_function_result(LLVMValueRef call) {
  LLVMValueRef end = LLVMGetBasicBlockTerminator(LLVMGetFirstBasicBlock(LLVMGetOperand(call, 0)));
  return LLVMIsAReturnInst(end) ? LLVMIsAInstruction(LLVMGetOperand(end, 0)) : NULL;
}

bool op_makes_weights(LLVMValueRef map) {
  LLVMValueRef result = op_of(map) == OP_MAP && shape_of(map).columns > 1 ? op_function_result(map) : NULL;
  return result && LLVMIsACallInst(result) && strstr(ir_name(LLVMGetCalledValue(result)), "nvvm.ex2");
}

bool op_combines_directly(LLVMValueRef reduce) {
  LLVMValueRef result = op_function_result(reduce);
  return result && LLVMGetNumOperands(result) >= 2 && LLVMIsAArgument(LLVMGetOperand(result, 0)) &&
         LLVMIsAArgument(LLVMGetOperand(result, 1)) && LLVMGetOperand(result, 0) != LLVMGetOperand(result, 1);
}

LLVMValueRef op_operand_for(LLVMValueRef map, LLVMValueRef parameter) {
  for (unsigned i = 1; i < LLVMGetNumArgOperands(map); i++)
    if (LLVMGetParam(LLVMGetOperand(map, 0), i + 1) == parameter) return LLVMGetOperand(map, i);
  return NULL;
}

void op_interpose(Kernel *k, TileOp op, LLVMValueRef tile) {
  LLVMValueRef result = op_build(k, op, LLVMTypeOf(tile), VALUES(tile));
  LLVMReplaceAllUsesWith(tile, result);
  LLVMSetOperand(result, 0, tile);
}

void op_take_result(Kernel *k, LLVMValueRef tile) { op_interpose(k, OP_DOT_RESULT, tile); }

LLVMValueRef op_build_after(Kernel *k, TileOp op, LLVMValueRef aref, LLVMValueRef tile) {
  Values operands = {0};
  if (aref) LIST_PUSH(k->arena, operands, aref);
  if (tile) LIST_PUSH(k->arena, operands, op_build(k, OP_AFTER, ir_int(k, 32), VALUES(tile)));
  return op_build(k, op, ir_void(k), operands.items, operands.count);
}

void op_require(Kernel *k, LLVMValueRef holds, const char *text) {
  if (holds == ir_i1(k, true)) return;
  ir_set_text_attribute(k, op_build(k, OP_REQUIRE, ir_void(k), VALUES(holds)), REQUIRE_TEXT_ATTRIBUTE, text);
}

Values ops_in(Kernel *k, TileOp op) {
  Values all = ir_instructions(k), found = {0};
  LIST_EACH (instruction, all)
    if (op_of(instruction) == op) LIST_PUSH(k->arena, found, instruction);
  return found;
}

LLVMValueRef op_find(Kernel *k, TileOp op) {
  Values found = ops_in(k, op);
  return found.count ? found.items[0] : NULL;
}

bool ops_have_tiles(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (value_kind(instruction) == KIND_TILE) return true;
  return false;
}

static bool has_effect(LLVMValueRef instruction) {
  if (op_is_claimed(instruction)) return !table[op_of(instruction)].removable;
  return LLVMIsACallInst(instruction) || LLVMIsAStoreInst(instruction) || LLVMIsATerminatorInst(instruction);
}

void ops_remove_dead(Kernel *k) {
  Values all = ir_instructions(k), live = {0}, dead = {0};
  Map is_live = {0};
  LIST_EACH (instruction, all)
    if (has_effect(instruction)) LIST_PUSH(k->arena, live, instruction);
  LIST_EACH (instruction, live) {
    if (map_get(&is_live, instruction)) continue;
    map_put(k->arena, &is_live, instruction, instruction);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
      if (LLVMIsAInstruction(LLVMGetOperand(instruction, i)))
        LIST_PUSH(k->arena, live, LLVMGetOperand(instruction, i));
  }
  LIST_EACH (instruction, all)
    if (!map_get(&is_live, instruction)) LIST_PUSH(k->arena, dead, instruction);
  ir_erase_all(dead);
}

bool ops_expect(Kernel *k, bool ready, const char *pass, const char *order) {
  if (!ready) kernel_error(k, NULL, "%s must run %s", pass, order);
  return ready;
}
