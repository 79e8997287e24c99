// Each check returns what is wrong with one instruction, or null.
#include "passes/tile/verify.h"

#include "intrinsics/target.h"
#include "passes/plan/launch.h"
#include "passes/tile/budget.h"
#include "passes/tile/protocol.h"
#include "passes/tile/view.h"
#include "plugin/shims/cfg.h"

#include <string.h>

static bool has_width(LLVMTypeRef type, unsigned bits) {
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) == bits;
}

static bool matches(char letter, LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  TileKind kind = type_kind(type);
  if (!type_is_well_formed(type) || (kind && !LLVMIsAInstruction(value))) return false;
  switch (letter) {
  case 't': return kind == KIND_TILE;
  case 's': return kind == KIND_SHARED;
  case 'o': return kind == KIND_TILE || kind == KIND_SHARED;
  case 'v': return kind == KIND_VIEW && op_of(value) == OP_VIEW;
  case 'a': return kind == KIND_AREF && op_of(value) == OP_AREF_CREATE;
  case 'S': return LLVMGetTypeKind(type) == LLVMStructTypeKind;
  case 'x': return type_is_scalar(type);
  case '?': return type_is_scalar(type) || matches('o', value);
  case 'b': return has_width(type, 1);
  case 'i': return has_width(type, 32);
  case 'l': return has_width(type, 64);
  case 'B': return has_width(type, 1) && LLVMIsAConstantInt(value);
  case 'I': return has_width(type, 32) && LLVMIsAConstantInt(value);
  case 'p': return LLVMGetTypeKind(type) == LLVMPointerTypeKind;
  case 'f': return LLVMIsAFunction(value) && !LLVMIsDeclaration(value);
  default: return LLVMGetTypeKind(type) == LLVMVoidTypeKind;
  }
}

static const char *check_signature(Kernel *k, LLVMValueRef call, const OpInfo *info) {
  if (!matches(info->result, call)) return "its result has the wrong type";
  const char *letter = info->operands;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++, letter += letter[1] != '*') {
    if (!*letter) return "it has too many operands";
    if (!matches(*letter, LLVMGetOperand(call, i)))
      return arena_printf(k->arena, "operand %u has the wrong type", i);
  }
  return *letter && letter[1] != '*' ? "it has too few operands" : NULL;
}

static const char *check_known_at_launch(Kernel *k, LLVMValueRef call, unsigned first) {
  Values operands = ir_arguments(k, call, first);
  LIST_EACH (operand, operands)
    if (!plan_can_evaluate(k, operand)) return "its operands must follow from the kernel's arguments alone";
  return NULL;
}

static const char *check_access(LLVMValueRef call, Shape tile, unsigned first_coordinate) {
  LLVMValueRef view = LLVMGetOperand(call, 0);
  unsigned count = LLVMGetNumArgOperands(call) - first_coordinate, rank = view_rank(view);
  if (count < rank || (count > rank && op_of(call) != OP_STORE))
    return "it needs one coordinate for each dimension of the view";
  if ((count - rank) % MARGIN_OPERANDS) return "each margin needs a value at the corner and two slopes";
  if (tile.rows == 1 || tile.columns == 1 || !shape_has_panels(tile))
    return "only tiles with rows and columns, and a multiple of 32 bytes a row, move through views";
  return tile.element == view_element(view) ? NULL : "the tile and the view differ in element type";
}

static bool has_signature(LLVMValueRef function, LLVMTypeRef result, LLVMTypeRef *parameters,
                          unsigned count) {
  return LLVMGlobalGetValueType(function) == LLVMFunctionType(result, parameters, count, false);
}

static const char *check_elementwise(Kernel *k, LLVMValueRef call, Shape shape, LLVMTypeRef result) {
  unsigned count = LLVMGetNumArgOperands(call) + 1;
  LLVMTypeRef *parameters = ARENA_NEW(k->arena, LLVMTypeRef, count);
  parameters[0] = parameters[1] = ir_int(k, 32);
  for (unsigned i = 2; i < count; i++) {
    LLVMValueRef operand = LLVMGetOperand(call, i - 1);
    parameters[i] = LLVMTypeOf(operand);
    if (!value_kind(operand)) continue;
    Shape part = shape_of(operand);
    if (part.rows == BROADCAST_ROWS) part.rows = 1;
    if ((part.rows != shape.rows && part.rows != 1) || (part.columns != shape.columns && part.columns != 1))
      return "an operand does not broadcast to its shape";
    parameters[i] = part.element;
  }
  if (has_signature(LLVMGetOperand(call, 0), result, parameters, count)) return NULL;
  return "its function must take an i32 row, an i32 column and an element of each operand, and give an "
         "element";
}

static const char *check_whole_rows(Kernel *k, LLVMValueRef call, LLVMValueRef tile) {
  Values operands = ir_arguments(k, call, 1 + (tile != call));
  bool ends_well = false;
  LIST_EACH (operand, operands) {
    if (value_kind(operand)) return "the place of a row cannot come from a tile";
    ends_well = matches('i', operand);
  }
  if (!ends_well || shape_of(tile).rows == 1 || !shape_has_panels(shape_of(tile)))
    return "whole rows take a multiple of 32 bytes, and their last column as an i32";
  return check_elementwise(k, call, shape_of(tile), ir_pointer(k, 0));
}

static bool is_covered(unsigned length, unsigned run, unsigned available) {
  return run && !(run & (run - 1)) && (length + run - 1) / run <= available;
}

static const char *check_read(LLVMValueRef call) {
  Shape to = shape_of(call), from = shape_of(LLVMGetOperand(call, READ_TILE));
  if (ir_constant_operand(call, READ_TRANSPOSED)) from = (Shape){from.element, from.columns, from.rows};
  if (to.element != from.element || to.columns == 1) return "it gives columns of the shared tile's type";
  return is_covered(to.rows, ir_constant_operand(call, READ_ROW_RUN), from.rows) &&
                 is_covered(ir_constant_operand(call, READ_FIRST) + to.columns,
                            ir_constant_operand(call, READ_COLUMN_RUN), from.columns)
             ? NULL
             : "its runs must be powers of two, and the shared tile must have an element for each";
}

static bool is_twice_as_wide(Shape wide, Shape narrow) {
  return wide.element == narrow.element && wide.rows == narrow.rows && wide.columns == 2 * narrow.columns;
}

static const char *check_pairing(LLVMValueRef call) {
  Shape to = shape_of(call);
  bool agree = LLVMTypeOf(LLVMGetOperand(call, 0)) == LLVMTypeOf(LLVMGetOperand(call, 1)) &&
               is_twice_as_wide(to, shape_of(LLVMGetOperand(call, 0)));
  return agree && (ir_bytes(to.element) == 2 || ir_bytes(to.element) == 4)
             ? NULL
             : "it makes one tile, twice as wide, of two like ones of 16 or 32 bits";
}

static const char *check_update(Kernel *k, LLVMValueRef call) {
  LLVMValueRef condition = LLVMGetOperand(call, 1);
  bool by_row = value_kind(condition) == KIND_TILE && shape_of(condition).columns == 1;
  if (!has_width(by_row ? shape_of(condition).element : LLVMTypeOf(condition), 1))
    return "its condition must be an i1, or a tile with one for each row";
  if (LLVMTypeOf(LLVMGetOperand(call, 2)) != LLVMTypeOf(call))
    return "it must give the type of the tile that it updates";
  return check_elementwise(k, call, shape_of(call), shape_of(call).element);
}

// Whether the call ends, from `first` on, with this many formats of 8-bit floats, or else of integers.
static bool has_formats(LLVMValueRef call, unsigned first, unsigned count, bool of_integers) {
  unsigned least = of_integers ? FORMAT_SIGNED : FP8_E4M3, end = of_integers ? FORMAT_END : FP8_END;
  if (LLVMGetNumArgOperands(call) != first + count) return false;
  for (unsigned i = first; i < first + count; i++)
    if (ir_constant_operand(call, i) < least || ir_constant_operand(call, i) >= end) return false;
  return true;
}

static const char *check_convert(LLVMValueRef call) {
  Shape to = shape_of(call), from = shape_of(LLVMGetOperand(call, 0));
  bool to_bytes = has_width(to.element, 8);
  if (!has_formats(call, 1, to_bytes ? 1 : 0, false))
    return "it needs a format, 1 or 2, exactly if it gives i8";
  if (to.rows != from.rows || to.columns != from.columns) return "it must keep the shape";
  bool narrows =
      LLVMGetTypeKind(from.element) == LLVMFloatTypeKind && (to_bytes || type_is_factor(to.element));
  return narrows ? NULL : "it rounds float to half, bfloat or i8";
}

static const char *check_reduce(LLVMValueRef call) {
  Shape to = shape_of(call), from = shape_of(LLVMGetOperand(call, 1));
  if (to.element != from.element || to.rows != from.rows || to.columns != 1 || from.columns == 1)
    return "it turns each row into one element of the same type";
  LLVMTypeRef parameters[] = {to.element, to.element};
  return has_signature(LLVMGetOperand(call, 0), to.element, parameters, 2)
             ? NULL
             : "its function must combine two elements";
}

static const char *check_shares(LLVMValueRef call) {
  Shape to = shape_of(call), from = shape_of(LLVMGetOperand(call, 0));
  bool fits = to.element == from.element && LLVMGetTypeKind(to.element) == LLVMFloatTypeKind &&
              to.rows == from.rows && to.columns == 1 && (op_of(call) == OP_SHARE || from.columns == 1);
  return fits ? NULL : "it gives a float for each row of floats";
}

static Shape factor_shape(LLVMValueRef dot, unsigned factor) {
  Shape shape = shape_of(LLVMGetOperand(dot, factor));
  bool transposed = ir_constant_operand(dot, factor == DOT_A ? DOT_A_TRANSPOSED : DOT_B_TRANSPOSED);
  return transposed ? (Shape){shape.element, shape.columns, shape.rows} : shape;
}

static const char *check_dot(Kernel *k, LLVMValueRef dot) {
  Shape a = factor_shape(dot, DOT_A), b = factor_shape(dot, DOT_B), sum = shape_of(dot);
  bool of_bytes = has_width(a.element, 8), of_integers = of_bytes && has_width(sum.element, 32);
  if (LLVMTypeOf(dot) != LLVMTypeOf(LLVMGetOperand(dot, DOT_SUM)) ||
      (LLVMGetTypeKind(sum.element) != LLVMFloatTypeKind && !of_integers))
    return "it takes and gives a tile of floats, or of i32 if its factors are i8";
  if (a.element != b.element || !(of_bytes || type_is_factor(a.element) || a.element == sum.element))
    return "its factors must both be half, or both bfloat, or both i8, or both float";
  if (!has_formats(dot, DOT_A_FORMAT, of_bytes ? 2 : 0, of_integers))
    return of_integers ? "it needs two formats of integers, each 3 or 4"
                       : "it needs two formats, each 1 or 2, exactly if its factors are i8";
  if (!type_is_factor(a.element) &&
      (ir_constant_operand(dot, DOT_A_TRANSPOSED) || !ir_constant_operand(dot, DOT_B_TRANSPOSED)))
    return "the sum must run along the rows of both i8 factors, or both float ones";
  unsigned first = ir_number_attribute(k, dot, FIRST_TERM_ATTRIBUTE);
  if (ir_text_attribute(k, dot, FIRST_TERM_ATTRIBUTE) && first % a.columns == 0 &&
      first + a.columns <= b.rows)
    b.rows = a.columns;
  if (ir_text_attribute(k, dot, HALF_ATTRIBUTE) && ir_number_attribute(k, dot, HALF_ATTRIBUTE) < 2)
    b.columns /= 2;
  if (a.rows != sum.rows || b.columns != sum.columns || a.columns != b.rows || a.rows == 1)
    return "the shapes of its factors and its sum do not agree";
  if (sum.columns > MMA_MAX_COLUMNS) return "its sum has more than 256 columns";
  bool in_registers = value_kind(LLVMGetOperand(dot, DOT_A)) == KIND_TILE;
  if (ir_text_attribute(k, dot, RUN_ATTRIBUTE) &&
      (in_registers || !of_bytes || a.columns <= FP8_LONGEST_SUM ||
       ir_number_attribute(k, dot, RUN_ATTRIBUTE) > 1))
    return "only a long product of shared bytes has runs, and it has two";
  return in_registers && ir_constant_operand(dot, DOT_A_TRANSPOSED)
             ? "a factor in registers cannot be transposed"
             : NULL;
}

static const char *check_transpose(Kernel *k, LLVMValueRef call) {
  LLVMValueRef load = LLVMGetOperand(call, 0);
  Shape to = shape_of(call), from = shape_of(load);
  if (!has_width(from.element, 8) || to.element != from.element || to.rows != from.columns ||
      to.columns != from.rows)
    return "it swaps the sides of a tile of i8";
  bool by_tma = op_of(load) == OP_LOAD || op_of(load) == OP_MULTICAST;
  return by_tma && ir_users(k, load).count == 1 ? NULL : "it takes a load that has no other use";
}

static const char *check_put(Kernel *k, LLVMValueRef put) {
  LLVMValueRef aref = LLVMGetOperand(put, 0);
  Values tiles = ir_arguments(k, put, 1);
  if (LLVMTypeOf(aref) != aref_type(k, tiles, aref_depth(aref))) return "its tiles are not those of the aref";
  LIST_EACH (tile, tiles)
    if (!op_is_fill(tile) || ir_users(k, tile).count != 1)
      return "it takes loads and gathers that have no other use";
  return NULL;
}

static const char *check_runs_once(Kernel *k, LLVMValueRef call) {
  Cfg *cfg = cfg_analyse(k->function);
  LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
  bool once = !cfg_loop_of(cfg, block) && cfg_post_dominates(cfg, block, LLVMGetEntryBasicBlock(k->function));
  cfg_dispose(cfg);
  return once ? NULL : "it must be outside every loop and branch";
}

static const char *check_group(Kernel *k, LLVMValueRef group) {
  LLVMValueRef axis = op_find(k, OP_GRID);
  Values all = ir_instructions(k);
  unsigned i = 0;
  while (all.items[i] != group && all.items[i] != axis) i++;
  return axis && all.items[i] == group ? check_runs_once(k, group) : "it must come before the grid's axes";
}

static const char *check_grouped_axis(Kernel *k, LLVMValueRef axis) {
  Values axes = ops_in(k, OP_GRID);
  Map varying = ir_dependents(k, axis);
  LIST_EACH (other, axes)
    if (LLVMGetInstructionParent(other) != LLVMGetInstructionParent(axis) ||
        map_get(&varying, LLVMGetOperand(other, 0)))
      return "the axes must be in one block, and no extent may depend on one";
  return check_runs_once(k, axis);
}

static bool is_cluster_size(unsigned blocks) { return blocks == 2 || blocks == 4 || blocks == 8; }

static const char *check_meaning(Kernel *k, LLVMValueRef call, TileOp op) {
  LLVMValueRef first = LLVMGetOperand(call, 0);
  if (op_gathers_rows(call) || op_scatters_rows(call))
    return check_whole_rows(k, call, op == OP_GATHER ? call : LLVMGetOperand(call, 1));
  switch (op) {
  case OP_GROUP: return check_group(k, call);
  case OP_LAUNCH:
  case OP_GRID:
    if (op == OP_GRID && op_find(k, OP_GROUP)) return check_grouped_axis(k, call);
    if (LLVMGetInstructionParent(call) != LLVMGetEntryBasicBlock(k->function))
      return "it must be in the entry block";
    return check_known_at_launch(k, call, 0);
  case OP_CLUSTER:
    if (!is_cluster_size(ir_constant_operand(call, 1))) return "a cluster has at most 2, 4 or 8 blocks";
    return check_known_at_launch(k, call, 0);
  case OP_WORKSPACE:
    if (!takes_workspace(k->function)) return "the function has no parameter marked \"tawa-workspace\"";
    return check_known_at_launch(k, call, 0);
  case OP_REQUIRE: return check_known_at_launch(k, call, 0);
  case OP_STRETCH:
    return ir_constant_operand(call, 0) < STRETCH_FIELDS ? check_known_at_launch(k, call, 1)
                                                         : "it has no such field";
  case OP_PARK:
  case OP_COLLECT:
    return ir_bytes(shape_of(first).element) == 4 && shape_of(first).rows > 1 &&
                   shape_of(first).columns > 1 && (op == OP_PARK || LLVMTypeOf(call) == LLVMTypeOf(first))
               ? NULL
               : "it takes a whole tile of 32-bit sums";
  case OP_TENSOR_MAP: return check_known_at_launch(k, call, 1);
  case OP_VIEW:
    if (LLVMGetNumArgOperands(call) != 1 + 2 * view_rank(call))
      return "it needs an extent and a stride a dimension";
    return check_known_at_launch(k, call, 0);
  case OP_MULTICAST:
    if (view_is_endless(k, first)) return "its view may not have an endless dimension";
    return op_find(k, OP_CLUSTER) ? check_access(call, shape_of(call), 1) : "it needs a cluster";
  case OP_LOAD: return check_access(call, shape_of(call), 1);
  case OP_STORE: return check_access(call, shape_of(LLVMGetOperand(call, 1)), 2);
  case OP_STORE_PANEL: return check_access(call, shape_of(LLVMGetOperand(call, 1)), 3);
  case OP_UPDATE: return check_update(k, call);
  case OP_READ: return check_read(call);
  case OP_TRIM:
    return LLVMTypeOf(first) == LLVMTypeOf(call) && shape_of(call).columns > 1 &&
                   (type_is_factor(shape_of(call).element) || ir_bytes(shape_of(call).element) == 4)
               ? NULL
               : "it takes and gives a tile with columns, of 16 or 32 bits";
  case OP_JOIN:
  case OP_INTERLEAVE: return check_pairing(call);
  case OP_HALF:
    return is_twice_as_wide(shape_of(first), shape_of(call)) ? NULL : "it gives half of a tile's columns";
  case OP_GATHER:
  case OP_MAP: return check_elementwise(k, call, shape_of(call), shape_of(call).element);
  case OP_SCATTER: return check_elementwise(k, call, shape_of(LLVMGetOperand(call, 1)), ir_void(k));
  case OP_SPLAT:
    return LLVMTypeOf(first) == shape_of(call).element ? NULL : "it must give its operand's type";
  case OP_CONVERT: return check_convert(call);
  case OP_TRANSPOSE: return check_transpose(k, call);
  case OP_REDUCE: return check_reduce(call);
  case OP_COPY:
    return LLVMTypeOf(first) == LLVMTypeOf(call) && shape_of(call).columns > 1 &&
                   type_is_factor(shape_of(call).element)
               ? NULL
               : "it takes and gives a tile with columns, of 16-bit floats";
  case OP_ANY:
    return shape_of(first).columns == 1 && has_width(shape_of(first).element, 1)
               ? NULL
               : "it takes an i1 for each row";
  case OP_SHARE:
  case OP_TOTAL: return check_shares(call);
  case OP_DOT:
  case OP_DOT_START: return check_dot(k, call);
  case OP_DOT_RESULT:
    return LLVMTypeOf(first) == LLVMTypeOf(call) && ir_bytes(shape_of(call).element) == 4 &&
                   shape_of(call).rows > 1
               ? NULL
               : "it takes and gives a tile of floats";
  case OP_AREF_PUT: return check_put(k, call);
  case OP_AREF_GET:
  case OP_AREF_OLDEST:
    return LLVMTypeOf(call) == aref_slot_type(k, first) ? NULL : "it must give the aref's tiles";
  default: return NULL;
  }
}

static bool is_special(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMTargetExtTypeKind || op_lends(value);
}

static const char *check_ordinary(LLVMValueRef instruction) {
  bool is_phi = LLVMIsAPHINode(instruction) != NULL, special = is_special(instruction);
  if (LLVMIsAExtractValueInst(instruction) && op_lends(LLVMGetOperand(instruction, 0))) return NULL;
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    special = special || is_special(operand);
    if (special && !(is_phi && matches('t', operand)))
      return "only tile operations, and phis of tiles in registers, may use or give these types";
  }
  return NULL;
}

static const char *check_types(Kernel *k, LLVMValueRef instruction) {
  if (!op_is_claimed(instruction)) return check_ordinary(instruction);
  TileOp op = op_of(instruction);
  return op ? check_signature(k, instruction, op_info(op)) : "there is no such operation";
}

static const char *check_rows(Kernel *k, LLVMValueRef tile, unsigned usual_rows, unsigned consumers) {
  unsigned rows = shape_of(tile).rows;
  if (rows != 1 && rows != usual_rows) return "all tiles in registers must have the same rows, or one";
  if (rows == 1 || rows % (MMA_ROWS * consumers) == 0) return NULL;
  return arena_printf(k->arena, "%u rows do not make %u consumers a multiple of %d each", rows, consumers,
                      MMA_ROWS);
}

static bool report(Kernel *k, LLVMValueRef instruction, const char *fault) {
  if (!fault) return false;
  char *text = LLVMPrintValueToString(instruction);
  kernel_error(k, instruction, "invalid tile IR: %s: %s", fault, text + strspn(text, " "));
  LLVMDisposeMessage(text);
  return true;
}

bool tile_verify(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (report(k, instruction, check_types(k, instruction))) return false;
  unsigned rows = kernel_rows(k), consumers = consumer_count(k);
  LIST_EACH (instruction, all) {
    if (op_of(instruction) && report(k, instruction, check_meaning(k, instruction, op_of(instruction))))
      return false;
    if (value_kind(instruction) == KIND_TILE &&
        report(k, instruction, check_rows(k, instruction, rows, consumers)))
      return false;
  }
  Protocol protocol = protocol_trace(k);
  return !report(k, protocol.culprit, protocol.fault);
}
