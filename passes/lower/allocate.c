// tawa-allocate: shares out the block's shared memory and registers, and says what was made of the kernel.
// Needs:  roles from tawa-split-warps.
// Leaves: the attributes of lower.h, or an error that gives the need and the limit.
#include "passes/lower/lower.h"

enum { MOST_STAGING_BUFFERS = 4 };
// What a producer keeps unless the tiles need it, and what consumers can use beyond their tiles.
enum { TMA_PRODUCER_REGISTERS = 32, BUSY_PRODUCER_REGISTERS = 56 };
enum { STORE_REGISTERS = 40, MAP_REGISTERS = 64, AMPLE_REGISTERS = 128 };

unsigned slot_offset(LLVMValueRef aref, unsigned tile) {
  unsigned offset = 0;
  for (unsigned i = 0; i < tile; i++) offset += slot_tile_bytes(type_shape(aref_tile_type(aref, i)));
  return offset;
}

bool is_allocated(Kernel *k) { return ir_number_attribute(k, k->function, CONSUMER_REGISTERS_ATTRIBUTE); }

unsigned slot_bytes(Kernel *k, LLVMValueRef aref) {
  unsigned most = slot_offset(aref, aref_tile_count(aref));
  Values users = ir_users(k, aref);
  LIST_EACH (user, users) {
    unsigned bytes = 0;
    for (unsigned i = 1; op_of(user) == OP_AREF_PUT && i <= aref_tile_count(aref); i++)
      bytes += fill_bytes(LLVMGetOperand(user, i));
    if (bytes > most) most = bytes;
  }
  return most;
}

static bool transposes(Kernel *k, LLVMValueRef aref) {
  return slot_bytes(k, aref) > slot_offset(aref, aref_tile_count(aref));
}

static unsigned barrier_bytes(Kernel *k, LLVMValueRef aref) {
  bool touched = false;
  Values users = ir_users(k, aref);
  LIST_EACH (user, users) touched = touched || op_of(user) == OP_AREF_TOUCH;
  return ring_bytes(transposes(k, aref) ? MBARRIER_BYTES : 0, aref_depth(aref)) +
         (touched ? MBARRIER_BYTES : 0);
}

static unsigned kibibytes(unsigned bytes) { return (bytes + 1023) / 1024; }

static void refuse_shared_memory(Kernel *k, Values arefs, unsigned needed) {
  unsigned depth = 1, step = 0;
  LIST_EACH (aref, arefs)
    if (aref_depth(aref) > depth) depth = aref_depth(aref);
  LIST_EACH (aref, arefs)
    if (aref_depth(aref) == depth) step += ring_bytes(slot_bytes(k, aref), 1);
  unsigned too_many = step ? (needed - target_of(k)->shared_bytes + step - 1) / step : depth;
  const char *advice = too_many < depth && depth - too_many >= k->clauses.mma_depth
                           ? arena_printf(k->arena, "depth(%u), or a smaller tile", depth - too_many)
                           : "a smaller tile";
  kernel_error(k, NULL,
               "a ring of depth %u needs %u KiB of shared memory in all, but a block has %u KiB; try %s",
               depth, kibibytes(needed), target_of(k)->shared_bytes / 1024, advice);
}

static bool stages_stores(Kernel *k) {
  Values scatters = ops_in(k, OP_SCATTER);
  LIST_EACH (scatter, scatters)
    if (op_scatters_rows(scatter)) return true;
  return op_find(k, OP_STORE);
}

static void allocate_shared_memory(Kernel *k, Values arefs, unsigned consumers) {
  unsigned rings = 0, buffers = 0;
  if (stages_stores(k))
    buffers = target_of(k)->has_tma ? MOST_STAGING_BUFFERS : 1; // threads empty theirs at once
  LIST_EACH (aref, arefs) rings += slot_bytes(k, aref) * aref_depth(aref) + barrier_bytes(k, aref);
  while (buffers > 1 && rings + staging_bytes(consumers, buffers) > target_of(k)->shared_bytes) buffers--;
  if (rings + staging_bytes(consumers, buffers) > target_of(k)->shared_bytes) {
    refuse_shared_memory(k, arefs, rings + staging_bytes(consumers, buffers));
    return;
  }
  // The barriers come last, since all else is aligned to the swizzle's pattern.
  unsigned offset = 0;
  LIST_EACH (aref, arefs) {
    ir_set_number_attribute(k, aref, SLOTS_ATTRIBUTE, offset);
    offset += slot_bytes(k, aref) * aref_depth(aref);
  }
  ir_set_number_attribute(k, k->function, STAGING_ATTRIBUTE, offset);
  ir_set_number_attribute(k, k->function, STAGING_BUFFERS_ATTRIBUTE, buffers);
  offset += staging_bytes(consumers, buffers);
  LIST_EACH (aref, arefs) {
    ir_set_number_attribute(k, aref, BARRIERS_ATTRIBUTE, offset);
    offset += barrier_bytes(k, aref);
  }
  ir_set_number_attribute(k, k->function, SHARED_BYTES_ATTRIBUTE, offset);
}

static bool stores_have_margins(Kernel *k) {
  Values stores = ops_in(k, OP_STORE);
  LIST_EACH (store, stores)
    if (LLVMGetNumArgOperands(store) > 2 + view_rank(LLVMGetOperand(store, 0))) return true;
  return false;
}

static void allocate_registers(Kernel *k, Values arefs, unsigned consumers) {
  unsigned needed = peak_tile_registers(k) + SCALAR_REGISTERS, limit = most_consumer_registers(k, consumers);
  if (op_find(k, OP_COPY)) needed += tile_registers(shape_of(op_find(k, OP_COPY)), consumers);
  if (needed > limit) {
    kernel_error(
        k, NULL,
        "the tiles need %u registers a thread, but with consumers(%u) a thread has %u; try a smaller tile%s",
        needed, consumers, limit, consumers == 1 ? ", or more consumers" : "");
    return;
  }
  if (!products_can_assemble(k)) {
    kernel_error(k, NULL,
                 "with consumers(%u) a thread starts with %u registers, too few for a product this wide; "
                 "try a narrower tile, or fewer consumers",
                 consumers, entry_registers(k, consumers));
    return;
  }
  if (!producer_count(k)) {
    // Loads in flight have what the tiles leave, or beside the factors of mma.sync, half of it.
    ir_set_number_attribute(k, k->function, CONSUMER_REGISTERS_ATTRIBUTE, limit);
    ir_set_number_attribute(k, k->function, PRODUCER_REGISTERS_ATTRIBUTE,
                            target_of(k)->has_wgmma ? limit - needed : (limit - needed) / 2);
    return;
  }
  // A producer that gathers holds its loads in registers, so it gets all that the consumers can spare.
  unsigned spare = op_find(k, OP_MAP) || op_find(k, OP_SCATTER) || stores_have_margins(k) || loads_integers(k)
                       ? MAP_REGISTERS
                       : STORE_REGISTERS;
  if (op_find(k, OP_REDUCE)) spare += MAP_REGISTERS / 2;
  // The factors of mma.sync find half their room in what the stores will use.
  spare += (limit - consumer_register_limit(k, consumers)) / 2;
  bool gathers = op_find(k, OP_GATHER) != NULL;
  unsigned wanted = needed + (gathers ? spare : AMPLE_REGISTERS), registers = entry_registers(k, consumers);
  unsigned kept = gathers || (loads_integers(k) && !op_find(k, OP_REDUCE)) ? BUSY_PRODUCER_REGISTERS
                                                                           : TMA_PRODUCER_REGISTERS;
  // One that transposes gets as many, unless that would leave the consumers short.
  bool has_room = needed + spare / 2 <= limit &&
                  producer_registers(k, consumers, needed + spare / 2) >= BUSY_PRODUCER_REGISTERS;
  LIST_EACH (aref, arefs)
    if (transposes(k, aref) && has_room) kept = BUSY_PRODUCER_REGISTERS;
  // Loops of tiles keep more bounds at hand, and have a short epilogue.
  if (op_find(k, OP_REDUCE) && needed + STORE_REGISTERS <= limit &&
      producer_registers(k, consumers, needed + STORE_REGISTERS - REGISTER_STEP) >= BUSY_PRODUCER_REGISTERS)
    kept = BUSY_PRODUCER_REGISTERS;
  while (registers < wanted && registers < limit &&
         (registers < needed || producer_registers(k, consumers, registers + REGISTER_STEP) >= kept))
    registers += REGISTER_STEP;
  ir_set_number_attribute(k, k->function, CONSUMER_REGISTERS_ATTRIBUTE, registers);
  ir_set_number_attribute(k, k->function, PRODUCER_REGISTERS_ATTRIBUTE,
                          producer_registers(k, consumers, registers));
}

static const char *describe_tile(Kernel *k) {
  LLVMValueRef dot = op_find(k, OP_DOT_START) ? op_find(k, OP_DOT_START) : op_find(k, OP_DOT);
  if (!dot) return arena_printf(k->arena, "tiles of %u rows", kernel_rows(k));
  Shape b = shape_of(LLVMGetOperand(dot, DOT_B));
  return arena_printf(k->arena, "tile(%u, %u, %u)", shape_of(dot).rows, shape_of(dot).columns,
                      ir_constant_operand(dot, DOT_B_TRANSPOSED) ? b.columns : b.rows);
}

static const char *describe_rings(Kernel *k, Values arefs) {
  const char *text = "";
  LIST_EACH (aref, arefs) {
    const char *loader = target_of(k)->has_tma ? "TMA" : "cp.async";
    Values users = ir_users(k, aref);
    LIST_EACH (user, users)
      for (unsigned i = 1; op_of(user) == OP_AREF_PUT && i <= aref_tile_count(aref); i++)
        if (op_of(LLVMGetOperand(user, i)) == OP_GATHER)
          loader = op_gathers_rows(LLVMGetOperand(user, i)) ? "copies of rows" : "threads";
    text = arena_printf(k->arena, "%s; %s loaded by %s into a ring of %u x %u KiB", text, ir_stem(k, aref),
                        loader, aref_depth(aref), kibibytes(slot_bytes(k, aref)));
  }
  return text;
}

static const char *describe_registers(Kernel *k) {
  if (k->clauses.unspecialized) return "no producer, by specialize(0)";
  if (!producer_count(k)) return "the consumers' threads run the producer";
  return arena_printf(k->arena, "%u registers a producer thread, %u a consumer thread",
                      ir_number_attribute(k, k->function, PRODUCER_REGISTERS_ATTRIBUTE),
                      ir_number_attribute(k, k->function, CONSUMER_REGISTERS_ATTRIBUTE));
}

static void describe(Kernel *k, Values arefs, unsigned consumers) {
  LLVMValueRef cluster = op_find(k, OP_CLUSTER);
  kernel_remark(
      k, NULL, "variant %u: %s consumers(%u) cluster(%u) persistent(%d)%s; %u KiB of shared memory; %s",
      ir_number_attribute(k, k->function, VARIANT_ATTRIBUTE), describe_tile(k), consumers,
      cluster ? ir_constant_operand(cluster, 1) : 1, op_find(k, OP_LAUNCHED) != NULL,
      describe_rings(k, arefs), kibibytes(ir_number_attribute(k, k->function, SHARED_BYTES_ATTRIBUTE)),
      describe_registers(k));
}

bool allocate(Kernel *k) {
  if (!ops_have_tiles(k) || is_allocated(k)) return false;
  if (!ops_expect(k, op_find(k, OP_CONSUMER) != NULL, "tawa-allocate", "after tawa-split-warps"))
    return false;
  Values arefs = ops_in(k, OP_AREF_CREATE);
  unsigned consumers = consumer_count(k);
  ir_set_number_attribute(k, k->function, CONSUMERS_ATTRIBUTE, consumers);
  allocate_registers(k, arefs, consumers);
  if (!k->failed) allocate_shared_memory(k, arefs, consumers);
  if (!k->failed) describe(k, arefs, consumers);
  return true;
}
