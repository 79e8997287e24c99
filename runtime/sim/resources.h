// Which launches an H100 takes, and how many blocks it holds at once.
#ifndef TAWA_SIM_RESOURCES_H
#define TAWA_SIM_RESOURCES_H

#include "runtime/sim/machine.h"

enum { DEFAULT_SHARED_BYTES = 48 * 1024, MAX_SHARED_BYTES = 227 * 1024 };

// Fills in the launch's shape and registers, or refuses. `launch->program` is set.
DriverResult shape_launch(Launch *launch, const LaunchConfig *config, unsigned allowed_shared_bytes);

unsigned resident_blocks(const Program *program, unsigned threads, size_t shared_bytes);

#endif
