#include "runtime/sim/cuda/cuda.h"

#include "runtime/sim/context.h"
#include "runtime/sim/error.h"

static CUresult as_cuda(DriverResult result) { return result ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS; }

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
  if (parameters || flags)
    return as_cuda(
        sim_error(DRIVER_INVALID_VALUE, "the simulator's contexts take no parameters and no flags"));
  return as_cuda(context_create(context, device));
}

CUresult cuCtxDestroy(CUcontext context) {
  DriverContext *current;
  context_current(&current);
  DriverResult result = context_destroy(context);
  return as_cuda(!result && current == context ? context_pop(NULL) : result);
}
