// Faults, told in the terms of the compiler's roles and arefs. A fault ends the launch by longjmp.
#ifndef TAWA_SIM_REPORT_H
#define TAWA_SIM_REPORT_H

#include "runtime/sim/error.h"
#include "runtime/sim/machine.h"

typedef enum Fault {
  FAULT_DEADLOCK,
  FAULT_READ_EARLY,
  FAULT_OVERWRITTEN_READ,
  FAULT_OVERWRITTEN_WRITE,
  FAULT_PROXY_FENCE,
  FAULT_SWIZZLE,
  FAULT_IN_FLIGHT,
  FAULT_WGMMA_FENCE,
  FAULT_BOUNDS,
  FAULT_ALIGNMENT,
  FAULT_EARLY_EXIT,
  FAULT_OVERRUN,
  FAULT_BYTE_COUNT,
  FAULT_BARRIER,
  FAULT_REGISTERS,
  FAULT_OPERAND,
  FAULT_TRAP,
} Fault;

_Noreturn void fault(Warp *warp, const Instruction *in, Fault kind, const char *format, ...)
    PRINTF_LIKE(4, 5);

// A fault that involves an earlier access too.
_Noreturn void conflict(Warp *warp, const Instruction *in, Access other, Fault kind, const char *format, ...)
    PRINTF_LIKE(5, 6);

_Noreturn void report_deadlock(Cluster *cluster);

// Says what a warp waits for, if the cluster is explaining a deadlock. Returns STEP_BLOCKED.
Step blocked(Warp *warp, const Instruction *in, const char *format, ...) PRINTF_LIKE(3, 4);

// "slot 2 of aref A,B (shared offset 98304 of block 1)", and the like.
const char *shared_place(const Block *block, uint32_t offset);
const char *access_name(Access access);

// The offset of the full barrier that guards this byte, or 0 if no aref holds it.
uint32_t full_barrier_of(const Program *program, uint32_t offset);

#endif
