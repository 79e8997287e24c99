// The passes that start from the host's module, or end the device's. Each returns whether the IR changed.
#ifndef TAWA_HOST_H
#define TAWA_HOST_H

#include "plugin/pipeline.h"

// tawa: compiles each kernel for the GPU, and puts in its place a stub that calls the runtime.
bool compile_kernels(LLVMModuleRef module);

// tawa-extract: turns the module itself into a device module, with the kernel named `only`, or all if that is
// "".
bool extract_kernels(Session *session, LLVMModuleRef module, const char *only);

// tawa-finish: readies a lowered device module for llc, and writes its plan to a file.
bool finish_module(Session *session, LLVMModuleRef module, const char *plan_path);

#endif
