// While a graph is being captured in the global mode, CUDA forbids every thread to allocate, free or wait,
// and an attempt breaks the capture. The runtime does those in the relaxed mode, since no replay depends on
// them.
#ifndef TAWA_CAPTURE_H
#define TAWA_CAPTURE_H

#include "runtime/failure.h"

// Gives the mode that the thread had.
static inline bool capture_relax(const Driver *driver, CaptureMode *before, Failure *failure) {
  *before = CAPTURE_RELAXED;
  return succeeded(failure, driver, driver->exchange_capture_mode(before), "relax the capture mode");
}

static inline bool capture_restore(const Driver *driver, CaptureMode before, Failure *failure) {
  return succeeded(failure, driver, driver->exchange_capture_mode(&before), "restore the capture mode");
}

static inline bool wait_relaxed(const Driver *driver, DriverStream *stream, Failure *failure) {
  CaptureMode mode;
  if (!capture_relax(driver, &mode, failure)) return false;
  bool waited = succeeded(failure, driver, driver->stream_synchronize(stream), "wait for the stream");
  return capture_restore(driver, mode, failure) && waited;
}

#endif
