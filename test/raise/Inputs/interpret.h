// Evaluates a formula one point at a time, just as formula.h defines it.
#ifndef TAWA_TEST_INTERPRET_H
#define TAWA_TEST_INTERPRET_H

#include "passes/formula/formula.h"

typedef struct Interpreter {
  Graph *graph;
  const int64_t *arguments;
  void (*read)(const void *address, size_t size);
  void (*write)(void *address, const void *bytes, size_t size); // must not change what is read
} Interpreter;

// False, with nothing done, where a launch condition fails.
bool interpret(const Interpreter *interpreter, const Formula *formula);

#endif
