// CUDA's contexts, in the simulator, as CUDA 13 declares them. cuda_runtime_api.h has the rest.
#ifndef TAWA_SIM_CUDA_H
#define TAWA_SIM_CUDA_H

#include "cuda_runtime_api.h"

// cudaGetErrorString explains these too.
typedef enum CUresult { CUDA_SUCCESS, CUDA_ERROR_UNKNOWN = 999 } CUresult;
typedef struct DriverContext *CUcontext;
typedef struct CUctxCreateParams CUctxCreateParams;
typedef int CUdevice;

// It takes no parameters and no flags.
CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice device)
    TAWA_SIM_SYMBOL(create_context);
CUresult cuCtxDestroy(CUcontext context) TAWA_SIM_SYMBOL(destroy_context);

#endif
