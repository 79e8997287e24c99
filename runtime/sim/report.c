#include "runtime/sim/report.h"

#include <inttypes.h>

static const char *const fault_names[] = {
    [FAULT_DEADLOCK] = "deadlock",
    [FAULT_READ_EARLY] = "read before it is full",
    [FAULT_OVERWRITTEN_READ] = "overwritten while still read",
    [FAULT_OVERWRITTEN_WRITE] = "overwritten while still written",
    [FAULT_PROXY_FENCE] = "missing proxy fence",
    [FAULT_SWIZZLE] = "wrong swizzle",
    [FAULT_IN_FLIGHT] = "register touched while in flight",
    [FAULT_WGMMA_FENCE] = "missing wgmma fence",
    [FAULT_BOUNDS] = "out of bounds",
    [FAULT_ALIGNMENT] = "misaligned address",
    [FAULT_EARLY_EXIT] = "block exits too early",
    [FAULT_OVERRUN] = "barrier overrun",
    [FAULT_BYTE_COUNT] = "wrong byte count",
    [FAULT_BARRIER] = "barrier misused",
    [FAULT_REGISTERS] = "wrong register count",
    [FAULT_OPERAND] = "illegal operand",
    [FAULT_TRAP] = "trap",
};

const char *access_name(Access access) {
  static const char *const names[] = {
      [ACCESS_NONE] = "nothing",
      [ACCESS_READ] = "a thread's load",
      [ACCESS_WRITE] = "a thread's store",
      [ACCESS_ATOMIC_READ] = "an atomic load",
      [ACCESS_ATOMIC_WRITE] = "an atomic update",
      [ACCESS_WGMMA_READ] = "a wgmma",
      [ACCESS_TMA_READ] = "a TMA store",
      [ACCESS_TMA_WRITE] = "a TMA load",
      [ACCESS_BARRIER] = "an mbarrier operation",
  };
  return names[access.kind];
}

static const char *block_name(const Block *block) {
  const unsigned *grid = block->cluster->launch->grid, *id = block->id;
  Arena *arena = block->cluster->arena;
  if (grid[1] == 1 && grid[2] == 1) return arena_printf(arena, "block %u", id[0]);
  return arena_printf(arena, "block (%u, %u, %u)", id[0], id[1], id[2]);
}

// Which of `count` pieces from `start` holds an offset, or -1.
static int64_t piece_at(uint64_t offset, uint64_t start, uint64_t count, uint64_t bytes) {
  return offset - start < count * bytes ? (int64_t)((offset - start) / bytes) : -1;
}

uint32_t full_barrier_of(const Program *program, uint32_t offset) {
  LIST_EACH (aref, program->arefs) {
    int64_t slot = piece_at(offset - program->dynamic_shared_start, aref.data, aref.depth, aref.slot_bytes);
    if (slot >= 0) return (uint32_t)(program->dynamic_shared_start + aref.full + 8 * (uint64_t)slot);
  }
  return 0;
}

static const char *noted_place(Arena *arena, const Program *program, uint64_t offset) {
  LIST_EACH (aref, program->arefs) {
    const char *parts[] = {"", "the full barrier of ", "the empty barrier of "};
    const uint64_t starts[] = {aref.data, aref.full, aref.empty};
    for (unsigned part = 0; part < COUNT_OF(parts); part++) {
      int64_t slot = piece_at(offset, starts[part], aref.depth, part ? 8 : aref.slot_bytes);
      if (slot >= 0)
        return arena_printf(arena, "%sslot %" PRId64 " of aref %s", parts[part], slot, aref.name);
    }
  }
  LIST_EACH (staging, program->stagings)
    if (piece_at(offset, staging.data, 1, staging.bytes) >= 0) return "the staging buffer";
  return NULL;
}

const char *shared_place(const Block *block, uint32_t offset) {
  Arena *arena = block->cluster->arena;
  const Program *program = block->cluster->launch->program;
  bool is_static = offset - SHARED_START < program->static_shared_bytes;
  int64_t from_start = (int64_t)offset - (is_static ? SHARED_START : program->dynamic_shared_start);
  const char *raw = arena_printf(arena, "%sshared offset %" PRId64 " of %s", is_static ? "static " : "",
                                 from_start, block_name(block));
  const char *noted = is_static ? NULL : noted_place(arena, program, (uint64_t)from_start);
  return noted ? arena_printf(arena, "%s (%s)", noted, raw) : raw;
}

static void add_warp(const Warp *warp) {
  sim_error_add("%s, ", block_name(warp->block));
  LIST_EACH (role, warp->program->roles)
    if (warp->index - role.first_warp < role.warps) {
      sim_error_add("role %s, ", role.name);
      break;
    }
  sim_error_add("warp %u", warp->index);
}

// On one line, without the middle of a long one.
static void add_instruction(const Instruction *in) {
  enum { HEAD = 100, TAIL = 50 };
  sim_error_add("\n    at ");
  if (in->line) sim_error_add("%s:%u, ", in->file, in->line);
  sim_error_add("PTX line %u: ", in->ptx_line);
  bool spaced = false;
  for (unsigned i = 0; i < in->text_length; i++) {
    if (i == HEAD && in->text_length > HEAD + 2 * TAIL) {
      sim_error_add(" ... ");
      i = in->text_length - TAIL;
    }
    bool blank = strchr(" \t\r\n", in->text[i]);
    if (!blank || !spaced) sim_error_add("%c", blank ? ' ' : in->text[i]);
    spaced = blank;
  }
}

static void begin(const Cluster *cluster, Fault kind) {
  sim_error(DRIVER_LAUNCH_FAILED, "%s in kernel %s: ", fault_names[kind], cluster->launch->program->name);
}

static _Noreturn void finish(Cluster *cluster, Fault kind) {
  sim_error_add("\n  repeat with TAWA_SIM_SEED=%" PRIu64 " TAWA_SIM_SMS=%u", cluster->launch->seed,
                cluster->launch->multiprocessors);
  longjmp(cluster->escape, kind == FAULT_BOUNDS ? DRIVER_ILLEGAL_ADDRESS : DRIVER_LAUNCH_FAILED);
}

static void add_site(const char *title, const Warp *warp, const Instruction *in) {
  sim_error_add("\n  %s ", title);
  add_warp(warp);
  add_instruction(in);
}

void fault(Warp *warp, const Instruction *in, Fault kind, const char *format, ...) {
  begin(warp->cluster, kind);
  va_list arguments;
  va_start(arguments, format);
  sim_error_vadd(format, arguments);
  va_end(arguments);
  add_site("in", warp, in);
  finish(warp->cluster, kind);
}

void conflict(Warp *warp, const Instruction *in, Access other, Fault kind, const char *format, ...) {
  begin(warp->cluster, kind);
  va_list arguments;
  va_start(arguments, format);
  sim_error_vadd(format, arguments);
  va_end(arguments);
  add_site("in", warp, in);
  add_site("against", &warp->cluster->warps[other.warp], &warp->program->code.items[other.pc]);
  finish(warp->cluster, kind);
}

static bool stands_like(const Warp *a, const Warp *b) {
  return a->block == b->block && a->path_count == 1 && b->path_count == 1 && a->paths[0].pc == b->paths[0].pc;
}

// The warps of a group that stand at one instruction are told once.
static unsigned warps_alike(const Warp *warp) {
  unsigned count = 1;
  while ((warp->index + count) % GROUP_WARPS && warp->index + count < warp->block->warp_count &&
         stands_like(warp, warp + count))
    count++;
  return count;
}

Step blocked(Warp *warp, const Instruction *in, const char *format, ...) {
  if (!warp->cluster->explaining) return STEP_BLOCKED;
  sim_error_add("\n  ");
  add_warp(warp);
  if (warp->cluster->explaining > 1) sim_error_add(" (and the next %u)", warp->cluster->explaining - 1);
  sim_error_add(" waits for ");
  va_list arguments;
  va_start(arguments, format);
  sim_error_vadd(format, arguments);
  va_end(arguments);
  add_instruction(in);
  return STEP_BLOCKED;
}

void report_deadlock(Cluster *cluster) {
  begin(cluster, FAULT_DEADLOCK);
  sim_error_add("no warp can go on, and no copy is in flight");

  for (Warp *warp = cluster->warps; warp < cluster->warps + cluster->warp_count;
       warp += cluster->explaining) {
    cluster->explaining = warps_alike(warp);
    warp->may_time_out = false;
    if (warp->live) run_warp(warp, 1);
  }
  finish(cluster, FAULT_DEADLOCK);
}
