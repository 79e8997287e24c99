// The state in which a cluster's blocks start.
#include "runtime/sim/isa/isa.h"

static unsigned coordinate(unsigned index, const unsigned sizes[3], uint64_t axis) {
  for (unsigned before = 0; before < axis; before++) index /= sizes[before];
  return index % sizes[axis];
}

static uint64_t lane_mask(unsigned lane, uint64_t relations) {
  return (relations & LESS ? low_bits(lane) : 0) |
         (relations & EQUAL ? low_bits(lane + 1) - low_bits(lane) : 0) |
         (relations & GREATER ? low_bits(WARP_SIZE) & ~low_bits(lane + 1) : 0);
}

static uint64_t special_value(const Warp *warp, RowStart start, unsigned lane) {
  const Launch *launch = warp->cluster->launch;
  const Block *block = warp->block;
  uint64_t axis = start.value, own_shared = (uint64_t)block->rank << SPACE_SHIFT;
  switch (start.special) {
  case SPECIAL_NONE: break;
  case SPECIAL_TID: return coordinate(warp->index * WARP_SIZE + lane, launch->block, axis);
  case SPECIAL_NTID: return launch->block[axis];
  case SPECIAL_CTAID: return block->id[axis];
  case SPECIAL_NCTAID: return launch->grid[axis];
  case SPECIAL_CLUSTERID: return warp->cluster->id[axis];
  case SPECIAL_NCLUSTERID: return launch->grid[axis] / launch->cluster[axis];
  case SPECIAL_CLUSTER_CTAID: return block->id[axis] % launch->cluster[axis];
  case SPECIAL_CLUSTER_NCTAID: return launch->cluster[axis];
  case SPECIAL_CLUSTER_CTARANK: return block->rank;
  case SPECIAL_CLUSTER_NCTARANK: return warp->cluster->block_count;
  case SPECIAL_LANEID: return lane;
  case SPECIAL_LANEMASK: return lane_mask(lane, start.value);
  case SPECIAL_WARPID: return warp->index;
  case SPECIAL_SMID: return block->id[0] % launch->multiprocessors;
  case SPECIAL_NSMID: return launch->multiprocessors;
  case SPECIAL_DYNAMIC_BYTES: return launch->shared_bytes;
  case SPECIAL_STATIC_SHARED: return own_shared + SHARED_START + start.value;
  case SPECIAL_DYNAMIC_SHARED: return own_shared + warp->program->dynamic_shared_start;
  }
  return start.value;
}

VECTORISED static void start_rows(Warp *warp) {
  for (unsigned row = 0; row < warp->program->rows.count; row++) {
    RowStart start = warp->program->rows.items[row];
    uint64_t *values = warp->rows[row];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) values[lane] = start.value;
    for (unsigned lane = 0; start.special && lane < WARP_SIZE; lane++)
      values[lane] = special_value(warp, start, lane);
  }
}

static uint8_t *poisoned(Arena *arena, size_t bytes) {
  return memset(arena_alloc(arena, bytes, 1), POISON, bytes);
}

static void start_warp(Block *block, unsigned index, Row *rows) {
  Cluster *cluster = block->cluster;
  const Program *program = cluster->launch->program;
  Warp *warp = &block->warps[index];
  warp->block = block;
  warp->cluster = cluster;
  warp->program = program;
  warp->index = index;
  warp->agent = (Agent)(warp - cluster->warps);
  warp->rows = rows + (size_t)warp->agent * program->rows.count;
  warp->live = (Lanes)low_bits(volume(cluster->launch->block) - index * WARP_SIZE);
  warp->local = poisoned(cluster->arena, (size_t)program->local_bytes * WARP_SIZE);
  warp->registers = cluster->launch->entry_registers;
  warp->together_at = 1;
  clock_see(cluster->arena, &warp->clock, warp->agent, 1);
  start_rows(warp);
  start_register_watch(warp);
  send_lanes(warp, warp->live, 0);
}

void start_cluster(Cluster *cluster, Row *rows) {
  const Launch *launch = cluster->launch;
  unsigned warps = (volume(launch->block) + WARP_SIZE - 1) / WARP_SIZE;
  cluster->block_count = volume(launch->cluster);
  cluster->warp_count = cluster->live_warps = cluster->block_count * warps;
  cluster->agent_count = 2 * cluster->warp_count; // the second half is for tensor cores
  cluster->blocks = ARENA_NEW(cluster->arena, Block, cluster->block_count);
  cluster->warps = ARENA_NEW(cluster->arena, Warp, cluster->warp_count);
  cluster->changes = 1;
  for (unsigned rank = 0; rank < cluster->block_count; rank++) {
    Block *block = &cluster->blocks[rank];
    block->cluster = cluster;
    block->rank = rank;
    for (unsigned axis = 0; axis < 3; axis++)
      block->id[axis] = cluster->id[axis] * launch->cluster[axis] + coordinate(rank, launch->cluster, axis);
    block->warps = cluster->warps + (size_t)rank * warps;
    block->warp_count = block->live_warps = warps;
    block->shared_end = launch->program->dynamic_shared_start + launch->shared_bytes;
    block->shared = poisoned(cluster->arena, block->shared_end);
    shadow_create(block);
    for (unsigned index = 0; index < warps; index++) start_warp(block, index, rows);
  }
}
