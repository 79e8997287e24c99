// The symbol by which other languages find a kernel, and learn how to call it.
#ifndef TAWA_HOST_SIGNATURE_H
#define TAWA_HOST_SIGNATURE_H

#include "passes/kernel.h"

// The front end's description of the parameters.
#define SIGNATURE_ATTRIBUTE "tawa-signature"

// Adds a TawaSignature, if other files can call the kernel.
void export_signature(Kernel *k, LLVMValueRef object);

#endif
