// tawa-lower-arefs: each slot gets a full and an empty mbarrier, and each role a cursor into the ring.
// Needs:  roles, and the offsets from tawa-allocate.
// Leaves: no arefs, loads or gathers. Consumers see their tiles as tawa.shared_at.
#include "intrinsics/copy.h"
#include "intrinsics/mbarrier.h"
#include "intrinsics/thread.h"
#include "intrinsics/tma.h"
#include "passes/lower/bytes.h"
#include "passes/lower/fill.h"
#include "passes/lower/lower.h"
#include "passes/tile/protocol.h"
#include "plugin/shims/cfg.h"

// Variables that live on from one piece of work to the next.
typedef struct Cursor {
  LLVMValueRef slot, parity;
} Cursor;

typedef struct Ring {
  LLVMValueRef aref;
  Values awaits, puts, gets, touches, releases;
  unsigned depth, slots, slot_bytes, barriers;
  bool gathered; // all the producer's threads take part
  bool copied;   // some rows land only after their threads have arrived
  bool transposes, multicast, read_by_threads;
  bool lends_one;     // at a time, so the slot to release is the last that was got
  bool *interleaved;  // for each tile
  bool lone_producer; // the kernel gathers nothing, so one thread runs the role
  Cursor put, get, release;
  LLVMValueRef borrowed;
} Ring;

static Cursor new_cursor(Kernel *k, unsigned parity) {
  return (Cursor){ir_variable(k, ir_i32(k, 0), "slot"), ir_variable(k, ir_i32(k, parity), "parity")};
}

static void note_put(Kernel *k, Ring *ring, LLVMValueRef put) {
  LIST_PUSH(k->arena, ring->puts, put);
  Values tiles = ir_arguments(k, put, 1);
  LIST_EACH (tile, tiles) {
    LLVMValueRef load = op_of(tile) == OP_TRANSPOSE ? LLVMGetOperand(tile, 0) : tile;
    ring->transposes = ring->transposes || load != tile;
    ring->gathered = ring->gathered || (load != tile && !ring->lone_producer) || op_of(tile) == OP_GATHER;
    ring->copied = ring->copied || op_gathers_rows(tile);
    ring->multicast = ring->multicast || op_of(load) == OP_MULTICAST;
  }
}

static void note_get(Kernel *k, Ring *ring, LLVMValueRef get) {
  LIST_PUSH(k->arena, ring->gets, get);
  Values tiles = ir_users(k, get);
  bool is_read = false, is_multiplied = false;
  LIST_EACH (tile, tiles) {
    Values readers = ir_users(k, tile);
    LIST_EACH (reader, readers) {
      is_read = is_read || op_of(reader) == OP_READ;
      is_multiplied = is_multiplied || op_is_dot(reader);
      ring->read_by_threads = ring->read_by_threads || (!op_is_dot(reader) && op_of(reader) != OP_READ);
    }
  }
  // What was read for a first factor has been used by the time that its product ends.
  ring->read_by_threads = ring->read_by_threads || (is_read && !is_multiplied);
}

bool has_lone_producer(Kernel *k) { return producer_count(k) && !op_find(k, OP_GATHER); }

static Ring describe_ring(Kernel *k, LLVMValueRef aref) {
  ir_before(k, aref);
  Ring ring = {.aref = aref,
               .depth = aref_depth(aref),
               .slots = ir_number_attribute(k, aref, SLOTS_ATTRIBUTE),
               .slot_bytes = slot_bytes(k, aref),
               .interleaved = ARENA_NEW(k->arena, bool, aref_tile_count(aref)),
               .barriers = ir_number_attribute(k, aref, BARRIERS_ATTRIBUTE),
               .lone_producer = has_lone_producer(k),
               .put = new_cursor(k, 1), // every slot starts empty
               .get = new_cursor(k, 0),
               .release = new_cursor(k, 0),
               .borrowed = ir_variable(k, ir_i32(k, 0), "borrowed")};
  for (unsigned i = 0; i < aref_tile_count(aref); i++) ring.interleaved[i] = may_interleave(k, aref, i);
  Values users = ir_users(k, aref);
  LIST_EACH (user, users) {
    if (op_of(user) == OP_AREF_PUT)
      note_put(k, &ring, user);
    else if (op_of(user) == OP_AREF_AWAIT)
      LIST_PUSH(k->arena, ring.awaits, user);
    else if (op_lends(user))
      note_get(k, &ring, user);
    else if (op_of(user) == OP_AREF_TOUCH)
      LIST_PUSH(k->arena, ring.touches, user);
    else
      LIST_PUSH(k->arena, ring.releases, user);
  }
  ring.read_by_threads |= !target_of(k)->has_wgmma;
  return ring;
}

static void advance(Kernel *k, const Ring *ring, Cursor cursor) {
  LLVMValueRef next = ir_plus(k, ir_read(k, cursor.slot), 1), wraps = ir_is(k, next, ring->depth);
  if (ring->depth == 1) wraps = ir_i1(k, true);
  LLVMValueRef flip = LLVMBuildZExt(k->builder, wraps, ir_int(k, 32), "");
  LLVMBuildStore(k->builder, ir_select(k, wraps, ir_i32(k, 0), next), cursor.slot);
  LLVMBuildStore(k->builder, LLVMBuildXor(k->builder, ir_read(k, cursor.parity), flip, ""), cursor.parity);
}

static LLVMValueRef full_barrier(Kernel *k, const Ring *ring, LLVMValueRef slot) {
  return ir_add(k, ptx_shared_address(k, ring->barriers), ir_times(k, slot, MBARRIER_BYTES));
}

static LLVMValueRef empty_barrier(Kernel *k, const Ring *ring, LLVMValueRef slot) {
  return full_barrier(k, ring, ir_plus(k, slot, ring->depth));
}

static LLVMValueRef landed_barrier(Kernel *k, const Ring *ring, LLVMValueRef slot) {
  return empty_barrier(k, ring, ir_plus(k, slot, ring->depth));
}

// Nothing ever arrives at it.
static LLVMValueRef idle_barrier(Kernel *k, const Ring *ring) {
  return landed_barrier(k, ring, ir_i32(k, ring->transposes ? ring->depth : 0));
}

static LLVMValueRef tile_address(Kernel *k, const Ring *ring, LLVMValueRef slot, unsigned tile) {
  return ir_add(k, ptx_shared_address(k, ring->slots + slot_offset(ring->aref, tile)),
                ir_times(k, slot, ring->slot_bytes));
}

// wgmma is done with a slot for its whole warp group at once, but threads read it warp by warp.
static unsigned threads_a_release(const Ring *ring) {
  return ring->read_by_threads ? WARP_THREADS : GROUP_THREADS;
}

static LLVMValueRef blocks_sharing(Kernel *k, const Ring *ring) {
  return ring->multicast ? ptx_special(k, "cluster.nctarank") : ir_i32(k, 1);
}

static void initialise(Kernel *k, const Ring *ring) {
  ptx_comment(k, arena_printf(k->arena, "tawa.aref name=%s depth=%u data=%u slot_bytes=%u full=%u empty=%u",
                              ir_stem(k, ring->aref), ring->depth, ring->slots, ring->slot_bytes,
                              ring->barriers, ring->barriers + ring->depth * MBARRIER_BYTES));
  LLVMValueRef releases =
      ir_times(k, blocks_sharing(k, ring), consumer_count(k) * GROUP_THREADS / threads_a_release(ring));
  unsigned transposers = ring->transposes ? GROUP_THREADS - WARP_THREADS : 0;
  for (unsigned slot = 0; slot < ring->depth; slot++) {
    ptx_mbarrier_init(k, full_barrier(k, ring, ir_i32(k, slot)),
                      ir_i32(k, ring->gathered ? loader_count(k) * GROUP_THREADS : 1 + transposers));
    ptx_mbarrier_init(k, empty_barrier(k, ring, ir_i32(k, slot)), releases);
    if (ring->transposes) ptx_mbarrier_init(k, landed_barrier(k, ring, ir_i32(k, slot)), ir_i32(k, 1));
  }
  if (ring->touches.count) ptx_mbarrier_init(k, idle_barrier(k, ring), ir_i32(k, 1));
}

static LLVMValueRef is_first_thread(Kernel *k) { return ir_is(k, ptx_special(k, "tid.x"), 0); }

// Under which a thread takes part in the producer's side of the ring.
static LLVMValueRef puts_into(Kernel *k, const Ring *ring) {
  return ring->lone_producer || ring->gathered ? ir_i1(k, true) : is_first_thread(k);
}

static LLVMValueRef await_empty_slot(Kernel *k, const Ring *ring) {
  LLVMValueRef slot = ir_read(k, ring->put.slot), empty = empty_barrier(k, ring, slot);
  (ring->multicast ? ptx_mbarrier_wait_in_cluster : ptx_mbarrier_wait)(k, empty,
                                                                       ir_read(k, ring->put.parity));
  return slot;
}

static LLVMValueRef take_empty_slot(Kernel *k, const Ring *ring) {
  LLVMValueRef slot = await_empty_slot(k, ring);
  advance(k, ring, ring->put);
  return slot;
}

static void lower_await(Kernel *k, const Ring *ring, LLVMValueRef await) {
  ir_before(k, await);
  Branch takes_part = ir_if(k, puts_into(k, ring));
  await_empty_slot(k, ring);
  ir_end_if(k, takes_part);
  if (!producer_count(k)) ptx_warp_sync(k); // any lane may be the one that reads the clock
  LLVMInstructionEraseFromParent(await);
}

// Where TMA leaves a tile that is to be transposed: behind the slot's own.
static LLVMValueRef landing_address(Kernel *k, const Ring *ring, LLVMValueRef slot, Values tiles,
                                    unsigned tile) {
  unsigned offset = 0;
  for (unsigned i = 0; i < tile; i++)
    offset += fill_bytes(tiles.items[i]) - slot_tile_bytes(shape_of(tiles.items[i]));
  return ir_plus(k, tile_address(k, ring, slot, tiles.count), offset);
}

static void start_landing(Kernel *k, const Ring *ring, Values tiles, LLVMValueRef slot) {
  unsigned bytes = 0;
  LIST_EACH (tile, tiles) bytes += op_of(tile) == OP_TRANSPOSE ? shape_bytes(shape_of(tile)) : 0;
  Branch issues = ir_if(k, ring->gathered ? is_first_thread(k) : ir_i1(k, true));
  LLVMValueRef landed = landed_barrier(k, ring, slot);
  ptx_mbarrier_arrive_expect(k, landed, ir_i32(k, bytes));
  for (unsigned i = 0; i < tiles.count; i++)
    if (op_of(tiles.items[i]) == OP_TRANSPOSE)
      fill_by_tma(k, LLVMGetOperand(tiles.items[i], 0), landing_address(k, ring, slot, tiles, i), landed);
  ir_end_if(k, issues);
}

// That a slot's tiles have landed shows that it was empty.
static void transpose_landed(Kernel *k, const Ring *ring, Values tiles, LLVMValueRef slot,
                             LLVMValueRef parity) {
  Branch turns = ir_if(k, ring->gathered ? ir_less(k, ir_i32(k, 0), ptx_warp(k)) : ir_i1(k, true));
  ptx_mbarrier_wait(k, landed_barrier(k, ring, slot), LLVMBuildXor(k->builder, parity, ir_i32(k, 1), ""));
  for (unsigned i = 0; i < tiles.count; i++)
    if (op_of(tiles.items[i]) == OP_TRANSPOSE)
      transpose_by_warps(k, shape_of(LLVMGetOperand(tiles.items[i], 0)),
                         landing_address(k, ring, slot, tiles, i), tile_address(k, ring, slot, i),
                         ring->interleaved[i]);
  ir_end_if(k, turns);
}

static bool is_by_tma(LLVMValueRef tile) { return op_of(tile) == OP_LOAD || op_of(tile) == OP_MULTICAST; }

static void lower_put(Kernel *k, const Ring *ring, LLVMValueRef put) {
  Values tiles = ir_arguments(k, put, 1);
  ir_before(k, put);
  Branch takes_part = ir_if(k, puts_into(k, ring));
  LLVMValueRef parity = ir_read(k, ring->put.parity);
  LLVMValueRef slot = take_empty_slot(k, ring), full = full_barrier(k, ring, slot);
  bool stores = ring->transposes, has_tma = false;
  for (unsigned i = 0; i < tiles.count; i++) {
    if (op_gathers_rows(tiles.items[i])) {
      fill_by_rows(k, tiles.items[i], tile_address(k, ring, slot, i));
      ptx_cp_async_hold(k, full);
    } else if (op_of(tiles.items[i]) == OP_GATHER) {
      fill_by_threads(k, tiles.items[i], tile_address(k, ring, slot, i));
      stores = true;
    } else if (is_by_tma(tiles.items[i])) {
      has_tma = true;
    }
  }
  if (ring->transposes) start_landing(k, ring, tiles, slot);
  if (ring->transposes && ring->gathered) transpose_landed(k, ring, tiles, slot, parity);
  if (ring->gathered && stores) ptx_fence_proxy_async(k);

  Branch issues = ir_if(k, ring->gathered && has_tma ? is_first_thread(k) : ir_i1(k, !ring->gathered));
  LLVMValueRef expected = ir_i32(k, 0);
  LIST_EACH (tile, tiles)
    if (is_by_tma(tile)) expected = ir_add(k, expected, bytes_by_tma(k, tile));
  ptx_mbarrier_arrive_expect(k, full, expected);
  for (unsigned i = 0; i < tiles.count; i++)
    if (is_by_tma(tiles.items[i])) fill_by_tma(k, tiles.items[i], tile_address(k, ring, slot, i), full);
  if (ring->gathered) {
    ir_else(k, issues);
    ptx_mbarrier_arrive(k, full);
  }
  ir_end_if(k, takes_part);
  if (!producer_count(k)) ptx_warp_sync(k); // wgmma needs the whole warp again
  erase_put(k, put);
}

static void lower_transposers_put(Kernel *k, const Ring *ring, LLVMValueRef put) {
  ir_before(k, put);
  LLVMValueRef slot = ir_read(k, ring->put.slot);
  transpose_landed(k, ring, ir_arguments(k, put, 1), slot, ir_read(k, ring->put.parity));
  advance(k, ring, ring->put);
  ptx_fence_proxy_async(k);
  ptx_mbarrier_arrive(k, full_barrier(k, ring, slot));
  erase_put(k, put);
}

static void count_borrowed(Kernel *k, const Ring *ring, int change) {
  LLVMBuildStore(k->builder, ir_plus(k, ir_read(k, ring->borrowed), change), ring->borrowed);
}

LLVMValueRef delayed_by(Kernel *k, LLVMValueRef value, LLVMValueRef call, unsigned operand) {
  return operand < LLVMGetNumArgOperands(call) ? ptx_after(k, value, LLVMGetOperand(call, operand)) : value;
}

// ptxas hoists a wgmma wait to the top of its basic block. A wait that is over costs little, and ends one. No
// slot's barrier would do: another warp may release the slot, and have it refilled, before this one gets
// here.
static void lower_touch(Kernel *k, const Ring *ring, LLVMValueRef touch) {
  ir_before(k, touch);
  ptx_mbarrier_wait(k, delayed_by(k, idle_barrier(k, ring), touch, 1), ir_i32(k, 1));
  LLVMInstructionEraseFromParent(touch);
}

static LLVMValueRef borrow(Kernel *k, const Ring *ring) {
  LLVMValueRef slot = ir_read(k, ring->get.slot);
  ptx_mbarrier_wait(k, full_barrier(k, ring, slot), ir_read(k, ring->get.parity));
  if (ring->copied && target_of(k)->has_wgmma) ptx_fence_proxy_async(k);
  advance(k, ring, ring->get);
  if (ring->lends_one) LLVMBuildStore(k->builder, slot, ring->release.slot);
  count_borrowed(k, ring, 1);
  return slot;
}

static void lower_get(Kernel *k, const Ring *ring, LLVMValueRef get) {
  ir_before(k, get);
  LLVMValueRef slot = op_of(get) == OP_AREF_GET ? borrow(k, ring) : ir_read(k, ring->release.slot);
  Values tiles = ir_users(k, get);
  LIST_EACH (tile, tiles) {
    LLVMValueRef address = tile_address(k, ring, slot, LLVMGetIndices(tile)[0]);
    LLVMValueRef placed = op_build(k, OP_SHARED_AT, LLVMTypeOf(tile), VALUES(address));
    if (ring->interleaved[LLVMGetIndices(tile)[0]])
      ir_set_number_attribute(k, placed, INTERLEAVED_ATTRIBUTE, 1);
    ir_replace(tile, placed);
  }
  LLVMInstructionEraseFromParent(get);
}

static void release_oldest(Kernel *k, const Ring *ring) {
  LLVMValueRef empty = empty_barrier(k, ring, ir_read(k, ring->release.slot));
  if (!ring->lends_one) advance(k, ring, ring->release);
  count_borrowed(k, ring, -1);
  if (ring->read_by_threads) {
    ptx_fence_proxy_async(k);
    ptx_warp_sync(k);
  }
  // Thread i tells block i, since every block of the cluster writes into this one's slot.
  LLVMValueRef thread = ir_modulo(k, ptx_special(k, "tid.x"), threads_a_release(ring));
  Branch tells = ir_if(k, ir_less(k, thread, blocks_sharing(k, ring)));
  if (ring->multicast && ring->read_by_threads) ptx_release_shared(k);
  if (ring->multicast)
    ptx_mbarrier_arrive_in(k, empty, thread);
  else
    ptx_mbarrier_arrive(k, empty);
  ir_end_if(k, tells);
}

static void lower_consumed(Kernel *k, const Ring *ring, LLVMValueRef consumed, const Borrowed *borrowed) {
  ir_before(k, consumed);
  unsigned keep = ir_constant_operand(consumed, 1);
  for (unsigned count = borrowed->most; count > keep; count--) {
    LLVMValueRef due =
        count <= borrowed->least ? ir_i1(k, true) : ir_is(k, ir_read(k, ring->borrowed), count);
    Branch branch = ir_if(k, due);
    release_oldest(k, ring);
    ir_end_if(k, branch);
  }
  LLVMInstructionEraseFromParent(consumed);
}

// A block must outlive the arrivals that the others of its cluster send it.
static void await_last_releases(Kernel *k, const Ring *ring, LLVMValueRef exit) {
  ir_before(k, exit);
  Branch takes_part = ir_if(k, puts_into(k, ring));
  for (unsigned slot = 0; slot < ring->depth; slot++) take_empty_slot(k, ring);
  ir_end_if(k, takes_part);
}

static void lower_ring(Kernel *k, Ring *ring, const Protocol *protocol, Values exits) {
  ring->lends_one = true;
  LIST_EACH (consumed, ring->releases)
    ring->lends_one =
        ring->lends_one && ((const Borrowed *)map_get(&protocol->borrowed, consumed))->most <= 1;
  LIST_EACH (await, ring->awaits) lower_await(k, ring, await);
  LIST_EACH (put, ring->puts)
    (ir_number_attribute(k, put, TRANSPOSER_ATTRIBUTE) ? lower_transposers_put : lower_put)(k, ring, put);
  LIST_EACH (get, ring->gets) lower_get(k, ring, get);
  LIST_EACH (touch, ring->touches) lower_touch(k, ring, touch);
  LIST_EACH (consumed, ring->releases)
    lower_consumed(k, ring, consumed, map_get(&protocol->borrowed, consumed));
  LIST_EACH (exit, exits)
    if (ring->multicast) await_last_releases(k, ring, exit);
  LLVMInstructionEraseFromParent(ring->aref);
}

static void retire_idle_producers(Kernel *k) {
  ir_after(k, op_find(k, OP_PRODUCER));
  if (op_find(k, OP_TRANSPOSE)) split_off_transposers(k);
  LLVMValueRef works = ir_and(k, ir_is(k, ptx_warp(k), 0), ptx_elect(k));
  ir_if(k, LLVMBuildNot(k->builder, works, "idle"));
  LLVMValueRef onward = LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(k->builder));
  LLVMBuildRetVoid(k->builder);
  LLVMInstructionEraseFromParent(onward);
}

bool lower_arefs(Kernel *k) {
  Values arefs = ops_in(k, OP_AREF_CREATE);
  if (!arefs.count) return false;
  if (!ops_expect(k, is_allocated(k), "tawa-lower-arefs", "after tawa-allocate")) return false;
  if (!target_of(k)->has_setmaxnreg) return lower_woven_arefs(k, arefs);
  Protocol protocol = protocol_trace(k);
  Values exits = role_exits(k, producer_count(k) ? OP_PRODUCER : OP_CONSUMER);
  if (has_lone_producer(k)) retire_idle_producers(k);
  LIST(Ring) rings = {0};
  LIST_EACH (aref, arefs) LIST_PUSH(k->arena, rings, describe_ring(k, aref));

  ir_before(k, op_find(k, producer_count(k) ? OP_IS_PRODUCER : OP_CONSUMER));
  Branch first = ir_if(k, is_first_thread(k));
  LIST_EACH (ring, rings) initialise(k, &ring);
  ptx_fence_mbarrier_init(k);
  ir_end_if(k, first);
  if (op_find(k, OP_CLUSTER))
    ptx_cluster_sync(k);
  else
    ptx_block_sync(k);

  LIST_EACH (ring, rings) lower_ring(k, &ring, &protocol, exits);
  cfg_promote_allocas(k->function);
  return true;
}
