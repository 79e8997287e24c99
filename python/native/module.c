// tawa._native: the part of a call that runs every time. All checking is in kernel.py, which remembers its
// results.
#include "python/native/array.h"
#include "runtime/binding.h"
#include "runtime/plan/format.h"

#include <stdlib.h>
#include <string.h>

static PyObject *launch_error;

// What kernel.py prepares once. The arguments are those that the caller gives, so no inferred size is one.
typedef struct Kernel {
  unsigned long long object;
  const char *kinds;    // of each argument: 'a' for an array, 'i' for an integer, or a letter of float_bits
  const uint8_t *slots; // of each argument
  Py_ssize_t count;
  PyObject *bind;         // (layout or integer or None...) -> each slot's value, then each slot's bytes
  PyObject *export_array; // (array, stream) -> capsule
  PyObject *refuse;       // (position, value, cause) raises
} Kernel;

typedef struct Call {
  Kernel kernel;
  PyObject *values, *key; // tuples with an item for each argument
  Array *arrays;
  uint64_t *floats;
  void *stream;
  bool knows_stream, waits;
} Call;

static bool succeeded(char *message) {
  if (!message) return true;
  PyObject *text = PyUnicode_DecodeFSDefault(message); // it holds a path
  free(message);
  if (text) PyErr_SetObject(launch_error, text);
  Py_XDECREF(text);
  return false;
}

// Turns the exception into one that names the parameter. Returns false.
static bool refuse(const Call *call, Py_ssize_t position) {
  PyObject *type, *cause, *traceback;
  PyErr_Fetch(&type, &cause, &traceback);
  PyErr_NormalizeException(&type, &cause, &traceback);
  Py_XDECREF(PyObject_CallFunction(call->kernel.refuse, "nOO", position,
                                   PyTuple_GetItem(call->values, position), cause ? cause : Py_None));
  Py_XDECREF(type);
  Py_XDECREF(cause);
  Py_XDECREF(traceback);
  return false;
}

static uint64_t float_bits(char kind, double value) {
  union {
    uint64_t bits;
    _Float16 half;
    __bf16 bfloat;
    float single;
    double whole;
  } slot = {0};
  if (kind == 'h') slot.half = (_Float16)value;
  if (kind == 'b') slot.bfloat = (__bf16)value;
  if (kind == 'f') slot.single = (float)value;
  if (kind == 'd') slot.whole = value;
  return slot.bits;
}

// These two give the argument's item of the key, or null after an error.
static PyObject *take_scalar(Call *call, Py_ssize_t position, PyObject *value) {
  char kind = call->kernel.kinds[position];
  if (kind == 'i') return PyNumber_Index(value);
  double real = PyFloat_AsDouble(value);
  call->floats[position] = float_bits(kind, real);
  return real == -1 && PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *take_exchanged(Call *call, Array *array, const DlpackExchange *exchange, PyObject *value) {
  if (!array_from_exchange(array, exchange, value)) return NULL;
  if (!call->knows_stream && array_is_on_gpu(array)) {
    if (exchange->current_stream(DLPACK_CUDA, array->tensor->device_id, &call->stream)) return NULL;
    call->knows_stream = true;
  }
  return array_layout(array);
}

// Leaves out the arrays that have only __dlpack__, which must be told the stream.
static bool take_arguments(Call *call) {
  for (Py_ssize_t i = 0; i < call->kernel.count; i++) {
    PyObject *value = PyTuple_GetItem(call->values, i), *item;
    if (call->kernel.kinds[i] != 'a') {
      item = take_scalar(call, i, value);
    } else if (value == Py_None) {
      item = Py_NewRef(Py_None);
    } else {
      const DlpackExchange *exchange = exchange_of(value);
      if (!exchange) continue;
      item = take_exchanged(call, &call->arrays[i], exchange, value);
    }
    if (!item) return refuse(call, i);
    PyTuple_SetItem(call->key, i, item);
  }
  return true;
}

// Nothing orders their owner's later work after the kernel, so the call waits, unless the stream was given.
static bool take_other_arrays(Call *call, bool is_stream_given) {
  for (Py_ssize_t i = 0; i < call->kernel.count; i++) {
    if (PyTuple_GetItem(call->key, i)) continue;
    Array *array = &call->arrays[i];
    PyObject *capsule = PyObject_CallFunction(
        call->kernel.export_array, "OK", PyTuple_GetItem(call->values, i), (unsigned long long)call->stream);
    PyObject *item = array_from_capsule(array, capsule) ? array_layout(array) : NULL;
    if (!item) return refuse(call, i);
    PyTuple_SetItem(call->key, i, item);
    call->waits |= !is_stream_given && array_is_on_gpu(array);
  }
  return true;
}

static bool launch(Call *call) {
  PyObject *binding = PyObject_CallObject(call->kernel.bind, call->key);
  if (!binding) return false;
  uint64_t words[2 * PLAN_MAX_PARAMETERS];
  size_t bytes = (size_t)PyBytes_Size(binding);
  memcpy(words, PyBytes_AsString(binding), bytes);
  Py_DECREF(binding);
  TawaBoundCall bound = {.object = (TawaObject *)call->kernel.object,
                         .arguments = words,
                         .bytes = words + bytes / sizeof *words / 2,
                         .stream = call->stream,
                         .is_on_host = true,
                         .waits = call->waits};
  for (Py_ssize_t i = 0; i < call->kernel.count; i++) {
    const DlpackTensor *tensor = call->arrays[i].tensor;
    words[call->kernel.slots[i]] |= tensor ? (uintptr_t)tensor->data + tensor->byte_offset : call->floats[i];
    if (array_is_on_gpu(&call->arrays[i])) bound.is_on_host = false;
  }
  PyThreadState *thread = PyEval_SaveThread();
  char *message = tawa_binding_call(&bound);
  PyEval_RestoreThread(thread);
  return succeeded(message);
}

static PyObject *call_kernel(PyObject *module, PyObject *arguments) {
  (void)module;
  Call call = {0};
  Kernel *kernel = &call.kernel;
  PyObject *stream;
  if (!PyArg_ParseTuple(arguments, "(Kyy#OOO)O!O", &kernel->object, &kernel->kinds, &kernel->slots,
                        &kernel->count, &kernel->bind, &kernel->export_array, &kernel->refuse, &PyTuple_Type,
                        &call.values, &stream))
    return NULL;
  if (PyTuple_Size(call.values) != kernel->count)
    return PyErr_Format(PyExc_TypeError, "wrong number of values");
  call.knows_stream = stream != Py_None;
  if (call.knows_stream) call.stream = PyLong_AsVoidPtr(stream);
  call.key = PyErr_Occurred() ? NULL : PyTuple_New(kernel->count);
  if (!call.key) return NULL;
  Array arrays[kernel->count + 1];
  uint64_t floats[kernel->count + 1];
  call.arrays = memset(arrays, 0, sizeof arrays);
  call.floats = memset(floats, 0, sizeof floats);
  bool ran = take_arguments(&call) && take_other_arrays(&call, stream != Py_None) && launch(&call);
  // An owner may run Python code as it lets go, which must not see our exception.
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  for (Py_ssize_t i = 0; i < kernel->count; i++) array_release(&arrays[i]);
  Py_DECREF(call.key);
  PyErr_Restore(type, error, traceback);
  return ran ? Py_NewRef(Py_None) : NULL;
}

static PyObject *uses(PyObject *module, PyObject *arguments) {
  (void)module;
  unsigned long long object;
  unsigned count;
  uint8_t each[PLAN_MAX_PARAMETERS];
  if (!PyArg_ParseTuple(arguments, "KI", &object, &count) ||
      !succeeded(tawa_binding_uses((TawaObject *)object, count, each)))
    return NULL;
  return PyBytes_FromStringAndSize((const char *)each, count);
}

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python's name for it
  static PyMethodDef functions[] = {
      {"call", call_kernel, METH_VARARGS, NULL}, {"uses", uses, METH_VARARGS, NULL}, {0}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tawa._native", .m_size = -1,
                                   .m_methods = functions};
  launch_error = PyErr_NewExceptionWithDoc(
      "tawa.LaunchError", "The runtime refused a call, or the device failed.", PyExc_RuntimeError, NULL);
  PyObject *module = launch_error ? PyModule_Create(&definition) : NULL;
  if (module && PyModule_AddObjectRef(module, "LaunchError", launch_error) < 0) Py_CLEAR(module);
  return module;
}
