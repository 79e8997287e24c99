#include "runtime/timeline/recording.h"

#include "runtime/capture.h"

#include <stdlib.h>

typedef bool Action(const Call *call, Recording *r);

static bool do_relaxed(const Call *call, Recording *r, Action *action) {
  const Driver *driver = call->device->driver;
  CaptureMode mode;
  if (!capture_relax(driver, &mode, call->failure)) return false;
  bool done = action(call, r);
  return capture_restore(driver, mode, call->failure) && done;
}

static bool is_stamped(const Sheet *sheet) { return sheet->blocks && sheet->launch->roles.count; }

static bool allocate_zeros(const Call *call, Recording *r) {
  const Driver *driver = call->device->driver;
  return call_succeeded(call, driver->allocate_on_stream(&r->address, r->bytes, call->stream),
                        "allocate the timeline's buffer") &&
         call_succeeded(call, driver->copy(r->address, (uintptr_t)r->words, r->bytes, call->stream),
                        "clear the timeline's buffer");
}

static bool fetch(const Call *call, Recording *r) {
  const Driver *driver = call->device->driver;
  return call_succeeded(call, driver->stream_synchronize(call->stream), "run the kernel") &&
         call_succeeded(call, driver->copy((uintptr_t)r->words, r->address, r->bytes, call->stream),
                        "read the timeline's buffer");
}

// No copy may be under way when the words are freed.
static bool release(const Call *call, Recording *r) {
  const Driver *driver = call->device->driver;
  bool freed = !r->address || call_succeeded(call, driver->release_on_stream(r->address, call->stream),
                                             "free the timeline's buffer");
  return call_succeeded(call, driver->stream_synchronize(call->stream), "wait for the timeline") && freed;
}

static bool give_buffer(const Call *call, Recording *r) {
  for (Sheet *sheet = r->sheets; sheet < r->sheets + r->count; sheet++) {
    if (!is_stamped(sheet)) continue;
    timeline_expect(call, sheet);
    r->bytes += sheet_bytes(sheet);
  }
  if (!r->bytes) return true;
  r->words = calloc(r->bytes, 1);
  if (!r->words) return fail(call->failure, "out of host memory");
  if (!do_relaxed(call, r, allocate_zeros)) return recording_finish(call, r, false);
  size_t offset = 0;
  for (Sheet *sheet = r->sheets; sheet < r->sheets + r->count; sheet++) {
    if (!is_stamped(sheet)) continue;
    sheet->parameters[TIMELINE_ADDRESS] = r->address + offset;
    sheet->words = r->words + offset / sizeof *r->words;
    offset += sheet_bytes(sheet);
  }
  return true;
}

bool recording_start(const Call *call, Recording *r) {
  Device *device = call->device;
  if (!r->sheets[0].launch->roles.count) {
    timeline_skip(call, "compile it with -mllvm -tawa-timeline");
    return true;
  }
  if (!device->timeline) {
    if (!__atomic_exchange_n(&device->misses_timeline, true, __ATOMIC_RELAXED))
      fprintf(stderr, "tawa: %s was compiled for a timeline; set TAWA_TIMELINE=FILE to record one\n",
              call->plan->name);
    return true;
  }
  CaptureStatus status;
  if (!call_succeeded(call, device->driver->stream_capture(call->stream, &status, NULL, NULL, NULL, NULL),
                      "tell whether the stream is being captured"))
    return false;
  if (status == CAPTURE_NONE) return give_buffer(call, r);
  timeline_skip(call, "a graph captured it, and its replays cannot be followed");
  return true;
}

bool recording_finish(const Call *call, Recording *r, bool launched) {
  if (!r->words) return launched;
  bool fetched = launched && do_relaxed(call, r, fetch);
  fetched = do_relaxed(call, r, release) && fetched;
  for (unsigned i = 0; fetched && i < r->count; i++)
    if (is_stamped(&r->sheets[i])) timeline_add(call, &r->sheets[i]);
  free(r->words);
  return fetched;
}
