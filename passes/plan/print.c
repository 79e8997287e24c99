// tawa-print-plan: writes a module's plan to standard error.
// Needs:  a module that has a plan, or a prepared kernel, which it describes first.
#include "passes/plan/plan.h"
#include "passes/raise/raise.h"

#include <stdio.h>

bool print_plan(Kernel *k) {
  const Formula *formula = plan_text(k->arena, k->module) ? NULL : raise_kernel(k);
  if (formula) plan_describe(k, formula);
  if (!k->failed) fputs(plan_text(k->arena, k->module), stderr);
  return formula;
}
