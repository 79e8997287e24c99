#include <stdio.h>
#include <tawa.h>

#ifndef DEPTH
#define DEPTH 2
#endif

#pragma tawa kernel depth(DEPTH)
static void scale(float *x) { *x *= 2; }

int main(void) {
  float x = 21;
  scale(&x);
  printf("%g\n", x);
  return !tawa_synchronize();
}
