// A launch plan, parsed. docs/plan.md describes the text.
#ifndef TAWA_PLAN_PLAN_H
#define TAWA_PLAN_PLAN_H

#include "passes/support/arena.h"
#include "runtime/failure.h"
#include "runtime/plan/format.h"
#include "runtime/plan/scalar.h"

// Name and number of operands.
#define PLAN_OPERATIONS(X)                                                                                   \
  X(add, 2)                                                                                                  \
  X(sub, 2) X(mul, 2) X(sdiv, 2) X(udiv, 2) X(srem, 2) X(urem, 2) X(shl, 2) X(lshr, 2) X(ashr, 2) X(and, 2)  \
      X(or, 2) X(xor, 2) X(smin, 2) X(smax, 2) X(umin, 2) X(umax, 2) X(abs, 1) X(sext, 1) X(zext, 1)         \
          X(eq, 2) X(ne, 2) X(slt, 2) X(sle, 2) X(ult, 2) X(ule, 2) X(fcmp, 3) X(select, 3) X(load, 3)

#define PLAN_OPERATION_NAME(name, operands) PLAN_##name,
typedef enum PlanOperation { PLAN_OPERATIONS(PLAN_OPERATION_NAME) } PlanOperation;

typedef enum TermKind { TERM_CONSTANT, TERM_ARGUMENT, TERM_VARIABLE, TERM_NODE } TermKind;

// A zeroed term is the constant 0.
typedef struct Term {
  TermKind kind;
  bool varies;    // it depends on a loop variable or on memory
  int64_t number; // the constant, or an index
} Term;

// Operands are earlier nodes, so there are no cycles.
typedef struct PlanNode {
  PlanOperation operation;
  unsigned bits;
  const ScalarType *loaded;
  Term operands[3];
} PlanNode;

typedef struct PlanParameter {
  const char *name;
  const ScalarType *type;
} PlanParameter;

typedef struct PlanCondition {
  Term holds;
  const char *text;
} PlanCondition;

typedef LIST(PlanCondition) PlanConditions;

// One of the loops and guards round an access.
typedef struct PlanLevel {
  enum { LEVEL_FOR, LEVEL_SPAN, LEVEL_IF } kind;
  unsigned variable;   // for
  Term first, end;     // for
  Term extent, stride; // span
  Term holds;          // if
} PlanLevel;

typedef struct PlanAccess {
  bool writes;
  bool inexact; // the C may touch fewer elements
  bool unknown; // the plan cannot tell which; then it is inexact, and varies
  bool varies;  // it takes enumeration or memory to know the footprint
  unsigned parameter;
  unsigned store; // the one that it is, or that it feeds
  const ScalarType *type;
  LIST(PlanLevel) levels; // outermost first
  Term offset;            // in bytes
} PlanAccess;

typedef struct PlanMap {
  Term usable, base;
  unsigned element_bytes, swizzle_bytes, rank;
  Term extents[PLAN_MAX_RANK], byte_strides[PLAN_MAX_RANK];
  uint32_t box[PLAN_MAX_RANK];
} PlanMap;

typedef struct PlanLaunch {
  const char *entry;
  unsigned variant, step;
  PlanConditions conditions;
  Term blocks, cluster;
  bool resident;
  unsigned threads, shared_bytes;
  LIST(PlanMap) maps;
} PlanLaunch;

typedef struct Plan {
  const char *name, *location;
  LIST(PlanParameter) parameters;
  LIST(PlanNode) nodes;
  PlanConditions requirements;
  LIST(PlanAccess) accesses;
  LIST(PlanLaunch) launches; // by variant, then step
} Plan;

// The plan lives in the arena, and keeps no pointer into the text. Null after a failure.
const Plan *plan_parse(Arena *arena, const char *text, Failure *failure);

#endif
