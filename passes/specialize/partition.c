// tawa-partition: decides which role runs each instruction.
// Needs:  tile operations in one control flow.
// Leaves: !tawa.role on the loads and their addresses (producer), and on all else that only the stores need
//         (consumer). Branches, and the scalars that both need, are unmarked.
#include "passes/specialize/specialize.h"

#include "passes/support/map.h"

#include <string.h>

static const char role_key[] = "tawa.role";
static const char *const role_names[] = {[ROLE_PRODUCER] = "producer", [ROLE_CONSUMER] = "consumer"};

static unsigned role_kind(Kernel *k) {
  return LLVMGetMDKindIDInContext(k->context, role_key, strlen(role_key));
}

static LLVMValueRef role_node(Kernel *k, Role role) {
  LLVMMetadataRef name = LLVMMDStringInContext2(k->context, role_names[role], strlen(role_names[role]));
  return LLVMMetadataAsValue(k->context, LLVMMDNodeInContext2(k->context, &name, 1));
}

Role role_of(Kernel *k, LLVMValueRef instruction) {
  LLVMValueRef node = LLVMGetMetadata(instruction, role_kind(k));
  if (node == role_node(k, ROLE_PRODUCER)) return ROLE_PRODUCER;
  return node == role_node(k, ROLE_CONSUMER) ? ROLE_CONSUMER : ROLE_BOTH;
}

void set_role(Kernel *k, LLVMValueRef instruction, Role role) {
  LLVMSetMetadata(instruction, role_kind(k), role ? role_node(k, role) : NULL);
}

bool is_partitioned(Kernel *k) {
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all)
    if (op_of(instruction) && role_of(k, instruction) != op_info(op_of(instruction))->role) return false;
  return true;
}

// What a role's own operations, and the control flow, are computed from. It stops at the other role's tiles.
static Map slice_of(Kernel *k, Values all, Role role) {
  Values pending = {0};
  Map slice = {0};
  LIST_EACH (instruction, all)
    if (op_of(instruction) || LLVMIsATerminatorInst(instruction)) LIST_PUSH(k->arena, pending, instruction);
  LIST_EACH (instruction, pending) {
    Role fixed = op_info(op_of(instruction))->role;
    if (map_get(&slice, instruction) || (fixed && fixed != role)) continue;
    map_put(k->arena, &slice, instruction, instruction);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
      if (LLVMIsAInstruction(LLVMGetOperand(instruction, i)))
        LIST_PUSH(k->arena, pending, LLVMGetOperand(instruction, i));
  }
  return slice;
}

// Every thread would repeat it, in no order with the other role.
static bool is_scalar_effect(LLVMValueRef instruction) {
  return LLVMIsAStoreInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
         LLVMIsAAtomicCmpXchgInst(instruction);
}

bool partition(Kernel *k) {
  if (!ops_have_tiles(k) || op_find(k, OP_CONSUMER)) return false;
  Values all = ir_instructions(k);
  LIST_EACH (instruction, all) {
    if (!is_scalar_effect(instruction)) continue;
    kernel_error(k, instruction, "a tile kernel writes memory only through tawa.store and tawa.scatter");
    return false;
  }
  Map producer = slice_of(k, all, ROLE_PRODUCER), consumer = slice_of(k, all, ROLE_CONSUMER);
  LIST_EACH (instruction, all) {
    if (!map_get(&producer, instruction))
      set_role(k, instruction, ROLE_CONSUMER);
    else
      set_role(k, instruction, map_get(&consumer, instruction) ? ROLE_BOTH : ROLE_PRODUCER);
  }
  return true;
}
