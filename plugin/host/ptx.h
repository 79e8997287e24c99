// The way from a lowered device module to PTX and a cubin. `k` is the host's kernel, for diagnostics.
#ifndef TAWA_HOST_PTX_H
#define TAWA_HOST_PTX_H

#include "intrinsics/target.h"
#include "plugin/shims/system.h"

#include <llvm-c/TargetMachine.h>

LLVMTargetMachineRef ptx_create_machine(const Target *gpu);
void ptx_set_target(LLVMModuleRef module);

// The name, with each byte that PTX forbids spelt in hexadecimal.
const char *ptx_identifier(Arena *arena, const char *name);

// Links libdevice, inlines and optimises.
void ptx_finish(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine);
// That, and prints. Null after an error.
const char *ptx_emit(Kernel *k, LLVMModuleRef device, LLVMTargetMachineRef machine);

// The same text, as the target's ptxas is to read it.
const char *ptx_for_target(Kernel *k, const char *ptx);
// Runs ptxas on that, and passes on what it says of the code.
Bytes ptx_assemble(Kernel *k, const char *ptx, Bytes *log);
// What the log says: the bytes that each thread of this entry spills, and whether any entry has its wgmma
// serialised or its setmaxnreg ignored.
unsigned ptx_spills(Kernel *k, Bytes log, const char *entry);
bool ptx_is_hobbled(const char *log);

#endif
