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
  const TawaBuild *build; // that the object is of, if the kernel has targets
  bool runs_ptx;          // as its cubin is for another GPU
  const uint64_t *arguments;
  Failure *failure;
  bool takes_pointers_as_given; // as a CUDA launch does: none is copied, but for TAWA_CHECK
  // Filled in on the way.
  const Plan *plan;
  Evaluator *values; // over the caller's own pointers
  const struct LoadedModule *module;
  bool is_unsuited; // it failed only because the arguments break a launch condition
} Call;

bool call_run(Call *call);
// Its parts, for a call that has its plan: the work, the loops alone, and naming the kernel in a failure.
bool call_run_planned(Call *call);
void call_run_loops(const Call *call);
bool call_sign_failure(const Call *call);

// Makes a call that has its module into one of another object, which has the same parameters.
bool call_turn_to(Call *call, TawaObject *object);
// Gives the call its values for as long as `run` takes.
bool call_with_values(Call *call, bool (*run)(Call *call));

// Fails if an argument points into the memory of one of the device's GPUs. `memory` completes "'A' is in
// ...".
bool call_is_off(const Call *call, const Device *device, const char *memory);

// Whether a driver call succeeded. `action` completes "cannot ...".
bool call_succeeded(const Call *call, DriverResult result, const char *action);
// Fails with the condition and the arguments' values.
bool call_refuse(const Call *call, const PlanCondition *condition);
const char *call_parameter_name(const Call *call, unsigned parameter);

#endif
