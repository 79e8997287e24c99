// What a compiled kernel's stub hands to the runtime. Objects on disk hold this layout.
#ifndef TAWA_OBJECT_H
#define TAWA_OBJECT_H

#include <stddef.h>
#include <stdint.h>

// The second says that the object starts a TawaTunedObject, and the third a TawaTargetedObject.
enum { TAWA_OBJECT_VERSION = 1, TAWA_TUNED_OBJECT_VERSION = 2, TAWA_TARGETED_OBJECT_VERSION = 3 };

// Each argument travels in the low bytes of a 64-bit slot; the other bytes are zero.
typedef struct TawaObject {
  uint64_t version;
  const char *plan;
  const char *ptx;
  const void *cubin;
  uint64_t cubin_bytes;
  void (*loops)(const uint64_t *arguments); // the function as the user wrote it
  void *state;                              // the runtime's; null at first
} TawaObject;

// The same kernel, compiled with more clauses.
typedef struct TawaCandidate {
  TawaObject object;
  const char *clauses;
} TawaCandidate;

typedef struct TawaTunedObject {
  TawaObject untuned;
  uint64_t code_hash; // of all the code
  uint64_t candidate_count;
  TawaCandidate *candidates;
  void *state; // the runtime's; null at first
} TawaTunedObject;

// The kernel as it was compiled for one target. An H100 runs its PTX.
typedef struct TawaBuild {
  TawaObject *object;
  const char *target;
  uint32_t least_gpu,
      most_gpu; // compute capabilities that run its cubin, as ten times the major plus the minor
} TawaBuild;

// Objects of the other versions are for sm_90a.
typedef struct TawaTargetedObject {
  TawaObject common; // has no code, and the plan of the first build, whose parameters and accesses all share
  uint64_t build_count;
  const TawaBuild *builds;
} TawaTargetedObject;

void tawa_launch(TawaObject *object, const uint64_t *arguments);
// A constructor calls it, so that the choice of a device knows which GPUs the program has code for.
void tawa_announce(const TawaTargetedObject *object);

// Where an argument lies among the parameters of a __global__ function.
typedef struct TawaSlot {
  uint32_t parameter, offset, bytes;
} TawaSlot;

// A __global__ kernel. Its object takes six more arguments: x, y and z of gridDim, then of blockDim.
typedef struct TawaGlobalKernel {
  TawaObject *object;   // whose version is that of this layout too
  uint32_t max_threads; // of a block, from __launch_bounds__
  uint32_t block[3];    // the blockDim that it was compiled for; zero for any
  uint32_t widest[3];   // the most threads of the grid along each axis
  uint32_t has_warned;  // the runtime's; zero at first
  TawaSlot slots[];
} TawaGlobalKernel;

// Takes the arguments of cudaLaunchKernel. Returns zero where the stub is to go on and call that.
int tawa_launch_global(TawaGlobalKernel *kernel, const uint32_t grid[3], const uint32_t block[3],
                       void **arguments, size_t shared_bytes, void *stream);

#endif
