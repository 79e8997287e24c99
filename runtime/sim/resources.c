#include "runtime/sim/resources.h"

#include "runtime/sim/error.h"

// Of one multiprocessor, unless they say otherwise.
enum { REGISTERS = 65536, WARPS = 64, BLOCKS = 32, BLOCK_THREADS = 1024, PORTABLE_CLUSTER = 8 };

static unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned warps_of(unsigned threads) { return (threads + WARP_SIZE - 1) / WARP_SIZE; }

// Each of four schedulers has a quarter of the registers, and hands them out in eights.
static unsigned registers_for(unsigned warps) {
  return REGISTERS / WARP_SIZE / ((warps + 3) / 4 * 4) / 8 * 8;
}

// The most that ptxas may give a thread, which is what it does give one that uses setmaxnreg.
static unsigned entry_registers(const Program *program) {
  if (program->max_registers) return program->max_registers;
  if (!program->max_threads) return 0;
  return least(
      256, registers_for(warps_of(program->max_threads) * (program->min_blocks ? program->min_blocks : 1)));
}

unsigned resident_blocks(const Program *program, unsigned threads, size_t shared_bytes) {
  size_t shared = program->dynamic_shared_start + shared_bytes;
  if (!threads || threads > BLOCK_THREADS || shared > MAX_SHARED_BYTES + SHARED_START) return 0;
  unsigned blocks = least(BLOCKS, WARPS / warps_of(threads));
  blocks = least(blocks, (MAX_SHARED_BYTES + SHARED_START) / (unsigned)shared);
  while (blocks && registers_for(blocks * warps_of(threads)) < entry_registers(program)) blocks--;
  return blocks;
}

static DriverResult check_dimensions(const Launch *launch) {
  static const unsigned largest_grid[] = {INT32_MAX, 65535, 65535}, largest_block[] = {1024, 1024, 64};
  const Program *program = launch->program;
  for (unsigned axis = 0; axis < 3; axis++) {
    unsigned grid = launch->grid[axis], block = launch->block[axis], cluster = launch->cluster[axis];
    char name = "xyz"[axis];
    if (!grid || grid > largest_grid[axis])
      return sim_error(DRIVER_INVALID_VALUE, "the grid's %c is %u, but must be from 1 to %u", name, grid,
                       largest_grid[axis]);
    if (!block || block > largest_block[axis])
      return sim_error(DRIVER_INVALID_VALUE, "the block's %c is %u, but must be from 1 to %u", name, block,
                       largest_block[axis]);
    if (program->required_block[axis] && block != program->required_block[axis])
      return sim_error(DRIVER_INVALID_VALUE, "the block's %c is %u, but the kernel requires %u", name, block,
                       program->required_block[axis]);
    if (!cluster || cluster > PORTABLE_CLUSTER || grid % cluster)
      return sim_error(DRIVER_INVALID_CLUSTER_SIZE,
                       "the cluster's %c is %u, but must divide the grid's %u and be at most 8", name,
                       cluster, grid);
    if (program->required_cluster[axis] && cluster != program->required_cluster[axis])
      return sim_error(DRIVER_INVALID_CLUSTER_SIZE, "the cluster's %c is %u, but the kernel requires %u",
                       name, cluster, program->required_cluster[axis]);
  }
  return DRIVER_SUCCESS;
}

static DriverResult check_resources(const Launch *launch, unsigned allowed_shared_bytes) {
  const Program *program = launch->program;
  unsigned threads = volume(launch->block), blocks = volume(launch->cluster);
  unsigned most_threads = program->max_threads ? least(program->max_threads, BLOCK_THREADS) : BLOCK_THREADS;
  unsigned most_blocks =
      program->max_cluster ? least(program->max_cluster, PORTABLE_CLUSTER) : PORTABLE_CLUSTER;
  if (threads > most_threads)
    return sim_error(DRIVER_INVALID_VALUE, "a block has %u threads, but may have %u", threads, most_threads);
  if (blocks > most_blocks)
    return sim_error(DRIVER_INVALID_CLUSTER_SIZE, "a cluster has %u blocks, but may have %u", blocks,
                     most_blocks);
  if (launch->shared_bytes > allowed_shared_bytes)
    return sim_error(DRIVER_INVALID_VALUE,
                     "a block has %u bytes of dynamic shared memory, but the kernel allows %u",
                     launch->shared_bytes, allowed_shared_bytes);
  if (!resident_blocks(program, threads, launch->shared_bytes))
    return sim_error(
        DRIVER_LAUNCH_OUT_OF_RESOURCES,
        "%u threads of %u registers, with %u bytes of shared memory, do not fit a multiprocessor", threads,
        launch->entry_registers, launch->shared_bytes);
  return DRIVER_SUCCESS;
}

DriverResult shape_launch(Launch *launch, const LaunchConfig *config, unsigned allowed_shared_bytes) {
  const Program *program = launch->program;
  const unsigned *cluster = program->required_cluster[0] ? program->required_cluster : NULL;
  for (unsigned i = 0; i < config->attribute_count; i++) {
    if (config->attributes[i].id == LAUNCH_EARLY_START) continue; // launches here never overlap
    if (config->attributes[i].id != LAUNCH_CLUSTER_DIMENSION)
      return sim_error(DRIVER_INVALID_VALUE, "unknown launch attribute %u",
                       (unsigned)config->attributes[i].id);
    cluster = config->attributes[i].value.cluster;
  }
  if (program->needs_cluster && !cluster)
    return sim_error(DRIVER_INVALID_CLUSTER_SIZE, "the kernel must be launched with a cluster size");
  for (unsigned axis = 0; axis < 3; axis++) {
    launch->grid[axis] = config->grid[axis];
    launch->block[axis] = config->block[axis];
    launch->cluster[axis] = cluster ? cluster[axis] : 1;
  }
  launch->shared_bytes = config->shared_bytes;
  launch->entry_registers = entry_registers(program);
  DriverResult result = check_dimensions(launch);
  return result ? result : check_resources(launch, allowed_shared_bytes);
}
