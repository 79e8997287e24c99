// The way to NVIDIA's library, with a stand-in for it.
// RUN: mkdir -p %t.new %t.old
// RUN: %plain_cc -shared -fPIC %S/Inputs/libcuda.c -o %t.new/libcuda.so.1
// RUN: %plain_cc -shared -fPIC %S/Inputs/libcuda.c -o %t.old/libcuda.so.1 -DOLD
// RUN: %plain_cc %s -o %t -pthread %tawa_link
// RUN: not --crash env LD_LIBRARY_PATH=%t.new %t 2>&1 | FileCheck %s
// RUN: not --crash env LD_LIBRARY_PATH=%t.old TAWA_DEVICE=gpu %t 2>&1 | FileCheck %s --check-prefix=OLD

// CHECK:      loaded the cubin
// CHECK-NEXT: launched on stream 7
// CHECK-NEXT: launched on stream 0
// CHECK-NEXT: launched on stream 7
// CHECK-NEXT: tawa: error: tawa_synchronize: cannot wait for the stream: unknown error (CUDA_ERROR_UNKNOWN)
// OLD: the NVIDIA driver is too old: it lacks cuTensorMapEncodeTiled

#include "runtime/object.h"

#include <pthread.h>
#include <tawa.h>

static TawaObject object = {
    .version = TAWA_OBJECT_VERSION,
    .plan = "(plan 1 (kernel \"f\" \"\") (parameter \"out\" ptr) (write a0 i32) (launch \"f\" (blocks 1) "
            "(threads 1)))",
    .ptx = "the PTX",
    .cubin = "the cubin",
    .cubin_bytes = sizeof "the cubin",
};

static void *call(void *out) {
  tawa_launch(&object, (uint64_t[]){(uintptr_t)out});
  return NULL;
}

int main(void) {
  int out;
  tawa_set_stream((void *)7);
  call(&out);
  pthread_t other;
  if (pthread_create(&other, NULL, call, &out) || pthread_join(other, NULL)) return 1;
  call(&out);
  tawa_synchronize();
}
