// The state of a running launch. Clusters run one after another; within one, warps take turns.
#ifndef TAWA_SIM_MACHINE_H
#define TAWA_SIM_MACHINE_H

#include "runtime/sim/clock.h"
#include "runtime/sim/heap.h"
#include "runtime/sim/program.h"

#include <setjmp.h>

enum { GROUP_WARPS = 4, NAMED_BARRIERS = 16, WHOLE_WARP = WARP_SIZE };

// Loops over a warp's lanes run several times faster with AVX2, and a fused product is a call without FMA.
#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// For their helpers, which would otherwise be compiled without.
#define INLINED static inline __attribute__((always_inline))

typedef struct Block Block;
typedef struct Cluster Cluster;

typedef struct Launch {
  const Program *program;
  Heap *heap;
  uint64_t *time; // how many instructions the device has run
  unsigned grid[3], block[3], cluster[3];
  unsigned shared_bytes;
  unsigned entry_registers; // of each thread; 0 if the directives do not fix it
  uint8_t *parameters;
  uint64_t seed;
  unsigned multiprocessors;
} Launch;

typedef enum AccessKind {
  ACCESS_NONE,
  ACCESS_READ,
  ACCESS_WRITE,
  ACCESS_ATOMIC_READ,
  ACCESS_ATOMIC_WRITE,
  ACCESS_WGMMA_READ,
  ACCESS_TMA_READ,
  ACCESS_TMA_WRITE,
  ACCESS_BARRIER, // an mbarrier's initialisation, or an operation on it
} AccessKind;

// Whoever has seen `time` of `agent` knows that the access is over.
typedef struct Access {
  Agent agent;
  uint32_t time, pc;
  uint8_t warp;    // in the cluster
  uint8_t lane;    // WHOLE_WARP if it is no one lane's
  uint8_t kind;    // an AccessKind
  uint8_t swizzle; // in bytes, 16 for none; 0 if no tensor map or descriptor gives one
} Access;

// An access that a block must outlive: by TMA, or by another block.
typedef struct Visit {
  Access access;
  uint32_t offset;
} Visit;

// An mbarrier.
typedef struct Barrier {
  Block *block;
  uint32_t offset;
  Agent agent; // its time is `phase`
  Access init;
  bool valid, observed; // someone has waited for the phase that ended last
  uint32_t phase;
  int64_t count, pending, bytes; // arrivals in a phase; arrivals and bytes still due
  Clock arrived, released;
} Barrier;

// A named barrier, or the cluster's.
typedef struct Meeting {
  unsigned threads, expected; // 0 expects every warp that has not exited
  unsigned votes, voters;
  Clock arrived;
} Meeting;

typedef struct Path {
  uint32_t pc;
  Lanes lanes;
} Path;

// How far a warp has got in an instruction that waits for other warps.
typedef enum Stage { STAGE_NONE, STAGE_WAITING, STAGE_RELEASED } Stage;

typedef struct BulkStores {
  Agent agent;
  Groups groups;
  uint32_t waited_at; // the warp's time at the lane's latest wait
  uint32_t told;      // the last store that, before then, the other lanes knew to be finished
} BulkStores;

struct Warp {
  Row *rows;
  Lanes live, present;   // have not exited; stand at the instruction being run
  Path paths[WARP_SIZE]; // the lanes that are not running just now
  unsigned path_count;

  Block *block;
  Cluster *cluster;
  const Program *program;
  unsigned index; // in its block
  Agent agent;    // also its index in the cluster
  Clock clock;
  uint32_t together_at; // its lanes know what each other did before this time
  uint8_t *local;

  uint64_t stuck_at; // the cluster's `changes` when every path was found blocked
  bool may_time_out;
  Stage stage, cluster_stage;
  const Meeting *meeting;
  unsigned votes, voters;
  Clock cluster_released;
  Clock published; // what it knew at its last cluster fence: all that a relaxed arrival tells
  unsigned registers;

  const Instruction *wgmma; // the one at which it waits for its group
  Groups products;
  uint32_t wgmma_fences;
  struct RowUse *row_uses;
  BulkStores *bulk_stores[WARP_SIZE];
  Groups copy_groups;
  Agent copier; // of its cp.async, once it has started any
  uint32_t copies;
};

struct Block {
  Cluster *cluster;
  unsigned rank, id[3];
  Warp *warps;
  unsigned warp_count, live_warps;
  uint8_t *shared;
  uint32_t shared_end;
  struct Chunk *shadow;
  LIST(Barrier *) barriers;
  Meeting meetings[NAMED_BARRIERS];
  unsigned spare_registers; // for one thread of one warp each
  LIST(Visit) visits;       // each agent's latest
};

typedef enum Timing { TIMING_LATE, TIMING_EARLY, TIMING_RANDOM } Timing;
typedef LIST(struct Transfer *) Transfers;

struct Cluster {
  const Launch *launch;
  Arena *arena;
  unsigned id[3];
  Block *blocks;
  Warp *warps;
  unsigned block_count, warp_count, live_warps;
  Agent agent_count;
  Meeting meeting;
  Clock flags;   // what has been passed on through atomic and volatile accesses
  Clock scratch; // for one instruction
  struct Reading *spare_readings;
  Transfers loads, stores; // by TMA, and not yet complete

  uint64_t time; // the launch's, while the cluster runs
  uint64_t random;
  Timing timing;
  uint64_t changes;                    // counts whatever may unblock a warp
  unsigned idle_timeouts, idle_checks; // since a barrier, or memory, last changed
  unsigned explaining;                 // how many warps the one that runs speaks for in a deadlock's report
  jmp_buf escape;
};

DriverResult run_launch(const Launch *launch);

// Sets up the cluster's blocks. `rows` has room for all their warps.
void start_cluster(Cluster *cluster, Row *rows);

// Runs until the warp is stuck or has come to `turns` branches or synchronisations.
void run_warp(Warp *warp, unsigned turns);
void send_lanes(Warp *warp, Lanes lanes, uint32_t pc);
void exit_lanes(Warp *warp, const Instruction *in, Lanes lanes);

uint64_t random_below(Cluster *cluster, uint64_t limit);

#define EACH_LANE(lane, lanes)                                                                               \
  for (unsigned left_##lane = (lanes), (lane);                                                               \
       left_##lane && ((lane) = (unsigned)__builtin_ctz(left_##lane), 1); left_##lane &= left_##lane - 1)

static inline unsigned volume(const unsigned sizes[3]) { return sizes[0] * sizes[1] * sizes[2]; }
static inline unsigned first_lane(Lanes lanes) { return (unsigned)__builtin_ctz(lanes); }
static inline bool has_lane(Lanes lanes, unsigned lane) { return lanes >> lane & 1; }

static inline uint32_t pc_of(const Warp *warp, const Instruction *in) {
  return (uint32_t)(in - warp->program->code.items);
}

static inline uint64_t operand(const Warp *warp, const Instruction *in, unsigned index, unsigned lane) {
  return warp->rows[in->operands[index].row][lane];
}

static inline uint64_t address_in(const Warp *warp, const Instruction *in, unsigned index, unsigned lane) {
  return operand(warp, in, index, lane) + in->operands[index].value;
}

static inline void write_row(Warp *warp, uint32_t row, const uint64_t *values, Lanes lanes) {
  if (lanes == ALL_LANES)
    memcpy(warp->rows[row], values, sizeof(Row));
  else
    EACH_LANE (lane, lanes) warp->rows[row][lane] = values[lane];
}

INLINED Lanes true_lanes(const Warp *warp, uint32_t row, bool negated) {
  const uint64_t *values = warp->rows[row];
  uint64_t all = 1, any = 0;
  for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
    all &= values[lane];
    any |= values[lane];
  }
  Lanes lanes = all ? ALL_LANES : 0;
  if (!all && any % 2)
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) lanes |= (Lanes)(values[lane] % 2) << lane;
  return negated ? ~lanes : lanes;
}

static inline Access access_by(const Warp *warp, const Instruction *in, AccessKind kind) {
  return (Access){warp->agent,
                  clock_at(&warp->clock, warp->agent).seen,
                  pc_of(warp, in),
                  (uint8_t)warp->agent,
                  WHOLE_WARP,
                  (uint8_t)kind,
                  0};
}

static inline bool knows(const Clock *clock, Access access) {
  return clock_at(clock, access.agent).seen >= access.time;
}

static inline void acquire(Warp *warp, const Clock *from) {
  clock_join(warp->cluster->arena, &warp->clock, from);
}

// What the warp does from here on is news to all who have heard from it. Returns its new time.
static inline uint32_t advance(Warp *warp) { return ++warp->clock.ticks[warp->agent].seen; }

// Any synchronisation by some of a warp's lanes is taken to order them all.
static inline void order_lanes(Warp *warp) { warp->together_at = advance(warp); }

// The last of a lane's stores that the rest of its warp knows to be finished.
static inline uint32_t stores_told(const Warp *warp, const BulkStores *stores) {
  return stores->waited_at < warp->together_at ? stores->groups.finished : stores->told;
}

static inline void release(Warp *warp, Clock *into) {
  clock_join(warp->cluster->arena, into, &warp->clock);
  order_lanes(warp);
}

#endif
