// Where kernels run, as the environment chose, and the contexts and memory of that place.
#ifndef TAWA_DEVICE_H
#define TAWA_DEVICE_H

#include "runtime/failure.h"

enum { MAX_GPUS = 64, ANY_GPU = -1 };

typedef enum DeviceKind { DEVICE_GPU, DEVICE_SIMULATOR, DEVICE_CPU } DeviceKind;

typedef enum Tuning { TUNING_OFF, TUNING_ON, TUNING_VERBOSE } Tuning;

typedef struct Device {
  DeviceKind kind;
  const Driver *driver;             // on the CPU it only tells device memory apart, and may be null
  bool check;                       // TAWA_CHECK
  const char *target;               // TAWA_TARGET, or null
  Tuning tuning;                    // TAWA_TUNE
  struct TuningStore *tuning_store; // from the first call of a kernel that has candidates
  bool is_fallback;                 // the CPU, for want of a GPU that suits
  int default_gpu;
  DriverContext *primary[MAX_GPUS];     // retained on first use, for good
  struct StreamMemory *stream_memories; // the workspaces so far
  struct GraphMemory *graph_memories;
  struct Timeline *timeline; // null without TAWA_TIMELINE
  bool misses_timeline;      // atomic: it has said that a kernel would have used one
} Device;

// Reads TAWA_DEVICE, TAWA_CHECK, TAWA_TARGET, TAWA_TUNE and TAWA_TIMELINE, once a process. Null after a
// failure.
Device *device_from_environment(Failure *failure);
// Null if the variable is unset or empty.
const char *environment_setting(const char *name);

// Initialises `device->driver`, and finds the first GPU that suits.
bool device_open(Device *device, Failure *failure);
bool device_capability(const Device *device, int gpu, int *capability, Failure *failure);
bool device_check_hopper(const Device *device, int gpu, Failure *failure);
const char *device_name(const Device *device);

// Arguments, plans and the driver all hold addresses as integers.
static inline void *as_pointer(uint64_t address) { return (void *)address; }

typedef struct Residence {
  bool on_device;       // managed memory counts, and pinned host memory does not
  int gpu;              // ANY_GPU for host and managed memory
  DriverContext *owner; // null for those too, and for memory that is no context's
} Residence;

bool device_locate(const Device *device, uint64_t address, Residence *residence, Failure *failure);
// Whether kernels of the current context can use that device memory.
bool device_reaches(const Device *device, uint64_t address);

typedef struct ContextScope {
  DriverContext *context;
  uint64_t id; // a destroyed context's address may be used again, but its id is not
  bool pushed;
} ContextScope;

// Keeps the thread's context if it has one, else makes that GPU's primary context current until the leave.
bool device_enter(Device *device, int gpu, ContextScope *scope, Failure *failure);
bool device_leave(const Device *device, const ContextScope *scope, Failure *failure);
// A thread with no context of its own has had the default stream of every primary context that calls used.
// Waits for those, outside the scope's.
bool device_wait_elsewhere(Device *device, const ContextScope *scope, Failure *failure);

#endif
