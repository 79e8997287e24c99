// tawa-insert-arefs: hands each loaded tile from the producer to the consumers through a ring of slots.
// Needs:  roles from tawa-partition.
// Leaves: a put after the loads, a get before their first use and a consumed after their last. Tiles that are
//         loaded in one block, and meet in one operation or are needed for as long, share an aref. So
//         do like tiles of loops that run one after another.
#include "passes/specialize/specialize.h"

#include "passes/tile/budget.h"
#include "passes/tile/grid.h"
#include "passes/tile/rings.h"

#include <string.h>

typedef struct Channel {
  Values tiles; // in program order
  Values users;
  unsigned slot_bytes;
  bool pipelined; // in a loop within one piece of work, and so with a deep ring
  unsigned owner; // the first channel that uses the same ring
  LLVMValueRef get_before, consumed_after;
} Channel;

typedef LIST(Channel) Channels;

static bool contains(Values values, LLVMValueRef value) {
  LIST_EACH (item, values)
    if (item == value) return true;
  return false;
}

// A tile that is read into registers meets what the factor that is made from it meets.
static Values users_up_to_products(Kernel *k, LLVMValueRef tile) {
  Values users = ir_users(k, tile);
  bool is_read = op_of(users.items[0]) == OP_READ;
  LIST_EACH (user, users) {
    Values later = is_read && op_of(user) && !op_is_dot(user) ? ir_users(k, user) : (Values){0};
    LIST_EACH (next, later)
      if (!contains(users, next)) LIST_PUSH(k->arena, users, next);
  }
  return users;
}

static bool is_one_row(Kernel *k, LLVMValueRef tile) {
  return shape_of(tile).rows == BROADCAST_ROWS && op_of(ir_users(k, tile).items[0]) == OP_MAP;
}

// By a product of loaded tiles, and by one of what threads have computed: so for all of a step.
static bool is_multiplied_twice(Kernel *k, LLVMValueRef tile) {
  bool by_kind[2] = {0};
  Values users = ir_users(k, tile);
  LIST_EACH (user, users)
    if (op_is_dot(user)) by_kind[value_kind(LLVMGetOperand(user, DOT_A)) == KIND_TILE] = true;
  return by_kind[0] && by_kind[1];
}

static bool last_alike(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  return op_of(a) == op_of(b) && (op_of(a) == OP_LOAD || op_of(a) == OP_MULTICAST) &&
         ((is_one_row(k, a) && is_one_row(k, b)) || (is_multiplied_twice(k, a) && is_multiplied_twice(k, b)));
}

static bool meet(Kernel *k, LLVMValueRef a, LLVMValueRef b) {
  if (LLVMGetInstructionParent(a) != LLVMGetInstructionParent(b)) return false;
  if (last_alike(k, a, b)) return true;
  Values users_of_a = users_up_to_products(k, a), users_of_b = users_up_to_products(k, b);
  LIST_EACH (user, users_of_a)
    if (contains(users_of_b, user)) return true;
  return false;
}

static Channel channel_from(Kernel *k, Values fills, LLVMValueRef first) {
  Values members = {0};
  LIST_PUSH(k->arena, members, first);
  LIST_EACH (member, members)
    LIST_EACH (fill, fills)
      if (!contains(members, fill) && meet(k, member, fill)) LIST_PUSH(k->arena, members, fill);
  Channel channel = {0};
  LIST_EACH (fill, fills) {
    if (!contains(members, fill)) continue;
    LIST_PUSH(k->arena, channel.tiles, fill);
    channel.slot_bytes += fill_bytes(fill);
    Values users = ir_users(k, fill);
    LIST_EACH (user, users) LIST_PUSH(k->arena, channel.users, user);
  }
  return channel;
}

static Channels find_channels(Kernel *k) {
  Values all = ir_instructions(k), fills = {0}, placed = {0};
  LIST_EACH (instruction, all)
    if (op_is_fill(instruction) && op_info(op_of(ir_users(k, instruction).items[0]))->role != ROLE_PRODUCER)
      LIST_PUSH(k->arena, fills, instruction);
  Channels channels = {0};
  LIST_EACH (fill, fills) {
    if (contains(placed, fill)) continue;
    Channel channel = channel_from(k, fills, fill);
    LIST_EACH (tile, channel.tiles) LIST_PUSH(k->arena, placed, tile);
    LIST_PUSH(k->arena, channels, channel);
  }
  return channels;
}

static bool follows_every_use(const Cfg *cfg, const Channel *channel, LLVMBasicBlockRef block) {
  LIST_EACH (user, channel->users) {
    LLVMBasicBlockRef used = LLVMGetInstructionParent(user);
    if (used != block && (!cfg_post_dominates(cfg, block, used) || cfg_dominates(cfg, block, used)))
      return false;
  }
  return true;
}

// The first block that runs exactly once for each run of `home`, and after which no tile is used.
static LLVMBasicBlockRef release_block(const Cfg *cfg, const Channel *channel, LLVMBasicBlockRef home) {
  for (LLVMBasicBlockRef at = home; at && cfg_dominates(cfg, home, at); at = cfg_post_dominator(cfg, at))
    if (cfg_loop_of(cfg, at) == cfg_loop_of(cfg, home) && follows_every_use(cfg, channel, at)) return at;
  return NULL;
}

static const char *place(Kernel *k, const Cfg *cfg, Channel *channel) {
  LLVMValueRef last_tile = channel->tiles.items[channel->tiles.count - 1];
  LLVMBasicBlockRef home = LLVMGetInstructionParent(last_tile), release = release_block(cfg, channel, home);
  if (!release) return "a loaded tile is used after the loop or branch that loads it has ended";

  LLVMValueRef at = channel->tiles.items[0];
  while (!contains(channel->users, at) && !LLVMIsATerminatorInst(at)) at = LLVMGetNextInstruction(at);
  LIST_EACH (tile, channel->tiles) ir_hoist(k, tile, at);
  channel->get_before = at;

  channel->consumed_after = LLVMGetFirstInstruction(release);
  for (at = channel->consumed_after; at; at = LLVMGetNextInstruction(at))
    if (contains(channel->users, at)) channel->consumed_after = at;

  const CfgLoop *loop = cfg_loop_of(cfg, home);
  channel->pipelined = loop && !grid_is_work_loop(k, cfg, loop);
  return NULL;
}

// A tile that is taken and released between two runs of an inner loop has all of a run in which to arrive.
static void spare_outer_rings(const Cfg *cfg, Channels channels) {
  for (Channel *outer = channels.items; outer < channels.items + channels.count; outer++) {
    LLVMBasicBlockRef home = LLVMGetInstructionParent(outer->get_before);
    if (!outer->pipelined || LLVMGetInstructionParent(outer->consumed_after) != home) continue;
    LIST_EACH (inner, channels) {
      const CfgLoop *loop = cfg_loop_of(cfg, LLVMGetInstructionParent(inner.get_before));
      if (loop && cfg_loop_parent(loop) == cfg_loop_of(cfg, home)) outer->pipelined = false;
    }
  }
}

static void share_rings(Kernel *k, const Cfg *cfg, Channels channels) {
  Slots slots = {0};
  LIST_EACH (channel, channels) LIST_PUSH(k->arena, slots, channel.pipelined ? channel.tiles : (Values){0});
  const unsigned *owners = find_ring_owners(k, cfg, slots);
  for (unsigned i = 0; i < channels.count; i++) channels.items[i].owner = owners[i];
}

static Channels owners_among(Kernel *k, Channels channels) {
  Channels owners = {0};
  LIST_EACH (channel, channels)
    if (channel.owner == at_channel) LIST_PUSH(k->arena, owners, channel);
  return owners;
}

static unsigned pipelined_depth(Kernel *k, Channels channels) {
  if (k->clauses.depth) return k->clauses.depth;
  unsigned slot_bytes = 0, fixed_bytes = 0;
  LIST_EACH (channel, channels) {
    if (channel.pipelined)
      slot_bytes += channel.slot_bytes;
    else
      fixed_bytes += ring_bytes(channel.slot_bytes, 1);
  }
  unsigned depth = deepest_ring(k, slot_bytes, fixed_bytes, consumer_count(k));
  unsigned least = k->clauses.mma_depth ? k->clauses.mma_depth : 1;
  return depth > least ? depth : least;
}

// A second slot lets the next piece of work's tile arrive while this one's is still in use.
static unsigned other_depth(Kernel *k, Channels channels, unsigned pipelined) {
  unsigned bytes = staging_bytes(consumer_count(k), 2);
  LIST_EACH (channel, channels) bytes += ring_bytes(channel.slot_bytes, channel.pipelined ? pipelined : 2);
  return op_find(k, OP_LAUNCHED) && bytes <= target_of(k)->shared_bytes ? 2 : 1;
}

// A piece of work cannot start without such a tile, whereas an epilogue's has the whole loop to arrive in.
static bool multiplies_a_fixed_tile(Channels channels) {
  LIST_EACH (channel, channels)
    LIST_EACH (user, channel.users)
      if (!channel.pipelined && op_is_dot(user)) return true;
  return false;
}

static const char *ring_name(Kernel *k, Channels channels, unsigned owner) {
  const char *names = "";
  LIST_EACH (channel, channels)
    LIST_EACH (tile, channel.tiles) {
      const char *name = ir_stem(k, tile);
      if (at_channel == owner || (channel.owner == owner &&
                                  strcmp(name, ir_stem(k, channels.items[owner].tiles.items[at_tile])) != 0))
        names = arena_printf(k->arena, "%s,%s", names, name);
    }
  return arena_printf(k->arena, "%s.ring", names + 1);
}

static LLVMValueRef create_aref(Kernel *k, Channels channels, unsigned owner, unsigned depth) {
  ir_at_entry(k);
  LLVMValueRef aref = op_build(k, OP_AREF_CREATE, aref_type(k, channels.items[owner].tiles, depth), NULL, 0);
  ir_set_name(aref, ring_name(k, channels, owner));
  return aref;
}

static void connect(Kernel *k, const Channel *channel, LLVMValueRef aref) {
  if (LLVMIsATerminatorInst(channel->consumed_after))
    ir_before(k, channel->consumed_after);
  else
    ir_after(k, channel->consumed_after);
  set_role(k, op_build(k, OP_AREF_CONSUMED, ir_void(k), VALUES(aref, ir_i32(k, 0))), ROLE_CONSUMER);

  ir_before(k, channel->get_before);
  LLVMValueRef slot = op_build(k, OP_AREF_GET, aref_slot_type(k, aref), VALUES(aref));
  set_role(k, slot, ROLE_CONSUMER);
  Values operands = {0};
  LIST_PUSH(k->arena, operands, aref);
  LIST_EACH (tile, channel->tiles) {
    const char *name = arena_printf(k->arena, "%s.borrowed", ir_stem(k, tile));
    LLVMValueRef borrowed = LLVMBuildExtractValue(k->builder, slot, operands.count - 1, name);
    set_role(k, borrowed, ROLE_CONSUMER);
    LLVMReplaceAllUsesWith(tile, borrowed);
    LIST_PUSH(k->arena, operands, tile);
  }
  ir_after(k, operands.items[operands.count - 1]);
  set_role(k, op_build(k, OP_AREF_PUT, ir_void(k), operands.items, operands.count), ROLE_PRODUCER);
}

bool insert_arefs(Kernel *k) {
  if (!ops_have_tiles(k) || op_find(k, OP_CONSUMER)) return false;
  if (!ops_expect(k, is_partitioned(k), "tawa-insert-arefs", "after tawa-partition")) return false;
  ops_remove_dead(k);
  Channels channels = find_channels(k);
  Cfg *cfg = cfg_analyse(k->function);
  for (unsigned i = 0; i < channels.count && !k->failed; i++) {
    const char *fault = place(k, cfg, &channels.items[i]);
    if (fault) kernel_error(k, channels.items[i].tiles.items[0], "%s", fault);
  }
  if (!k->failed && !k->clauses.depth) spare_outer_rings(cfg, channels);
  share_rings(k, cfg, channels);
  cfg_dispose(cfg);
  if (k->failed) return true;
  Channels owners = owners_among(k, channels);
  unsigned depth = pipelined_depth(k, owners), other = other_depth(k, owners, depth);
  // A second slot for it is worth more than the last of a ring that is deep enough without that.
  if (other == 1 && !k->clauses.depth && depth > COMFORTABLE_RING && multiplies_a_fixed_tile(channels) &&
      other_depth(k, owners, depth - 1) > 1)
    depth--, other++;
  LLVMValueRef *arefs = ARENA_NEW(k->arena, LLVMValueRef, channels.count);
  LIST_EACH (channel, channels) {
    if (channel.owner == at_channel)
      arefs[at_channel] = create_aref(k, channels, at_channel, channel.pipelined ? depth : other);
    connect(k, &channel, arefs[channel.owner]);
  }
  return true;
}
