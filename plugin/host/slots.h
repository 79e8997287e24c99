// A kernel's arguments as a flat list of scalars and pointers: the runtime's slots, and the device's
// parameters.
#ifndef TAWA_SLOTS_H
#define TAWA_SLOTS_H

#include "passes/kernel.h"

typedef struct Slot {
  LLVMTypeRef type;
  const char *name;
  unsigned parameter; // of the user's function
  bool is_part;       // of a struct or vector, at this byte offset
  uint64_t offset;
} Slot;

typedef LIST(Slot) Slots;

// Reports an error where the signature is not that of a kernel.
Slots slots_of(Kernel *k);

// These build at k->builder, in an entry block.
// One value a slot, from the arguments of k->function.
LLVMValueRef *split_arguments(Kernel *k, Slots slots);
// One value a parameter of k->function, from the values of the slots.
LLVMValueRef *join_arguments(Kernel *k, Slots slots, const LLVMValueRef *values);

#endif
