#include "passes/tile/types.h"

#include "intrinsics/target.h"
#include "passes/plan/launch.h"

#include <string.h>

enum { MAX_SIDE = 1024, MAX_DEPTH = 16 };

static const char *const names[] = {[KIND_TILE] = "tawa.tile",
                                    [KIND_SHARED] = "tawa.shared",
                                    [KIND_VIEW] = "tawa.view",
                                    [KIND_AREF] = "tawa.aref"};

TileKind type_kind(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) != LLVMTargetExtTypeKind) return KIND_OTHER;
  for (TileKind kind = KIND_TILE; kind <= KIND_AREF; kind++)
    if (!strcmp(LLVMGetTargetExtTypeName(type), names[kind])) return kind;
  return KIND_OTHER;
}

TileKind value_kind(LLVMValueRef value) { return type_kind(LLVMTypeOf(value)); }

static bool is_element(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind) return LLVMGetIntTypeWidth(type) <= 64;
  return type_is_factor(type) || LLVMGetTypeKind(type) == LLVMFloatTypeKind ||
         LLVMGetTypeKind(type) == LLVMDoubleTypeKind;
}

bool type_is_scalar(LLVMTypeRef type) {
  return is_element(type) || LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

bool type_is_factor(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMHalfTypeKind || LLVMGetTypeKind(type) == LLVMBFloatTypeKind;
}

static bool is_side(unsigned length, unsigned unit) {
  return length && length <= MAX_SIDE && length % unit == 0;
}

static bool is_well_shaped(TileKind kind, Shape shape) {
  if (kind == KIND_SHARED)
    return is_side(shape.rows, 16) && is_side(shape.columns, 16) && shape_has_panels(shape);
  return (shape.rows == 1 || is_side(shape.rows, MMA_ROWS)) &&
         (shape.columns == 1 || is_side(shape.columns, 16));
}

bool type_is_well_formed(LLVMTypeRef type) {
  TileKind kind = type_kind(type);
  if (kind == KIND_OTHER) return LLVMGetTypeKind(type) != LLVMTargetExtTypeKind;
  unsigned types = LLVMGetTargetExtTypeNumTypeParams(type), numbers = LLVMGetTargetExtTypeNumIntParams(type);
  if (!types || numbers != (kind == KIND_VIEW || kind == KIND_AREF ? 1 : 2)) return false;
  unsigned first = LLVMGetTargetExtTypeIntParam(type, 0);
  if (kind == KIND_AREF) {
    for (unsigned i = 0; i < types; i++) {
      LLVMTypeRef tile = LLVMGetTargetExtTypeTypeParam(type, i);
      if (type_kind(tile) != KIND_SHARED || !type_is_well_formed(tile)) return false;
    }
    return first >= 1 && first <= MAX_DEPTH;
  }
  if (types != 1 || !is_element(LLVMGetTargetExtTypeTypeParam(type, 0))) return false;
  return kind == KIND_VIEW ? first >= 2 && first <= TENSOR_MAP_MAX_RANK
                           : is_well_shaped(kind, type_shape(type));
}

static const char *mangle_extension(Kernel *k, LLVMTypeRef type) {
  const char *text = strchr(LLVMGetTargetExtTypeName(type), '.') + 1;
  for (unsigned i = 0; i < LLVMGetTargetExtTypeNumIntParams(type); i++)
    text = arena_printf(k->arena, "%s%s%u", text, i ? "x" : "", LLVMGetTargetExtTypeIntParam(type, i));
  for (unsigned i = 0; i < LLVMGetTargetExtTypeNumTypeParams(type); i++)
    text = arena_printf(k->arena, "%s_%s", text, type_mangle(k, LLVMGetTargetExtTypeTypeParam(type, i)));
  return text;
}

const char *type_mangle(Kernel *k, LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMTargetExtTypeKind: return mangle_extension(k, type);
  case LLVMIntegerTypeKind: return arena_printf(k->arena, "i%u", LLVMGetIntTypeWidth(type));
  case LLVMPointerTypeKind: return arena_printf(k->arena, "p%u", LLVMGetPointerAddressSpace(type));
  case LLVMBFloatTypeKind: return "bf16";
  default: return arena_printf(k->arena, "f%u", 8 * ir_bytes(type));
  }
}

LLVMTypeRef tile_type(Kernel *k, TileKind kind, Shape shape) {
  unsigned sides[] = {shape.rows, shape.columns};
  return LLVMTargetExtTypeInContext(k->context, names[kind], &shape.element, 1, sides, 2);
}

Shape type_shape(LLVMTypeRef type) {
  return (Shape){LLVMGetTargetExtTypeTypeParam(type, 0), LLVMGetTargetExtTypeIntParam(type, 0),
                 LLVMGetTargetExtTypeIntParam(type, 1)};
}

Shape shape_of(LLVMValueRef tile) { return type_shape(LLVMTypeOf(tile)); }
bool shape_has_panels(Shape shape) {
  bool is_flag =
      LLVMGetTypeKind(shape.element) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(shape.element) < 8;
  return !is_flag && shape.columns * ir_bytes(shape.element) % MMA_STEP_BYTES == 0;
}

unsigned shape_bytes(Shape shape) { return shape.rows * shape.columns * ir_bytes(shape.element); }

LLVMTypeRef view_type(Kernel *k, LLVMTypeRef element, unsigned rank) {
  return LLVMTargetExtTypeInContext(k->context, names[KIND_VIEW], &element, 1, &rank, 1);
}

LLVMTypeRef view_element(LLVMValueRef view) { return LLVMGetTargetExtTypeTypeParam(LLVMTypeOf(view), 0); }
unsigned view_rank(LLVMValueRef view) { return LLVMGetTargetExtTypeIntParam(LLVMTypeOf(view), 0); }

LLVMTypeRef aref_type(Kernel *k, Values tiles, unsigned depth) {
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, tiles.count);
  for (unsigned i = 0; i < tiles.count; i++) types[i] = LLVMTypeOf(tiles.items[i]);
  return LLVMTargetExtTypeInContext(k->context, names[KIND_AREF], types, tiles.count, &depth, 1);
}

unsigned aref_depth(LLVMValueRef aref) { return LLVMGetTargetExtTypeIntParam(LLVMTypeOf(aref), 0); }
unsigned aref_tile_count(LLVMValueRef aref) { return LLVMGetTargetExtTypeNumTypeParams(LLVMTypeOf(aref)); }

LLVMTypeRef aref_tile_type(LLVMValueRef aref, unsigned index) {
  return LLVMGetTargetExtTypeTypeParam(LLVMTypeOf(aref), index);
}

LLVMTypeRef aref_slot_type(Kernel *k, LLVMValueRef aref) {
  unsigned count = aref_tile_count(aref);
  LLVMTypeRef *types = ARENA_NEW(k->arena, LLVMTypeRef, count);
  for (unsigned i = 0; i < count; i++) types[i] = aref_tile_type(aref, i);
  return LLVMStructTypeInContext(k->context, types, count, false);
}
