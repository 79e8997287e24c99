#include "plugin/host/slots.h"

#include "passes/raise/ir.h"
#include "runtime/plan/format.h"

#include <llvm-c/Target.h>
#include <string.h>

static LLVMTypeRef type_attribute(LLVMValueRef function, unsigned parameter, const char *name) {
  LLVMAttributeRef attribute = LLVMGetEnumAttributeAtIndex(function, parameter + 1, attribute_kind(name));
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

static bool fits_slot(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind: {
    unsigned bits = LLVMGetIntTypeWidth(type);
    return bits == 1 || bits == 8 || bits == 16 || bits == 32 || bits == 64;
  }
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMPointerTypeKind: return true;
  default: return false;
  }
}

// LLVM types a union as one of its members, whose padding may hold another's data.
static bool has_telling_fields(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind) return false;
  const char *name = LLVMGetStructName(type);
  return !name || strncmp(name, "union.", strlen("union.")) != 0 || !LLVMCountStructElementTypes(type) ||
         fits_slot(LLVMStructGetTypeAtIndex(type, 0));
}

// Clang names the address of a field after the field, and numbers the names of later ones.
static LLVMValueRef field_address(LLVMValueRef address, LLVMTypeRef type, unsigned field) {
  LLVMValueRef best = NULL;
  for (LLVMUseRef use = address ? LLVMGetFirstUse(address) : NULL; use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsAGetElementPtrInst(user) || LLVMGetGEPSourceElementType(user) != type ||
        LLVMGetNumOperands(user) != 3 || LLVMConstIntGetZExtValue(LLVMGetOperand(user, 2)) != field)
      continue;
    if (*value_name(user) && (!best || strlen(value_name(user)) < strlen(value_name(best)))) best = user;
  }
  return best;
}

static void add_parts(Kernel *k, Slots *slots, Slot whole, LLVMValueRef address) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(k->module);
  Slot part = whole;
  if (fits_slot(whole.type)) {
    LIST_PUSH(k->arena, *slots, whole);
  } else if (has_telling_fields(whole.type)) {
    for (unsigned i = 0; i < LLVMCountStructElementTypes(whole.type); i++) {
      LLVMValueRef field = field_address(address, whole.type, i);
      part.type = LLVMStructGetTypeAtIndex(whole.type, i);
      part.offset = whole.offset + LLVMOffsetOfElement(layout, whole.type, i);
      part.name = field ? arena_printf(k->arena, "%s.%s", whole.name, value_name(field))
                        : arena_printf(k->arena, "%s.%u", whole.name, i);
      add_parts(k, slots, part, field);
    }
  } else {
    LLVMTypeKind kind = LLVMGetTypeKind(whole.type);
    bool has_elements = kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind;
    part.type = has_elements ? LLVMGetElementType(whole.type) : LLVMInt8TypeInContext(k->context);
    uint64_t size = LLVMStoreSizeOfType(layout, whole.type), step = LLVMABISizeOfType(layout, part.type);
    for (uint64_t i = 0; i * step < size && slots->count <= PLAN_MAX_PARAMETERS; i++) {
      part.offset = whole.offset + i * step;
      part.name = arena_printf(k->arena, "%s.%u", whole.name, (unsigned)i);
      add_parts(k, slots, part, NULL);
    }
  }
}

static void add_parameter(Kernel *k, Slots *slots, unsigned index) {
  LLVMValueRef parameter = LLVMGetParam(k->function, index);
  LLVMTypeRef copied = type_attribute(k->function, index, "byval");
  Slot slot = {
      .type = copied ? copied : LLVMTypeOf(parameter), .name = value_name(parameter), .parameter = index};
  // Clang calls a parameter NAME.coerce where the ABI gives it another type.
  const char *suffix = strstr(slot.name, ".coerce");
  if (suffix)
    slot.name = arena_printf(k->arena, "%.*s%s%s", (int)(suffix - slot.name), slot.name,
                             suffix[strlen(".coerce")] ? "." : "", suffix + strlen(".coerce"));
  LLVMTypeKind kind = LLVMGetTypeKind(slot.type);
  slot.is_part =
      copied || kind == LLVMVectorTypeKind || kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind;
  if (!slot.is_part && kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(slot.type) < 64)
    slot.is_part = !fits_slot(slot.type); // a struct of three bytes, say
  if (slot.is_part || fits_slot(slot.type))
    add_parts(k, slots, slot, copied ? parameter : NULL);
  else
    kernel_error(k, NULL,
                 "parameter '%s' does not fit in 64 bits; a kernel takes pointers, integers and floats of up "
                 "to 64 bits, and structs of them",
                 slot.name);
}

Slots slots_of(Kernel *k) {
  Slots slots = {0};
  LLVMTypeRef type = LLVMGlobalGetValueType(k->function);
  bool returns = LLVMGetTypeKind(LLVMGetReturnType(type)) != LLVMVoidTypeKind;
  for (unsigned i = 0; i < LLVMCountParams(k->function); i++)
    returns |= !!type_attribute(k->function, i, "sret");
  if (returns)
    kernel_error(k, NULL, "kernel '%s' returns a value; make it void, and store the result through a pointer",
                 kernel_name(k));
  if (LLVMIsFunctionVarArg(type))
    kernel_error(k, NULL, "kernel '%s' takes '...'; name each of its parameters", kernel_name(k));
  for (unsigned i = 0; i < LLVMCountParams(k->function); i++) add_parameter(k, &slots, i);
  if (slots.count > PLAN_MAX_PARAMETERS)
    kernel_error(k, NULL,
                 "the parameters of kernel '%s' hold more than %d values; pass large structs by pointer",
                 kernel_name(k), PLAN_MAX_PARAMETERS);
  return slots;
}

static LLVMValueRef part_address(Kernel *k, LLVMValueRef whole, Slot slot) {
  LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(k->context), slot.offset, false);
  return LLVMBuildInBoundsGEP2(k->builder, LLVMInt8TypeInContext(k->context), whole, &offset, 1, "");
}

LLVMValueRef *split_arguments(Kernel *k, Slots slots) {
  LLVMValueRef *values = ARENA_NEW(k->arena, LLVMValueRef, slots.count);
  for (unsigned i = 0; i < slots.count; i++) {
    Slot slot = slots.items[i];
    LLVMValueRef argument = values[i] = LLVMGetParam(k->function, slot.parameter), whole = argument;
    if (!slot.is_part) continue;
    if (!type_attribute(k->function, slot.parameter, "byval")) {
      whole = LLVMBuildAlloca(k->builder, LLVMTypeOf(argument), "");
      LLVMBuildStore(k->builder, argument, whole);
    }
    values[i] = LLVMBuildLoad2(k->builder, slot.type, part_address(k, whole, slot), slot.name);
    LLVMSetAlignment(values[i], 1); // the struct may be packed
  }
  return values;
}

static LLVMValueRef join_argument(Kernel *k, Slots slots, const LLVMValueRef *values, unsigned index) {
  for (unsigned i = 0; i < slots.count; i++)
    if (slots.items[i].parameter == index && !slots.items[i].is_part) return values[i];
  LLVMTypeRef copied = type_attribute(k->function, index, "byval");
  LLVMTypeRef type = copied ? copied : LLVMTypeOf(LLVMGetParam(k->function, index));
  LLVMValueRef whole = LLVMBuildAlloca(k->builder, type, "");
  LLVMAttributeRef alignment = LLVMGetEnumAttributeAtIndex(k->function, index + 1, attribute_kind("align"));
  if (alignment) LLVMSetAlignment(whole, LLVMGetEnumAttributeValue(alignment));
  for (unsigned i = 0; i < slots.count; i++)
    if (slots.items[i].parameter == index)
      LLVMSetAlignment(LLVMBuildStore(k->builder, values[i], part_address(k, whole, slots.items[i])), 1);
  return copied ? whole : LLVMBuildLoad2(k->builder, type, whole, "");
}

LLVMValueRef *join_arguments(Kernel *k, Slots slots, const LLVMValueRef *values) {
  unsigned count = LLVMCountParams(k->function);
  LLVMValueRef *arguments = ARENA_NEW(k->arena, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++) arguments[i] = join_argument(k, slots, values, i);
  return arguments;
}
