#include "plugin/loop_pragmas.h"

#include <string.h>

enum { MOST_PROPERTIES = 16, PIPELINE_OPERANDS = 3 };

static LoopPragma read_property(LLVMValueRef property) {
  LLVMValueRef operands[PIPELINE_OPERANDS];
  unsigned count = property && LLVMIsAMDNode(property) ? LLVMGetMDNodeNumOperands(property) : 0, length = 0;
  if (!count || count > PIPELINE_OPERANDS) return (LoopPragma){0};
  LLVMGetMDNodeOperands(property, operands);
  const char *name = operands[0] ? LLVMGetMDString(operands[0], &length) : NULL;
  if (name && length == strlen(LOOP_GRID) && !memcmp(name, LOOP_GRID, length))
    return (LoopPragma){.is_grid = true};
  if (!name || length != strlen(LOOP_PIPELINE) || memcmp(name, LOOP_PIPELINE, length) != 0 ||
      count != PIPELINE_OPERANDS || !LLVMIsAConstantInt(operands[1]) || !LLVMIsAConstantInt(operands[2]))
    return (LoopPragma){0};
  return (LoopPragma){false, true, LLVMConstIntGetZExtValue(operands[1]),
                      LLVMConstIntGetZExtValue(operands[2])};
}

LoopPragma loop_pragma(LLVMValueRef back_edge) {
  const char *kind = "llvm.loop";
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(back_edge));
  LLVMValueRef node = LLVMGetMetadata(back_edge, LLVMGetMDKindIDInContext(context, kind, strlen(kind)));
  LLVMValueRef properties[MOST_PROPERTIES];
  unsigned count = node ? LLVMGetMDNodeNumOperands(node) : 0;
  if (!count || count > MOST_PROPERTIES) return (LoopPragma){0};
  LLVMGetMDNodeOperands(node, properties);
  for (unsigned i = 1; i < count; i++) {
    LoopPragma pragma = read_property(properties[i]);
    if (pragma.is_grid || pragma.is_pipeline) return pragma;
  }
  return (LoopPragma){0};
}
