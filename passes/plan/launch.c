#include "passes/plan/launch.h"

#include "passes/plan/writer.h"
#include "runtime/plan/format.h"

#include <assert.h>
#include <limits.h>
#include <llvm-c/Target.h>
#include <string.h>

enum { MAX_DEPTH = 512 };

typedef struct Translation {
  Kernel *k;
  Map known; // from LLVM's value to the plan's, or to `unknown`
  PlanValue unknown;
} Translation;

static PlanValue *translate(Translation *t, LLVMValueRef value, unsigned depth);

static PlanValue *element_address(Kernel *k, LLVMValueRef gep, PlanValue *base, PlanValue *index) {
  if (LLVMGetNumOperands(gep) != 2) return NULL;
  int64_t size =
      (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(k->module), LLVMGetGEPSourceElementType(gep));
  return plan_binary(k, "add", base, size == 1 ? index : plan_binary(k, "mul", index, plan_integer(k, size)));
}

static PlanValue *translate_instruction(Translation *t, LLVMValueRef value, unsigned depth) {
  PlanInstruction in = {.opcode = LLVMGetInstructionOpcode(value), .type = LLVMTypeOf(value)};
  unsigned count = in.opcode == LLVMCall ? LLVMGetNumArgOperands(value) : (unsigned)LLVMGetNumOperands(value);
  if (in.opcode == LLVMPHI || !count || count > COUNT_OF(in.operands) || depth == MAX_DEPTH) return NULL;
  for (unsigned i = 0; i < count; i++) in.operands[i] = translate(t, LLVMGetOperand(value, i), depth + 1);
  in.operand_type = LLVMTypeOf(LLVMGetOperand(value, 0));
  if (in.opcode == LLVMGetElementPtr) return element_address(t->k, value, in.operands[0], in.operands[1]);
  if (in.opcode == LLVMICmp) in.predicate = LLVMGetICmpPredicate(value);
  if (in.opcode == LLVMFCmp) in.predicate = LLVMGetFCmpPredicate(value);
  if (in.opcode == LLVMCall) in.callee = LLVMGetCalledValue(value);
  return plan_instruction(t->k, &in);
}

static PlanValue *translate(Translation *t, LLVMValueRef value, unsigned depth) {
  PlanValue *result = map_get(&t->known, value);
  if (result) return result == &t->unknown ? NULL : result;
  result = LLVMIsAInstruction(value) ? translate_instruction(t, value, depth) : plan_leaf(t->k, value);
  map_put(t->k->arena, &t->known, value, result ? result : &t->unknown);
  return result;
}

bool plan_can_evaluate(Kernel *k, LLVMValueRef value) { return translate(&(Translation){.k = k}, value, 0); }

Values plan_evaluable(Kernel *k) {
  Translation t = {.k = k};
  Values all = ir_instructions(k), found = {0};
  LIST_EACH (instruction, all)
    if (translate(&t, instruction, 0)) LIST_PUSH(k->arena, found, instruction);
  return found;
}

typedef struct LaunchWriter {
  Writer writer;
  Translation translation;
  const char *form;
} LaunchWriter;

static const char *name_of(LaunchWriter *w, LLVMValueRef value) {
  PlanValue *translated = translate(&w->translation, value, 0);
  if (translated) return writer_name(&w->writer, translated);
  kernel_error(w->writer.k, value, "a launch depends on a value that the arguments alone do not give");
  return "0";
}

__attribute__((format(printf, 2, 3))) static void append(LaunchWriter *w, const char *format, ...) {
  Arena *arena = w->writer.k->arena;
  va_list arguments;
  va_start(arguments, format);
  w->form = arena_printf(arena, "%s%s", w->form, arena_vprintf(arena, format, arguments));
  va_end(arguments);
}

static void append_value(LaunchWriter *w, const char *head, LLVMValueRef value) {
  append(w, " (%s %s)", head, name_of(w, value));
}

static void append_map(LaunchWriter *w, const TensorMap *map) {
  assert(map->rank >= 1 && map->rank <= PLAN_MAX_RANK);
  append(w, "\n    (map");
  append_value(w, "usable", map->usable);
  append_value(w, "base", map->base);
  append(w, " (element %u) (swizzle %u)%s", map->element_bytes, map->swizzle_bytes,
         map->strays ? " (strays)" : "");
  for (unsigned i = 0; i < map->rank; i++) {
    append(w, " (dimension %s", name_of(w, map->extents[i]));
    append(w, " %s %u)", i ? name_of(w, map->byte_strides[i]) : "0", map->box[i]);
  }
  if (map->rows) append_value(w, "rows", map->rows);
  append(w, ")");
}

static bool are_alike(LaunchWriter *w, LLVMValueRef a, LLVMValueRef b) {
  return LLVMTypeOf(a) == LLVMTypeOf(b) && strcmp(name_of(w, a), name_of(w, b)) == 0;
}

unsigned *plan_pass(Kernel *k, Launch *launch, const LLVMValueRef *values, unsigned count) {
  LaunchWriter w = {writer_open(k), {.k = k}, NULL};
  unsigned *places = ARENA_NEW(k->arena, unsigned, count);
  for (unsigned i = 0; i < count; i++) {
    unsigned at = 0;
    while (at < launch->passed.count && !are_alike(&w, launch->passed.items[at], values[i])) at++;
    if (at == launch->passed.count && at < PLAN_MAX_PASSED) LIST_PUSH(k->arena, launch->passed, values[i]);
    places[i] = at < PLAN_MAX_PASSED ? at : UINT_MAX;
  }
  return places;
}

void plan_add_launch(Kernel *k, const Launch *launch) {
  if (launch->maps.count > PLAN_MAX_MAPS)
    kernel_error(k, NULL, "the kernel needs %u tensor maps, but a launch takes at most %d; split it",
                 launch->maps.count, PLAN_MAX_MAPS);
  LaunchWriter w = {writer_open(k), {.k = k}, "(launch "};
  append(&w, "%s (variant %u) (step %u)", writer_quote(&w.writer, launch->entry), launch->variant,
         launch->step);
  append_value(&w, "blocks", launch->blocks);
  append_value(&w, "cluster", launch->cluster);
  if (launch->workspace_bytes) append_value(&w, "workspace", launch->workspace_bytes);
  if (launch->starts_early) append(&w, " (early)");
  append(&w, "%s (threads %u) (shared %u)", launch->resident ? " (resident)" : "", launch->threads,
         launch->shared_bytes);
  LIST_EACH (condition, launch->conditions)
    append(&w, "\n    (when %s %s)", name_of(&w, condition.holds), writer_quote(&w.writer, condition.text));
  LIST_EACH (value, launch->passed) append_value(&w, "pass", value);
  LIST_EACH (map, launch->maps) append_map(&w, &map);
  append(&w, "%s)", launch->roles ? launch->roles : "");
  writer_add(&w.writer, w.form);
}
