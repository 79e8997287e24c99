#include "plugin/cuda/forms.h"

#include "passes/support/inspect.h"

#include <math.h>

// Larger coefficients belong to hashes, which wrap.
#define LARGEST_COEFFICIENT 0x1p30

Form form_of(const Forms *forms, LLVMValueRef value) {
  Form form = {0}, *known = map_get(&forms->of_values, value);
  if (known) return *known;
  form.has_rest = !LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64;
  if (!form.has_rest) form.of[0] = (double)LLVMConstIntGetSExtValue(value);
  return form;
}

double form_coefficient(const Forms *forms, Form form, unsigned term) {
  return forms->block && (term & TERM_SIZE) ? form.of[term - TERM_SIZE] / forms->block : form.of[term];
}

unsigned form_terms_with(Form form, unsigned variables) {
  unsigned count = 0;
  for (unsigned term = 1; term < TERM_COUNT; term++) count += (term & variables) && form.of[term] != 0;
  return count;
}

bool form_is_global(const Forms *forms, Form form) {
  return form_terms_with(form, TERM_BLOCK | TERM_THREAD) == 2 && form.of[TERM_THREAD] != 0 &&
         form.of[TERM_THREAD] == form_coefficient(forms, form, TERM_BLOCK | TERM_SIZE);
}

static bool is_constant(Form form) { return !form.has_rest && !form_terms_with(form, TERM_COUNT - 1); }

static bool multiply(Form a, Form b, Form *product) {
  *product = (Form){.has_rest = a.has_rest || b.has_rest};
  if (product->has_rest && !is_constant(a) && !is_constant(b)) return false;
  for (unsigned i = 0; i < TERM_COUNT; i++)
    for (unsigned j = 0; j < TERM_COUNT; j++) {
      if ((i & j) && a.of[i] != 0 && b.of[j] != 0) return false;
      product->of[i | j] += a.of[i] * b.of[j];
    }
  return true;
}

// The runtime keeps the grid under 2^31 threads, so a product of the variables alone cannot have wrapped.
static bool widens_exactly(const Forms *forms, Form form) {
  if (form_is_global(forms, form)) return true;
  if (form.has_rest || form.of[0] != 0 || form_terms_with(form, TERM_COUNT - 1) != 1) return false;
  for (unsigned term = 1; term < TERM_COUNT; term++)
    if (form.of[term] == 1 || (forms->block && form.of[term] == forms->block)) return true;
  return forms->guesses;
}

static bool derive(const Forms *forms, LLVMValueRef at, Form *form) {
  if (LLVMGetTypeKind(LLVMTypeOf(at)) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(LLVMTypeOf(at)) < 32 ||
      !(LLVMIsABinaryOperator(at) || LLVMIsACastInst(at)))
    return false;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
  Form a = form_of(forms, LLVMGetOperand(at, 0)),
       b = form_of(forms, LLVMGetOperand(at, LLVMGetNumOperands(at) - 1));
  double factor = opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr ? exp2(b.of[0]) : b.of[0];
  *form = a;
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
    for (unsigned i = 0; i < TERM_COUNT; i++) form->of[i] += opcode == LLVMAdd ? b.of[i] : -b.of[i];
    form->has_rest |= b.has_rest;
    return true;
  case LLVMMul: return multiply(a, b, form);
  case LLVMShl: return is_constant(b) && multiply(a, (Form){.of = {factor}}, form);
  case LLVMSDiv:
  case LLVMUDiv:
  case LLVMAShr:
  case LLVMLShr: return forms->guesses && is_constant(b) && multiply(a, (Form){.of = {1 / factor}}, form);
  case LLVMSExt:
  case LLVMZExt: return widens_exactly(forms, a);
  default: return opcode == LLVMTrunc;
  }
}

static bool is_modest(Form form) {
  for (unsigned i = 0; i < TERM_COUNT; i++)
    if (!(fabs(form.of[i]) <= LARGEST_COEFFICIENT)) return false;
  return true;
}

static void record(Kernel *k, Forms *forms, LLVMValueRef value, Form form) {
  Form *kept = ARENA_NEW(k->arena, Form, 1);
  *kept = form;
  map_put(k->arena, &forms->of_values, value, kept);
}

Forms find_forms(Kernel *k, unsigned axis, uint32_t block, bool guesses) {
  Forms forms = {.block = block, .guesses = guesses};
  for (Builtin builtin = 0; builtin < BUILTIN_COUNT; builtin++) {
    Form form = {0};
    bool is_fixed = builtin == BLOCK_DIM && block;
    form.of[is_fixed ? 0 : 1U << builtin] = is_fixed ? block : 1;
    for (unsigned other = 0; other < AXES; other++)
      if (other == axis || (guesses && builtin == BLOCK_IDX))
        record(k, &forms, builtin_of(k->function, builtin, other), form);
  }
  Values all = ir_instructions(k);
  Form form;
  LIST_EACH (at, all)
    if (derive(&forms, at, &form) && is_modest(form)) record(k, &forms, at, form);
  LIST_EACH (at, all)
    for (int i = 0; i < LLVMGetNumOperands(at) && !map_get(&forms.of_values, at); i++) {
      form = form_of(&forms, LLVMGetOperand(at, i));
      if (form_terms_with(form, TERM_BLOCK | TERM_THREAD))
        LIST_PUSH(k->arena, forms.escapes, (Escape){at, form});
    }
  return forms;
}
