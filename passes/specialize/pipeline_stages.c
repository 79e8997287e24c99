// tawa-pipeline-stages: in a loop of products T, thread work C on their results, and products U of C's, step
// j starts T(j) and U(j - 1), and runs C(j) while U(j - 1) is in flight.
// Needs:  roles from tawa-split-warps, and such a loop in one block.
// Leaves: the first step peeled, with no U; the last U after the loop; but for pingpong(0), turns round the
//         starts.
#include "passes/specialize/specialize.h"
#include "passes/tile/budget.h"
#include "passes/tile/protocol.h"
#include "plugin/shims/cfg.h"

// In their new order. LATE is the thread work that writes registers which U(j - 1) still uses.
typedef enum Stage {
  SCALAR = 1,
  FIRST,
  SECOND,
  FIRST_RELEASE,
  THREADS,
  SECOND_RELEASE,
  LATE,
  STAGE_END
} Stage;

// Marks the copies that the peeled step must not have.
#define DELAYED_ATTRIBUTE "tawa-delayed"

typedef struct StagedLoop {
  Kernel *k;
  LLVMBasicBlockRef block, preheader, exit;
  Values body, first, second; // all but its phis and branch; the products of each stage
  Map stages;
  LLVMValueRef last_early; // the last of the THREADS, where wait_early has cut them short
} StagedLoop;

static Stage stage_of(const StagedLoop *l, LLVMValueRef value) {
  return (Stage)(uintptr_t)map_get(&l->stages, value);
}
static void set_stage(StagedLoop *l, LLVMValueRef value, Stage stage) {
  map_put(l->k->arena, &l->stages, value, (void *)(uintptr_t)stage);
}

static bool is_inside(const StagedLoop *l, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == l->block;
}

static bool is_first_product(const StagedLoop *l, LLVMValueRef dot) {
  LLVMValueRef a = LLVMGetOperand(dot, DOT_A), sum = LLVMGetOperand(dot, DOT_SUM);
  return (value_kind(a) == KIND_SHARED || !is_inside(l, a)) && !is_promoted(l->k, dot) &&
         (op_of(sum) == OP_SPLAT || stage_of(l, sum) == FIRST);
}

// Nothing needs its result before the next step does.
static bool is_second_product(const StagedLoop *l, LLVMValueRef dot) {
  Values users = ir_users(l->k, dot);
  unsigned carriers = 0;
  LIST_EACH (user, users) {
    if (!LLVMIsAPHINode(user)) return false;
    carriers += is_inside(l, user);
  }
  return carriers == 1 && is_inside(l, LLVMGetOperand(dot, DOT_SUM));
}

// The slots that a product reads are taken and released with it, so no other stage may read them. One that
// both stages' products read is released with the second.
static bool claim_slots(StagedLoop *l, LLVMValueRef reader, Stage stage) {
  for (unsigned i = 0; i < LLVMGetNumArgOperands(reader); i++) {
    LLVMValueRef tile = LLVMGetOperand(reader, i), get = lender_of(tile);
    if (!get || !is_inside(l, get)) continue;
    if (stage_of(l, get) && stage_of(l, get) != stage) return false;
    // The slot of step j - 1 is still borrowed while the producer fills that of step j.
    if (stage == SECOND && aref_depth(LLVMGetOperand(get, 0)) < 2) return false;
    set_stage(l, get, stage);
    if (stage_of(l, LLVMGetOperand(get, 0)) != SECOND) set_stage(l, LLVMGetOperand(get, 0), stage);
  }
  return true;
}

static bool sort_products(StagedLoop *l) {
  LIST_EACH (instruction, l->body) {
    TileOp op = op_of(instruction);
    if (op == OP_DOT_START || op == OP_STORE || op == OP_SCATTER || op == OP_AREF_PUT) return false;
    if (op == OP_SPLAT) set_stage(l, instruction, SCALAR);
    if (op != OP_DOT) continue;
    Stage stage = is_first_product(l, instruction) ? FIRST : SECOND;
    if (stage == SECOND && !is_second_product(l, instruction)) return false;
    set_stage(l, instruction, stage);
    if (stage == FIRST)
      LIST_PUSH(l->k->arena, l->first, instruction);
    else
      LIST_PUSH(l->k->arena, l->second, instruction);
  }
  return l->first.count && l->second.count;
}

static bool lends_to_first(const StagedLoop *l, LLVMValueRef get) {
  LIST_EACH (dot, l->first)
    if (lender_of(LLVMGetOperand(dot, DOT_A)) == get || lender_of(LLVMGetOperand(dot, DOT_B)) == get)
      return true;
  return false;
}

// A step late, a slot that the first products have taken will be the older of two.
static void borrow_again(const StagedLoop *l, LLVMValueRef dot) {
  Kernel *k = l->k;
  LLVMValueRef tile = LLVMGetOperand(dot, DOT_B), get = lender_of(tile);
  if (!get || !is_inside(l, get) || !lends_to_first(l, get)) return;
  ir_before(k, dot);
  LLVMValueRef slot = op_build(k, OP_AREF_OLDEST, LLVMTypeOf(get), VALUES(LLVMGetOperand(get, 0)));
  LLVMSetOperand(dot, DOT_B, LLVMBuildExtractValue(k->builder, slot, LLVMGetIndices(tile)[0], ir_name(tile)));
}

static bool needs_second(const StagedLoop *l, LLVMValueRef instruction) {
  LIST_EACH (dot, l->second)
    if (LLVMGetOperand(dot, DOT_A) == instruction) return true;
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (stage_of(l, operand) == LATE) return true;
    for (unsigned edge = 0; LLVMIsAPHINode(operand) && edge < LLVMCountIncoming(operand); edge++)
      if (stage_of(l, LLVMGetIncomingValue(operand, edge)) == SECOND) return true;
  }
  return false;
}

static Stage stage_by_dependence(const StagedLoop *l, LLVMValueRef instruction) {
  if (lender_of(instruction))
    return stage_of(l, lender_of(instruction)) ? stage_of(l, lender_of(instruction)) : THREADS;
  if (op_of(instruction) == OP_AREF_CONSUMED) {
    Stage reader = stage_of(l, LLVMGetOperand(instruction, 0));
    return reader == FIRST ? FIRST_RELEASE : reader == SECOND ? SECOND_RELEASE : LATE;
  }
  if (!op_of(instruction)) return SCALAR;
  return needs_second(l, instruction) ? LATE : THREADS;
}

static bool follows_reduction(const StagedLoop *l, LLVMValueRef tile, Map *sources) {
  if (!is_inside(l, tile) || LLVMIsAPHINode(tile) || map_get(sources, tile)) return false;
  map_put(l->k->arena, sources, tile, tile);
  bool found = op_of(tile) == OP_REDUCE;
  for (int i = 0; i < LLVMGetNumOperands(tile); i++)
    found |= follows_reduction(l, LLVMGetOperand(tile, i), sources);
  return found;
}

// A product of 8-bit floats is over by the time that a tile has been reduced. If the special-function unit is
// needed after that, the wait goes there, so that all the rest can be issued in the gaps of that slow unit.
static void wait_early(StagedLoop *l) {
  LIST_EACH (dot, l->second)
    if (!dot_format(dot, DOT_A)) return;
  LIST_EACH (map, l->body) {
    Map sources = {0};
    if (stage_of(l, map) != THREADS || !needs_special_unit(l->k, map) || !follows_reduction(l, map, &sources))
      continue;
    // Of what the map needs, all that follows the last reduction or update is late too.
    for (unsigned i = l->body.count; i--;) {
      LLVMValueRef other = l->body.items[i];
      if (stage_of(l, other) != THREADS || value_kind(other) != KIND_TILE) continue;
      bool is_source = map_get(&sources, other);
      if (is_source && !l->last_early && (op_of(other) == OP_REDUCE || op_of(other) == OP_UPDATE))
        l->last_early = other;
      if (!is_source || !l->last_early) set_stage(l, other, LATE);
    }
    return;
  }
}

static void list_body(StagedLoop *l) {
  l->body = (Values){0};
  for (LLVMValueRef at = LLVMGetFirstInstruction(l->block); !LLVMIsATerminatorInst(at);
       at = LLVMGetNextInstruction(at))
    if (!LLVMIsAPHINode(at)) LIST_PUSH(l->k->arena, l->body, at);
}

static bool match(StagedLoop *l, const CfgLoop *loop) {
  l->block = cfg_loop_header(loop);
  l->preheader = cfg_loop_preheader(loop);
  l->exit = cfg_loop_exit(loop);
  if (cfg_loop_latch(loop) != l->block || !l->preheader || !l->exit) return false;
  list_body(l);
  if (!sort_products(l)) return false;
  LIST_EACH (dot, l->second) borrow_again(l, dot);
  list_body(l);
  LIST_EACH (reader, l->body)
    if (op_of(reader) && !claim_slots(l, reader, op_of(reader) == OP_DOT ? stage_of(l, reader) : THREADS))
      return false;
  LIST_EACH (instruction, l->body)
    if (!stage_of(l, instruction)) set_stage(l, instruction, stage_by_dependence(l, instruction));
  wait_early(l);
  return true;
}

// The first products' results are now in registers together with the second's factors.
static bool has_registers(const StagedLoop *l) {
  if (ir_number_attribute(l->k, l->k->function, OWN_LOADS_ATTRIBUTE)) return false;
  unsigned consumers = consumer_count(l->k),
           registers = SCALAR_REGISTERS + copied_registers(l->k) + row_registers(l->block, consumers);
  LIST_EACH (dot, l->first)
    if (stage_of(l, LLVMGetOperand(dot, DOT_SUM)) != FIRST)
      registers += tile_registers(shape_of(dot), consumers);
  Values held = {0};
  LIST_EACH (dot, l->second) LIST_PUSH(l->k->arena, held, dot);
  LIST_EACH (dot, l->second) LIST_PUSH(l->k->arena, held, LLVMGetOperand(dot, DOT_A));
  LIST_EACH (dot, l->second)
    if (is_promoted(l->k, dot)) LIST_PUSH(l->k->arena, held, dot);
  LIST_EACH (dot, l->first) LIST_PUSH(l->k->arena, held, LLVMGetOperand(dot, DOT_A));
  LIST_EACH (tile, held)
    if (value_kind(tile) == KIND_TILE) registers += tile_registers(shape_of(tile), consumers);
  return registers <= consumer_register_limit(l->k, consumers);
}

static LLVMValueRef first_after_phis(LLVMBasicBlockRef block) {
  LLVMValueRef at = LLVMGetFirstInstruction(block);
  while (LLVMIsAPHINode(at)) at = LLVMGetNextInstruction(at);
  return at;
}

static LLVMValueRef phi_of(Kernel *k, LLVMBasicBlockRef in, LLVMValueRef value, LLVMBasicBlockRef from) {
  ir_before(k, first_after_phis(in));
  LLVMValueRef phi = LLVMBuildPhi(k->builder, LLVMTypeOf(value), "");
  LLVMAddIncoming(phi, &value, &from, 1);
  return phi;
}

static void copy_second_to_exit(const StagedLoop *l) {
  Kernel *k = l->k;
  LLVMValueRef point = first_after_phis(l->exit);
  Map copies = {0};
  LIST_EACH (dot, l->second)
    for (unsigned i = DOT_A; i <= DOT_SUM; i++) {
      LLVMValueRef operand = LLVMGetOperand(dot, i);
      if (value_kind(operand) == KIND_TILE && is_inside(l, operand))
        map_put(k->arena, &copies, operand, phi_of(k, l->exit, operand, l->block));
    }
  LIST_EACH (instruction, l->body) {
    if (stage_of(l, instruction) != SECOND && stage_of(l, instruction) != SECOND_RELEASE) continue;
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    for (int i = 0; i < LLVMGetNumOperands(copy); i++)
      if (map_get(&copies, LLVMGetOperand(copy, i)))
        LLVMSetOperand(copy, i, map_get(&copies, LLVMGetOperand(copy, i)));
    ir_before(k, point);
    LLVMInsertIntoBuilder(k->builder, copy);
    map_put(k->arena, &copies, instruction, copy);
    Values users = ir_users(k, instruction);
    LIST_EACH (user, users)
      if (LLVMIsAPHINode(user) && !is_inside(l, user)) ir_replace(user, copy);
  }
}

// The product takes the operands of the step before, and what took its result from the step before takes it
// now.
static void delay(const StagedLoop *l, LLVMValueRef dot) {
  Kernel *k = l->k;
  LLVMValueRef carried = ir_users(k, dot).items[0];
  LLVMValueRef initial = LLVMGetIncomingValue(carried, LLVMGetIncomingBlock(carried, 0) == l->block);
  for (unsigned i = DOT_A; i <= DOT_SUM; i++) {
    LLVMValueRef operand = LLVMGetOperand(dot, i), start = initial;
    if (value_kind(operand) != KIND_TILE || !is_inside(l, operand)) continue;
    ir_before(k, LLVMGetBasicBlockTerminator(l->preheader));
    if (i == DOT_A)
      start = op_build(k, OP_SPLAT, LLVMTypeOf(operand), VALUES(LLVMConstNull(shape_of(operand).element)));
    LLVMValueRef before = phi_of(k, l->block, start, l->preheader);
    LLVMBasicBlockRef latch = l->block;
    LLVMAddIncoming(before, &operand, &latch, 1);
    LLVMSetOperand(dot, i, before);
  }
  ir_replace(carried, dot);
}

// The first products' slot stays borrowed until the next step.
static void keep_newest_slots(const StagedLoop *l) {
  LIST_EACH (oldest, l->body)
    LIST_EACH (release, l->body)
      if (op_of(oldest) == OP_AREF_OLDEST && op_of(release) == OP_AREF_CONSUMED &&
          LLVMGetOperand(release, 0) == LLVMGetOperand(oldest, 0))
        LLVMSetOperand(release, 1, ir_i32(l->k, 1));
}

static LLVMValueRef mark_delayed(Kernel *k, LLVMValueRef call) {
  ir_set_text_attribute(k, call, DELAYED_ATTRIBUTE, "");
  return call;
}

// Appends the stage's instructions to the new body.
static void append(const StagedLoop *l, Stage stage) {
  LIST_EACH (instruction, l->body) {
    if (stage_of(l, instruction) != stage) continue;
    ir_move_before(l->k, instruction, LLVMGetBasicBlockTerminator(l->block));
    if (op_of(instruction) && (stage == SECOND || stage == SECOND_RELEASE)) mark_delayed(l->k, instruction);
  }
}

static bool is_used_after(const StagedLoop *l, LLVMValueRef tile, Stage stage) {
  Values users = ir_users(l->k, tile);
  LIST_EACH (user, users)
    if (stage_of(l, user) != stage) return true;
  return false;
}

// Ties what the stage hands on to the stage, or LLVM would move its making to where it is used.
static void hand_on(const StagedLoop *l, Stage stage) {
  LIST_EACH (tile, l->body) {
    if (stage_of(l, tile) != stage || value_kind(tile) != KIND_TILE || !is_used_after(l, tile, stage))
      continue;
    if (!op_is_dot(tile) && LLVMGetTypeKind(shape_of(tile).element) != LLVMFloatTypeKind) continue;
    if (stage == THREADS) ir_after(l->k, tile);
    op_take_result(l->k, tile);
  }
  ir_before(l->k, LLVMGetBasicBlockTerminator(l->block));
}

static void await(const StagedLoop *l, Stage stage, unsigned pending) {
  op_build(l->k, OP_DOT_WAIT, ir_void(l->k), VALUES(ir_i32(l->k, pending)));
  hand_on(l, stage);
}

// Nothing needs a sum of shares before the next step, so ptxas would put it off until after the wait, and its
// repair with it.
static LLVMValueRef last_share(const StagedLoop *l) {
  LLVMValueRef last = NULL;
  LIST_EACH (tile, l->body)
    if (stage_of(l, tile) == THREADS && op_of(tile) == OP_SHARE) last = tile;
  for (bool found = last != NULL; found;) {
    Values users = ir_users(l->k, last);
    found = users.count == 1 && (op_of(users.items[0]) == OP_DOT_RESULT ||
                                 (op_of(users.items[0]) == OP_MAP && stage_of(l, users.items[0]) == THREADS));
    if (found) last = users.items[0];
  }
  return last;
}

static void reorder(const StagedLoop *l, bool takes_turns) {
  Kernel *k = l->k;
  append(l, SCALAR);
  if (takes_turns) op_build(k, OP_TURN_TAKE, ir_void(k), NULL, 0);
  append(l, FIRST);
  append(l, SECOND);
  if (takes_turns) op_build(k, OP_TURN_PASS, ir_void(k), NULL, 0);
  await(l, FIRST, l->second.count);
  append(l, FIRST_RELEASE);
  append(l, THREADS);
  hand_on(l, THREADS);
  LLVMValueRef get = lender_of(LLVMGetOperand(l->second.items[0], DOT_B));
  // An update is a branch, and so ends the block by itself.
  if (!l->last_early || op_of(l->last_early) != OP_UPDATE)
    mark_delayed(k, op_build_after(k, OP_AREF_TOUCH, LLVMGetOperand(get, 0), last_share(l)));
  await(l, SECOND, 0);
  append(l, SECOND_RELEASE);
  append(l, LATE);
}

// With no second product, the peeled step's sums stay as they came, and its first wait is for all.
static void strip_first_step(const StagedLoop *l) {
  Kernel *k = l->k;
  Values all = ir_instructions(k), delayed = {0};
  LLVMBasicBlockRef peeled = NULL;
  LIST_EACH (instruction, all) {
    if (!op_of(instruction) || !ir_text_attribute(k, instruction, DELAYED_ATTRIBUTE)) continue;
    LLVMRemoveCallSiteStringAttribute(instruction, LLVMAttributeFunctionIndex, DELAYED_ATTRIBUTE,
                                      sizeof DELAYED_ATTRIBUTE - 1);
    if (is_inside(l, instruction)) continue;
    peeled = LLVMGetInstructionParent(instruction);
    LIST_PUSH(k->arena, delayed, instruction);
    if (op_of(instruction) == OP_DOT)
      ir_replace(ir_users(k, instruction).items[0], LLVMGetOperand(instruction, DOT_SUM));
  }
  ir_erase_all(delayed);
  ops_remove_dead(k);
  all = ir_instructions(k);
  LIST_EACH (instruction, all) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    if (block == peeled && op_of(instruction) == OP_DOT_WAIT) LLVMSetOperand(instruction, 0, ir_i32(k, 0));
    if ((block == peeled || block == l->block) && op_of(instruction) == OP_DOT)
      op_change(k, instruction, OP_DOT_START);
  }
}

static bool find_loop(Kernel *k, Map *tried, StagedLoop *l) {
  Values dots = ops_in(k, OP_DOT);
  Cfg *cfg = cfg_analyse(k->function);
  bool found = false;
  for (unsigned i = 0; i < dots.count && !found; i++) {
    const CfgLoop *loop = cfg_loop_of(cfg, LLVMGetInstructionParent(dots.items[i]));
    if (!loop || map_get(tried, cfg_loop_header(loop))) continue;
    map_put(k->arena, tried, cfg_loop_header(loop), k);
    *l = (StagedLoop){.k = k};
    found = match(l, loop);
  }
  cfg_dispose(cfg);
  return found;
}

bool pipeline_stages(Kernel *k) {
  if (k->clauses.no_overlap || !op_find(k, OP_DOT)) return false;
  if (!ops_expect(k, op_find(k, OP_CONSUMER) != NULL, "tawa-pipeline-stages", "after tawa-split-warps"))
    return false;
  cfg_simplify_loops(k->function);
  Map tried = {0};
  for (StagedLoop l; find_loop(k, &tried, &l);) {
    if (!has_registers(&l)) {
      kernel_missed(k, l.second.items[0],
                    "this product does not overlap the work before it, for want of registers");
      continue;
    }
    kernel_remark(k, l.second.items[0], "this product runs a step late, under the next step's thread work");
    copy_second_to_exit(&l);
    keep_newest_slots(&l);
    LIST_EACH (dot, l.second) delay(&l, dot);
    reorder(&l, k->clauses.pingpong != SWITCH_OFF && consumer_count(k) > 1);
    cfg_peel_first_iteration(l.block);
    strip_first_step(&l);
    cfg_simplify_loops(k->function);
  }
  return true;
}
