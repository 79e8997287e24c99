#include "runtime/staging.h"

#include "runtime/capture.h"
#include "runtime/compare.h"
#include "runtime/footprint.h"
#include "runtime/region.h"
#include "runtime/strays.h"
#include "runtime/tune/choice.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Staging {
  const Call *call;
  Runs footprints[PLAN_MAX_ACCESSES];
  Region regions[PLAN_MAX_PARAMETERS];
  unsigned region_count;
  Region *region_of[PLAN_MAX_PARAMETERS]; // null where nothing is touched
} Staging;

// From the first to the last byte that is reached through an argument.
static Run parameter_hull(const Staging *s, unsigned parameter) {
  Run hull = {UINT64_MAX, 0};
  for (unsigned i = 0; i < s->call->plan->accesses.count; i++) {
    const Runs *runs = &s->footprints[i];
    if (s->call->plan->accesses.items[i].parameter != parameter || !runs->count) continue;
    if (runs->items[0].begin < hull.begin) hull.begin = runs->items[0].begin;
    if (runs->items[runs->count - 1].end > hull.end) hull.end = runs->items[runs->count - 1].end;
  }
  return hull;
}

// Arguments whose hulls overlap share a region. Those that merely abut do not, so that copies stay tight.
static void group_parameters(Staging *s) {
  unsigned count = s->call->plan->parameters.count;
  Run hulls[PLAN_MAX_PARAMETERS];
  for (unsigned i = 0; i < count; i++) hulls[i] = parameter_hull(s, i);
  for (Region *last = NULL;;) {
    unsigned lowest = count;
    for (unsigned i = 0; i < count; i++)
      if (hulls[i].end && !s->region_of[i] && (lowest == count || hulls[i].begin < hulls[lowest].begin))
        lowest = i;
    if (lowest == count) return;
    if (!last || !run_overlaps(last->hull, hulls[lowest])) {
      last = &s->regions[s->region_count++];
      last->hull.begin = hulls[lowest].begin;
    }
    if (hulls[lowest].end > last->hull.end) last->hull.end = hulls[lowest].end;
    s->region_of[lowest] = last;
  }
}

static bool fill_regions(Staging *s) {
  const Call *call = s->call;
  for (unsigned i = 0; i < call->plan->accesses.count; i++) {
    const PlanAccess *access = &call->plan->accesses.items[i];
    Region *region = s->region_of[access->parameter];
    for (size_t j = 0; j < s->footprints[i].count; j++) {
      Run run = s->footprints[i].items[j];
      region->inexact |= access->inexact;
      if (!runs_add(&region->touched, run) || (access->writes && !runs_add(&region->written, run)))
        return fail(call->failure, "out of host memory");
    }
  }
  for (Region *region = s->regions; region < s->regions + s->region_count; region++) {
    Residence residence;
    if (!device_locate(call->device, region->hull.begin, &residence, call->failure)) return false;
    region->on_device = residence.on_device;
    if (!region->on_device) region->hull = room_for_strays(call, region->hull);
    runs_join(&region->touched);
    runs_join(&region->written);
    if (!region_copy_in(call, region)) return false;
  }
  return true;
}

static bool run_kernel(Staging *s) {
  const Call *call = s->call;
  uint64_t arguments[PLAN_MAX_PARAMETERS];
  for (unsigned i = 0; i < call->plan->parameters.count; i++)
    arguments[i] =
        s->region_of[i] ? region_on_device(s->region_of[i], call->arguments[i]) : call->arguments[i];
  Memo memos[call->plan->nodes.count + 1];
  Evaluator values;
  evaluator_start(&values, call->plan, arguments, memos);
  const Driver *driver = call->device->driver;
  if (!launch_kernel(call, &values) ||
      !call_succeeded(call, driver->stream_synchronize(call->stream), "run the kernel"))
    return false;
  for (unsigned i = 0; i < s->region_count; i++)
    if (!region_fetch_result(call, &s->regions[i])) return false;
  return call_succeeded(call, driver->stream_synchronize(call->stream), "copy from the device");
}

static void run_reference(const Staging *s) {
  const Call *call = s->call;
  uint64_t arguments[PLAN_MAX_PARAMETERS];
  for (unsigned i = 0; i < call->plan->parameters.count; i++)
    arguments[i] = s->region_of[i] ? region_in_image(s->region_of[i], IMAGE_REFERENCE, call->arguments[i])
                                   : call->arguments[i];
  call->object->loops(arguments);
}

static bool check_results(const Staging *s) {
  const Call *call = s->call;
  run_reference(s);
  Agreement agreement = {.tolerance = compare_tolerance(call->plan)};
  for (unsigned i = 0; i < call->plan->accesses.count; i++) {
    const PlanAccess *access = &call->plan->accesses.items[i];
    if (!access->writes ||
        compare_output(call, access, &s->footprints[i], s->region_of[access->parameter], &agreement))
      continue;
    for (unsigned j = 0; j < s->region_count; j++) region_restore(call, &s->regions[j]);
    return false;
  }
  fprintf(stderr, "tawa: %s ran on %s and agrees with its C loops: error %.1e over %zu values (limit %.1e)\n",
          call->plan->name, device_name(call->device), agreement.worst, agreement.count, agreement.tolerance);
  return true;
}

static bool stage_and_run(Staging *s) {
  const Call *call = s->call;
  // Work already on the stream may be writing the host memory that we are about to read.
  if (!call_succeeded(call, call->device->driver->stream_synchronize(call->stream),
                      "wait for the stream, as host pointers and TAWA_CHECK must") ||
      !footprint_runs(call, s->footprints) || !check_runs_apart(call, s->footprints))
    return false;
  group_parameters(s);
  return fill_regions(s) && run_kernel(s) && (!call->device->check || check_results(s));
}

static bool run_with_copies(const Call *call) {
  Staging *s = calloc(1, sizeof *s);
  if (!s) return fail(call->failure, "out of host memory");
  s->call = call;
  bool ran = stage_and_run(s);
  for (unsigned i = 0; i < s->region_count; i++) ran = region_release_buffer(call, &s->regions[i]) && ran;
  for (unsigned i = 0; i < s->region_count; i++) {
    if (ran) region_commit(&s->regions[i]);
    region_destroy(&s->regions[i]);
  }
  for (unsigned i = 0; i < call->plan->accesses.count; i++) runs_free(&s->footprints[i]);
  free(s);
  return ran;
}

bool run_staged(const Call *call) {
  const Driver *driver = call->device->driver;
  CaptureMode mode;
  if (!capture_relax(driver, &mode, call->failure)) return false;
  bool ran = run_with_copies(call);
  return capture_restore(driver, mode, call->failure) && ran;
}
