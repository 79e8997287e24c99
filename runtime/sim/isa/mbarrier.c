// mbarriers. A phase ends when no arrivals and no bytes are due; waiting for it teaches a warp all that those
// who arrived knew, and that the copies counted in it have landed.
#include "runtime/sim/isa/isa.h"

#include <inttypes.h>

enum { BARRIER_BYTES = 8, MAX_COUNT = (1 << 20) - 1 };
enum { MODE_EXPECTS = 1, MODE_DROPS = 2, MODE_COMPLETES = 4 };

static const char *name_of(const Barrier *barrier) { return shared_place(barrier->block, barrier->offset); }

Barrier *barrier_at(const Block *block, uint32_t offset) {
  LIST_EACH (barrier, block->barriers)
    if (barrier->offset == offset) return barrier;
  return NULL;
}

Barrier *find_barrier(Warp *warp, const Instruction *in, uint32_t address) {
  SharedPlace place = find_shared(warp, in, address, BARRIER_BYTES, BARRIER_BYTES);
  Barrier *barrier = barrier_at(place.block, place.offset);
  if (!barrier || !barrier->valid)
    fault(warp, in, FAULT_BARRIER, "%s is used before it is initialised",
          shared_place(place.block, place.offset));
  if (!knows(&warp->clock, barrier->init))
    conflict(warp, in, barrier->init, FAULT_BARRIER, "%s is used with no wait until it is initialised",
             name_of(barrier));
  return barrier;
}

static Barrier *barrier_named(Warp *warp, const Instruction *in, unsigned lane) {
  Barrier *barrier = find_barrier(warp, in, shared_address(warp, in, address_in(warp, in, in->writes, lane)));
  if (barrier->block != warp->block)
    record_visit(barrier->block, (Visit){access_by(warp, in, ACCESS_BARRIER), barrier->offset});
  return barrier;
}

static int64_t count_in(Warp *warp, const Instruction *in, unsigned lane, uint32_t lowest) {
  uint32_t count = (uint32_t)operand(warp, in, in->writes + 1U, lane);
  if (count < lowest || count > MAX_COUNT)
    fault(warp, in, FAULT_BARRIER, "a count of %u is outside the range from %u to %d", count, lowest,
          MAX_COUNT);
  return count;
}

static void settle(Warp *warp, const Instruction *in, Barrier *barrier) {
  Cluster *cluster = warp->cluster;
  cluster->idle_timeouts = 0;
  if (barrier->pending) return;
  if (barrier->bytes < 0)
    fault(warp, in, FAULT_BYTE_COUNT, "%s receives %" PRId64 " bytes more than it was told to expect",
          name_of(barrier), -barrier->bytes);
  if (barrier->bytes) return;
  barrier->pending = barrier->count;
  barrier->observed = false;
  clock_see(cluster->arena, &barrier->arrived, barrier->agent, ++barrier->phase);
  clock_assign(cluster->arena, &barrier->released, &barrier->arrived);
  cluster->changes++;
}

void barrier_receive(Warp *warp, const Instruction *in, Barrier *barrier, int64_t bytes) {
  barrier->bytes -= bytes;
  settle(warp, in, barrier);
}

static Step initialise(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes) {
    uint32_t address = shared_address(warp, in, address_in(warp, in, 0, lane));
    SharedPlace place = find_shared(warp, in, address, BARRIER_BYTES, BARRIER_BYTES);
    Touch touch = touch_by(warp, in, ACCESS_BARRIER);
    check_shared(&touch, place, BARRIER_BYTES);
    Barrier *barrier = barrier_at(place.block, place.offset);
    if (!barrier) {
      barrier = ARENA_NEW(warp->cluster->arena, Barrier, 1);
      LIST_PUSH(warp->cluster->arena, place.block->barriers, barrier);
    }
    int64_t count = count_in(warp, in, lane, 1);
    *barrier = (Barrier){.block = place.block,
                         .offset = place.offset,
                         .agent = warp->cluster->agent_count++,
                         .init = touch.access,
                         .valid = true,
                         .observed = true,
                         .count = count,
                         .pending = count};
  }
  return STEP_NEXT;
}

static Step invalidate(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes) {
    Barrier *barrier = barrier_named(warp, in, lane);
    barrier->valid = false;
    record_write(access_by(warp, in, ACCESS_WRITE), (SharedPlace){barrier->block, barrier->offset},
                 BARRIER_BYTES);
  }
  return STEP_NEXT;
}

void barrier_arrive(Warp *warp, const Instruction *in, Barrier *barrier, int64_t count) {
  if (count > barrier->pending)
    fault(warp, in, FAULT_OVERRUN, "%s gets more than its %" PRId64 " arrivals in phase %u", name_of(barrier),
          barrier->count, barrier->phase);
  if (!barrier->observed)
    fault(warp, in, FAULT_OVERRUN, "%s gets an arrival for phase %u before anyone has waited for phase %u",
          name_of(barrier), barrier->phase, barrier->phase - 1);
  barrier->pending -= count;
  settle(warp, in, barrier);
}

static Step arrive(Warp *warp, const Instruction *in, Lanes lanes) {
  const Barrier *told = NULL;
  EACH_LANE (lane, lanes) {
    Barrier *barrier = barrier_named(warp, in, lane);
    bool counted = in->operand_count == 3 && !(in->mode & MODE_EXPECTS);
    int64_t count = counted ? count_in(warp, in, lane, 1) : 1;
    if (in->mode & MODE_EXPECTS) barrier->bytes += count_in(warp, in, lane, 0);
    if (in->mode & MODE_DROPS) barrier->count -= count;
    if (barrier != told) clock_join(warp->cluster->arena, &barrier->arrived, &warp->clock);
    told = barrier;
    warp->rows[in->rows[0]][lane] = barrier->phase;
    barrier_arrive(warp, in, barrier, count);
  }
  order_lanes(warp);
  return STEP_YIELD;
}

static Step count_bytes(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes)
    barrier_receive(warp, in, barrier_named(warp, in, lane),
                    (in->mode & MODE_COMPLETES ? 1 : -1) * count_in(warp, in, lane, 0));
  return STEP_YIELD;
}

static Step wait_for_phase(Warp *warp, const Instruction *in, const Barrier *barrier) {
  if (!warp->cluster->explaining) return STEP_BLOCKED;
  return blocked(warp, in,
                 "%s to end phase %u, which lacks %" PRId64 " of %" PRId64 " arrivals and %" PRId64 " bytes",
                 name_of(barrier), barrier->phase, barrier->pending, barrier->count, barrier->bytes);
}

// The state that an arrival returns is its phase, so both forms compare parities.
static Step wait(Warp *warp, const Instruction *in, Lanes lanes) {
  Row over = {0};
  Barrier *barrier = NULL, *known = NULL;
  uint64_t address = 0;
  bool failed = false;
  EACH_LANE (lane, lanes) {
    if (!barrier || address != (uint32_t)address_in(warp, in, 1, lane))
      barrier = barrier_named(warp, in, lane);
    address = (uint32_t)address_in(warp, in, 1, lane);
    if (barrier->block != warp->block)
      fault(warp, in, FAULT_BARRIER, "%s is another block's, so it cannot be waited for", name_of(barrier));
    over[lane] = (operand(warp, in, 2, lane) ^ barrier->phase) % 2;
    if (!over[lane] && !warp->may_time_out) return wait_for_phase(warp, in, barrier);
    failed |= !over[lane];
    if (!over[lane] || barrier == known) continue;
    acquire(warp, &barrier->released);
    barrier->observed = true;
    known = barrier;
  }
  if (failed) warp->may_time_out = false;
  write_row(warp, in->rows[0], over, lanes);
  return STEP_YIELD;
}

static void decode_mbarrier(Decoder *d, Instruction *in) {
  static const struct {
    Execute *execute;
    const char *shape;
    unsigned mode;
  } forms[] = {
      {initialise, "av", 0},  {invalidate, "a", 0},
      {arrive, "da?v", 0},    {arrive, "da?v", MODE_DROPS},
      {wait, "dav", 0},       {wait, "dav?v", 0},
      {count_bytes, "av", 0}, {count_bytes, "av", MODE_COMPLETES},
  };
  unsigned form = need_one_of(d, "init inval arrive arrive_drop test_wait try_wait expect_tx complete_tx");
  in->execute = forms[form].execute;
  in->mode = forms[form].mode;
  if (in->execute == arrive && take_one_of(d, "expect_tx noComplete") == 0) in->mode |= MODE_EXPECTS;
  if (in->execute == wait) take(d, "parity");
  take_ordering(d);
  in->space = take_space(d);
  take_main_type(d, in, "b64");
  read_operands(d, in, in->mode & MODE_EXPECTS ? "dav" : forms[form].shape);
}

const Opcode mbarrier_opcodes[] = {{"mbarrier", decode_mbarrier}, {NULL, NULL}};
