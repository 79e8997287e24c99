// Reads the names of CUDA's library, which follow a few patterns: __half2float, __hadd2_sat, hexp, __nv_expf.
#include "passes/cuda/meaning.h"

#include "passes/lower/math.h"

#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  Action action;
  unsigned code;
  const char *callee;
} operations[] = {
    {"add", ACTION_BINARY, LLVMFAdd, NULL},    {"sub", ACTION_BINARY, LLVMFSub, NULL},
    {"mul", ACTION_BINARY, LLVMFMul, NULL},    {"div", ACTION_BINARY, LLVMFDiv, NULL},
    {"divide", ACTION_BINARY, LLVMFDiv, NULL}, {"neg", ACTION_NEGATE, 0, NULL},
    {"fma", ACTION_CALL, 0, "llvm.fmuladd"},   {"abs", ACTION_CALL, 0, "llvm.fabs"},
    {"max", ACTION_CALL, 0, "llvm.maxnum"},    {"min", ACTION_CALL, 0, "llvm.minnum"},
    {"sqrt", ACTION_CALL, 0, "llvm.sqrt"},     {"rsqrt", ACTION_RECIPROCAL, 0, "llvm.sqrt"},
    {"rcp", ACTION_RECIPROCAL, 0, NULL},       {"saturate", ACTION_SATURATE, 0, NULL},
    {"isinf", ACTION_IS_INFINITE, 0, NULL},    {"finite", ACTION_IS_FINITE, 0, NULL},
    {"isfinite", ACTION_IS_FINITE, 0, NULL},   {"isnan", ACTION_COMPARE, LLVMRealUNO, NULL},
    {"eq", ACTION_COMPARE, LLVMRealOEQ, NULL}, {"equ", ACTION_COMPARE, LLVMRealUEQ, NULL},
    {"ne", ACTION_COMPARE, LLVMRealONE, NULL}, {"neu", ACTION_COMPARE, LLVMRealUNE, NULL},
    {"lt", ACTION_COMPARE, LLVMRealOLT, NULL}, {"ltu", ACTION_COMPARE, LLVMRealULT, NULL},
    {"le", ACTION_COMPARE, LLVMRealOLE, NULL}, {"leu", ACTION_COMPARE, LLVMRealULE, NULL},
    {"gt", ACTION_COMPARE, LLVMRealOGT, NULL}, {"gtu", ACTION_COMPARE, LLVMRealUGT, NULL},
    {"ge", ACTION_COMPARE, LLVMRealOGE, NULL}, {"geu", ACTION_COMPARE, LLVMRealUGE, NULL},
};

// Those that CUDA has for 16-bit floats as hNAME and h2NAME.
static const char *const half_maths[] = {"ceil", "cos", "exp",  "exp10", "exp2", "floor", "log",  "log10",
                                         "log2", "rcp", "rint", "rsqrt", "sin",  "sqrt",  "tanh", "trunc"};

static const char *const loads[] = {"__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu"};

static const struct {
  const char *name, *intrinsic;
} integer_operations[] = {{"min", "llvm.smin"},    {"max", "llvm.smax"},    {"llmin", "llvm.smin"},
                          {"llmax", "llvm.smax"},  {"umin", "llvm.umin"},   {"umax", "llvm.umax"},
                          {"ullmin", "llvm.umin"}, {"ullmax", "llvm.umax"}, {"abs", NULL},
                          {"llabs", NULL}};

// The two sides of a name such as __half22float2. A kind of LLVMVoidTypeKind is that of the parameter.
typedef struct Side {
  const char *name;
  LLVMTypeKind kind;
  unsigned bits;
  Source source;
} Side;

static const Side sides[] = {
    {"half", LLVMHalfTypeKind, 0, SOURCE_FIRST},       {"half2", LLVMHalfTypeKind, 0, SOURCE_LANE},
    {"bfloat16", LLVMBFloatTypeKind, 0, SOURCE_FIRST}, {"bfloat162", LLVMBFloatTypeKind, 0, SOURCE_LANE},
    {"float", LLVMFloatTypeKind, 0, SOURCE_FIRST},     {"float2", LLVMFloatTypeKind, 0, SOURCE_LANE},
    {"floats", LLVMFloatTypeKind, 0, SOURCE_FIRSTS},   {"double", LLVMDoubleTypeKind, 0, SOURCE_FIRST},
    {"low", LLVMVoidTypeKind, 0, SOURCE_FIRST},        {"high", LLVMVoidTypeKind, 0, SOURCE_SECOND},
    {"lows", LLVMVoidTypeKind, 0, SOURCE_FIRSTS},      {"highs", LLVMVoidTypeKind, 0, SOURCE_SECONDS},
    {"halves", LLVMVoidTypeKind, 0, SOURCE_FIRSTS},    {"char", LLVMIntegerTypeKind, 8, SOURCE_FIRST},
    {"uchar", LLVMIntegerTypeKind, 8, SOURCE_FIRST},   {"short", LLVMIntegerTypeKind, 16, SOURCE_FIRST},
    {"ushort", LLVMIntegerTypeKind, 16, SOURCE_FIRST}, {"int", LLVMIntegerTypeKind, 32, SOURCE_FIRST},
    {"uint", LLVMIntegerTypeKind, 32, SOURCE_FIRST},   {"ll", LLVMIntegerTypeKind, 64, SOURCE_FIRST},
    {"ull", LLVMIntegerTypeKind, 64, SOURCE_FIRST},
};

static bool take_prefix(char **text, const char *prefix) {
  bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
  if (found) *text += strlen(prefix);
  return found;
}

static bool take_suffix(char *text, const char *suffix) {
  size_t length = strlen(text), own = strlen(suffix);
  bool found = length > own && strcmp(text + length - own, suffix) == 0;
  if (found) text[length - own] = 0;
  return found;
}

static bool is_among(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(name, names[i]) == 0) return true;
  return false;
}

static LLVMTypeRef side_type(Kernel *k, const Side *side, LLVMTypeRef parameter) {
  switch (side->kind) {
  case LLVMHalfTypeKind: return LLVMHalfTypeInContext(k->context);
  case LLVMBFloatTypeKind: return LLVMBFloatTypeInContext(k->context);
  case LLVMFloatTypeKind: return LLVMFloatTypeInContext(k->context);
  case LLVMDoubleTypeKind: return LLVMDoubleTypeInContext(k->context);
  case LLVMIntegerTypeKind: return LLVMIntTypeInContext(k->context, side->bits);
  default: return parameter;
  }
}

// LLVM rounds to a float in one way only, so other conversions to floats stay unknown.
static Meaning convert_between(Kernel *k, const Side *from, const Side *to, const char *rounding,
                               LLVMTypeRef parameter) {
  static const char *const roundings[][2] = {
      {"", "llvm.rint"}, {"_rn", "llvm.rint"}, {"_rz", NULL}, {"_ru", "llvm.ceil"}, {"_rd", "llvm.floor"}};
  Meaning meaning = {.from = side_type(k, from, parameter),
                     .to = side_type(k, to, NULL),
                     .is_unsigned = *from->name == 'u' || *to->name == 'u',
                     .lanes = to->source == SOURCE_LANE ? 2 : 1,
                     .source = from->source};
  for (size_t i = 0; i < (to->bits ? COUNT_OF(roundings) : 2); i++) {
    if (strcmp(rounding, roundings[i][0]) != 0 || !meaning.from || !meaning.to) continue;
    meaning.action = ACTION_CONVERT;
    meaning.callee = roundings[i][1];
  }
  return meaning;
}

static Meaning conversion(Kernel *k, char *name, LLVMTypeRef parameter) {
  for (const Side *from = sides; from < sides + COUNT_OF(sides); from++)
    for (const Side *to = sides; to < sides + COUNT_OF(sides); to++) {
      char *rest = name;
      if (take_prefix(&rest, from->name) && take_prefix(&rest, "2") && take_prefix(&rest, to->name) &&
          (!*rest || *rest == '_'))
        return convert_between(k, from, to, rest, parameter);
    }
  return (Meaning){0};
}

static Meaning operation(const char *name, Meaning meaning) {
  for (size_t i = 0; i < COUNT_OF(operations); i++) {
    if (strcmp(name, operations[i].name) != 0) continue;
    meaning.action = operations[i].action;
    meaning.code = operations[i].code;
    meaning.callee = operations[i].callee;
  }
  return meaning;
}

static Meaning libdevice_function(Kernel *k, char *name) {
  Meaning meaning = conversion(k, name, NULL);
  if (meaning.action) return meaning;
  meaning = (Meaning){.lanes = 1};
  for (size_t i = 0; i < COUNT_OF(integer_operations); i++) {
    if (strcmp(name, integer_operations[i].name) != 0) continue;
    meaning.callee = integer_operations[i].intrinsic;
    meaning.action = meaning.callee ? ACTION_CALL : ACTION_ABSOLUTE;
    return meaning;
  }
  take_prefix(&name, "fast_");
  take_suffix(name, "_rn");
  if (libm_is_supported(name)) return (Meaning){ACTION_CALL, .callee = name, .lanes = 1};
  // The type is a letter in front, as in fadd and dadd, or behind, as in rsqrtf and isnand.
  for (unsigned letters = 0; letters < 4 && !meaning.action && *name; letters++) {
    char *stem = arena_printf(k->arena, "%s", name);
    if (letters % 2 && !take_prefix(&stem, "f")) take_prefix(&stem, "d");
    if (letters / 2 && !take_suffix(stem, "f")) take_suffix(stem, "d");
    meaning = operation(stem, meaning);
  }
  return meaning;
}

static Meaning half_function(Kernel *k, char *name, LLVMTypeRef type, unsigned lanes) {
  Meaning meaning = {.from = type, .to = type, .lanes = lanes, .source = SOURCE_LANE};
  take_suffix(name, "_approx");
  if (take_prefix(&name, lanes == 1 ? "h" : "h2")) {
    if (!is_among(name, half_maths, COUNT_OF(half_maths))) return meaning;
    meaning.action = ACTION_CALL;
    meaning.callee = arena_printf(k->arena, "%sf", name);
    return operation(name, meaning);
  }
  if (!take_prefix(&name, "__h")) return meaning;
  take_suffix(name, "_rn");
  meaning.saturates = take_suffix(name, "_sat");
  meaning.rectifies = take_suffix(name, "_relu");
  if (lanes == 2 && !take_suffix(name, "2")) take_prefix(&name, "2");
  // __hisinf gives the sign too, and its body is plain already.
  return strcmp(name, "isinf") == 0 ? meaning : operation(name, meaning);
}

Meaning meaning_of(Kernel *k, const char *symbol) {
  char *text = arena_printf(k->arena, "%s", symbol), *parameters;
  if (take_prefix(&text, "__nv_")) return libdevice_function(k, text);
  if (!take_prefix(&text, "_ZL") && !take_prefix(&text, "_Z")) return (Meaning){0};
  size_t length = strtoul(text, &text, 10);
  if (!length || length > strlen(text)) return (Meaning){0};
  char *name = arena_printf(k->arena, "%.*s", (int)length, text);
  parameters = text + length;
  if (is_among(name, loads, COUNT_OF(loads))) return (Meaning){ACTION_LOAD, .lanes = 1};

  bool is_pair = strncmp(parameters, "7__half2", strlen("7__half2")) == 0 ||
                 strncmp(parameters, "14__nv_bfloat162", strlen("14__nv_bfloat162")) == 0;
  LLVMTypeRef type = NULL;
  if (take_prefix(&parameters, is_pair ? "7__half2" : "6__half")) type = LLVMHalfTypeInContext(k->context);
  if (take_prefix(&parameters, is_pair ? "14__nv_bfloat162" : "13__nv_bfloat16"))
    type = LLVMBFloatTypeInContext(k->context);
  char *stem = name;
  Meaning meaning = take_prefix(&stem, "__") ? conversion(k, stem, type) : (Meaning){0};
  bool has_one_type = strspn(parameters, "S_") == strlen(parameters); // "S_" repeats the first
  return meaning.action || !type || !has_one_type ? meaning : half_function(k, name, type, is_pair ? 2 : 1);
}
