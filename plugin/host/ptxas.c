// Runs ptxas, and turns its log into diagnostics.
#include "plugin/host/ptx.h"
#include "plugin/shims/options.h"

#include <stdlib.h>
#include <string.h>

// What a kernel keeps from tile to tile. Spilling that costs less than a smaller tile would.
enum { SCALAR_SPILL_BYTES = 96 };

static const char *after(const char *line, const char *marker) {
  const char *found = strstr(line, marker);
  return found ? found + strlen(marker) : NULL;
}

static bool is_thread_code(Kernel *k, const char *ptx, const char *entry) {
  const char *body = after(ptx, arena_printf(k->arena, ".entry %s(", entry));
  const char *product = body ? strstr(body, target_of(k)->has_wgmma ? "wgmma." : "mma.sync") : NULL,
             *next = body ? strstr(body, ".entry ") : NULL;
  return body && (!product || (next && next < product));
}

#define PROPERTIES "Function properties for "
#define BEFORE_SPILLS "bytes stack frame, "

unsigned ptx_spills(Kernel *k, Bytes log, const char *entry) {
  const char *properties = after(log.data, arena_printf(k->arena, PROPERTIES "%s\n", entry));
  const char *spills = properties ? after(properties, BEFORE_SPILLS) : NULL;
  return spills ? strtoul(spills, NULL, 10) : 0;
}

// C75xx are the notes on serialised wgmma and ignored setmaxnreg.
bool ptx_is_hobbled(const char *log) {
  return strstr(log, "(C75") || strstr(log, "Potential Performance Loss");
}

// `entry` is the function that the lines so far were about.
static void read_line(Kernel *k, const char *ptx, const char *line, const char **entry) {
  const char *function = after(line, PROPERTIES), *registers = after(line, ": Used ");
  const char *spills = after(line, BEFORE_SPILLS), *message = after(line, ": ");
  if (function) *entry = function;
  unsigned long spilt = spills ? strtoul(spills, NULL, 10) : 0;
  // In thread code ptxas trades a few registers for another block, and no clause would change that.
  if (spilt && (spilt <= SCALAR_SPILL_BYTES || is_thread_code(k, ptx, *entry)))
    kernel_missed(k, NULL, "%s spills %lu bytes of registers in each thread", *entry, spilt);
  else if (spilt)
    kernel_warning(
        k, NULL, "%s spills %lu bytes of registers in each thread; a smaller tile or more consumers may fit",
        *entry, spilt);
  if (registers)
    kernel_remark(k, NULL, "%s is launched with %lu registers a thread", *entry,
                  strtoul(registers, NULL, 10));
  if (message && (ptx_is_hobbled(line) || strstr(line, "warning :")))
    kernel_warning(k, NULL, "ptxas: %s", message);
}

const char *ptx_for_target(Kernel *k, const char *ptx) {
  const char *name = after(ptx, "\n.target ");
  return arena_printf(k->arena, "%.*s%s%s", (int)(name - ptx), ptx, target_of(k)->assembled_for,
                      name + strlen(target_of(k)->written_for));
}

Bytes ptx_assemble(Kernel *k, const char *ptx, Bytes *log) {
  const char *ptxas = options().ptxas,
             *architecture = arena_printf(k->arena, "-arch=%s", target_of(k)->assembled_for);
  // The variants are assembled side by side, which changes none of their code.
  const char *command[] = {
      ptxas, architecture, "-v", "--split-compile=0", strstr(ptx, "\t.loc\t") ? "-lineinfo" : NULL, NULL};
  Bytes cubin;
  const char *error = run_tool(k->arena, command, ptx, &cubin, log);
  if (error && log->size)
    kernel_error(k, NULL, "'%s' failed (%s); -mllvm -tawa-save=DIR keeps the PTX\n%s", ptxas, error,
                 log->data);
  else if (error || !cubin.size)
    kernel_error(k, NULL, "cannot run '%s': %s; set CUDA_HOME, or name ptxas with -mllvm -tawa-ptxas=PATH",
                 ptxas, error ? error : "it wrote nothing");
  const char *entry = kernel_name(k);
  for (const char *at = log->data; *at && !k->failed; at += strspn(at, "\r\n")) {
    size_t length = strcspn(at, "\r\n");
    read_line(k, ptx, arena_printf(k->arena, "%.*s", (int)length, at), &entry);
    at += length;
  }
  return cubin;
}
