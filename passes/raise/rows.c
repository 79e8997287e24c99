// Iterations that each keep to rows of their own, as those of b do in `cache[b][at[b]][d]`. What follows a
// row's subscript stays within the row: by a proof, or because C allows no more of an array of arrays.
#include "passes/raise/scatter.h"

// The bytes of what an address points to, where that is an array. Else null.
static Expr *size_pointed_to(Raiser *r, LLVMValueRef gep) {
  Graph *g = r->g;
  LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
  for (int i = 2; i < LLVMGetNumOperands(gep); i++) {
    if (LLVMGetTypeKind(type) != LLVMArrayTypeKind) return NULL;
    type = LLVMGetElementType(type);
  }
  Expr *size = index_constant(g, (int64_t)LLVMABISizeOfType(r->layout, type));
  // Clang multiplies the subscript of a VLA by its length. The user's own products have names.
  LLVMValueRef product = LLVMGetOperand(gep, 1);
  if (LLVMGetNumOperands(gep) == 2 && LLVMGetInstructionOpcode(product) == LLVMMul && !*value_name(product) &&
      has_prefix(gep, "arrayidx"))
    return index_mul(g, size, value_of(r, LLVMGetOperand(product, 1)).expr);
  return LLVMGetTypeKind(type) == LLVMArrayTypeKind ? size : NULL;
}

static Expr *start_of_row(Graph *g, Expr *offset, Expr *size) {
  return index_mul(g, index_whole_part(g, offset, size), size);
}

// The sizes of the rows that the access goes through, where the form of its offset shows their starts.
static ExprList declared_sizes(Raiser *r, LLVMValueRef access, bool writes) {
  ExprList sizes = {0};
  if (!access || (!LLVMIsACallInst(access) && !(writes ? LLVMIsAStoreInst : LLVMIsALoadInst)(access)))
    return sizes;
  LLVMValueRef pointer = LLVMGetOperand(access, LLVMIsACallInst(access) ? !writes : writes);
  if (!LLVMIsAGetElementPtrInst(pointer)) return sizes;
  // The access has made the launch conditions that it needs, under its own guard.
  unsigned conditions = r->formula->conditions.count;
  Expr *always = expr_bool(r->g, true), *offset = index_of(r, value_of(r, pointer).expr, true, always, true);
  while (LLVMIsAGetElementPtrInst(pointer = LLVMGetOperand(pointer, 0))) {
    Expr *size = size_pointed_to(r, pointer);
    if (!size || !expr_is_known_at_launch(size)) continue;
    size = index_of(r, size, true, always, true);
    if (start_of_row(r->g, offset, size) == index_of(r, value_of(r, pointer).expr, true, always, true))
      LIST_PUSH(r->arena, sizes, size);
  }
  r->formula->conditions.count = conditions;
  return sizes;
}

static Expr *lies_in(Raiser *r, Row row, Expr *offset, LLVMTypeRef type) {
  Expr *end = index_offset(r->g, index_add(r->g, row.start, row.size), 1 - size_of(r, type));
  return expr_in_range(r->g, offset, row.start, end);
}

static bool is_in_row(Raiser *r, Row row, Expr *offset, LLVMTypeRef type, ExprList declared, Expr *given) {
  return (exprs_contain(declared, row.size) && start_of_row(r->g, offset, row.size) == row.start) ||
         range_proves(r->g, given, lies_in(r, row, offset, type));
}

bool store_is_in_row(Raiser *r, Row row, const Store *store, Expr *facts) {
  return is_in_row(r, row, store->offset, store->value->type, declared_sizes(r, store->source, true),
                   expr_and(r->g, facts, store_domain(r, store)));
}

bool load_is_in_row(Raiser *r, Row row, Expr *load, Expr *given) {
  return is_in_row(r, row, load->operands[LOAD_OFFSET], load->type, declared_sizes(r, load->source, false),
                   given);
}

Expr *within_declared_rows(Raiser *r, const Store *store) {
  Expr *within = expr_bool(r->g, true);
  ExprList sizes = declared_sizes(r, store->source, true);
  LIST_EACH (size, sizes) {
    Row row = {start_of_row(r->g, store->offset, size), size};
    within = expr_and(r->g, within, lies_in(r, row, store->offset, store->value->type));
  }
  return within;
}

ExprList row_sizes(Summary *s, const Store *store) {
  ExprList sizes = declared_sizes(s->r, store->source, true);
  Expr *stride = index_whole_part(s->r->g, store->offset, s->loop->scope.variable);
  if (!expr_is_zero(stride) && expr_is_known_at_launch(stride) && !exprs_contain(sizes, stride))
    LIST_PUSH(s->r->arena, sizes, stride);
  return sizes;
}

// The rows' numbers are taken as the offsets of a store of bytes.
Row own_row(Summary *s, const Store *store, Expr *size) {
  Raiser *r = s->r;
  Graph *g = r->g;
  Store rows = {.array = store->array,
                .guard = expr_bool(g, true),
                .offset = index_whole_part(g, store->offset, size),
                .value = expr_zero(g, LLVMInt8TypeInContext(r->k->context))};
  LIST_PUSH(r->arena, rows.variables, s->loop->scope.variable);
  LIST_EACH (variable, store->variables) {
    if (expr_depends_on(rows.offset, variable)) LIST_PUSH(r->arena, rows.variables, variable);
  }
  LIST_EACH (variable, store->variables)
    if (!exprs_contain(rows.variables, variable) && store_depends_on(&rows, variable)) return (Row){0};
  if (has_dilated_taps(s, store) || !is_one_to_one(r, &rows, s->loop->scope.parent->facts)) return (Row){0};
  return (Row){index_mul(g, rows.offset, size), size};
}
