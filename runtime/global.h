// A launch of a __global__ kernel, which Tawa either takes or leaves to CUDA.
#ifndef TAWA_GLOBAL_H
#define TAWA_GLOBAL_H

#include "runtime/call.h"

typedef struct GlobalLaunch {
  TawaGlobalKernel *kernel;
  const uint32_t *grid, *block;
  void **arguments;
  size_t shared_bytes;
} GlobalLaunch;

// Whether CUDA is sure to accept the dimensions. It gets all other launches, so that its errors are its own.
bool global_launch_is_plain(const GlobalLaunch *launch);

typedef enum Outcome { OUTCOME_FAILED, OUTCOME_RAN, OUTCOME_LEFT_TO_CUDA } Outcome;

// `call` has its device, stream and failure.
Outcome global_launch_run(const GlobalLaunch *launch, Call call);

#endif
