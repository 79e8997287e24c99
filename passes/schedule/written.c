#include "passes/schedule/written.h"

#include "passes/support/inspect.h"
#include "plugin/clauses.h"
#include "plugin/loop_pragmas.h"
#include "plugin/shims/cfg.h"

// The largest constant that a variable of the loop steps by, or 0.
static unsigned step_of(const CfgLoop *loop) {
  int64_t largest = 0;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(cfg_loop_header(loop)); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi))
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
      LLVMValueRef next = LLVMGetIncomingValue(phi, i);
      if (LLVMGetInstructionOpcode(next) == LLVMAdd && LLVMGetOperand(next, 0) == phi &&
          LLVMIsAConstantInt(LLVMGetOperand(next, 1)) &&
          LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1)) > largest)
        largest = LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1));
    }
  return largest <= UINT16_MAX ? (unsigned)largest : 0;
}

static void agree(Kernel *k, LLVMValueRef loop, const char *clause, unsigned *all, unsigned own) {
  if (own && *all && own != *all)
    kernel_warning(k, loop, "a kernel's pipelines share one %s, the largest that is given", clause);
  if (own > *all) *all = own;
}

static void adopt(Kernel *k, LLVMValueRef loop, const char *clause, unsigned value, unsigned given) {
  if (!value || given) return;
  const char *text =
      arena_printf(k->arena, "%s %s(%u)", ir_text_attribute(k, k->function, KERNEL_ATTRIBUTE), clause, value);
  const char *error = clauses_parse(k->arena, DIRECTIVE_KERNEL, text, &k->clauses).message;
  if (error)
    kernel_error(k, loop, "%s", error);
  else
    ir_set_text_attribute(k, k->function, KERNEL_ATTRIBUTE, text);
}

void adopt_loop_pragmas(Kernel *k) {
  LoopPragma all = {0};
  LLVMValueRef pipeline = NULL;
  unsigned steps[3] = {0};
  Cfg *cfg = cfg_analyse(k->function);
  for (unsigned i = 0; i < cfg_block_count(cfg); i++) {
    const CfgLoop *loop = cfg_loop_of(cfg, cfg_block(cfg, i));
    if (!loop || cfg_loop_header(loop) != cfg_block(cfg, i) || !cfg_loop_latch(loop)) continue;
    LLVMValueRef back_edge = LLVMGetBasicBlockTerminator(cfg_loop_latch(loop));
    LoopPragma pragma = loop_pragma(back_edge);
    if (pragma.is_grid) steps[0] = steps[1], steps[1] = step_of(loop);
    if (!pragma.is_pipeline) continue;
    pipeline = back_edge;
    steps[2] = step_of(loop);
    agree(k, back_edge, "depth", &all.depth, pragma.depth);
    agree(k, back_edge, "mma_depth", &all.mma_depth, pragma.mma_depth);
  }
  cfg_dispose(cfg);

  Clauses given = {0}, written = {.consumers = k->clauses.consumers};
  clauses_parse(k->arena, DIRECTIVE_KERNEL, ir_text_attribute(k, k->function, KERNEL_ATTRIBUTE), &given);
  adopt(k, pipeline, "depth", all.depth, given.depth);
  adopt(k, pipeline, "mma_depth", all.mma_depth, given.mma_depth);
  const char *tile = arena_printf(k->arena, "tile(%u, %u, %u)", steps[0], steps[1], steps[2]);
  if (!clauses_parse(k->arena, DIRECTIVE_KERNEL, tile, &written).message)
    for (unsigned i = 0; i < COUNT_OF(steps); i++) k->clauses.written[i] = steps[i];
}
