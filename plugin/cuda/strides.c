#include "plugin/cuda/strides.h"

#include "passes/support/inspect.h"
#include "plugin/shims/cfg.h"

typedef struct Stride {
  LLVMValueRef phi;
  CfgLoop *loop;
  unsigned back; // the incoming value that comes round the loop
  double step;   // between neighbouring threads
} Stride;

static bool is_within(const CfgLoop *loop, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && cfg_loop_contains(loop, LLVMGetInstructionParent(value));
}

static bool is_invariant(const CfgLoop *loop, LLVMValueRef value, unsigned depth) {
  if (!is_within(loop, value)) return true;
  if (LLVMIsAPHINode(value) || !depth) return false;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!is_invariant(loop, LLVMGetOperand(value, i), depth - 1)) return false;
  return true;
}

// The one way out is `i < end` at the top, so an iteration runs whichever thread it falls to.
static bool has_plain_exit(const Cfg *cfg, Stride stride, bool may_be_negative) {
  enum { BOUND_DEPTH = 8 };
  LLVMBasicBlockRef header = cfg_loop_header(stride.loop);
  for (unsigned i = 0; i < cfg_block_count(cfg); i++) {
    LLVMBasicBlockRef block = cfg_block(cfg, i);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned s = 0; s < LLVMGetNumSuccessors(branch) && cfg_loop_contains(stride.loop, block); s++)
      if (cfg_loop_contains(stride.loop, LLVMGetSuccessor(branch, s)) == (block == header && s == 1))
        return false;
  }
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(header));
  LLVMValueRef test = branch && LLVMIsConditional(branch) ? LLVMIsAICmpInst(LLVMGetCondition(branch)) : NULL;
  if (!test) return false;
  LLVMValueRef index = LLVMGetOperand(test, 0);
  if (LLVMIsASExtInst(index) || (LLVMIsAZExtInst(index) && !may_be_negative))
    index = LLVMGetOperand(index, 0);
  LLVMIntPredicate order = LLVMGetICmpPredicate(test);
  bool rises = order == LLVMIntSLT || order == LLVMIntSLE ||
               (!may_be_negative && (order == LLVMIntULT || order == LLVMIntULE));
  return index == stride.phi && rises && is_invariant(stride.loop, LLVMGetOperand(test, 1), BOUND_DEPTH);
}

typedef struct Uses {
  Map seen;
  bool written_within, used_outside;
} Uses;

static void find_uses(Kernel *k, const CfgLoop *loop, LLVMValueRef address, Uses *uses) {
  if (map_get(&uses->seen, address)) return;
  map_put(k->arena, &uses->seen, address, address);
  Values users = ir_users(k, address);
  LIST_EACH (user, users) {
    if (LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMPointerTypeKind)
      find_uses(k, loop, user, uses);
    else if (is_within(loop, user))
      uses->written_within |= !LLVMIsALoadInst(user);
    else
      uses->used_outside = true;
  }
}

// What a thread keeps from one iteration to the next, or takes out of the loop, depends on which it ran.
static bool keeps_state(Kernel *k, Stride stride) {
  LLVMValueRef first = LLVMGetFirstInstruction(cfg_loop_header(stride.loop));
  if (first != stride.phi || LLVMIsAPHINode(LLVMGetNextInstruction(first)) ||
      LLVMIsAPHINode(LLVMGetFirstInstruction(cfg_loop_exit(stride.loop))))
    return true;
  Values all = ir_instructions(k);
  LIST_EACH (local, all) {
    Uses uses = {0};
    if (LLVMIsAAllocaInst(local)) find_uses(k, stride.loop, local, &uses);
    if (uses.written_within && uses.used_outside) return true;
  }
  return false;
}

// The step is zero where the escape starts no such loop.
static Stride stride_of(Kernel *k, const Cfg *cfg, const Forms *forms, unsigned indices, Escape escape) {
  LLVMValueRef phi = LLVMIsAPHINode(escape.user);
  CfgLoop *loop = phi ? cfg_loop_of(cfg, LLVMGetInstructionParent(phi)) : NULL;
  if (!loop || cfg_loop_header(loop) != LLVMGetInstructionParent(phi)) return (Stride){0};
  Form start = escape.form;
  Stride stride = {phi, loop, LLVMGetIncomingBlock(phi, 1) == cfg_loop_latch(loop),
                   start.of[indices == TERM_BLOCK ? TERM_BLOCK : TERM_THREAD]};
  LLVMValueRef next = LLVMGetIncomingValue(phi, stride.back);
  // `int i` with an unsigned long step is widened and cut again.
  bool is_widened = LLVMIsATruncInst(next);
  if (is_widened) next = LLVMGetOperand(next, 0);
  if (LLVMGetInstructionOpcode(next) != LLVMAdd) return (Stride){0};
  LLVMValueRef previous = LLVMGetOperand(next, 0);
  if (is_widened && (LLVMIsASExtInst(previous) || LLVMIsAZExtInst(previous)))
    previous = LLVMGetOperand(previous, 0);
  Form jump = form_of(forms, LLVMGetOperand(next, 1));
  unsigned count = (indices & TERM_BLOCK ? TERM_GRID : 0U) | (indices & TERM_THREAD ? TERM_SIZE : 0U);
  bool interleaves = previous == phi && stride.step >= 1 && !jump.has_rest &&
                     form_terms_with(jump, TERM_COUNT - 1) + (jump.of[0] != 0) == 1 &&
                     form_coefficient(forms, jump, count) == stride.step &&
                     (indices == (TERM_BLOCK | TERM_THREAD) ? form_is_global(forms, start)
                                                            : form_terms_with(start, indices) == 1);
  bool may_be_negative = start.has_rest;
  for (unsigned term = 0; term < TERM_COUNT; term++) may_be_negative |= start.of[term] < 0;
  return interleaves && has_plain_exit(cfg, stride, may_be_negative) && !keeps_state(k, stride) ? stride
                                                                                                : (Stride){0};
}

uint32_t close_up_strides(Kernel *k, const Forms *forms, unsigned indices) {
  Cfg *cfg = cfg_analyse(k->function);
  LIST(Stride) strides = {0};
  bool possible = true;
  LIST_EACH (escape, forms->escapes) {
    if (!form_terms_with(escape.form, indices)) continue;
    Stride stride = stride_of(k, cfg, forms, indices, escape);
    possible &= stride.step != 0;
    // One within another would cover a diagonal, and not the whole square.
    LIST_EACH (other, strides)
      possible = possible && !is_within(other.loop, stride.phi) && !is_within(stride.loop, other.phi);
    if (possible) LIST_PUSH(k->arena, strides, stride);
  }
  uint32_t largest = 0;
  LIST_EACH (stride, strides) {
    if (!possible) break;
    ir_before(k, LLVMGetBasicBlockTerminator(cfg_loop_latch(stride.loop)));
    LLVMSetOperand(stride.phi, stride.back,
                   LLVMBuildNSWAdd(k->builder, stride.phi, ir_like(stride.phi, (int64_t)stride.step), ""));
    if (stride.step > largest) largest = (uint32_t)stride.step;
  }
  cfg_dispose(cfg);
  return largest;
}
