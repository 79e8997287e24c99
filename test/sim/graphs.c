// Captures and replays, through a kernel that is written by hand.
// RUN: %plain_cc -I%build/include/tawa_sim %s -o %t %tawa_link
// RUN: env TAWA_DEVICE=sim %t | FileCheck %s
// RUN: not env TAWA_DEVICE=cpu %t | FileCheck %s --check-prefix=CPU
// CPU: run it with TAWA_DEVICE=sim
#include "runtime/object.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <tawa.h>

// It appends a digit, by way of its workspace, so the total shows which launches ran and in what order.
static TawaObject object = {
    .version = TAWA_OBJECT_VERSION,
    .plan = "(plan 2 (kernel \"append\" \"\") (parameter \"total\" ptr) (parameter \"digit\" i32)"
            " (write a0 i32) (launch \"append\" (blocks 1) (threads 1) (workspace 4)))",
    .ptx = ".version 8.0\n.target sm_90a\n.address_size 64\n"
           ".visible .entry append(.param .u64 total, .param .u32 digit, .param .u64 workspace) {\n"
           "  .reg .b32 %r<3>;\n  .reg .b64 %rd<3>;\n"
           "  ld.param.b64 %rd1, [total];\n  ld.param.b32 %r1, [digit];\n  ld.global.b32 %r2, [%rd1];\n"
           "  ld.param.b64 %rd2, [workspace];\n  st.global.b32 [%rd2], %r1;\n  ld.global.b32 %r1, [%rd2];\n"
           "  mad.lo.s32 %r2, %r2, 10, %r1;\n  st.global.b32 [%rd1], %r2;\n  ret;\n}\n",
};

static void append(cudaStream_t stream, int *total, unsigned digit) {
  tawa_set_stream(stream);
  tawa_launch(&object, (uint64_t[]){(uintptr_t)total, digit});
}

static void print_total(const int *total) {
  int value;
  tawa_set_stream(NULL);
  if (tawa_copy(&value, total, sizeof value)) printf("total %d\n", value);
}

static void print(const char *message) { puts(message); }

static bool failed(cudaError_t error) {
  if (error) print(cudaGetErrorString(error));
  return error;
}

int main(void) {
  cudaStream_t stream, other;
  if (failed(cudaStreamCreate(&stream)) || failed(cudaStreamCreate(&other))) return 1;
  tawa_set_error_handler(print);
  int *total = tawa_alloc(sizeof *total);
  tawa_copy(total, &(int){0}, sizeof *total);

  cudaGraph_t graph;
  failed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  append(stream, total, 1), append(other, total, 9), append(stream, total, 2);
  failed(cudaStreamEndCapture(stream, &graph));
  print_total(total); // CHECK: {{^}}total 9{{$}}

  cudaGraphExec_t instance;
  failed(cudaGraphInstantiate(&instance, graph, 0));
  failed(cudaGraphDestroy(graph));
  failed(cudaGraphLaunch(instance, stream)), failed(cudaGraphLaunch(instance, other));
  print_total(total); // CHECK-NEXT: total 91212{{$}}

  failed(cudaStreamBeginCapture(NULL, cudaStreamCaptureModeGlobal)); // CHECK-NEXT: default stream cannot
  failed(cudaStreamEndCapture(stream, &graph));                      // CHECK-NEXT: is not being captured
  failed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  failed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); // CHECK-NEXT: captured already
  tawa_set_stream(stream);
  tawa_synchronize();                           // CHECK-NEXT: being captured cannot wait
  append(stream, total, 3);                     // CHECK-NEXT: an earlier error has ended the stream's capture
  failed(cudaStreamEndCapture(stream, &graph)); // CHECK-NEXT: broken by an attempt to wait
  failed(cudaGraphDestroy(graph));              // CHECK-NEXT: the graph is null

  tawa_free(total);
  failed(cudaGraphLaunch(instance, stream)); // CHECK-NEXT: out of bounds
  return failed(cudaGraphExecDestroy(instance));
}
