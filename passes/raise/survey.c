// A look at every instruction before the walk: what no kernel may hold, and which blocks use which arrays.
#include "passes/raise/raiser.h"

#include <fnmatch.h>
#include <string.h>

enum { MAX_LOOP_DEPTH = 16 };

Array *array_of(Raiser *r, Expr *base) {
  Array *array = map_get(&r->arrays_by_base, base);
  if (array) return array;
  array = ARENA_NEW(r->arena, Array, 1);
  array->base = base;
  array->is_local = LLVMIsAInstruction(base->value);
  array->name = array->is_local ? "a local array" : arena_printf(r->arena, "'%s'", expr_text(r->g, base));
  map_put(r->arena, &r->arrays_by_base, base, array);
  LIST_PUSH(r->arena, r->arrays, array);
  return array;
}

// An array that is made within the loop starts afresh in each iteration.
bool loop_writes(const CfgLoop *loop, const Array *array) {
  if (array->is_local && cfg_loop_contains(loop, LLVMGetInstructionParent(array->base->value))) return false;
  LIST_EACH (block, array->writers)
    if (cfg_loop_contains(loop, block)) return true;
  return false;
}

bool is_read_outside(const CfgLoop *loop, const Array *array) {
  LIST_EACH (block, array->readers)
    if (!cfg_loop_contains(loop, block)) return true;
  return !array->is_local;
}

typedef struct Use {
  LLVMValueRef instruction;
  LLVMTypeRef type; // null for a fill or a copy
  bool writes;
  Map visited;
} Use;

static void note_array(Raiser *r, Use *use, LLVMValueRef base) {
  if (LLVMIsAGlobalValue(base) && (use->writes || !LLVMIsAGlobalVariable(base) ||
                                   !LLVMIsGlobalConstant(base) || LLVMIsDeclaration(base))) {
    kernel_error(r->k, use->instruction,
                 "a kernel cannot use the global '%s', which lives on the host; pass it, or a pointer to it, "
                 "as an argument, or define it as const in this file",
                 readable_name(r->k, base));
    return;
  }
  Array *array = array_of(r, expr_argument(r->g, base));
  if (!array->element) array->element = use->type;
  Blocks *blocks = use->writes ? &array->writers : &array->readers;
  LIST_PUSH(r->arena, *blocks, LLVMGetInstructionParent(use->instruction));
}

static void trace_pointer(Raiser *r, Use *use, LLVMValueRef pointer) {
  if (r->k->failed || map_get(&use->visited, pointer) || LLVMIsUndef(pointer) ||
      LLVMIsAConstantPointerNull(pointer))
    return;
  map_put(r->arena, &use->visited, pointer, pointer);
  LLVMOpcode opcode =
      LLVMIsAConstantExpr(pointer) ? LLVMGetConstOpcode(pointer) : LLVMGetInstructionOpcode(pointer);
  if (opcode == LLVMGetElementPtr || opcode == LLVMFreeze) {
    trace_pointer(r, use, LLVMGetOperand(pointer, 0));
  } else if (opcode == LLVMPHI || opcode == LLVMSelect) {
    for (int i = opcode == LLVMSelect; i < LLVMGetNumOperands(pointer); i++)
      trace_pointer(r, use, LLVMGetOperand(pointer, i));
  } else {
    note_array(r, use, pointer);
  }
}

static void note_use(Raiser *r, LLVMValueRef instruction, unsigned operand, LLVMTypeRef type, bool writes) {
  trace_pointer(r, &(Use){instruction, type, .writes = writes}, LLVMGetOperand(instruction, operand));
}

// As __mulsc3 and __divdc3 are.
static bool is_complex_arithmetic(const char *name) { return fnmatch("__[md][ui][lv]?c3", name, 0) == 0; }

static void survey_call(Raiser *r, LLVMValueRef call) {
  CallKind kind = call_kind(call);
  if (kind == CALL_FILL || kind == CALL_COPY) note_use(r, call, 0, NULL, true);
  if (kind == CALL_COPY) note_use(r, call, 1, NULL, false);
  if (kind != CALL_UNKNOWN) return;
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (LLVMIsAInlineAsm(callee))
    kernel_error(r->k, call, "a kernel cannot hold inline assembly; write it in C");
  else if (!LLVMIsAFunction(callee))
    kernel_error(r->k, call, "a kernel cannot call through a pointer; call the function by its name");
  else if (strcmp(value_name(callee), "__assert_fail") == 0)
    kernel_error(r->k, call,
                 "a kernel cannot hold an assert; move it to the caller, or compile with -DNDEBUG");
  else if (is_complex_arithmetic(value_name(callee)))
    kernel_error(r->k, call,
                 "a kernel cannot recover infinities in complex arithmetic; compile with -fcx-limited-range, "
                 "or write out the two parts");
  else if (has_prefix(callee, "llvm.experimental.constrained."))
    kernel_error(
        r->k, call,
        "a kernel has no floating-point environment: it rounds to nearest and never traps; compile it "
        "without -frounding-math, -ftrapping-math, -ffp-model=strict and FENV_ACCESS");
  else if (strcmp(value_name(callee), "__cxa_allocate_exception") == 0 || has_prefix(callee, "__cxa_rethrow"))
    kernel_error(r->k, call, "a kernel cannot throw; test in the caller, or store a flag");
  else if (has_prefix(callee, "llvm.threadlocal"))
    note_use(r, call, 0, NULL, false);
  else
    kernel_error(r->k, call,
                 "a kernel cannot call '%s', which has no body here and is not a pure function of <math.h>; "
                 "define it in this file, as static if the linker could replace it, or move the call out of "
                 "the kernel",
                 readable_name(r->k, callee));
}

static bool is_scalar(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind: return LLVMGetIntTypeWidth(type) <= 64;
  case LLVMVoidTypeKind:
  case LLVMLabelTypeKind:
  case LLVMPointerTypeKind:
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind: return true;
  default: return false;
  }
}

static void survey_access(Raiser *r, LLVMValueRef access, bool writes) {
  LLVMTypeRef type = LLVMTypeOf(writes ? LLVMGetOperand(access, 0) : access);
  if (LLVMGetVolatile(access) || LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic)
    kernel_error(r->k, access,
                 "a kernel's accesses are reordered, so none can be volatile or atomic; use a plain pointer");
  else if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
    kernel_error(r->k, access,
                 "a kernel cannot keep pointers in memory, as their targets would be unknown at launch; pass "
                 "each array as an argument, or one array and offsets into it");
  else
    note_use(r, access, writes, type, writes);
}

static void survey_instruction(Raiser *r, LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMLoad: survey_access(r, instruction, false); break;
  case LLVMStore: survey_access(r, instruction, true); break;

  case LLVMRet:
    if (LLVMGetNumOperands(instruction))
      kernel_error(
          r->k, instruction,
          "a kernel cannot return a value; return void, and store the result through a pointer argument");
    break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
  case LLVMFence:
    kernel_error(r->k, instruction,
                 "a kernel cannot hold atomic operations; write the plain update, such as 'sum[j] += x'");
    break;
  case LLVMIntToPtr:
    kernel_error(r->k, instruction,
                 "a kernel cannot make a pointer of an integer; add the offset to a 'char *' instead");
    break;
  case LLVMIndirectBr:
  case LLVMCallBr:
  case LLVMVAArg:
    kernel_error(r->k, instruction,
                 "a kernel cannot hold computed gotos or variadic calls; use plain loops and calls");
    break;
  default: break;
  }
  bool scalar = is_scalar(LLVMTypeOf(instruction));
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
    scalar &= is_scalar(LLVMTypeOf(LLVMGetOperand(instruction, i)));
  if (!scalar && !r->k->failed)
    kernel_error(r->k, instruction,
                 "this works on a type that a kernel cannot hold; use integers of up to 64 bits, _Float16, "
                 "__bf16, float or double");
}

static void survey_control_flow(Raiser *r, LLVMBasicBlockRef block, Map *earlier) {
  map_put(r->arena, earlier, block, block);
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  if (loop_depth(cfg_loop_of(r->cfg, block)) > MAX_LOOP_DEPTH)
    kernel_error(r->k, branch, "loops nest more than %d deep here; merge some of them", MAX_LOOP_DEPTH);
  for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
    LLVMBasicBlockRef target = LLVMGetSuccessor(branch, i);
    if (map_get(earlier, target) && !cfg_dominates(r->cfg, target, block))
      kernel_error(r->k, branch,
                   "this loop can be entered in its middle, by a goto or a case; enter it at its top alone");
  }
}

bool survey_kernel(Raiser *r) {
  // Calls first: to print, a kernel also reads the global `stdout`, which is the lesser fault.
  Instructions all = instructions_of(r->k, r->k->function);
  LIST_EACH (call, all)
    if (LLVMIsACallInst(call) && !r->k->failed) survey_call(r, call);
  Map earlier = {0};
  for (unsigned i = 0; i < cfg_block_count(r->cfg) && !r->k->failed; i++) {
    LLVMBasicBlockRef block = cfg_block(r->cfg, i);
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at && !r->k->failed;
         at = LLVMGetNextInstruction(at))
      survey_instruction(r, at);
    if (!r->k->failed) survey_control_flow(r, block, &earlier);
  }
  return !r->k->failed;
}
