// CUDA's streams and graphs, in the simulator. Put this folder on the include path in place of the toolkit's.
// The symbols have other names, so that they never stand in the way of libcudart's.
#ifndef TAWA_SIM_CUDA_RUNTIME_API_H
#define TAWA_SIM_CUDA_RUNTIME_API_H

#include <stddef.h>

typedef enum cudaError { cudaSuccess, cudaErrorUnknown = 999 } cudaError_t;
typedef struct DriverStream *cudaStream_t;
typedef struct DriverGraph *cudaGraph_t;
typedef struct SimGraphInstance *cudaGraphExec_t;
typedef struct SimGraphNode *cudaGraphNode_t;

enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed
};

#define TAWA_SIM_SYMBOL(name) __asm__("tawa_sim_" #name) __attribute__((visibility("default")))

// Explains the failure that this thread has just been given.
const char *cudaGetErrorString(cudaError_t error) TAWA_SIM_SYMBOL(error_text);

cudaError_t cudaStreamCreate(cudaStream_t *stream) TAWA_SIM_SYMBOL(create_stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream) TAWA_SIM_SYMBOL(destroy_stream);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
    TAWA_SIM_SYMBOL(begin_capture);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) TAWA_SIM_SYMBOL(end_capture);

// It only counts them, so `nodes` must be null.
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
    TAWA_SIM_SYMBOL(count_nodes);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, unsigned long long flags)
    TAWA_SIM_SYMBOL(instantiate);
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) TAWA_SIM_SYMBOL(launch_graph);
cudaError_t cudaGraphDestroy(cudaGraph_t graph) TAWA_SIM_SYMBOL(destroy_graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) TAWA_SIM_SYMBOL(destroy_instance);

#endif
