// Branches, calls, exits, fences and the register pool.
#include "runtime/sim/isa/isa.h"

Step do_nothing(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)warp, (void)in, (void)lanes;
  return STEP_NEXT;
}

static Step branch(Warp *warp, const Instruction *in, Lanes lanes) {
  send_lanes(warp, lanes, in->targets.items[0]);
  return STEP_BRANCHED;
}

static Step branch_by_index(Warp *warp, const Instruction *in, Lanes lanes) {
  EACH_LANE (lane, lanes) {
    uint32_t index = (uint32_t)operand(warp, in, 0, lane);
    if (index >= in->targets.count)
      fault(warp, in, FAULT_OPERAND, "the index is %u, but there are %u labels", index, in->targets.count);
    send_lanes(warp, 1U << lane, in->targets.items[index]);
  }
  return STEP_BRANCHED;
}

static void decode_bra(Decoder *d, Instruction *in) {
  take(d, "uni");
  read_label(d);
  in->flow = FLOW_JUMP;
  in->execute = branch;
}

static void decode_brx(Decoder *d, Instruction *in) {
  need_one_of(d, "idx");
  take(d, "uni");
  read_operands(d, in, "v");
  read_mark(&d->reader, ",");
  decode_bra(d, in);
  in->execute = branch_by_index;
}

typedef struct Call {
  const Function *callee;
  Parameters arguments, results;
} Call;

static void pass(Warp *warp, const Instruction *in, Lanes lanes, Parameters to, Parameters from) {
  if (to.count != from.count)
    fault(warp, in, FAULT_OPERAND, "the call does not match the function's parameters");
  for (unsigned i = 0; i < to.count; i++) {
    uint32_t bytes = to.items[i].bytes < from.items[i].bytes ? to.items[i].bytes : from.items[i].bytes;
    EACH_LANE (lane, lanes) {
      uint8_t *local = warp->local + (size_t)lane * warp->program->local_bytes;
      memmove(local + to.items[i].offset, local + from.items[i].offset, bytes);
    }
  }
}

static Step call(Warp *warp, const Instruction *in, Lanes lanes) {
  const Call *site = in->detail;
  EACH_LANE (lane, lanes) {
    uint64_t *link = &warp->rows[site->callee->link][lane];
    if (*link) fault(warp, in, FAULT_OPERAND, "%s recurses, which is not modelled", site->callee->name);
    *link = pc_of(warp, in) + 1;
  }
  pass(warp, in, lanes, site->callee->arguments, site->arguments);
  send_lanes(warp, lanes, site->callee->start);
  return STEP_BRANCHED;
}

static Step return_to_caller(Warp *warp, const Instruction *in, Lanes lanes) {
  const Function *function = in->detail;
  EACH_LANE (lane, lanes) {
    uint64_t *link = &warp->rows[function->link][lane];
    const Instruction *caller = &warp->program->code.items[*link - 1];
    Parameters results = ((const Call *)caller->detail)->results;
    if (results.count) pass(warp, caller, 1U << lane, results, function->results);
    send_lanes(warp, 1U << lane, (uint32_t)*link);
    *link = 0;
  }
  return STEP_BRANCHED;
}

static Parameters read_passed(Decoder *d) {
  Reader *r = &d->reader;
  Parameters passed = {0};
  while (!read_if(r, ")")) {
    if (passed.count) read_mark(r, ",");
    const Symbol *variable = scope_find(d->scope, read_any(r));
    if (!variable || variable->kind != SYMBOL_VARIABLE || variable->space != SPACE_LOCAL)
      bad_instruction(d, "only .param variables can be passed");
    LIST_PUSH(r->arena, passed, {(uint32_t)(variable->address & low_bits(SPACE_SHIFT)), variable->bytes});
  }
  return passed;
}

static void decode_call(Decoder *d, Instruction *in) {
  Reader *r = &d->reader;
  Call *site = ARENA_NEW(r->arena, Call, 1);
  take(d, "uni");
  if (read_if(r, "(")) {
    site->results = read_passed(d);
    read_mark(r, ",");
  }
  const Token *name = read_kind(r, TOKEN_NAME, "a function");
  const Symbol *callee = scope_find(d->scope, name);
  if (!callee || callee->kind != SYMBOL_FUNCTION || callee->is_entry)
    read_error(r, name, "'%.*s' is called, but is no function with a body", TOKEN_TEXT(name));
  site->callee = function_of(d, callee);
  if (read_if(r, ",")) {
    read_mark(r, "(");
    site->arguments = read_passed(d);
  }
  in->detail = site;
  in->execute = call;
}

static Step leave(Warp *warp, const Instruction *in, Lanes lanes) {
  exit_lanes(warp, in, lanes);
  return STEP_BRANCHED;
}

void make_return(const Function *function, Instruction *in) {
  in->flow = FLOW_LEAVE;
  in->detail = function;
  in->execute = function->link ? return_to_caller : leave;
}

static void decode_ret(Decoder *d, Instruction *in) {
  take(d, "uni");
  make_return(d->function, in);
}

static void decode_exit(Decoder *d, Instruction *in) {
  decode_ret(d, in);
  in->execute = leave;
}

static Step trap(Warp *warp, const Instruction *in, Lanes lanes) {
  fault(warp, in, FAULT_TRAP, "lane %u stops the kernel", first_lane(lanes));
}

static void decode_trap(Decoder *d, Instruction *in) {
  (void)d;
  in->flow = FLOW_TRAP;
  in->execute = trap;
}

static Step fence_proxy(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)in, (void)lanes;
  clock_fence(&warp->clock);
  advance(warp);
  return STEP_NEXT;
}

static Step fence_cluster(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)in, (void)lanes;
  clock_assign(warp->cluster->arena, &warp->published, &warp->clock);
  advance(warp);
  return STEP_NEXT;
}

// Memory is sequentially consistent here, so fences matter only to the proxy and to relaxed arrivals.
static void decode_fence(Decoder *d, Instruction *in) {
  in->execute = do_nothing;
  if (take(d, "proxy")) {
    if (need_one_of(d, "async alias") == 0 && !take(d, "global")) in->execute = fence_proxy;
  } else if (!take(d, "cta") && !take(d, "acquire")) {
    in->execute = fence_cluster;
  }
  take_all(d, "shared::cta shared::cluster sync_restrict::shared::cta sync_restrict::shared::cluster sc gl "
              "mbarrier_init");
  take_ordering(d);
}

// Kernels run one after another, and sleep takes no time.
static void decode_hint(Decoder *d, Instruction *in) {
  take(d, "launch_dependents wait u32");
  read_operands(d, in, "?v");
  in->execute = do_nothing;
}

// There is no cache, so any policy will do.
static void decode_createpolicy(Decoder *d, Instruction *in) {
  take_all(d, "fractional L2::evict_first L2::evict_last L2::evict_normal L2::evict_unchanged");
  take_main_type(d, in, "b64");
  read_operands(d, in, "d?v");
  in->execute = do_nothing;
}

// `mode` is whether it asks for more. The pool holds only what the block's own warps have given up.
static Step set_registers(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)lanes;
  unsigned wanted = (unsigned)in->operands[0].value, *spare = &warp->block->spare_registers;
  if (!warp->registers) return STEP_NEXT; // ptxas drops it when it cannot tell the count at entry
  if (in->mode ? wanted < warp->registers : wanted > warp->registers)
    fault(warp, in, FAULT_REGISTERS, "setmaxnreg.%s cannot go from %u registers to %u",
          in->mode ? "inc" : "dec", warp->registers, wanted);
  if (wanted > warp->registers + *spare)
    return blocked(warp, in, "registers: it has %u a thread and wants %u, but the block's pool has %u more",
                   warp->registers, wanted, *spare);
  *spare = *spare + warp->registers - wanted;
  warp->registers = wanted;
  warp->cluster->changes++;
  return STEP_YIELD;
}

static void decode_setmaxnreg(Decoder *d, Instruction *in) {
  in->mode = need_one_of(d, "dec inc");
  take_all(d, "sync aligned u32");
  read_operands(d, in, "n");
  uint64_t count = in->operands[0].value;
  if (count < 24 || count > 256 || count % 8)
    bad_instruction(d, "the count must be a multiple of 8 from 24 to 256");
  in->whole_warp = true;
  in->execute = set_registers;
}

const Opcode control_opcodes[] = {
    {"bra", decode_bra},
    {"brx", decode_brx},
    {"call", decode_call},
    {"ret", decode_ret},
    {"exit", decode_exit},
    {"trap", decode_trap},
    {"fence", decode_fence},
    {"membar", decode_fence},
    {"griddepcontrol", decode_hint},
    {"nanosleep", decode_hint},
    {"createpolicy", decode_createpolicy},
    {"setmaxnreg", decode_setmaxnreg},
    {NULL, NULL},
};
