#include "python/native/array.h"

#include <string.h>

enum { MOST_AXES = 64 };

const DlpackExchange *exchange_of(PyObject *value) {
  static PyObject *name;
  if (!name) name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  PyObject *capsule = name ? PyObject_GetAttr((PyObject *)Py_TYPE(value), name) : NULL;
  const DlpackExchange *exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  if (!exchange) PyErr_Clear();
  Py_XDECREF(capsule);
  while (exchange && exchange->major != DLPACK_MAJOR) exchange = exchange->older;
  return exchange;
}

static bool take_managed(Array *array, const DlpackManaged *managed) {
  if (managed->major != DLPACK_MAJOR) {
    PyErr_Format(PyExc_BufferError, "it has version %u of DLPack, not %d", managed->major, DLPACK_MAJOR);
    return false;
  }
  array->tensor = &managed->tensor;
  array->flags = managed->flags;
  return true;
}

bool array_from_exchange(Array *array, const DlpackExchange *exchange, PyObject *value) {
  return exchange->export_array(value, &array->managed) == 0 && take_managed(array, array->managed);
}

// The capsule stays unconsumed, so its own destructor releases the tensor.
bool array_from_capsule(Array *array, PyObject *capsule) {
  array->capsule = capsule;
  if (!capsule) return false;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
    return take_managed(array, PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  array->tensor = PyCapsule_GetPointer(capsule, "dltensor"); // before version 1, the tensor came first
  return array->tensor;
}

void array_release(Array *array) {
  if (array->managed && array->managed->release) array->managed->release(array->managed);
  Py_XDECREF(array->capsule);
}

bool array_is_on_gpu(const Array *array) {
  return array->tensor &&
         (array->tensor->device_type == DLPACK_CUDA || array->tensor->device_type == DLPACK_CUDA_MANAGED);
}

PyObject *array_layout(const Array *array) {
  const DlpackTensor *tensor = array->tensor;
  if (tensor->rank < 0 || tensor->rank > MOST_AXES)
    return PyErr_Format(PyExc_BufferError, "it has %d axes", tensor->rank);
  const int64_t head[] = {tensor->device_type, tensor->device_id,     tensor->type_code, tensor->type_bits,
                          tensor->type_lanes,  (int64_t)array->flags, tensor->rank};
  int64_t words[sizeof head / sizeof *head + 2 * MOST_AXES], *end = words + sizeof head / sizeof *head;
  memcpy(words, head, sizeof head);
  for (int axis = 0; axis < tensor->rank; axis++) *end++ = tensor->shape[axis];
  for (int axis = 0; tensor->strides && axis < tensor->rank; axis++) *end++ = tensor->strides[axis];
  return PyBytes_FromStringAndSize((const char *)words, (end - words) * (Py_ssize_t)sizeof *words);
}
