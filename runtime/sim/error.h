// The text of the calling thread's latest failure.
#ifndef TAWA_SIM_ERROR_H
#define TAWA_SIM_ERROR_H

#include "runtime/driver.h"

#include <stdarg.h>

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

// Starts a new text, and returns `result`.
DriverResult sim_error(DriverResult result, const char *format, ...) PRINTF_LIKE(2, 3);
void sim_error_add(const char *format, ...) PRINTF_LIKE(1, 2);
void sim_error_vadd(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
const char *sim_error_text(DriverResult result);

#endif
