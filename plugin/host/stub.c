#include "plugin/host/stub.h"

#include "passes/support/build.h"
#include "passes/support/map.h"
#include "plugin/host/signature.h"
#include "plugin/kernel.h"
#include "plugin/shims/function.h"
#include "plugin/tune/candidates.h"
#include "runtime/object.h"

#include <string.h>

static LLVMValueRef copy_with_callees(Kernel *k) {
  Map copy_of = {0};
  Functions copies = {0};
  LIST_PUSH(k->arena, copies, clone_as_helper(k->function));
  LIST_EACH (copy, copies)
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(copy); block; block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        for (int i = 0; i < LLVMGetNumOperands(at); i++) {
          LLVMValueRef callee = LLVMIsAFunction(LLVMGetOperand(at, i));
          if (!callee || LLVMIsDeclaration(callee)) continue;
          if (!map_get(&copy_of, callee)) {
            LIST_PUSH(k->arena, copies, clone_as_helper(callee));
            map_put(k->arena, &copy_of, callee, copies.items[copies.count - 1]);
          }
          LLVMSetOperand(at, i, map_get(&copy_of, callee));
        }
  return copies.items[0];
}

static const char *symbol(Kernel *k, const char *part) {
  return arena_printf(k->arena, "%s.tawa.%s", kernel_name(k), part);
}

static void begin_body(Kernel *k, LLVMValueRef function) {
  LLVMPositionBuilderAtEnd(k->builder, LLVMAppendBasicBlockInContext(k->context, function, "entry"));
  LLVMSetCurrentDebugLocation2(k->builder, location_in(function, NULL));
}

static LLVMValueRef slot_address(Kernel *k, LLVMValueRef slots, unsigned index) {
  LLVMTypeRef word = LLVMInt64TypeInContext(k->context);
  LLVMValueRef offset = LLVMConstInt(word, index, false);
  return LLVMBuildInBoundsGEP2(k->builder, word, slots, &offset, 1, "");
}

LLVMValueRef build_loops(Kernel *k, Slots slots) {
  LLVMValueRef body = copy_with_callees(k);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(k->context, 0);
  LLVMValueRef loops = clone_signature(
      body, symbol(k, "loops"), LLVMFunctionType(LLVMVoidTypeInContext(k->context), &pointer, 1, false));
  LLVMSetLinkage(loops, LLVMInternalLinkage);
  LLVMSetFunctionCallConv(loops, LLVMCCallConv);
  begin_body(k, loops);
  LLVMValueRef *values = ARENA_NEW(k->arena, LLVMValueRef, slots.count);
  for (unsigned i = 0; i < slots.count; i++) {
    LLVMTypeRef type = slots.items[i].type;
    bool is_integer = LLVMGetTypeKind(type) == LLVMIntegerTypeKind;
    LLVMValueRef held = LLVMBuildLoad2(k->builder, is_integer ? LLVMInt64TypeInContext(k->context) : type,
                                       slot_address(k, LLVMGetParam(loops, 0), i), "");
    values[i] = LLVMBuildTruncOrBitCast(k->builder, held, type, "");
  }
  call_as_declared(LLVMBuildCall2(k->builder, LLVMGlobalGetValueType(body), body,
                                  join_arguments(k, slots, values), LLVMCountParams(body), ""));
  LLVMBuildRetVoid(k->builder);
  return loops;
}

LLVMValueRef add_global(Kernel *k, const char *part, LLVMValueRef value) {
  LLVMValueRef global = LLVMAddGlobal(k->module, LLVMTypeOf(value), symbol(k, part));
  LLVMSetInitializer(global, value);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  LLVMSetAlignment(global, 16); // the driver reads a cubin's ELF headers in place
  return global;
}

static LLVMValueRef add_bytes(Kernel *k, const char *part, const char *data, size_t size) {
  LLVMValueRef global = add_global(k, part, LLVMConstStringInContext2(k->context, data, size, false));
  LLVMSetGlobalConstant(global, true);
  return global;
}

LLVMValueRef add_text(Kernel *k, const char *part, const char *text) {
  return add_bytes(k, part, text, strlen(text));
}

static LLVMValueRef constant_struct(Kernel *k, LLVMValueRef *fields, unsigned count) {
  return LLVMConstStructInContext(k->context, fields, count, false);
}

static LLVMValueRef object_value(Kernel *k, unsigned version, const Compiled *compiled, LLVMValueRef loops) {
  LLVMValueRef fields[] = {ir_i64(k, version),
                           add_text(k, "plan", compiled->plan),
                           add_text(k, "ptx", compiled->ptx),
                           add_bytes(k, "cubin", compiled->cubin.data, compiled->cubin.size),
                           ir_i64(k, (int64_t)compiled->cubin.size),
                           loops,
                           LLVMConstNull(LLVMTypeOf(loops))};
  _Static_assert(COUNT_OF(fields) * sizeof(uint64_t) == sizeof(TawaObject), "one field each");
  return constant_struct(k, fields, COUNT_OF(fields));
}

static LLVMValueRef tuned_object_value(Kernel *k, const Compiled *compiled, LLVMValueRef loops) {
  LLVMValueRef *candidates = ARENA_NEW(k->arena, LLVMValueRef, compiled->candidates.count);
  LIST_EACH (candidate, compiled->candidates) {
    LLVMValueRef parts[] = {object_value(k, TAWA_OBJECT_VERSION, &candidate, loops),
                            add_text(k, "clauses", candidate.clauses)};
    candidates[at_candidate] = constant_struct(k, parts, COUNT_OF(parts));
  }
  LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(candidates[0]), candidates, compiled->candidates.count);
  LLVMValueRef fields[] = {object_value(k, TAWA_TUNED_OBJECT_VERSION, compiled, loops),
                           ir_i64(k, (int64_t)hash_of_code(compiled)), ir_i64(k, compiled->candidates.count),
                           add_global(k, "candidates", all), LLVMConstNull(LLVMTypeOf(loops))};
  return constant_struct(k, fields, COUNT_OF(fields));
}

static LLVMValueRef runtime_function(Kernel *k, const char *name, unsigned pointers) {
  LLVMTypeRef parameters[] = {ir_pointer(k, 0), ir_pointer(k, 0)};
  return LLVMGetOrInsertFunction(k->module, name, strlen(name),
                                 LLVMFunctionType(ir_void(k), parameters, pointers, false));
}

static void announce(Kernel *k, LLVMValueRef object) {
  LLVMValueRef constructor =
      LLVMAddFunction(k->module, symbol(k, "announce"), LLVMFunctionType(ir_void(k), NULL, 0, false));
  LLVMSetLinkage(constructor, LLVMInternalLinkage);
  begin_body(k, constructor);
  ir_call(k, runtime_function(k, "tawa_announce", 1), VALUES(object));
  LLVMBuildRetVoid(k->builder);
  function_run_at_load(constructor);
}

static LLVMValueRef build_targeted_object(Kernel *k, const Compiled *compiled, LLVMValueRef loops) {
  LLVMValueRef *builds = ARENA_NEW(k->arena, LLVMValueRef, compiled->builds.count);
  LIST_EACH (build, compiled->builds)
    builds[at_build] =
        constant_struct(k, VALUES(build_object(k, &build, loops), add_text(k, "target", build.target->name),
                                  ir_i32(k, build.target->least_gpu), ir_i32(k, build.target->most_gpu)));
  Compiled common = {compiled->plan, .ptx = ""};
  LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(builds[0]), builds, compiled->builds.count);
  LLVMValueRef object =
      add_global(k, "targets",
                 constant_struct(k, VALUES(object_value(k, TAWA_TARGETED_OBJECT_VERSION, &common, loops),
                                           ir_i64(k, compiled->builds.count), add_global(k, "builds", all))));
  announce(k, object);
  return object;
}

LLVMValueRef build_object(Kernel *k, const Compiled *compiled, LLVMValueRef loops) {
  if (compiled->builds.count) return build_targeted_object(k, compiled, loops);
  return add_global(k, "object",
                    compiled->candidates.count ? tuned_object_value(k, compiled, loops)
                                               : object_value(k, TAWA_OBJECT_VERSION, compiled, loops));
}

void build_stub(Kernel *k, Slots slots, const Compiled *compiled, LLVMValueRef loops) {
  LLVMValueRef object = build_object(k, compiled, loops);
  export_signature(k, object);
  function_clear(k->function);
  function_unmark(k->function);
  begin_body(k, k->function);
  LLVMTypeRef word = LLVMInt64TypeInContext(k->context);
  LLVMValueRef packed = LLVMBuildAlloca(k->builder, LLVMArrayType2(word, slots.count), "arguments");
  LLVMValueRef *values = split_arguments(k, slots);
  for (unsigned i = 0; i < slots.count; i++) {
    LLVMValueRef address = slot_address(k, packed, i);
    bool is_integer = LLVMGetTypeKind(slots.items[i].type) == LLVMIntegerTypeKind;
    if (!is_integer) LLVMBuildStore(k->builder, LLVMConstNull(word), address);
    LLVMBuildStore(k->builder,
                   is_integer ? LLVMBuildZExtOrBitCast(k->builder, values[i], word, "") : values[i], address);
  }

  ir_call(k, runtime_function(k, "tawa_launch", 2), VALUES(object, packed));
  LLVMBuildRetVoid(k->builder);
}
