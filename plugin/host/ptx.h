// The way from a lowered device module to PTX and a cubin. `k` is the host's kernel, for diagnostics.
#ifndef TAWA_HOST_PTX_H
#define TAWA_HOST_PTX_H

#include "passes/kernel.h"
#include "plugin/shims/system.h"

#include <llvm-c/TargetMachine.h>

#define PTX_ARCHITECTURE "sm_90a"

LLVMTargetMachineRef ptx_create_machine(void);
void ptx_set_target(LLVMModuleRef module);

// The name, with each byte that PTX forbids spelt in hexadecimal.
const char *ptx_identifier(Arena *arena, const char *name);

// Links libdevice, inlines and optimises.
void ptx_finish(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine);
// That, and prints. Null after an error.
const char *ptx_emit(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine);

// Runs ptxas, and passes on what it says of the code.
Bytes ptx_assemble(Kernel *k, const char *ptx, Bytes *log);
// What the log says: the bytes that each thread of this entry spills, and whether any entry has its wgmma
// serialised or its setmaxnreg ignored.
unsigned ptx_spills(Kernel *k, Bytes log, const char *entry);
bool ptx_is_hobbled(const char *log);

#endif
