// TAWA_CHECK: holds what a kernel wrote against what its C loops wrote.
#ifndef TAWA_COMPARE_H
#define TAWA_COMPARE_H

#include "runtime/region.h"

typedef struct Agreement {
  double tolerance, worst;
  size_t count;
} Agreement;

double compare_tolerance(const Plan *plan);

// Compares the region's result and reference images, and fails at the first mismatch.
bool compare_output(const Call *call, const PlanAccess *access, const Runs *written, const Region *region,
                    Agreement *agreement);

#endif
