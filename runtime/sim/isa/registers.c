// Watches the registers that a wgmma holds until it is waited for. A move between two of them only renames
// one: LLVM leaves such moves where ptxas gives both the same register.
#include "runtime/sim/isa/isa.h"

typedef struct RowUse {
  const Instruction *product; // the last wgmma to hold it
  uint32_t number;            // of that wgmma in the warp's order
  bool accumulates;
  const Instruction *writer; // the last ordinary instruction to compute it
  uint32_t fences;           // the warp's wgmma_fences at that time
} RowUse;

static bool watch(Program *program, uint32_t row) {
  bool added = row > ROW_SINK && !program->watched_rows[row];
  program->watched_rows[row] |= added;
  return added;
}

static bool names_watched_row(const Program *program, const Instruction *in) {
  for (const Operand *at = in->operands; at < in->operands + in->operand_count; at++) {
    if (program->watched_rows[at->row]) return true;
    LIST_EACH (row, at->elements)
      if (program->watched_rows[row]) return true;
  }
  return false;
}

void watch_wgmma_registers(Arena *arena, Program *program) {
  Instruction *code = program->code.items, *end = code + program->code.count;
  for (const Instruction *in = code; in < end; in++) {
    if (!in->is_product) continue;
    if (!program->watched_rows) program->watched_rows = ARENA_NEW(arena, bool, program->rows.count);
    LIST_EACH (row, in->operands[0].elements) watch(program, row);
    if (in->operands[1].kind == OPERAND_VECTOR)
      LIST_EACH (row, in->operands[1].elements) watch(program, row);
  }
  if (!program->watched_rows) return;
  for (bool added = true; added;) {
    added = false;
    for (const Instruction *in = code; in < end; in++)
      if (in->is_copy && program->watched_rows[in->rows[1]]) added |= watch(program, in->rows[0]);
  }
  for (Instruction *in = code; in < end; in++)
    in->watched = !in->is_product && names_watched_row(program, in);
}

void start_register_watch(Warp *warp) {
  if (warp->program->watched_rows)
    warp->row_uses = ARENA_NEW(warp->cluster->arena, RowUse, warp->program->rows.count);
}

static bool in_flight(const Warp *warp, const RowUse *use) { return use->number > warp->products.finished; }

static _Noreturn void report(Warp *warp, const Instruction *in, const RowUse *use, const char *how) {
  conflict(warp, in, access_by(warp, use->product, ACCESS_WGMMA_READ), FAULT_IN_FLIGHT,
           "%s of a wgmma is %s before a wgmma.wait_group covers it",
           use->accumulates ? "the accumulator" : "the A operand", how);
}

static void check_read(Warp *warp, const Instruction *in, uint32_t row) {
  const RowUse *use = &warp->row_uses[row];
  if (in_flight(warp, use) && use->accumulates) report(warp, in, use, "read");
}

void check_registers(Warp *warp, const Instruction *in) {
  RowUse *uses = warp->row_uses;
  if (in->is_copy) {
    RowUse *to = &uses[in->rows[0]], *from = &uses[in->rows[1]];
    if (in_flight(warp, to) && !in_flight(warp, from)) report(warp, in, to, "written");
    *to = *from;
    return;
  }
  for (const Operand *at = in->operands + in->writes; at < in->operands + in->operand_count; at++) {
    check_read(warp, in, at->row);
    LIST_EACH (row, at->elements) check_read(warp, in, row);
  }
  if (!in->writes) return;
  LIST_EACH (row, in->operands[0].elements) {
    if (in_flight(warp, &uses[row])) report(warp, in, &uses[row], "written");
    if (warp->program->watched_rows[row]) uses[row] = (RowUse){.writer = in, .fences = warp->wgmma_fences};
  }
}

static void lend(Warp *warp, const Instruction *in, uint32_t row, bool accumulates) {
  RowUse *use = &warp->row_uses[row];
  if (use->writer && use->fences == warp->wgmma_fences)
    conflict(warp, in, access_by(warp, use->writer, ACCESS_WRITE), FAULT_WGMMA_FENCE,
             "a register is written and then used by a wgmma, with no wgmma.fence between them");
  // Products of one shape may follow each other on one accumulator, and any may share an A operand.
  if (in_flight(warp, use) &&
      (use->accumulates != accumulates ||
       (accumulates && use->product->operands[0].elements.count != in->operands[0].elements.count)))
    report(warp, in, use, "used by a different wgmma");
  *use = (RowUse){.product = in, .number = warp->products.open.last, .accumulates = accumulates};
}

void lend_registers(Warp *warp, const Instruction *in) {
  if (!warp->wgmma_fences) fault(warp, in, FAULT_WGMMA_FENCE, "no wgmma.fence comes before the first wgmma");
  LIST_EACH (row, in->operands[0].elements) lend(warp, in, row, true);
  if (in->operands[1].kind != OPERAND_VECTOR) return;
  LIST_EACH (row, in->operands[1].elements)
    if (warp->program->watched_rows[row]) lend(warp, in, row, false);
}
