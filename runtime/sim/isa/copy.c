// cp.async. The bytes move at once, but by an agent of their own, of which only a barrier that the warp has
// told to wait for its copies knows.
#include "runtime/sim/isa/isa.h"

static void start_agent(Warp *warp) {
  if (!warp->copies) warp->copier = warp->cluster->agent_count++;
  warp->copies++;
}

static Step copy(Warp *warp, const Instruction *in, Lanes lanes) {
  uint32_t size = (uint32_t)in->operands[2].value;
  start_agent(warp);
  Touch touch = touch_by(warp, in, ACCESS_WRITE);
  touch.access.agent = warp->copier;
  touch.access.time = warp->copies;
  EACH_LANE (lane, lanes) {
    uint64_t from = address_in(warp, in, 1, lane);
    uint32_t bytes = in->operand_count > 3 ? (uint32_t)operand(warp, in, 3, lane) : size;
    if (bytes > size) fault(warp, in, FAULT_OPERAND, "a copy of %u bytes cannot read %u", size, bytes);
    if (from % size) fault(warp, in, FAULT_ALIGNMENT, "a copy's source is not a multiple of %u", size);
    SharedPlace place =
        find_shared(warp, in, shared_address(warp, in, address_in(warp, in, 0, lane)), size, size);
    check_shared(&touch, place, size);
    memset(place.block->shared + place.offset, 0, size);
    if (bytes) memcpy(place.block->shared + place.offset, find_global(warp, in, from, bytes), bytes);
  }
  return STEP_NEXT;
}

// It makes an arrival when the copies have landed. Unless `mode` is set, it first adds one to those that are
// due.
static Step hold_barrier(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes) {
    Barrier *barrier = find_barrier(warp, in, shared_address(warp, in, address_in(warp, in, 0, lane)));
    if (warp->copies) clock_see(warp->cluster->arena, &barrier->arrived, warp->copier, warp->copies);
    if (in->mode) barrier_arrive(warp, in, barrier, 1);
  }
  return in->mode ? STEP_YIELD : STEP_NEXT;
}

void decode_thread_copy(Decoder *d, Instruction *in) {
  unsigned form = need_one_of(d, "cg ca mbarrier");
  bool copies = form < 2;
  need_one_of(d, "shared shared::cta");
  in->space = SPACE_SHARED;
  in->mode = !copies && take(d, "noinc");
  take_all(d, copies ? "global" : "arrive b64");
  read_operands(d, in, copies ? "aan?v" : "a");
  uint64_t size = copies ? in->operands[2].value : CHUNK_BYTES;
  if (size != CHUNK_BYTES && (!form || (size != 4 && size != 8)))
    bad_instruction(d, "it copies 16 bytes, or with .ca 4 or 8");
  in->execute = copies ? copy : hold_barrier;
}
