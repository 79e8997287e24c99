#include "runtime/nvidia.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define LIBRARY "libcuda.so.1"

static DriverResult (*load_module_data)(DriverModule **module, const void *image);
static DriverResult (*get_error_name)(DriverResult result, const char **name);
static DriverResult (*get_error_string)(DriverResult result, const char **text);

static DriverResult module_load(DriverModule **module, const ModuleImage *image) {
  return load_module_data(module, image->cubin_bytes ? image->cubin : image->ptx);
}

static const char *error_text(DriverResult result) {
  static _Thread_local char text[256];
  const char *name, *meaning;
  if (get_error_name(result, &name) == DRIVER_SUCCESS && get_error_string(result, &meaning) == DRIVER_SUCCESS)
    snprintf(text, sizeof text, "%s (%s)", meaning, name);
  else
    snprintf(text, sizeof text, "CUDA error %d", (int)result);
  return text;
}

static Driver driver = {.module_load = module_load, .error_text = error_text};
static Failure load_failure;
static bool loaded;

static const struct {
  const char *name;
  void *slot;
} symbols[] = {
    {"cuInit", &driver.init},
    {"cuDriverGetVersion", &driver.version},
    {"cuDeviceGetCount", &driver.device_count},
    {"cuDeviceGetAttribute", &driver.device_attribute},
    {"cuDevicePrimaryCtxRetain", &driver.context_retain_primary},
    {"cuCtxGetCurrent", &driver.context_current},
    {"cuCtxPushCurrent_v2", &driver.context_push},
    {"cuCtxPopCurrent_v2", &driver.context_pop},
    {"cuCtxGetDevice", &driver.context_device},
    {"cuCtxGetId", &driver.context_id},
    {"cuModuleLoadData", &load_module_data},
    {"cuModuleGetFunction", &driver.module_function},
    {"cuFuncSetAttribute", &driver.function_set_attribute},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessor", &driver.blocks_per_multiprocessor},
    {"cuOccupancyMaxActiveClusters", &driver.active_clusters},
    {"cuPointerGetAttributes", &driver.pointer_attributes},
    {"cuMemAlloc_v2", &driver.allocate},
    {"cuMemFree_v2", &driver.release},
    {"cuMemcpyAsync", &driver.copy},
    {"cuTensorMapEncodeTiled", &driver.encode_tensor_map},
    {"cuLaunchKernelEx", &driver.launch},
    {"cuStreamSynchronize", &driver.stream_synchronize},
    {"cuMemAllocAsync", &driver.allocate_on_stream},
    {"cuMemFreeAsync", &driver.release_on_stream},
    {"cuStreamGetId", &driver.stream_id},
    {"cuStreamGetCaptureInfo_v2", &driver.stream_capture},
    {"cuThreadExchangeStreamCaptureMode", &driver.exchange_capture_mode},
    {"cuUserObjectCreate", &driver.user_object_create},
    {"cuGraphRetainUserObject", &driver.graph_retain},
    {"cuDeviceGetName", &driver.device_name},
    {"cuEventCreate", &driver.event_create},
    {"cuEventDestroy_v2", &driver.event_destroy},
    {"cuEventRecord", &driver.event_record},
    {"cuEventSynchronize", &driver.event_synchronize},
    {"cuEventElapsedTime", &driver.event_elapsed},
    {"cuGetErrorName", &get_error_name},
    {"cuGetErrorString", &get_error_string},
};

static bool bind_symbols(Failure *failure) {
  void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (!library) return fail(failure, "no NVIDIA driver: %s", dlerror());
  for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
    void *function = dlsym(library, symbols[i].name);
    if (!function) return fail(failure, "the NVIDIA driver is too old: it lacks %s", symbols[i].name);
    *(void **)symbols[i].slot = function;
  }
  return true;
}

static void load(void) { loaded = bind_symbols(&load_failure); }

const Driver *nvidia_driver(Failure *failure) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (loaded) return &driver;
  fail(failure, "%s", failure_text(&load_failure));
  return NULL;
}

bool nvidia_is_loaded(void) {
  void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
  if (library) dlclose(library);
  return library;
}
