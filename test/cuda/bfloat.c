// The runtime rounds to bfloat16 as compiler-rt does: at, beside and between all the ties.
// RUN: %plain_cc -O1 %s --rtlib=compiler-rt -lm -o %t.reference && %t.reference > %t.want
// RUN: %plain_cc -O1 %s -L%build/lib -Wl,-rpath,%build/lib -ltawa_rt -lm -o %t && %t > %t.got
// RUN: llvm-nm -u %t | FileCheck %s
// RUN: cmp %t.want %t.got
// CHECK: __truncdfbf2
// CHECK: __truncsfbf2
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// Any NaN will do.
static void put(__bf16 x) {
  uint16_t bits;
  memcpy(&bits, &x, sizeof bits);
  if ((bits & 0x7fff) > 0x7f80) bits = 0xffff;
  fwrite(&bits, sizeof bits, 1, stdout);
}

int main(void) {
  static const uint32_t tails[] = {0, 1, 0x7fff, 0x8000, 0x8001, 0xffff};
  for (uint32_t top = 0; top <= 0xffff; top++)
    for (int i = 0; i < 6; i++) {
      uint32_t bits = top << 16 | tails[i];
      float x;
      memcpy(&x, &bits, sizeof x);
      put((__bf16)x);
      put((__bf16)nextafter((double)x, INFINITY));
      put((__bf16)nextafter((double)x, -INFINITY));
    }
}
