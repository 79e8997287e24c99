#include "passes/timeline/marks.h"

#include "passes/plan/writer.h"
#include "passes/tile/protocol.h"
#include "plugin/shims/cfg.h"

#include <string.h>

// A ring is named after its tiles, with commas between.
static const char *loaded_name(Kernel *k, LLVMValueRef tile) {
  if (!lender_of(tile)) return ir_stem(k, tile);
  const char *name = ir_stem(k, LLVMGetOperand(lender_of(tile), 0));
  for (unsigned i = 0; i < LLVMGetIndices(tile)[0] && strchr(name, ','); i++) name = strchr(name, ',') + 1;
  return arena_printf(k->arena, "%.*s", (int)strcspn(name, ","), name);
}

// Only a factor that was loaded has a name.
static const char *product_name(Kernel *k, LLVMValueRef dot) {
  LLVMValueRef a = LLVMGetOperand(dot, DOT_A);
  const char *b = loaded_name(k, LLVMGetOperand(dot, DOT_B));
  return value_kind(a) == KIND_SHARED ? arena_printf(k->arena, "%s by %s", loaded_name(k, a), b)
                                      : arena_printf(k->arena, "by %s", b);
}

static const char *with_array(Kernel *k, const char *verb, LLVMValueRef call) {
  return arena_printf(k->arena, "%s %s", verb, ir_stem(k, LLVMGetOperand(call, 0)));
}

// Null for what is part of the usual activity.
static const char *activity_of(Kernel *k, LLVMValueRef instruction) {
  switch (op_of(instruction)) {
  case OP_AREF_AWAIT: return with_array(k, "waits for room for", instruction);
  case OP_AREF_PUT: return with_array(k, "loads", instruction);
  case OP_AREF_GET: return with_array(k, "waits for", instruction);
  case OP_DOT:
  case OP_DOT_START: return arena_printf(k->arena, "multiplies %s", product_name(k, instruction));
  case OP_DOT_WAIT: return "waits for products";
  case OP_TURN_TAKE: return "waits for its turn";
  case OP_STORE_PANEL:
  case OP_STORE: return with_array(k, "stores", instruction);
  case OP_SCATTER: return "scatters";
  case OP_PARK: return "parks";
  case OP_COLLECT: return "collects";
  default: return NULL;
  }
}

// Whether it is too little work to be worth a mark of its own between two activities.
static bool is_slight(LLVMValueRef instruction) {
  TileOp op = op_of(instruction);
  if (op == OP_SPLAT || op == OP_DOT_RESULT) return true;
  return value_kind(instruction) != KIND_TILE && !LLVMIsATerminatorInst(instruction);
}

static bool waits_for_products(LLVMValueRef call) {
  return op_of(call) == OP_DOT || op_of(call) == OP_DOT_WAIT;
}

static void mark_from(Kernel *k, Marks *marks, LLVMValueRef first, const char *usual) {
  bool joins = false; // the last mark ends an activity, and may as well begin the next
  for (LLVMValueRef at = first; at; at = LLVMGetNextInstruction(at)) {
    const char *activity = LLVMIsAReturnInst(at) ? "" : activity_of(k, at);
    if (!activity) {
      joins = joins && is_slight(at);
      continue;
    }
    if (!joins) LIST_PUSH(k->arena, *marks, (Mark){.before = at, .from = usual});
    Mark *begin = &marks->items[marks->count - 1];
    begin->to = activity;
    begin->starts = op_is_dot(at) ? product_name(k, at) : NULL;
    if (!*activity) return;
    LIST_PUSH(
        k->arena, *marks,
        (Mark){LLVMGetNextInstruction(at), activity, usual, .waited = waits_for_products(at) ? at : NULL});
    joins = true;
  }
}

static void await_before_puts(Kernel *k, LLVMValueRef first) {
  for (LLVMValueRef at = first; at; at = LLVMGetNextInstruction(at)) {
    if (op_of(at) != OP_AREF_PUT) continue;
    ir_before(k, at);
    op_build(k, OP_AREF_AWAIT, ir_void(k), VALUES(LLVMGetOperand(at, 0)));
  }
}

Marks find_marks(Kernel *k, LLVMValueRef first, const char *usual) {
  Marks marks = {0};
  LIST_PUSH(k->arena, marks, (Mark){.before = first, .from = "", .to = usual});
  LLVMBasicBlockRef start = LLVMGetInstructionParent(first);
  Cfg *cfg = cfg_analyse(k->function);
  for (unsigned i = 0; i < cfg_block_count(cfg); i++) {
    LLVMBasicBlockRef block = cfg_block(cfg, i);
    if (!cfg_dominates(cfg, start, block)) continue;
    LLVMValueRef top = block == start ? first : LLVMGetFirstInstruction(block);
    await_before_puts(k, top);
    mark_from(k, &marks, top, usual);
  }
  cfg_dispose(cfg);
  return marks;
}

const char *describe_marks(Kernel *k, Marks marks) {
  Writer quoter = {.k = k};
  const char *text = "";
  LIST_EACH (mark, marks) {
    const char *products = "";
    if (mark.waited)
      products = arena_printf(k->arena, " (leaves %u)",
                              op_is_dot(mark.waited) ? 0 : ir_constant_operand(mark.waited, 0));
    if (mark.starts)
      products = arena_printf(k->arena, "%s (starts %s)", products, writer_quote(&quoter, mark.starts));
    text = arena_printf(k->arena, "%s\n      (mark %s %s%s)", text, writer_quote(&quoter, mark.from),
                        writer_quote(&quoter, mark.to), products);
  }
  return text;
}
