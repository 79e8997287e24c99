// Instructions among the lanes of a warp. The last operand names the members, which all wait for each other.
#include "runtime/sim/isa/isa.h"

static Lanes members_of(const Warp *warp, const Instruction *in, unsigned lane) {
  return (Lanes)operand(warp, in, in->operand_count - 1, lane);
}

static Step gather_members(Warp *warp, const Instruction *in, Lanes lanes) {
  Lanes absent = 0;
  EACH_LANE (lane, lanes) {
    Lanes members = members_of(warp, in, lane);
    if (!has_lane(members, lane))
      fault(warp, in, FAULT_OPERAND, "lane %u is not in its mask 0x%08x", lane, members);
    absent |= members & warp->live & ~warp->present;
  }
  return absent ? wait_for_lanes(warp, in, absent) : STEP_NEXT;
}

// Only bar.warp.sync orders memory too.
Step synchronise_warp(Warp *warp, const Instruction *in, Lanes lanes) {
  Step step = gather_members(warp, in, lanes);
  if (step != STEP_BLOCKED) order_lanes(warp);
  return step;
}

// Gives a lane's result, and its predicate if it has one.
typedef struct Collective {
  uint64_t (*result)(const Warp *warp, const Instruction *in, unsigned lane, Lanes members, bool *predicate);
} Collective;

static Step collect(Warp *warp, const Instruction *in, Lanes lanes) {
  if (gather_members(warp, in, lanes) == STEP_BLOCKED) return STEP_BLOCKED;
  const Collective *collective = in->detail;
  Row results = {0}, predicates = {0};
  EACH_LANE (lane, lanes) {
    bool predicate = false;
    results[lane] = collective->result(warp, in, lane, members_of(warp, in, lane) & lanes, &predicate);
    predicates[lane] = predicate;
  }
  write_row(warp, in->rows[0], results, lanes);
  write_row(warp, in->operands[0].pair, predicates, lanes);
  return STEP_NEXT;
}

enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX };

// A lane that is no member gives poison.
static uint64_t shuffle(const Warp *warp, const Instruction *in, unsigned lane, Lanes members,
                        bool *in_range) {
  int self = (int)lane, by = (int)(operand(warp, in, 2, lane) % 32),
      control = (int)(operand(warp, in, 3, lane) & 0x1f1f);
  int segment = control >> 8, first = self & segment, bound = first | (control & 31 & ~segment);
  const int sources[] = {self - by, self + by, self ^ by, first | (by & ~segment)};
  int source = sources[in->mode];
  *in_range = in->mode == SHUFFLE_UP ? source >= bound : source <= bound;
  if (*in_range) lane = (unsigned)source;
  return has_lane(members, lane) ? operand(warp, in, 1, lane) : UINT64_MAX;
}

static uint64_t vote(const Warp *warp, const Instruction *in, unsigned lane, Lanes members, bool *unanimous) {
  (void)lane;
  Lanes ayes = members & true_lanes(warp, in->rows[1], in->operands[1].negated);
  *unanimous = !ayes || ayes == members;
  const uint64_t results[] = {ayes == members, ayes != 0, *unanimous, ayes};
  return results[in->mode];
}

static uint64_t elect(const Warp *warp, const Instruction *in, unsigned lane, Lanes members, bool *elected) {
  (void)warp, (void)in;
  *elected = lane == first_lane(members);
  return first_lane(members);
}

// `mode` is whether all must match.
static uint64_t match(const Warp *warp, const Instruction *in, unsigned lane, Lanes members, bool *all) {
  Lanes same = 0;
  EACH_LANE (other, members)
    if (!((operand(warp, in, 1, lane) ^ operand(warp, in, 1, other)) & in->width.mask)) same |= 1U << other;
  *all = same == members;
  return in->mode && !*all ? 0 : same;
}

static uint64_t reduce(const Warp *warp, const Instruction *in, unsigned lane, Lanes members, bool *done) {
  uint64_t total = operand(warp, in, 1, lane);
  EACH_LANE (other, members & ~(1U << lane))
    total = combine_integers(in, total & in->width.mask, operand(warp, in, 1, other), 0);
  *done = true;
  return total;
}

typedef struct Form {
  const char *name, *modes, *types, *shape;
  Collective collective;
} Form;

static const Form forms[] = {
    {"shfl", "up down bfly idx", "b32", "dvvvv", {shuffle}},
    {"vote", "all any uni ballot", "pred b32", "dvv", {vote}},
    {"match", "any all", "b32 b64", "dvv", {match}},
    {"redux", "add min max and or xor", "u32 s32 b32", "dvv", {reduce}},
    {"elect", NULL, NULL, "dv", {elect}},
};

static void decode_collective(Decoder *d, Instruction *in) {
  const Form *form = forms;
  while (!token_is(&d->name, form->name)) form++;
  need_one_of(d, "sync");
  if (form->modes) in->mode = need_one_of(d, form->modes);
  if (form->types) take_main_type(d, in, form->types);
  read_operands(d, in, form->shape);
  in->detail = &form->collective;
  in->execute = collect;
}

static Step active_mask(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes) warp->rows[in->rows[0]][lane] = lanes;
  return STEP_NEXT;
}

static void decode_activemask(Decoder *d, Instruction *in) {
  take_main_type(d, in, "b32");
  read_operands(d, in, "d");
  in->execute = active_mask;
}

const Opcode collective_opcodes[] = {
    {"shfl", decode_collective},
    {"vote", decode_collective},
    {"match", decode_collective},
    {"redux", decode_collective},
    {"elect", decode_collective},
    {"activemask", decode_activemask},
    {NULL, NULL},
};
