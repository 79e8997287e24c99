#include "passes/plan/writer.h"

#include "passes/plan/plan.h"
#include "passes/support/lines.h"
#include "plugin/shims/function.h"
#include "runtime/plan/format.h"

#include <stdio.h>
#include <string.h>

// Each is a list of lines. The position of a value is the number in its name.
#define HEAD_METADATA "tawa.plan"
#define VALUES_METADATA "tawa.plan.values"
#define FORMS_METADATA "tawa.plan.forms"

static LLVMMetadataRef unique(const Kernel *k, const char *text) {
  return LLVMMDStringInContext2(k->context, text, strlen(text));
}

const char *writer_quote(const Writer *w, const char *text) {
  char *quoted = arena_alloc(w->k->arena, strlen(text) + 1, 3), *out = quoted;
  *out++ = '"';
  for (; *text; text++) {
    if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
      *out++ = *text;
    else
      out += sprintf(out, "\\%02x", (unsigned char)*text);
  }
  *out = '"';
  return quoted;
}

// The attribute is "line:column:file", and the plan has the order in which compilers print it.
static const char *pragma_location(const Kernel *k) {
  const char *pragma = function_attribute(k->function, PRAGMA_ATTRIBUTE);
  const char *column = pragma ? strchr(pragma, ':') : NULL, *file = column ? strchr(column + 1, ':') : NULL;
  return file ? arena_printf(k->arena, "%s:%.*s", file + 1, (int)(file - pragma), pragma) : "";
}

static void write_head(const Writer *w) {
  Kernel *k = w->k;
  lines_append(k->module, HEAD_METADATA,
               arena_printf(k->arena, "%d\n  (kernel %s %s)", PLAN_VERSION, writer_quote(w, kernel_name(k)),
                            writer_quote(w, pragma_location(k))));
  unsigned count = user_parameter_count(k->function);
  if (count > PLAN_MAX_PARAMETERS)
    kernel_error(k, NULL, "the kernel has %u arguments, but at most %d are supported", count,
                 PLAN_MAX_PARAMETERS);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef parameter = LLVMGetParam(k->function, i);
    const char *name = LLVMGetValueName2(parameter, &(size_t){0});
    if (!*name) name = arena_printf(k->arena, "argument %u", i + 1);
    lines_append(k->module, HEAD_METADATA,
                 arena_printf(k->arena, "(parameter %s %s)", writer_quote(w, name),
                              plan_type_name(LLVMTypeOf(parameter))));
  }
}

static const char *name_next_value(Writer *w, const char *text) {
  const char *name = arena_printf(w->k->arena, "v%u", w->value_count++);
  map_put(w->k->arena, &w->names, unique(w->k, text), name);
  return name;
}

Writer writer_open(Kernel *k) {
  Writer w = {.k = k};
  if (!LLVMGetNamedMetadataNumOperands(k->module, HEAD_METADATA)) write_head(&w);
  Lines values = lines_read(k->arena, k->module, VALUES_METADATA);
  LIST_EACH (text, values) name_next_value(&w, text);
  return w;
}

const char *writer_name(Writer *w, PlanValue *value) {
  if (value->name) return value->name;
  const char *text = value->operation;
  for (unsigned i = 0; i < COUNT_OF(value->operands) && value->operands[i]; i++)
    text = arena_printf(w->k->arena, "%s %s", text, writer_name(w, value->operands[i]));
  value->name = map_get(&w->names, unique(w->k, text));
  if (value->name) return value->name;
  if (w->value_count == PLAN_MAX_VALUES)
    kernel_error(w->k, NULL,
                 "the kernel's sizes and indices take more than %d operations to compute at launch; split it",
                 PLAN_MAX_VALUES);
  lines_append(w->k->module, VALUES_METADATA, text);
  return value->name = name_next_value(w, text);
}

bool writer_add(Writer *w, const char *form) {
  if (map_get(&w->forms, unique(w->k, form))) return false;
  map_put(w->k->arena, &w->forms, unique(w->k, form), form);
  lines_append(w->k->module, FORMS_METADATA, form);
  return true;
}

char *plan_text(Arena *arena, LLVMModuleRef module) {
  Lines lines = lines_read(arena, module, HEAD_METADATA);
  if (!lines.count) return NULL;
  Lines values = lines_read(arena, module, VALUES_METADATA),
        forms = lines_read(arena, module, FORMS_METADATA);
  for (unsigned i = 0; i < values.count; i++)
    LIST_PUSH(arena, lines, arena_printf(arena, "(let v%u (%s))", i, values.items[i]));
  LIST_EACH (form, forms) LIST_PUSH(arena, lines, form);
  size_t size = sizeof "(plan )\n";
  LIST_EACH (line, lines) size += strlen(line) + strlen("\n  ");
  char *text = arena_alloc(arena, size, 1), *out = text;
  for (unsigned i = 0; i < lines.count; i++)
    out += sprintf(out, "%s%s", i ? "\n  " : "(plan ", lines.items[i]);
  sprintf(out, ")\n");
  return text;
}
