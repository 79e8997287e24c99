// An array that a call has borrowed from Python, through DLPack.
#ifndef TAWA_NATIVE_ARRAY_H
#define TAWA_NATIVE_ARRAY_H

#include <Python.h>

#include "python/native/dlpack.h"

#include <stdbool.h>

// A zeroed one holds nothing.
typedef struct Array {
  const DlpackTensor *tensor;
  uint64_t flags;
  DlpackManaged *managed; // one of these two keeps the memory alive
  PyObject *capsule;
} Array;

// Null if the value's type has no table of C functions that we can read.
const DlpackExchange *exchange_of(PyObject *value);

// These two set an exception if they fail. The second takes over a reference, which may be null.
bool array_from_exchange(Array *array, const DlpackExchange *exchange, PyObject *value);
bool array_from_capsule(Array *array, PyObject *capsule);
void array_release(Array *array);

bool array_is_on_gpu(const Array *array);
// All but the address, as the bytes that layout.py reads.
PyObject *array_layout(const Array *array);

#endif
