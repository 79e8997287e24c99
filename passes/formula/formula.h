// What a kernel computes, with its loops and temporaries gone: a list of stores over one graph of
// expressions.
//
// Nodes are hash-consed, so equal pointers mean equal expressions, and only the constructors below make them.
// Evaluation is eager and total: a select evaluates both arms, a load whose guard is false yields zero and
// touches nothing, and nothing is poison (the result of a division by zero or of an overlong shift is never
// used). Any node, at any point within the ranges of the variables of the store and of
// the loops that hold it, touches only bytes that the C reads.
#ifndef TAWA_FORMULA_H
#define TAWA_FORMULA_H

#include "passes/kernel.h"
#include "passes/support/fp8.h"

#include <stdint.h>

LLVM_C_EXTERN_C_BEGIN

typedef struct Graph Graph;
typedef const struct Node Expr;
typedef LIST(Expr *) ExprList;

// The comments list the operands. An "index" is an i64 that is read as a mathematical integer.
typedef enum ExprKind {
  EXPR_CONSTANT, // none; `value` is an LLVM integer or float constant
  EXPR_ARGUMENT, // none; `value` is a parameter of the kernel, or a constant global table
  EXPR_VARIABLE, // none; an index that steps by one over [lo, hi)
  EXPR_LOAD,     // array (an EXPR_ARGUMENT), offset in bytes, guard; naturally aligned
  EXPR_OP,       // one for a cast or fneg, else two; `opcode`. Polynomials are trees of i64 add and mul
  EXPR_MIN,      // two indices
  EXPR_MAX,      // two indices
  EXPR_POSITIVE, // one index p: the i1 `0 < p`, which is the form of every comparison of indices
  EXPR_COMPARE,  // two data values; `opcode` is LLVMICmp or LLVMFCmp, with `predicate`
  EXPR_CALL,     // the arguments; `value` declares a pure intrinsic, libm function or fp8 conversion
  EXPR_SELECT,   // condition, then, otherwise
  EXPR_REDUCE,   // variable, lo, hi, term; `reducer`
  EXPR_FOLD,     // variable, lo, hi, then one EXPR_STATE for each state; void. All states step at once
  EXPR_STATE,    // init, step, then the variables that index it, which it binds; a scalar has none
  EXPR_CARRIED,  // the fold's variable, then indices: state `number` as the step finds it
  EXPR_RESULT,   // the fold, then indices: state `number` after the last step, or its init if there is none
} ExprKind;

enum { LOAD_ARRAY, LOAD_OFFSET, LOAD_GUARD };
enum { SELECT_CONDITION, SELECT_THEN, SELECT_OTHERWISE };
enum { LOOP_VARIABLE, LOOP_LO, LOOP_HI, REDUCE_TERM, FOLD_STATES = REDUCE_TERM };
enum { STATE_INIT, STATE_STEP, STATE_VARIABLES };

// A reduction may run in any order, and has no seed: that stands outside, as in `seed + sum(...)`.
// Float extrema skip NaN terms, as fmaxf does. An empty range gives reducer_identity.
typedef enum Reducer { REDUCE_SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_UNSIGNED_MAX, REDUCE_UNSIGNED_MIN } Reducer;

// A store's variable is named by its position, and a bound one takes the first name that its term does not
// use. So sibling loops over one range share a variable, and no loop binds the variable of one around it.
typedef enum VariableRole { VARIABLE_OF_STORE, VARIABLE_BOUND, VARIABLE_FRESH } VariableRole;

typedef struct VariableSet {
  Expr *const *items;
  unsigned count;
} VariableSet;

struct Node {
  ExprKind kind;
  LLVMTypeRef type;
  Expr *const *operands;
  unsigned count;

  LLVMValueRef value;
  unsigned opcode;     // an LLVMOpcode
  unsigned predicate;  // an LLVMIntPredicate or LLVMRealPredicate
  bool no_signed_wrap; // where its value matters; a note for the raiser, never to be emitted
  Reducer reducer;
  unsigned number; // of a state, or of a variable within its role
  VariableRole role;
  Expr *lo, *hi; // a variable's range; not operands, so using a variable is not using those in its bounds

  unsigned id;       // dense, and greater than every operand's
  unsigned depth;    // of the longest path to a leaf
  VariableSet free;  // the variables that its value depends on
  VariableSet bound; // those that loops inside it bind
  bool reads_memory;
  LLVMValueRef source; // an instruction that it came from, or null
  const char *name;    // of a variable or a reduction in the C, or null
};

// Why the points of a store may run at once, where that does not follow from the form of its offset.
typedef enum Scatter {
  SCATTER_NONE,
  SCATTER_DISTINCT, // no two points of its batch share an element: by a proof, or by the user's word
  SCATTER_ALIKE,    // those that do store the same value
  SCATTER_UPDATES,  // each combines its value with the element, by the reducer and in any order
} Scatter;

// `array[offset] = value` at each point of the variables' ranges where the guard holds. The guard also
// protects the loads of the value: they carry what they need of it themselves.
typedef struct Store {
  Expr *array;
  ExprList variables;           // by falling stride, but after those that their bounds use
  Expr *guard, *offset, *value; // the offset is in bytes
  LLVMValueRef source;
  ExprList read_first; // the inputs that the C reads before it writes, and that may so be this very array
  // Other points read what it overwrites, in earlier stores with fewer variables or in loops and loads that
  // lack one of its own. They have the values of its first `private_rank` variables in common with the point
  // that writes.
  bool is_in_place;
  unsigned private_rank;
  // Other points read what it overwrites in any other way, so its values must wait in a buffer of this many
  // bytes until all of its phase is done. Null if they need not.
  Expr *buffer_bytes, *buffer_offset;
  Scatter scatter;
  unsigned batch; // of a scatter: the same for those that one loop makes together
  Reducer reducer;
  bool keeps_nan; // a float extremum leaves an element that is NaN as it is
  unsigned phase;
} Store;

// A local array that is stored after all, since it is scattered to.
typedef struct Temporary {
  Expr *array, *bytes;
} Temporary;

// Must hold at launch for the formula to mean what the C means.
typedef struct Condition {
  Expr *holds;      // an i1 over scalar arguments alone
  const char *text; // what must be true, in the user's names
  LLVMValueRef source;
} Condition;

// The phases run in order, and there are several only round a scatter or after a fill. The rest holds of each
// phase. Every load sees memory as it was before. Scatters apart, no element is written twice. Unless it
// `is_in_place` or has a buffer, a store reads an array that is written only at elements never written, or at
// the one that a store of the same variables writes at that same point: so at each point, evaluate all the
// stores that share their variables before writing any.
typedef struct Formula {
  Graph *graph;
  LIST(Store) stores;
  LIST(Condition) conditions;
  LIST(Temporary) temporaries;
} Formula;

// ---- Nodes. Constructors simplify, but never by a variable's range, so their results hold at any integer.

Graph *graph_create(Arena *arena, LLVMModuleRef module);
Arena *graph_arena(const Graph *g);
unsigned graph_size(const Graph *g); // above every id so far
// Becomes the `source` of the nodes that are made from now on.
void graph_set_source(Graph *g, LLVMValueRef instruction);
// The first name that a node gets stands, and passes to the loops and variables that are made from it.
void expr_set_name(Expr *e, const char *name);
// Past a limit on work, nothing more is proved or rewritten: results are then meaningless, and the user gets
// an error.
bool graph_is_exhausted(const Graph *g);
// Starts the count again, for a task that cannot be left half done. False if it is too late for that.
bool graph_renew_limits(Graph *g);

Expr *expr_constant(Graph *g, LLVMValueRef constant);
Expr *expr_zero(Graph *g, LLVMTypeRef type);
Expr *expr_bool(Graph *g, bool value);
Expr *expr_undefined(Graph *g, LLVMTypeRef type); // a zero that a select is free to drop
Expr *expr_argument(Graph *g, LLVMValueRef argument);
Expr *expr_variable(Graph *g, VariableRole role, unsigned number, Expr *lo, Expr *hi);
Expr *expr_fresh_variable(Graph *g, Expr *lo, Expr *hi); // unlike every other
Expr *expr_load(Graph *g, LLVMTypeRef type, Expr *array, Expr *offset, Expr *guard);
Expr *expr_binary(Graph *g, LLVMOpcode opcode, Expr *a, Expr *b);
Expr *expr_unary(Graph *g, LLVMOpcode opcode, Expr *a, LLVMTypeRef type); // a cast, or fneg
// A binary operation or a trunc that bears the no_signed_wrap note.
Expr *expr_without_signed_wrap(Graph *g, LLVMOpcode opcode, Expr *const *operands, LLVMTypeRef type);
Expr *expr_compare(Graph *g, unsigned predicate, Expr *a, Expr *b);
Expr *expr_call(Graph *g, LLVMValueRef callee, Expr *const *arguments, unsigned count);
Expr *expr_intrinsic(Graph *g, const char *name, Expr *a, Expr *b); // `b` may be null
Expr *expr_decode(Graph *g, Fp8 format, Expr *bits);
Expr *expr_encode(Graph *g, Fp8 format, Expr *value);
Expr *expr_select(Graph *g, Expr *condition, Expr *then, Expr *otherwise);
// Over the variable's own range. The result binds a canonical variable in its place.
Expr *expr_reduce(Graph *g, Reducer reducer, Expr *variable, Expr *term);
Expr *expr_fold(Graph *g, Expr *variable, Expr *const *states, unsigned count);
Expr *expr_state(Graph *g, Expr *init, Expr *step, Expr *const *variables, unsigned rank);
Expr *expr_carried(Graph *g, LLVMTypeRef type, Expr *variable, unsigned state, Expr *const *indices,
                   unsigned rank);
Expr *expr_result(Graph *g, Expr *fold, unsigned state, Expr *const *indices, unsigned rank);

// Zero for a sum, NaN for a float extremum, the far end of the type for an integer one.
Expr *reducer_identity(Graph *g, Reducer reducer, LLVMTypeRef type);
// An add, or a call of llvm.maxnum, llvm.smax and their kin.
Expr *reducer_combine(Graph *g, Reducer reducer, Expr *a, Expr *b);
const char *reducer_intrinsic(Reducer reducer, LLVMTypeRef type); // null for a sum

unsigned predicate_swapped(unsigned predicate);
unsigned predicate_inverse(unsigned predicate);

bool expr_is_op(Expr *e, LLVMOpcode opcode);
bool expr_is_integer(Expr *e, int64_t *value); // an integer constant, sign-extended; `value` may be null
bool expr_is_zero(Expr *e);                    // 0, false or +0.0
bool expr_is_true(Expr *e);
bool expr_is_undefined(Expr *e);
bool expr_is_call_of(Expr *e, const char *intrinsic);
Fp8 expr_fp8(Expr *e, Coding coding); // the format, if it is such a conversion
unsigned expr_integer_width(Expr *e); // 0 for any other type
bool expr_depends_on(Expr *e, Expr *variable);
bool expr_is_known_at_launch(Expr *e); // no variable, load or loop
// A total order by structure, which does not depend on the order in which nodes were made.
int expr_order(Expr *a, Expr *b);
bool exprs_contain(ExprList list, Expr *e);

// ---- Conditions (i1). A conjunction or disjunction is a sorted chain of `and` or `or`.

Expr *expr_and(Graph *g, Expr *a, Expr *b);
Expr *expr_or(Graph *g, Expr *a, Expr *b);
Expr *expr_not(Graph *g, Expr *a);
ExprList expr_conjuncts(Graph *g, Expr *condition); // none for `true`
ExprList expr_disjuncts(Graph *g, Expr *condition); // none for `false`
Expr *expr_without_conjuncts(Graph *g, Expr *condition, Expr *known);
Expr *expr_in_range(Graph *g, Expr *index, Expr *lo, Expr *hi);

// ---- Indices: polynomials over atoms. An atom is any i64 node but a constant, an add or a mul.

typedef struct Term {
  int64_t coefficient;
  ExprList atoms; // sorted, with repeats for powers; none in the constant term
} Term;
typedef LIST(Term) Terms;

Expr *index_constant(Graph *g, int64_t value);
Expr *index_add(Graph *g, Expr *a, Expr *b);
Expr *index_sub(Graph *g, Expr *a, Expr *b);
Expr *index_mul(Graph *g, Expr *a, Expr *b);
Expr *index_offset(Graph *g, Expr *a, int64_t by);
Expr *index_scale(Graph *g, Expr *a, int64_t by);
Expr *index_div(Graph *g, Expr *a, Expr *b); // rounds towards zero, as C does
Expr *index_rem(Graph *g, Expr *a, Expr *b);
Expr *index_min(Graph *g, Expr *a, Expr *b);
Expr *index_max(Graph *g, Expr *a, Expr *b);
Expr *index_less(Graph *g, Expr *a, Expr *b);
Expr *index_at_most(Graph *g, Expr *a, Expr *b);
Expr *index_equal(Graph *g, Expr *a, Expr *b);                       // two inequalities
Expr *index_compare(Graph *g, unsigned predicate, Expr *a, Expr *b); // whatever the predicate's signedness

Terms index_terms(Graph *g, Expr *index); // none for zero; the constant term comes last
int64_t index_constant_part(Graph *g, Expr *index);
Expr *index_of_term(Graph *g, Term term);
// The c of `index = c * variable + rest`, where neither c nor rest depends on the variable; else null.
Expr *index_coefficient(Graph *g, Expr *index, Expr *variable);
// The polynomial q for which `index = q * divisor`, or null.
Expr *index_exact_quotient(Graph *g, Expr *index, Expr *divisor);
// The quotient of long division: no term of `index - q * divisor` is a multiple of the divisor's first.
Expr *index_whole_part(Graph *g, Expr *index, Expr *divisor);
// Appends those of which the limit is the least, for EXPR_MIN, or the greatest: `min(a, b) + c` is two.
void index_add_limits(Graph *g, ExprList *limits, Expr *limit, ExprKind kind);
int64_t greatest_common_divisor(int64_t a, int64_t b);

// ---- Walking and rewriting. Each visits a shared node once.

// The same node over other operands, simplified again.
Expr *expr_rebuild(Graph *g, Expr *e, Expr *const *operands);
// The load, with this guard in place of its own.
Expr *expr_with_guard(Graph *g, Expr *load, Expr *guard);
// Replaces free variables, all at once. The caller keeps the loads within what the C reads.
Expr *expr_substitute(Graph *g, Expr *e, Expr *const *variables, Expr *const *values, unsigned count);
Expr *expr_at(Graph *g, Expr *e, Expr *variable, Expr *value); // the same for one
Expr *expr_replace(Graph *g, Expr *e, Expr *node, Expr *replacement);
Expr *expr_replace_all(Graph *g, Expr *e, ExprList nodes, ExprList replacements);
// From the root down: `rule` returns a node's replacement, which is not entered, or null to rewrite its
// operands. It is shown the insides of loops too, where their variables are free.
typedef Expr *RewriteRule(void *context, Expr *e);
Expr *expr_rewrite(Graph *g, Expr *e, RewriteRule *rule, void *context);
// From the leaves up: `rule` sees each node over its new operands, and returns null to keep it.
Expr *expr_rewrite_upwards(Graph *g, Expr *e, RewriteRule *rule, void *context);
// The nodes of one kind within `e`, inner ones first.
ExprList expr_collect(Graph *g, Expr *e, ExprKind kind);
// The loads that evaluating `e` is sure to make: none, if it has a loop.
ExprList expr_own_loads(Graph *g, Expr *e);
// The same value where `guard` holds; elsewhere it touches no memory.
Expr *expr_guard_loads(Graph *g, Expr *e, Expr *guard);

// The same, but for these loads, which are known to be safe.
Expr *expr_guard_other_loads(Graph *g, Expr *e, Expr *guard, ExprList safe);

// ---- Ranges. Every variable is taken to lie in its range, and `given` to hold.

// False means only that no proof was found.
bool range_proves(Graph *g, Expr *given, Expr *claim);
// That these variables are in range. A proof knows only of the variables that it meets.
Expr *range_facts(Graph *g, Expr *const *variables, unsigned count);
// Drops the parts of a condition that the facts decide, and leaves the loads in it alone.
Expr *range_decide(Graph *g, Expr *given, Expr *condition);
// Drops the comparisons, minima and maxima that those facts decide, in the guards of loads too: so `given`
// must hold wherever `e` is evaluated.
Expr *range_simplify(Graph *g, Expr *given, Expr *e);
// A bound, inclusive, on an index as one variable runs over [lo, hi), which must not be empty. Null if none
// is found.
Expr *range_lowest(Graph *g, Expr *index, Expr *variable, Expr *lo, Expr *hi);
Expr *range_highest(Graph *g, Expr *index, Expr *variable, Expr *lo, Expr *hi);

// ---- Printing, in the style of C, with offsets in elements.

const char *expr_text(Graph *g, Expr *e);
// For a remark: in the names that the C has.
const char *expr_story(Graph *g, Expr *e);
const char *formula_text(const Formula *formula);

LLVM_C_EXTERN_C_END

#endif
