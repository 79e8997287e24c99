// Tawa's run-time interface, for C and C++. A program that calls any of it links with -ltawa_rt.
#ifndef TAWA_H
#define TAWA_H

#include "tawa_fp8.h"
#include "tawa_tile.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// Sets the cudaStream_t or CUstream on which this thread's calls run. Null, as at first, is the default one.
void tawa_set_stream(void *stream);

// Called on the thread whose call failed. If it returns, so does that call, with its outputs untouched.
typedef void (*TawaErrorHandler)(const char *message);

// Sets the handler of all threads, and returns the one before. Null is the default, which prints and aborts.
TawaErrorHandler tawa_set_error_handler(TawaErrorHandler handler);

// Memory of the device that TAWA_DEVICE chooses, aligned to 256 bytes. Null for 0 bytes, or after an error.
void *tawa_alloc(size_t bytes);
// Waits for this thread's stream, then frees what tawa_alloc gave. Null is ignored.
void tawa_free(void *memory);

// Copies between any two of host and device memory, after the work on this thread's stream, and waits.
// This and the next return false after an error.
bool tawa_copy(void *to, const void *from, size_t bytes);
// Waits for this thread's stream.
bool tawa_synchronize(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
