#include "plugin/host/mend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NARROWEST_REGISTER = 16 };

// With -g, LLVM writes a quote in a file's name as \", which ends the string for ptxas. Its octal form does
// not.
static void write_with_octal_quotes(FILE *out, const char *line) {
  for (const char *escape; (escape = strchr(line, '\\')) && escape[1]; line = escape + 2) {
    fwrite(line, 1, escape + 1 - line, out);
    if (escape[1] == '"')
      fputs("042", out);
    else
      fputc(escape[1], out);
  }
  fputs(line, out);
}

// By LLVM's names for them. Zero for an operand that is no such register.
static unsigned register_bits(const char *operand) {
  if (strncmp(operand, "%r", 2) != 0) return 0;
  return operand[2] == 'd' ? 64 : operand[2] == 's' ? 16 : 32;
}

// Zero for a line that is no store.
static unsigned stored_bits(const char *line) {
  if (strncmp(line, "\tst.", 4) != 0 || !strstr(line, "], ")) return 0;
  const char *type = line + 1 + strcspn(line + 1, " \t");
  while (*type != '.') type--;
  return strtoul(type + 2, NULL, 10);
}

static const char *next_register(const char *at) { return strstr(at, "%r"); }

// A store from a wider register should take its low bits. If a floating instruction wrote that register,
// ptxas stores the number instead, converted to an integer. So `cvt` takes the bits first.
static void write_narrow_store(FILE *out, const char *line, const char *sources, unsigned bits) {
  unsigned low_bits = bits < NARROWEST_REGISTER ? NARROWEST_REGISTER : bits, count = 0;
  fputs("\t{", out);
  for (const char *at = next_register(sources); at; at = next_register(at + 1), count++)
    fprintf(out, " .reg .b%u low%u; cvt.u%u.u%u low%u, %.*s;", low_bits, count, low_bits, register_bits(at),
            count, (int)strcspn(at, ",};"), at);
  count = 0;
  for (const char *at; (at = next_register(sources)); line = sources = at + strcspn(at, ",};"))
    fprintf(out, "%.*slow%u", (int)(at - line), line, count++);
  fprintf(out, "%.*s }", (int)strcspn(line, ";") + 1, line);
}

static void write_line(FILE *out, const char *line) {
  unsigned bits = stored_bits(line);
  const char *sources = bits ? next_register(strstr(line, "], ")) : NULL;
  if (sources && register_bits(sources) > bits)
    write_narrow_store(out, line, sources, bits);
  else
    write_with_octal_quotes(out, line);
}

const char *ptx_mend(Arena *arena, const char *ptx) {
  char *mended, *rest = arena_printf(arena, "%s", ptx);
  size_t size;
  FILE *out = open_memstream(&mended, &size);
  while (rest) {
    write_line(out, strsep(&rest, "\n"));
    if (rest) fputc('\n', out);
  }
  fclose(out);
  const char *kept = arena_printf(arena, "%s", mended);
  free(mended);
  return kept;
}
