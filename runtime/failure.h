// Why a call failed. It travels up as text, so that all is released before the user's handler sees it.
#ifndef TAWA_FAILURE_H
#define TAWA_FAILURE_H

#include "runtime/driver.h"

#include <stdbool.h>

// A zeroed one holds no failure.
typedef struct Failure {
  char *text;
} Failure;

// Replaces the text, which the arguments may quote. Returns false, for `return fail(...)`.
bool fail(Failure *failure, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *failure_text(const Failure *failure);
void failure_clear(Failure *failure);

// Whether a driver call succeeded. `action` completes "cannot ...". An earlier failure is kept.
bool succeeded(Failure *failure, const Driver *driver, DriverResult result, const char *action);

#endif
