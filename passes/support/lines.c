#include "passes/support/lines.h"

#include <string.h>

static const char *line_of(Arena *arena, LLVMValueRef node) {
  LLVMValueRef string = NULL;
  if (LLVMGetMDNodeNumOperands(node) == 1) LLVMGetMDNodeOperands(node, &string);
  unsigned length = 0;
  const char *text = string ? LLVMGetMDString(string, &length) : NULL;
  return arena_printf(arena, "%.*s", (int)length, text ? text : "");
}

Lines lines_read(Arena *arena, LLVMModuleRef module, const char *list) {
  unsigned count = LLVMGetNamedMetadataNumOperands(module, list);
  LLVMValueRef *nodes = ARENA_NEW(arena, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module, list, nodes);
  Lines lines = {0};
  for (unsigned i = 0; i < count; i++) LIST_PUSH(arena, lines, line_of(arena, nodes[i]));
  return lines;
}

void lines_append(LLVMModuleRef module, const char *list, const char *text) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMMetadataRef string = LLVMMDStringInContext2(context, text, strlen(text));
  LLVMAddNamedMetadataOperand(module, list,
                              LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &string, 1)));
}
