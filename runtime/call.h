// One call of a kernel, from its arguments to its launches.
#ifndef TAWA_CALL_H
#define TAWA_CALL_H

#include "runtime/device.h"
#include "runtime/object.h"
#include "runtime/plan/evaluate.h"

typedef struct Call {
  Device *device;
  DriverStream *stream;
  TawaObject *object;
  const uint64_t *arguments;
  Failure *failure;
  // Filled in on the way.
  const Plan *plan;
  Evaluator *values; // over the caller's own pointers
  const struct LoadedModule *module;
} Call;

bool call_run(Call *call);

// Whether a driver call succeeded. `action` completes "cannot ...".
bool call_succeeded(const Call *call, DriverResult result, const char *action);
// Fails with the condition and the arguments' values.
bool call_refuse(const Call *call, const PlanCondition *condition);
const char *call_parameter_name(const Call *call, unsigned parameter);

#endif
