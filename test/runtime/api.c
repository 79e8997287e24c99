// The library as a program meets it, through an object written by hand.
// RUN: %plain_cc %s -o %t %tawa_link
// RUN: env TAWA_DEVICE=cpu %t 2>&1 | FileCheck %s --check-prefixes=CHECK,QUIET
// RUN: env TAWA_DEVICE=sim %t 2>&1 | FileCheck %s --check-prefixes=CHECK,QUIET
// RUN: env TAWA_DEVICE=sim TAWA_CHECK=1 %t 2>&1 | FileCheck %s --check-prefix=COMPARED
// RUN: env CUDA_VISIBLE_DEVICES= %t 2>&1 | FileCheck %s --check-prefixes=CHECK,NOTICE
// RUN: not --crash env CUDA_VISIBLE_DEVICES= TAWA_DEVICE=gpu %t 2>&1 | FileCheck %s --check-prefix=NO-GPU
// RUN: not --crash env TAWA_DEVICE=tpu %t 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: not --crash env TAWA_CHECK=yes %t 2>&1 | FileCheck %s --check-prefix=SWITCH

// NOTICE: tawa: running kernels as plain loops on the CPU ({{.+}})
// NOTICE-NOT: tawa:
// QUIET-NOT: tawa:
// CHECK: host 7, device 8
// CHECK-NEXT: handled: set.c:1:1: set: 'out' is null, but the loops write it
// CHECK-NEXT: handled: tawa_alloc: cannot allocate {{[0-9]+}} bytes
// CHECK: allocated 0
// COMPARED-COUNT-2: tawa: set ran on the simulator and agrees with its C loops: error 0.0e+00 over 1 values
// COMPARED: host 7, device 8
// NO-GPU: tawa: error: TAWA_DEVICE is gpu: {{.+}}
// DEVICE: tawa: error: TAWA_DEVICE is 'tpu', but must be gpu, sim or cpu
// SWITCH: tawa: error: TAWA_CHECK is 'yes', but must be 0 or 1

#include "runtime/object.h"

#include <stdio.h>
#include <tawa.h>

static void loops(const uint64_t *arguments) { *(int *)arguments[0] = (int)arguments[1]; }

static TawaObject object = {
    .version = TAWA_OBJECT_VERSION,
    .plan = "(plan 1 (kernel \"set\" \"set.c:1:1\") (parameter \"out\" ptr) (parameter \"value\" i32)"
            " (write a0 i32) (launch \"set\" (blocks 1) (threads 1)))",
    .ptx = ".version 8.0\n.target sm_90a\n.address_size 64\n"
           ".visible .entry set(.param .u64 out, .param .u32 value) {\n"
           "  .reg .b32 %r<2>;\n  .reg .b64 %rd<2>;\n"
           "  ld.param.b64 %rd1, [out];\n  ld.param.b32 %r1, [value];\n"
           "  st.global.b32 [%rd1], %r1;\n  ret;\n}\n",
    .loops = loops,
};

static void set(int *out, int value) { tawa_launch(&object, (uint64_t[]){(uintptr_t)out, (unsigned)value}); }

static void handle(const char *message) { fprintf(stderr, "handled: %s\n", message); }

int main(void) {
  int host = 0, fetched = 0;
  set(&host, 7);
  int *device = tawa_alloc(sizeof *device);
  set(device, 8);
  if (!tawa_synchronize() || !tawa_copy(&fetched, device, sizeof fetched)) return 1;
  tawa_free(device);
  fprintf(stderr, "host %d, device %d\n", host, fetched);

  tawa_set_error_handler(handle);
  set(NULL, 9);
  fprintf(stderr, "allocated %d\n", tawa_alloc(SIZE_MAX / 4) != NULL);
  return tawa_set_error_handler(NULL) != handle;
}
