#include "runtime/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool fail(Failure *failure, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text;
  if (vasprintf(&text, format, arguments) < 0) text = NULL;
  va_end(arguments);
  free(failure->text);
  failure->text = text;
  return false;
}

const char *failure_text(const Failure *failure) { return failure->text ? failure->text : "out of memory"; }

void failure_clear(Failure *failure) {
  free(failure->text);
  failure->text = NULL;
}

bool succeeded(Failure *failure, const Driver *driver, DriverResult result, const char *action) {
  if (result == DRIVER_SUCCESS) return true;
  if (!failure->text) fail(failure, "cannot %s: %s", action, driver->error_text(result));
  return false;
}
