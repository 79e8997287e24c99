#include "intrinsics/target.h"

const Target targets[TARGET_COUNT] = {
    {"sm_90a", "sm_90a", "sm_90a", "+ptx86", 90, 90, 227 * 1024, .has_wgmma = true, .has_tma = true,
     .has_setmaxnreg = true, .is_since_hopper = true, .has_fp8 = true},
    {"sm_80", "sm_80", "sm_80", "+ptx86", 80, 80, 163 * 1024, .has_fp8 = false},
    {"sm_86", "sm_86", "sm_86", "+ptx86", 86, 89, 99 * 1024, .has_fp8 = false},
    {"sm_89", "sm_89", "sm_89", "+ptx86", 89, 89, 99 * 1024, .has_fp8 = true},
    {"sm_120", "sm_90a", "sm_120a", "+ptx87", 120, 120, 99 * 1024, .has_tma = true, .has_setmaxnreg = true,
     .is_since_hopper = true, .has_fp8 = true},
};

const Target *target_of(const Kernel *k) {
  return &targets[k->clauses.targets ? __builtin_ctz(k->clauses.targets) : 0];
}
