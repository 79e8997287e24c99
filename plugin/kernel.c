#include "plugin/kernel.h"

#include "intrinsics/target.h"
#include "passes/raise/ir.h"
#include "plugin/clauses.h"
#include "plugin/history.h"
#include "plugin/shims/diagnostics.h"
#include "plugin/shims/function.h"
#include "plugin/shims/options.h"
#include "plugin/shims/system.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

Functions module_kernels(Arena *arena, LLVMModuleRef module) {
  Functions kernels = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f) && function_attribute(f, KERNEL_ATTRIBUTE)) LIST_PUSH(arena, kernels, f);
  return kernels;
}

// Products by mma.sync end where they start, so nothing can run under them. Such clauses are for wgmma alone.
static void suit_target(Kernel *k) {
  const char *chosen = function_attribute(k->function, TARGET_ATTRIBUTE);
  if (chosen) clauses_parse(k->arena, DIRECTIVE_KERNEL, chosen, &k->clauses);
  if (target_of(k)->has_wgmma) return;
  k->clauses.no_overlap = true;
  k->clauses.unspecialized &= target_of(k)->has_setmaxnreg;
  k->clauses.pingpong = k->clauses.stream = SWITCH_OFF;
  k->clauses.cluster = k->clauses.mma_depth = 1;
}

void kernel_read_given_clauses(Kernel *k) {
  Options flags = options();
  k->clauses.deterministic = flags.deterministic;
  k->clauses.timeline = flags.timeline;
  if (flags.tune) k->clauses.tune = USUAL_CANDIDATES;
  Lines earlier = history_flags(k->arena, k->module);
  LIST_EACH (text, earlier) clauses_parse(k->arena, DIRECTIVE_KERNEL, text, &k->clauses);
  for (const ClauseDefault *given = flags.defaults; given->clause; given++) {
    if (!*given->values) continue;
    const char *text = arena_printf(k->arena, "%s(%s)", given->clause, given->values);
    const char *error = clauses_parse(k->arena, DIRECTIVE_KERNEL, text, &k->clauses).message;
    if (!error) continue;
    kernel_error(k, NULL, "-%s=%s: %s", given->flag, given->values, error);
    if (!k->held) return;
  }
  const char *text = function_attribute(k->function, KERNEL_ATTRIBUTE);
  const char *error = clauses_parse(k->arena, DIRECTIVE_KERNEL, text, &k->clauses).message;
  if (error) kernel_error(k, NULL, "%s", error);
}

static void read_clauses(Kernel *k) {
  const char *chosen = function_attribute(k->function, DEFAULTS_ATTRIBUTE);
  if (chosen) clauses_parse(k->arena, DIRECTIVE_KERNEL, chosen, &k->clauses);
  // The user's clauses agreed with one another before the scheduler ran, and its choices are no cause for an
  // error.
  Kernel trial = *k;
  trial.held = &(HeldError){0};
  kernel_read_given_clauses(chosen ? &trial : k);
  if (chosen) k->clauses = trial.clauses;
  if (k->failed || !k->session->parameters) return;
  const char *error = clauses_parse(k->arena, DIRECTIVE_KERNEL, k->session->parameters, &k->clauses).message;
  if (error) kernel_error(k, NULL, "%s", error);
}

Kernel kernel_open(Session *session, LLVMValueRef function) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  LLVMContextRef context = LLVMGetModuleContext(module);
  Kernel k = {.context = context,
              .module = module,
              .function = function,
              .builder = LLVMCreateBuilderInContext(context),
              .arena = arena_create(),
              .session = session};
  read_clauses(&k);
  suit_target(&k);
  return k;
}

void kernel_close(Kernel *k) {
  k->session->failed |= k->failed;
  LLVMDisposeBuilder(k->builder);
  arena_destroy(k->arena);
}

// Where a pass has replaced the function by several, any of them speaks for the kernel.
static LLVMValueRef spokesman(const Kernel *k) {
  if (k->function && !LLVMIsDeclaration(k->function)) return k->function;
  Functions kernels = module_kernels(k->arena, k->module);
  return kernels.count ? kernels.items[0] : NULL;
}

const char *kernel_name(const Kernel *k) {
  LLVMValueRef function = spokesman(k);
  if (!function) return "";
  const char *name = function_attribute(function, NAME_ATTRIBUTE);
  return name ? name : value_name(function);
}

static Place place_at(Kernel *k, LLVMMetadataRef location) {
  unsigned file_length, folder_length;
  LLVMMetadataRef source = LLVMDIScopeGetFile(LLVMDILocationGetScope(location));
  const char *file = LLVMDIFileGetFilename(source, &file_length);
  const char *folder = LLVMDIFileGetDirectory(source, &folder_length);
  return (Place){arena_printf(k->arena, "%.*s", (int)folder_length, folder),
                 arena_printf(k->arena, "%.*s", (int)file_length, file), LLVMDILocationGetLine(location),
                 LLVMDILocationGetColumn(location)};
}

static LLVMMetadataRef location_of(LLVMValueRef at) {
  return at && LLVMIsAInstruction(at) && LLVMGetDebugLocLine(at) ? LLVMInstructionGetDebugLoc(at) : NULL;
}

// A line of a header, often the library's, says little alone. This is the last call on the way to it that
// stands in the kernel's own file.
static LLVMMetadataRef in_own_file(Kernel *k, LLVMMetadataRef location) {
  LLVMMetadataRef caller = LLVMDILocationGetInlinedAt(location);
  if (!caller) return location;
  caller = in_own_file(k, caller);
  return strcmp(place_at(k, caller).file, place_at(k, location).file) == 0 ? location : caller;
}

static Place place_of(Kernel *k, LLVMValueRef function, LLVMMetadataRef location) {
  if (location) return place_at(k, location);
  Place place = {"", "", 0, 0};
  const char *pragma = function ? function_attribute(function, PRAGMA_ATTRIBUTE) : NULL;
  if (!pragma) return place;
  char *rest;
  place.line = strtoul(pragma, &rest, 10);
  place.column = strtoul(rest + (*rest == ':'), &rest, 10);
  place.file = rest + (*rest == ':');
  return place;
}

static bool is_news(Session *session, const char *key) {
  LIST_EACH (said, session->said)
    if (strcmp(said, key) == 0) return false;
  LIST_PUSH(session->arena, session->said, arena_printf(session->arena, "%s", key));
  return true;
}

__attribute__((format(printf, 4, 0))) static void report(Kernel *k, Severity severity, LLVMValueRef at,
                                                         const char *format, va_list arguments) {
  k->failed |= severity == SEVERITY_ERROR;
  LLVMValueRef function = spokesman(k);
  const char *text = arena_vprintf(k->arena, format, arguments);
  if (k->held && severity == SEVERITY_ERROR && !k->held->text) *k->held = (HeldError){at, text};
  if (k->held || (k->session && k->session->is_quiet)) return;
  LLVMMetadataRef inner = location_of(at);
  LLVMMetadataRef outer = inner && severity == SEVERITY_ERROR ? in_own_file(k, inner) : inner;
  Place place = place_of(k, function, outer);
  if (outer != inner)
    text = arena_printf(k->arena, "%s (inlined from %s:%u)", text, place_at(k, inner).file,
                        place_at(k, inner).line);
  const char *key =
      arena_printf(k->arena, "%d:%u:%u:%s:%s", severity, place.line, place.column, place.file, text);
  if (!k->session || is_news(k->session, key)) diagnose(k->context, function, severity, place, text);
}

#define REPORTER(name, severity)                                                                             \
  void name(Kernel *k, LLVMValueRef at, const char *format, ...) {                                           \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    report(k, severity, at, format, arguments);                                                              \
    va_end(arguments);                                                                                       \
  }

REPORTER(kernel_error, SEVERITY_ERROR)
REPORTER(kernel_warning, SEVERITY_WARNING)
REPORTER(kernel_remark, SEVERITY_REMARK)
REPORTER(kernel_missed, SEVERITY_MISSED)

static bool saves(const Kernel *k) { return *options().save && k->session->name; }

void kernel_save(Kernel *k, const char *suffix, const char *text) {
  if (!saves(k)) return;
  const char *path = arena_printf(k->arena, "%s/%s.%s", options().save, k->session->name, suffix);
  const char *error = write_file(k->arena, path, text);
  if (error) kernel_error(k, NULL, "-tawa-save cannot write to '%s': %s", options().save, error);
}

void kernel_save_module(Kernel *k, LLVMModuleRef module, const char *step) {
  if (!saves(k)) return;
  char *text = LLVMPrintModuleToString(module);
  kernel_save(k, arena_printf(k->arena, "%02u-%s.ll", k->session->passes_run++, step), text);
  LLVMDisposeMessage(text);
}
