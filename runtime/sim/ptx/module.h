// A PTX module: its variables, and where each function starts. A kernel is decoded when it is asked for.
#ifndef TAWA_SIM_MODULE_H
#define TAWA_SIM_MODULE_H

#include "runtime/sim/heap.h"
#include "runtime/sim/ptx/symbols.h"

typedef struct SourceFile {
  uint64_t number;
  const char *name;
} SourceFile;

typedef struct Module {
  Arena *arena;
  Scope *scope;
  LIST(SourceFile) files;
  LIST(DeviceAddress) globals;
  uint8_t *constants;
  uint32_t constant_bytes;
} Module;

DriverResult module_read(Module *module, Heap *heap, const char *ptx);
// Frees its variables and its arena, whether it was read to the end or not.
void module_release(Module *module, Heap *heap);
DriverResult module_decode(const Module *module, const char *kernel, Program *program);

#endif
