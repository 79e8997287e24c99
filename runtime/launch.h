// Chooses a variant, and puts its launches on the call's stream.
#ifndef TAWA_LAUNCH_H
#define TAWA_LAUNCH_H

#include "runtime/call.h"

// `values` is over the arguments as the device is to see them. Neither allocates nor waits.
bool launch_variant(const Call *call, Evaluator *values);

#endif
