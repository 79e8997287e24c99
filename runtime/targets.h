// Which GPUs a program has code for, and which of a kernel's builds runs on one.
#ifndef TAWA_TARGETS_H
#define TAWA_TARGETS_H

#include "runtime/call.h"

// Compute capabilities are ten times the major number plus the minor.
enum { HOPPER = 90 };

void targets_announce(const TawaTargetedObject *object);
// Hopper always is.
bool targets_include(int capability);
// Turns a call of a TawaTargetedObject to the build for the current context's GPU.
bool targets_choose(Call *call);

#endif
