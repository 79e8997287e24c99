// Loads, stores, fills and copies, taken apart into aligned accesses to one array each.
#include "passes/raise/scatter.h"

typedef struct Target {
  Array *array;
  Expr *offset, *condition;
} Target;
typedef LIST(Target) Targets;

enum { MAX_TARGETS = 16 };

static Expr *choose_rule(void *context, Expr *e) {
  Expr *const *known = (Expr *const *)context; // a condition and its negation
  if (e->kind == EXPR_LOAD) return e;
  if (e->kind != EXPR_SELECT) return NULL;
  if (e->operands[SELECT_CONDITION] == known[0]) return e->operands[SELECT_THEN];
  return e->operands[SELECT_CONDITION] == known[1] ? e->operands[SELECT_OTHERWISE] : NULL;
}

static void add_targets(Raiser *r, Targets *targets, Value pointer, Expr *condition) {
  Graph *g = r->g;
  if (targets->count > MAX_TARGETS) return;
  if (pointer.array->kind != EXPR_SELECT) {
    // C never gets to use a null pointer.
    if (pointer.array->kind == EXPR_ARGUMENT)
      LIST_PUSH(r->arena, *targets, (Target){array_of(r, pointer.array), pointer.expr, condition});
    return;
  }
  Expr *choice = pointer.array->operands[SELECT_CONDITION];
  for (unsigned arm = SELECT_THEN; arm <= SELECT_OTHERWISE; arm++, choice = expr_not(g, choice)) {
    Expr *offset =
        expr_rewrite(g, pointer.expr, choose_rule, (void *)(Expr *[]){choice, expr_not(g, choice)});
    add_targets(r, targets, (Value){pointer.array->operands[arm], offset}, expr_and(g, condition, choice));
  }
}

// The arrays that a pointer may point into, each with its offset as an index.
static Targets targets_of(Raiser *r, LLVMValueRef pointer, Expr *guard) {
  Targets targets = {0};
  add_targets(r, &targets, value_of(r, pointer), expr_bool(r->g, true));
  if (targets.count > MAX_TARGETS)
    kernel_error(r->k, r->source,
                 "this pointer may point into more than %d arrays; use one array and an offset", MAX_TARGETS);
  for (unsigned i = 0; i < targets.count; i++) {
    Target *target = &targets.items[i];
    Expr *offset = index_of(r, target->offset, true, expr_and(r->g, guard, target->condition), true);
    target->offset = range_simplify(r->g, r->scope->facts, offset);
  }
  return targets;
}

static LLVMTypeRef integer_of_size(Raiser *r, int64_t bytes) {
  return LLVMIntTypeInContext(r->k->context, 8 * bytes);
}

// What a first look at a loop can know of memory: only what that loop leaves alone.
static Expr *scout_element(Raiser *r, Array *array, Expr *load) {
  Scope *outermost = r->scope;
  while (outermost->parent->is_scouting) outermost = outermost->parent;
  bool is_born_within =
      array->is_local && cfg_loop_contains(outermost->loop, LLVMGetInstructionParent(array->base->value));
  if (!array->writers.count ||
      (expr_integer_width(load) && !is_born_within && !loop_writes(outermost->loop, array)))
    return read_memory(r, outermost->parent, r->scope->facts, load);
  return failure(r, load->type, r->scope->facts, r->source,
                 "this reads %s in the test of a loop that writes it; read it in the body", array->name);
}

static Expr *read_targets(Raiser *r, Targets targets, LLVMTypeRef type, Expr *displacement, Expr *facts,
                          Expr *guard) {
  Graph *g = r->g;
  Expr *value = expr_undefined(g, type);
  LIST_EACH (target, targets) {
    Expr *load = expr_load(g, type, target.array->base, index_add(g, target.offset, displacement),
                           expr_and(g, guard, target.condition));
    if (load->kind != EXPR_LOAD) continue;
    Expr *element =
        r->scope->is_scouting ? scout_element(r, target.array, load) : read_memory(r, r->scope, facts, load);
    value = expr_select(g, target.condition, element, value);
    if (element == load && facts == r->scope->facts && !r->scope->is_scouting)
      LIST_PUSH(r->arena, r->scope->loads, load);
  }
  return value;
}

static void write_targets(Raiser *r, Targets targets, Store store) {
  LIST_EACH (target, targets) {
    Store own = store;
    own.array = target.array->base;
    own.offset = index_add(r->g, target.offset, store.offset);
    own.guard = expr_and(r->g, store.guard, target.condition);
    own.source = r->source;
    write_memory(r, r->scope,
                 updating_scope(r->scope, target.array) ? as_update(r, own) : (Write){.store = own});
  }
}

// The largest aligned piece of an access.
static int64_t piece_size(Raiser *r, LLVMValueRef access, LLVMTypeRef type) {
  int64_t size = size_of(r, type), alignment = LLVMGetAlignment(access);
  return greatest_common_divisor(size, alignment);
}

Expr *evaluate_load(Raiser *r, LLVMValueRef load, Expr *guard) {
  Graph *g = r->g;
  LLVMTypeRef type = LLVMTypeOf(load);
  Targets targets = targets_of(r, LLVMGetOperand(load, 0), guard);
  int64_t size = size_of(r, type), piece = piece_size(r, load, type);
  if (piece == size) return read_targets(r, targets, type, index_constant(g, 0), r->scope->facts, guard);
  LLVMTypeRef whole = integer_of_size(r, size);
  Expr *bits = expr_zero(g, whole);
  for (int64_t at = 0; at < size; at += piece) {
    Expr *part =
        read_targets(r, targets, integer_of_size(r, piece), index_constant(g, at), r->scope->facts, guard);
    part = expr_binary(g, LLVMShl, expr_unary(g, LLVMZExt, part, whole),
                       expr_constant(g, LLVMConstInt(whole, 8 * at, false)));
    bits = expr_binary(g, LLVMOr, bits, part);
  }
  return expr_unary(g, LLVMBitCast, bits, type);
}

void evaluate_store(Raiser *r, LLVMValueRef store, Expr *guard) {
  Graph *g = r->g;
  if (r->scope->is_scouting) return;
  Expr *value = value_of(r, LLVMGetOperand(store, 0)).expr;
  Targets targets = targets_of(r, LLVMGetOperand(store, 1), guard);
  int64_t size = size_of(r, value->type), piece = piece_size(r, store, value->type);
  for (int64_t at = 0; at < size; at += piece) {
    Expr *part = value;
    if (piece < size) {
      part = expr_unary(g, LLVMBitCast, value, integer_of_size(r, size));
      part = expr_binary(g, LLVMLShr, part, expr_constant(g, LLVMConstInt(part->type, 8 * at, false)));
      part = expr_unary(g, LLVMTrunc, part, integer_of_size(r, piece));
    }
    write_targets(r, targets, (Store){.guard = guard, .offset = index_constant(g, at), .value = part});
  }
}

static bool is_multiple(Raiser *r, Expr *bytes, int64_t size) {
  return index_exact_quotient(r->g, bytes, index_constant(r->g, size));
}

// An array that is used as some type is aligned for it. Where the call does not say, one that is only copied
// is taken to hold `element`, and the runtime checks that.
static int64_t alignment_of(Raiser *r, LLVMValueRef call, unsigned operand, Targets targets,
                            LLVMTypeRef element) {
  LLVMAttributeRef align = LLVMGetCallSiteEnumAttribute(call, operand + 1, attribute_kind("align"));
  int64_t stated = align ? (int64_t)LLVMGetEnumAttributeValue(align) : 1, least = sizeof(int64_t);
  int64_t usual = !align && element ? size_of(r, element) : 1;
  LIST_EACH (target, targets) {
    int64_t own = target.array->element ? size_of(r, target.array->element) : usual;
    if (own < stated) own = stated;
    while (!is_multiple(r, target.offset, own)) own /= 2;
    least = greatest_common_divisor(least, own);
  }
  return least;
}

// The arrays' own element where the bytes come in whole ones, so that other accesses meet it one to one.
static LLVMTypeRef unit_of_transfer(Raiser *r, LLVMValueRef call, Targets to, Targets from, Expr *bytes) {
  LLVMTypeRef element = NULL;
  LIST_EACH (target, to)
    if (!element) element = target.array->element;
  LIST_EACH (target, from)
    if (!element) element = target.array->element;
  int64_t size =
      greatest_common_divisor(alignment_of(r, call, 0, to, element), alignment_of(r, call, 1, from, element));
  size = greatest_common_divisor(size, element ? size_of(r, element) : 4);
  while (!is_multiple(r, bytes, size)) size /= 2;
  return element && size_of(r, element) == size ? element : integer_of_size(r, size);
}

static Expr *repeat_byte(Raiser *r, Expr *byte, LLVMTypeRef type) {
  Graph *g = r->g;
  LLVMTypeRef whole = integer_of_size(r, size_of(r, type));
  byte = expr_unary(g, LLVMZExt, expr_unary(g, LLVMTrunc, byte, integer_of_size(r, 1)), whole);
  Expr *ones = expr_unary(g, LLVMTrunc, index_constant(g, 0x0101010101010101), whole);
  return expr_unary(g, LLVMBitCast, expr_binary(g, LLVMMul, byte, ones), type);
}

void evaluate_fill_or_copy(Raiser *r, LLVMValueRef call, Expr *guard) {
  Graph *g = r->g;
  if (r->scope->is_scouting) return;
  bool copies = call_kind(call) == CALL_COPY;
  Targets to = targets_of(r, LLVMGetOperand(call, 0), guard), from = {0};
  if (copies) from = targets_of(r, LLVMGetOperand(call, 1), guard);

  Expr *bytes = index_of(r, value_of(r, LLVMGetOperand(call, 2)).expr, false, guard, true);
  LLVMTypeRef type = unit_of_transfer(r, call, to, from, bytes);
  Expr *size = index_constant(g, size_of(r, type));
  Expr *variable = expr_fresh_variable(g, index_constant(g, 0), index_whole_part(g, bytes, size));
  Store store =
      with_outer_variable(r, (Store){.guard = guard, .offset = index_mul(g, variable, size)}, variable);
  Expr *facts = expr_and(g, r->scope->facts, store_ranges(r, &store));
  store.value = copies ? read_targets(r, from, type, store.offset, facts, guard)
                       : repeat_byte(r, value_of(r, LLVMGetOperand(call, 1)).expr, type);
  // A copy of a whole matrix of sums has its rows and columns.
  if (store.value->bound.count) store = split_at_divisions(r, r->scope->facts, store, 0);
  write_targets(r, to, store);
}
