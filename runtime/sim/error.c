#include "runtime/sim/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char text[16384];

void sim_error_vadd(const char *format, va_list arguments) {
  size_t used = strlen(text);
  vsnprintf(text + used, sizeof text - used, format, arguments);
}

void sim_error_add(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  sim_error_vadd(format, arguments);
  va_end(arguments);
}

DriverResult sim_error(DriverResult result, const char *format, ...) {
  text[0] = 0;
  va_list arguments;
  va_start(arguments, format);
  sim_error_vadd(format, arguments);
  va_end(arguments);
  return result;
}

const char *sim_error_text(DriverResult result) { return result == DRIVER_SUCCESS ? "no error" : text; }
