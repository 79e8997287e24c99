// The passes that turn roles, arefs and tiles into the target's instructions.
#ifndef TAWA_LOWER_H
#define TAWA_LOWER_H

#include "passes/tile/budget.h"

PassFunction allocate, lower_arefs, lower_tiles, lower_roles, lower_launch, lower_fp8;

// What tawa-allocate leaves on the function...
#define SHARED_BYTES_ATTRIBUTE "tawa-shared-bytes"
#define STAGING_ATTRIBUTE "tawa-staging"
#define STAGING_BUFFERS_ATTRIBUTE "tawa-staging-buffers"
#define PRODUCER_REGISTERS_ATTRIBUTE "tawa-producer-registers"
#define CONSUMER_REGISTERS_ATTRIBUTE "tawa-consumer-registers"
// ...and on each aref.create: the offsets of its slots, and of its full barriers, which its empty ones
// follow, and then any that TMA signals for tiles that are still to be transposed.
#define SLOTS_ATTRIBUTE "tawa-slots"
#define BARRIERS_ATTRIBUTE "tawa-barriers"
// Left by tawa-lower-roles: the kernel waits for the one before it in its stream.
#define STARTS_EARLY_ATTRIBUTE "tawa-starts-early"

// The offset in a slot of one of its tiles. With the count of tiles, that of the ones still to be transposed.
unsigned slot_offset(LLVMValueRef aref, unsigned tile);
unsigned slot_bytes(Kernel *k, LLVMValueRef aref);
bool is_allocated(Kernel *k);
// What tawa-lower-arefs does on a target without TMA.
bool lower_woven_arefs(Kernel *k, Values arefs);
// Whether the kernel gathers nothing, so that one thread runs the producer.
bool has_lone_producer(Kernel *k);
// The returns of the role that starts at this marker.
Values role_exits(Kernel *k, TileOp marker);
// An address or a barrier's number for a turn or a touch, which may have a tawa.after as this operand.
LLVMValueRef delayed_by(Kernel *k, LLVMValueRef value, LLVMValueRef call, unsigned operand);

// The values that the runtime had better compute for the kernel.
Values find_quotients(Kernel *k);

#endif
