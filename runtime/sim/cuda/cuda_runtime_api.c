// A graph never changes once it is captured, so an instance is one more reference to it.
#include "runtime/sim/cuda/cuda_runtime_api.h"

#include "runtime/device.h"
#include "runtime/sim/context.h"
#include "runtime/sim/error.h"
#include "runtime/sim/graph.h"
#include "runtime/sim/sim.h"

static cudaError_t as_cuda(DriverResult result) { return result ? cudaErrorUnknown : cudaSuccess; }

static cudaError_t refuse(const char *why) { return as_cuda(sim_error(DRIVER_INVALID_VALUE, "%s", why)); }

const char *cudaGetErrorString(cudaError_t error) {
  return error ? sim_error_text(DRIVER_UNKNOWN) : "no error";
}

cudaError_t cudaGetDeviceCount(int *count) { return as_cuda(sim_driver()->device_count(count)); }

cudaError_t cudaSetDevice(int device) {
  DriverContext *primary, *current;
  DriverResult result = context_retain_primary(&primary, device);
  context_current(&current);
  if (!result && current) result = context_pop(NULL);
  return as_cuda(result ? result : context_push(primary));
}

// As in CUDA, the thread's context where it has one, and otherwise the primary one of GPU 0.
static DriverResult implied_context(DriverContext **context) {
  context_current(context);
  return *context ? DRIVER_SUCCESS : context_retain_primary(context, 0);
}

cudaError_t cudaDeviceReset(void) {
  DriverContext *context;
  DriverResult result = implied_context(&context);
  if (!result) result = context_retain_primary(&context, context->gpu);
  return as_cuda(result ? result : context_destroy(context));
}

// Elsewhere the kernels would run at once, and leave the graph empty.
cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  static uintptr_t last_stream;
  Failure failure = {0};
  const Device *device = device_from_environment(&failure);
  cudaError_t error = device ? cudaSuccess : refuse(failure_text(&failure));
  failure_clear(&failure);
  if (!device) return error;
  if (device->kind != DEVICE_SIMULATOR)
    return refuse("this program was built with the simulator's streams; run it with TAWA_DEVICE=sim");
  *stream = as_pointer(__atomic_add_fetch(&last_stream, 1, __ATOMIC_RELAXED));
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return stream ? as_cuda(capture_forbids(stream, "be destroyed")) : refuse("the stream is null");
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  return as_cuda(capture_begin(stream, (CaptureMode)mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  return as_cuda(capture_end(stream, graph));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  if (!graph) return refuse("the graph is null");
  if (nodes) return refuse("the simulator counts a graph's nodes, but does not list them");
  *count = graph_launch_count(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, unsigned long long flags) {
  if (!graph) return refuse("the graph is null");
  if (flags) return refuse("the simulator's graphs take no flags");
  graph_add_reference(graph);
  *instance = (cudaGraphExec_t)graph;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  if (!instance) return refuse("the graph is null");
  DriverContext *context;
  DriverResult result = implied_context(&context);
  if (!result) result = context_push(context);
  if (result) return as_cuda(result);
  result = graph_replay((cudaGraph_t)instance, sim_driver(), stream);
  DriverResult popped = context_pop(NULL);
  return as_cuda(result ? result : popped);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  if (!graph) return refuse("the graph is null");
  graph_drop_reference(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) { return cudaGraphDestroy((cudaGraph_t)instance); }
