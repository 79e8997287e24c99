// NVIDIA's driver as a table of driver functions, loaded at run time.
#ifndef TAWA_NVIDIA_H
#define TAWA_NVIDIA_H

#include "runtime/failure.h"

// Null, with the reason, where the library is missing or too old. The driver is not yet initialised.
const Driver *nvidia_driver(Failure *failure);

// Whether the process has loaded the library already.
bool nvidia_is_loaded(void);

#endif
