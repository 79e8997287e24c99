// Stands in for NVIDIA's library: one H100, all memory its own, and launches that only say where they went.
#include "runtime/driver.h"

#include <stdio.h>

#define UNUSED __attribute__((unused))
#define SUCCEEDS(name)                                                                                       \
  int name(void) { return DRIVER_SUCCESS; }
#define FAILS(name)                                                                                          \
  int name(void) { return DRIVER_UNKNOWN; }
#define GIVES(name, value, ...)                                                                              \
  int name(__VA_ARGS__) { return *out = (value), DRIVER_SUCCESS; }

SUCCEEDS(cuInit)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxGetCurrent)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
FAILS(cuOccupancyMaxActiveBlocksPerMultiprocessor)
FAILS(cuOccupancyMaxActiveClusters)
FAILS(cuMemAlloc_v2)
FAILS(cuMemFree_v2)
FAILS(cuMemcpyAsync)
FAILS(cuStreamSynchronize)
FAILS(cuMemAllocAsync)
FAILS(cuMemFreeAsync)
FAILS(cuStreamGetId)
FAILS(cuStreamGetCaptureInfo_v2)
FAILS(cuUserObjectCreate)
FAILS(cuGraphRetainUserObject)
FAILS(cuDeviceGetName)
FAILS(cuEventCreate)
FAILS(cuEventDestroy_v2)
FAILS(cuEventRecord)
FAILS(cuEventSynchronize)
FAILS(cuEventElapsedTime)
#ifndef OLD
FAILS(cuTensorMapEncodeTiled)
#endif
GIVES(cuDriverGetVersion, 13000, int *out)
GIVES(cuDeviceGetCount, 1, int *out)
GIVES(cuDeviceGetAttribute, attribute == DEVICE_CAPABILITY_MAJOR ? 9 : 0, int *out, DeviceAttribute attribute)
GIVES(cuCtxGetDevice, 0, int *out)
GIVES(cuCtxGetId, 1, UNUSED void *context, uint64_t *out)
GIVES(cuGetErrorName, "CUDA_ERROR_UNKNOWN", UNUSED int error, const char **out)
GIVES(cuGetErrorString, "unknown error", UNUSED int error, const char **out)

int cuPointerGetAttributes(unsigned count, const PointerAttribute *attributes, int **values) {
  for (unsigned i = 0; i < count; i++) *values[i] = attributes[i] == POINTER_MEMORY_TYPE ? MEMORY_DEVICE : 0;
  return DRIVER_SUCCESS;
}

int cuModuleLoadData(UNUSED void *module, const char *image) {
  fprintf(stderr, "loaded %s\n", image);
  return DRIVER_SUCCESS;
}

int cuLaunchKernelEx(const LaunchConfig *config) {
  fprintf(stderr, "launched on stream %d\n", (int)(uintptr_t)config->stream);
  return DRIVER_SUCCESS;
}
