// The slow way through a call: copies of the footprints, for host pointers and for TAWA_CHECK.
#ifndef TAWA_STAGING_H
#define TAWA_STAGING_H

#include "runtime/call.h"

// Returns when the kernel is done. The caller's host memory changes only once nothing more can fail.
bool run_staged(const Call *call);

#endif
