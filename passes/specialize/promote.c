// tawa-promote: keeps long sums out of the short accumulator that the tensor cores have for 8-bit floats.
// Needs:  products that are waited for in the step that starts them.
// Leaves: unless the kernel has precision(fast), every product of 8-bit floats starts from zero, and a map
//         adds it to the sum that it had continued. If that sum's rows were scaled first, the same FMA does
//         it. A sum too wide for two accumulators goes half at a time, and a long product from zero is
//         the sum of two runs.
#include "passes/specialize/specialize.h"

#include "passes/tile/budget.h"

// A tile as `sum * factor`, with one factor a row.
typedef struct Scaled {
  LLVMValueRef sum, factor;
} Scaled;

typedef struct Promoter {
  Kernel *k;
  Map scalings; // from a tile that need not be computed, or a phi of such, to its Scaled
} Promoter;

static LLVMValueRef adder(Kernel *k) {
  LLVMTypeRef real = LLVMFloatTypeInContext(k->context);
  LLVMValueRef f = op_open_function(k, "promote", real, (LLVMTypeRef[]){real, real, real}, 3);
  LLVMBuildRet(k->builder, ir_intrinsic(k, "llvm.fma", real,
                                        VALUES(LLVMGetParam(f, 2), LLVMGetParam(f, 3), LLVMGetParam(f, 4))));
  return f;
}

// One in the rows that the update leaves alone.
static LLVMValueRef factor_where(Kernel *k, LLVMValueRef update, LLVMValueRef factor) {
  LLVMTypeRef real = shape_of(factor).element;
  LLVMValueRef f = op_open_function(k, "factor", real, (LLVMTypeRef[]){ir_int(k, 1), real}, 2),
               one = LLVMConstReal(real, 1);
  LLVMBuildRet(k->builder, ir_select(k, LLVMGetParam(f, 2), LLVMGetParam(f, 3), one));
  ir_before(k, update);
  return op_build(k, OP_MAP, LLVMTypeOf(factor), VALUES(f, LLVMGetOperand(update, 1), factor));
}

static LLVMValueRef splat(Kernel *k, LLVMTypeRef type, double value) {
  return op_build(k, OP_SPLAT, type, VALUES(LLVMConstReal(type_shape(type).element, value)));
}

static LLVMTypeRef factor_type(Kernel *k, LLVMValueRef tile) {
  return tile_type(k, KIND_TILE, (Shape){shape_of(tile).element, shape_of(tile).rows, 1});
}

static void note(Promoter *p, LLVMValueRef tile, Scaled scaled) {
  Scaled *kept = ARENA_NEW(p->k->arena, Scaled, 1);
  *kept = scaled;
  map_put(p->k->arena, &p->scalings, tile, kept);
}

// Whether the tile is needed only as the sum that promoted products continue.
static bool is_only_continued(Kernel *k, LLVMValueRef tile, Map *seen) {
  map_put(k->arena, seen, tile, tile);
  Values users = ir_users(k, tile);
  LIST_EACH (user, users)
    if (LLVMIsAPHINode(user) ? !map_get(seen, user) && !is_only_continued(k, user, seen)
                             : !op_is_dot(user) || !is_promoted(k, user))
      return false;
  return true;
}

// The multiplication that a map gives, or an update where its condition holds; or null.
static LLVMValueRef multiplication_of(LLVMValueRef map) {
  LLVMValueRef result = op_function_result(map);
  if (result && op_of(map) == OP_UPDATE) {
    bool selects =
        LLVMIsASelectInst(result) && op_operand_for(map, LLVMGetOperand(result, 0)) == LLVMGetOperand(map, 1);
    result = selects ? LLVMIsAInstruction(LLVMGetOperand(result, 1)) : NULL;
  }
  return result && LLVMGetInstructionOpcode(result) == LLVMFMul ? result : NULL;
}

static void note_if_scaling(Promoter *p, LLVMValueRef map) {
  Kernel *k = p->k;
  bool updates = op_of(map) == OP_UPDATE;
  LLVMValueRef product = multiplication_of(map);
  for (unsigned i = 0; i < 2 && product && is_only_continued(k, map, &(Map){0}); i++) {
    LLVMValueRef sum = op_operand_for(map, LLVMGetOperand(product, i));
    LLVMValueRef factor = op_operand_for(map, LLVMGetOperand(product, !i));
    if (sum && factor && LLVMTypeOf(sum) == LLVMTypeOf(map) && LLVMTypeOf(factor) == factor_type(k, map) &&
        (!updates || sum == LLVMGetOperand(map, 2)))
      note(p, map, (Scaled){sum, updates ? factor_where(k, map, factor) : factor});
  }
}

static bool may_be_scaled(const Promoter *p, LLVMValueRef tile, Map *seen) {
  if (map_get(&p->scalings, tile)) return true;
  if (!LLVMIsAPHINode(tile) || map_get(seen, tile)) return false;
  map_put(p->k->arena, seen, tile, tile);
  for (unsigned edge = 0; edge < LLVMCountIncoming(tile); edge++)
    if (may_be_scaled(p, LLVMGetIncomingValue(tile, edge), seen)) return true;
  return false;
}

// A factor of one goes in front of `point`. In a coarse pipeline, the scaling is behind phis.
static Scaled unscale(Promoter *p, LLVMValueRef tile, LLVMValueRef point) {
  Kernel *k = p->k;
  if (map_get(&p->scalings, tile)) return *(const Scaled *)map_get(&p->scalings, tile);
  ir_before(k, point);
  if (!may_be_scaled(p, tile, &(Map){0})) return (Scaled){tile, splat(k, factor_type(k, tile), 1)};
  ir_before(k, tile);
  Scaled phis = {LLVMBuildPhi(k->builder, LLVMTypeOf(tile), ""), NULL};
  phis.factor = LLVMBuildPhi(k->builder, factor_type(k, tile), "");
  note(p, tile, phis);
  for (unsigned edge = 0; edge < LLVMCountIncoming(tile); edge++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(tile, edge);
    Scaled incoming = unscale(p, LLVMGetIncomingValue(tile, edge), LLVMGetBasicBlockTerminator(from));
    LLVMAddIncoming(phis.sum, &incoming.sum, &from, 1);
    LLVMAddIncoming(phis.factor, &incoming.factor, &from, 1);
  }
  return phis;
}

// A slot is released first, so that the producer need not wait for the sum.
static void after_releases(Kernel *k, LLVMValueRef product) {
  while (op_of(LLVMGetNextInstruction(product)) == OP_AREF_CONSUMED)
    product = LLVMGetNextInstruction(product);
  ir_after(k, product);
}

static void promote_product(Kernel *k, LLVMValueRef dot, LLVMValueRef add, LLVMValueRef factor) {
  LLVMValueRef so_far = LLVMGetOperand(dot, DOT_SUM);
  ir_before(k, dot);
  LLVMSetOperand(dot, DOT_SUM, splat(k, LLVMTypeOf(dot), 0));
  LLVMValueRef result = op_of(dot) == OP_DOT ? dot : ir_users(k, dot).items[0];
  after_releases(k, result);
  LLVMValueRef total = op_build(k, OP_MAP, LLVMTypeOf(dot), VALUES(add, so_far, factor, so_far));
  LLVMReplaceAllUsesWith(result, total);
  LLVMSetOperand(total, 3, result);
}

// Gives the two products, which continue a half of the sum each.
static Values halve(Kernel *k, LLVMValueRef dot) {
  Shape shape = shape_of(dot);
  shape.columns /= 2;
  LLVMTypeRef type = tile_type(k, KIND_TILE, shape);
  Values operands = ir_arguments(k, dot, 0), halves = {0};
  ir_before(k, dot);
  for (unsigned i = 0; i < 2; i++)
    LIST_PUSH(k->arena, halves, op_build(k, OP_HALF, type, VALUES(operands.items[DOT_SUM], ir_i1(k, i))));
  LIST_EACH (half, halves) {
    operands.items[DOT_SUM] = half;
    halves.items[at_half] = op_build(k, OP_DOT, type, operands.items, operands.count);
    ir_set_number_attribute(k, halves.items[at_half], HALF_ATTRIBUTE, at_half);
  }
  after_releases(k, dot);
  ir_replace(dot, op_build(k, OP_JOIN, LLVMTypeOf(dot), halves.items, halves.count));
  return halves;
}

static void add_two_runs(Kernel *k, LLVMValueRef dot, LLVMValueRef add) {
  Values operands = ir_arguments(k, dot, 0);
  LLVMValueRef runs[2];
  ir_before(k, dot);
  for (unsigned i = 0; i < COUNT_OF(runs); i++) {
    runs[i] = op_build(k, OP_DOT_START, LLVMTypeOf(dot), operands.items, operands.count);
    ir_set_number_attribute(k, runs[i], RUN_ATTRIBUTE, i);
  }
  op_build(k, OP_DOT_WAIT, ir_void(k), VALUES(ir_i32(k, 0)));
  for (unsigned i = 0; i < COUNT_OF(runs); i++)
    runs[i] = op_build(k, OP_DOT_RESULT, LLVMTypeOf(dot), &runs[i], 1);
  after_releases(k, dot);
  ir_replace(dot, op_build(k, OP_MAP, LLVMTypeOf(dot),
                           VALUES(add, runs[0], splat(k, factor_type(k, dot), 1), runs[1])));
}

static bool is_awaited_alone(Kernel *k, LLVMValueRef dot) {
  Values users = ir_users(k, dot);
  return op_of(dot) == OP_DOT || (users.count == 1 && op_of(users.items[0]) == OP_DOT_RESULT &&
                                  op_of(LLVMGetOperand(dot, DOT_SUM)) != OP_DOT_START);
}

static bool is_due(Kernel *k, LLVMValueRef dot) {
  if (is_long_for_fp8(k, dot) && !can_take_two_runs(dot))
    kernel_error(
        k, dot,
        "the tensor cores would add up %u products of 8-bit floats in their short accumulator; take at "
        "most %d in a step, or allow it with precision(fast)",
        dot_length(dot), FP8_LONGEST_SUM);
  return !k->failed && is_promoted(k, dot) &&
         ops_expect(k, is_awaited_alone(k, dot), "tawa-promote", "before tawa-pipeline-mma");
}

bool promote(Kernel *k) {
  Values all = k->clauses.fast ? (Values){0} : ir_instructions(k), dots = {0}, factors = {0};
  LIST_EACH (dot, all)
    if (!k->failed && op_is_dot(dot) && dot_format(dot, DOT_A) && is_due(k, dot))
      LIST_PUSH(k->arena, dots, dot);
  if (!dots.count || k->failed) return false;
  Promoter p = {k, {0}};
  LIST_EACH (map, all)
    if (op_of(map) == OP_MAP || op_of(map) == OP_UPDATE) note_if_scaling(&p, map);
  LIST_EACH (dot, dots) {
    Scaled so_far = unscale(&p, LLVMGetOperand(dot, DOT_SUM), dot);
    LLVMSetOperand(dot, DOT_SUM, so_far.sum);
    LIST_PUSH(k->arena, factors, so_far.factor);
  }
  LLVMValueRef add = adder(k);
  LIST_EACH (dot, dots) {
    if (is_long_for_fp8(k, dot)) {
      add_two_runs(k, dot, add);
      continue;
    }
    Values parts = is_promoted_in_halves(k, dot) ? halve(k, dot) : (Values){&dot, 1, 1};
    LIST_EACH (part, parts) promote_product(k, part, add, factors.items[at_dot]);
  }
  ops_remove_dead(k);
  return true;
}
