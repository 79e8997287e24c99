// What a generated kernel's file needs to be held to its own loops.
#ifndef TAWA_FUZZ_HARNESS_H
#define TAWA_FUZZ_HARNESS_H

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tawa.h>

typedef enum ElementType { HALF, BFLOAT, FLOAT, DOUBLE, BYTE, INT, E4M3 } ElementType;
typedef enum Home { ON_DEVICE, ON_HOST } Home;

typedef struct Array {
  const char *name;
  ElementType type;
  size_t count;
  int least, most; // of the integers that fill it
  bool is_permutation;
  size_t skew;               // elements between an aligned address and its start
  double relative, absolute; // the error allowed, where the kernel's last steps round
  void *want, *got;          // for the loops, and for the kernel
  Home home;
} Array;

void prepare(Array *arrays, unsigned count, Home home);
// Frees the arrays, and ends the program if any element differs.
void compare(Array *arrays, unsigned count);

#endif
