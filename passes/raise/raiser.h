// The parts of the raiser. It walks the code in order, keeping for each array the writes made so far. At the
// end of a loop, the writes and values of one iteration are summed up as those of the whole loop.
//
// Within a loop, what an iteration inherits is an EXPR_CARRIED of the scope's marker: a scalar stands for a
// phi, and a pointer for an array as the earlier iterations left it, which is read by an ordinary load.
#ifndef TAWA_RAISE_RAISER_H
#define TAWA_RAISE_RAISER_H

#include "passes/formula/formula.h"
#include "passes/fuse/terms.h"
#include "passes/raise/ir.h"
#include "passes/raise/order.h"
#include "passes/support/map.h"
#include "plugin/shims/cfg.h"

#include <llvm-c/Target.h>

typedef LIST(LLVMBasicBlockRef) Blocks;

// A pointer is an array, or a select of arrays, and an offset in bytes.
typedef struct Value {
  Expr *array, *expr;
} Value;

typedef struct Array {
  Expr *base;
  const char *name; // as a message says it
  bool is_local;
  LLVMTypeRef element; // of its first scalar access, or null
  Blocks readers, writers;
  unsigned rewritten_at; // the depth of the outermost loop that writes an element twice, or 0
  bool is_distinct;      // by the clause
  bool is_stored;        // though it is local
  // In a loop of updates: what stands for its contents since the latest store, and that store as the C has
  // it.
  Expr *running;
  Store latest;
} Array;

typedef struct Write {
  Store store;          // one to one, unless it is a scatter: no two points share an element
  bool only_if_changed; // the guard is wider than the C's, and elsewhere the value is the old one
  bool is_lost;         // which elements it covers is unknown; the value is a failure
} Write;
typedef LIST(Write) Writes;

// One iteration of a loop, or the whole kernel.
typedef struct Scope {
  struct Scope *parent;
  CfgLoop *loop;
  Expr *variable, *marker;
  Expr *facts; // the ranges of its variable and of those around it
  Expr *guard; // under which the loop is entered
  Writes writes;
  ExprList loads;     // made in every iteration, if their guards hold
  Map inherited;      // the arrays that it reads as the earlier iterations left them
  Map updated;        // the arrays that it may only update, each with the store that went astray
  ExprList read_back; // loads that follow a scatter within it
  bool is_scouting;   // a first look, for the trip count: the phis are unknown, and nothing is written
} Scope;

typedef struct Failure {
  LLVMValueRef source;
  const char *text;
} Failure;

// Scattered stores that one loop makes together.
typedef struct Batch {
  Array *array;
  Expr *version;  // stands for the array just after them, or null if nothing reads that
  unsigned turns; // how many phases the array's stores take up to here; zero if these are not stored
  bool is_fill;   // which is a scatter only to be given a phase of its own
} Batch;

// Stores of a constant to an output, outside all other loops.
typedef struct Fills {
  bool are_found;
  bool are_in_the_way; // what is left of one is known only under a launch condition that few calls meet
  bool run_apart; // in phases of their own, so that nothing need be proved of what later stores leave of them
} Fills;

typedef struct Raiser {
  Kernel *k;
  Graph *g;
  Arena *arena;
  Cfg *cfg;
  LLVMTargetDataRef layout;
  LLVMTypeRef index;
  Formula *formula;
  bool is_global; // see GLOBAL_ATTRIBUTE; its indices are unsigned, and are taken not to wrap
  Scope *scope;
  LLVMValueRef source; // the instruction in hand
  Map values;          // of instructions, and of the arguments that are fixed
  unsigned choices;    // selects that are being read as indices, one within another
  LIST(Array *) arrays;
  Map arrays_by_base;
  // A value that has no formula is an EXPR_CARRIED of `unknown`, and an error only if it reaches an output.
  Expr *unknown;
  LIST(Failure) failures;
  Map pipelines; // the sources of the folds under `#pragma tawa pipeline`
  LIST(Batch) batches;
  Fills *fills;
} Raiser;

// ---- raise.c

void raiser_set_source(Raiser *r, LLVMValueRef instruction);
// `context` holds every variable that the missing value may vary with.
Expr *failure(Raiser *r, LLVMTypeRef type, Expr *context, LLVMValueRef source, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
Expr *restate_failure(Raiser *r, Expr *cause, LLVMTypeRef type, Expr *context);
// False after an error, which it reports if the formula has grown past a limit.
bool raiser_may_go_on(Raiser *r, Expr *latest);

// ---- survey.c

// Refuses what no kernel may hold, and finds the arrays and where they are used.
bool survey_kernel(Raiser *r);
Array *array_of(Raiser *r, Expr *base);
bool loop_writes(const CfgLoop *loop, const Array *array);
bool is_read_outside(const CfgLoop *loop, const Array *array);

// ---- values.c

Value value_of(Raiser *r, LLVMValueRef value);
Value select_values(Raiser *r, Expr *condition, Value then, Value otherwise);
void define_value(Raiser *r, LLVMValueRef instruction, Value value);
void evaluate_instruction(Raiser *r, LLVMValueRef instruction, Expr *guard);

// ---- access.c

Expr *evaluate_load(Raiser *r, LLVMValueRef load, Expr *guard);
void evaluate_store(Raiser *r, LLVMValueRef store, Expr *guard);
void evaluate_fill_or_copy(Raiser *r, LLVMValueRef call, Expr *guard);

// ---- integers.c: C's integers as indices. `guard` holds wherever the result matters.

// An index that is equal to an integer modulo its width, and whether it is the very number.
typedef struct Residue {
  Expr *index;
  bool is_signed_value, is_unsigned_value;
} Residue;

Residue residue_of(Raiser *r, Expr *integer, Expr *guard);
// The value itself. With `may_require`, arithmetic that could wrap is taken not to, as a launch condition.
Expr *index_of(Raiser *r, Expr *integer, bool is_signed, Expr *guard, bool may_require);
// The comparison over indices, which is the same as C's where `needs` holds.
Expr *compare_as_indices(Raiser *r, Expr *comparison, Expr *guard, Expr **needs);
// The comparison over indices where that is known to be the same; else itself.
Expr *read_comparison(Raiser *r, Expr *comparison, Expr *guard);

// ---- launch.c

// Loops at least this long must be able to meet a launch condition, or the kernel is refused instead.
enum { ANY_LOOPS = 2, LONG_LOOPS = 1 << 20 };

// Proves a claim at every point where `given` holds, or adds a launch condition that ensures it. False if
// neither.
bool require(Raiser *r, Expr *given, Expr *claim, int64_t extent, const char *text);
// Proves it, if need be from a launch condition that there is already.
bool is_known(Raiser *r, Expr *given, Expr *claim);
void prune_conditions(Raiser *r); // of what follows from the rest
// A bound that is known at launch on an index over all its variables, or null.
Expr *launch_bound(Raiser *r, Expr *index, bool highest);
Expr *newest_variable(Expr *e);

// ---- walk.c and trips.c

typedef struct Edge {
  LLVMBasicBlockRef from, to;
  Expr *guard;   // from the start of the scope
  Value *values; // for the phis of `to`
} Edge;
typedef LIST(Edge) Edges;

typedef struct Phi {
  LLVMValueRef instruction;
  Value init;
  Expr *carried, *next;
  Residue step; // its index is null unless every iteration adds the same
} Phi;

typedef struct Loop {
  Scope scope;
  LIST(Phi) phis;
  Map early_blocks; // an exit from these comes before any work of its iteration
  Edges exits;      // as scouted
  Expr *counter;    // counts the iterations from zero
  ExprList stays;   // for each exit, that it is not taken, in terms of the counter
  Expr *no_wrap;    // what was proved or required of the counter
  Expr *last;       // the iteration that leaves
  Expr *trips;      // how many do any work; negative for none
  Expr *origin;     // the first value of the user's own variable, where that is not known at launch
} Loop;

void walk_kernel(Raiser *r);
LLVMValueRef loop_source(const Loop *loop);
// From a scouted loop: fills in the steps, and all after the exits. False where the count is unknown.
bool count_trips(Raiser *r, Loop *loop);
// Replaces the phis that step evenly by their values in this iteration.
Expr *with_inductions(Raiser *r, const Loop *loop, Expr *e, Expr *iteration);

// ---- exits.c

// Adds the tests of data to the `stays` of the exits that have any, for a loop that the other tests let
// through at most `passes` times. False where one has no formula.
bool follow_exits(Raiser *r, Loop *loop, const bool *has_data, Expr *passes);

// ---- memory.c

// What the scope's writes so far leave there. Where `guard` is false, any value.
Expr *read_memory(Raiser *r, Scope *scope, Expr *facts, Expr *load);
// The guard of a load, and that it lies within its array where that has a fixed size.
Expr *known_at_read(Raiser *r, const Array *array, Expr *load);
void write_memory(Raiser *r, Scope *scope, Write write);
// The array that a load reads as the earlier iterations of this scope left it, or null.
Array *inherited_array(Raiser *r, const Scope *scope, Expr *load);
Expr *unguarded(Raiser *r, Expr *load);
Expr *with_array(Raiser *r, Expr *load, Expr *array);
Expr *inherited_element(Raiser *r, Scope *scope, Expr *load); // such a load, for one of the array itself

bool require_natural_sizes(Raiser *r, const Store *store, Expr *given, Expr *natural);

// ---- fills.c

// That a store with no gaps writes this element. Null for any other store.
Expr *within_dense_store(Raiser *r, const Store *store, Expr *offset);
// Gives a fill a phase of its own, if this attempt is one that does.
void set_fill_apart(Raiser *r, Write *write);
// After comparing two writes, before which there were this many launch conditions.
void note_fill_in_the_way(Raiser *r, const Write *old, const Store *later, unsigned conditions);
// Makes one write of a constant fill and the sums that follow it. If false, the fill may have other
// variables.
bool take_in_fill(Raiser *r, Expr *facts, Write *old, Write *write);

// ---- overlap.c

typedef struct Hit {
  Expr **point;  // the store's variables
  Expr *within;  // that the point is in their ranges and has this very offset
  Expr *written; // that the guard holds there too
} Hit;

int64_t size_of(Raiser *r, LLVMTypeRef type);
// Finds the point at which a store writes an element. False where that cannot be told.
bool locate(Raiser *r, const Store *store, Expr *offset, Expr *given, Hit *hit);
// The condition that a store writes any byte of an element of this type, or null.
Expr *overlap(Raiser *r, const Store *store, Expr *offset, LLVMTypeRef type, Expr *given);
// A quick proof that two stores never meet, as those to `y[2*i]` and `y[2*i + 1]`: by remainders alone.
bool are_interleaved(Raiser *r, const Store *a, const Store *b);
// Proves or requires that no two points of a store share an element.
bool is_one_to_one(Raiser *r, const Store *store, Expr *facts);
// Negative if the first stride is the larger, as far as their forms tell.
int order_strides(Graph *g, Expr *a, Expr *b);

// ---- domain.c: other variables for the same points. A sum is taken as a store with no offset.

Expr *store_ranges(Raiser *r, const Store *store);
Expr *store_domain(Raiser *r, const Store *store); // the ranges and the guard
bool store_depends_on(const Store *store, Expr *variable);
Store with_outer_variable(Raiser *r, Store store, Expr *variable);
// Puts `value`, over the new variables, in place of the variable at this position.
Store rebind(Raiser *r, Store store, unsigned position, ExprList variables, Expr *value);
Store rebind_one(Raiser *r, Store store, unsigned position, Expr *variable, Expr *value);
Store with_range(Raiser *r, Store store, unsigned position, Expr *lo, Expr *hi);
// For a variable whose range is to grow: the ranges after it load only where the condition on it holds.
Store guard_later_ranges(Raiser *r, Store store, unsigned position, Expr *condition);
Store shift_variable(Raiser *r, Store store, unsigned position, Expr *by);
Store reverse_variable(Raiser *r, Store store, unsigned position);
bool runs_down(Raiser *r, const Store *store, unsigned position); // through memory
// Elsewhere, only its bounds touch memory.
Store restrict_store(Raiser *r, Store store, Expr *condition);
Store with_fresh_variables(Raiser *r, Store store);
Store simplify_store(Raiser *r, Expr *facts, Store store);
// Turns what it can of the guard into bounds.
Store tighten(Raiser *r, Expr *facts, Store store);
// A range whose start is known at launch starts at zero.
Store start_at_zero(Raiser *r, Store store);
bool is_negative_stride(Graph *g, Expr *stride);
// That a variable is in range, with one conjunct for each side of a minimum or maximum.
Expr *split_range(Raiser *r, Expr *variable);

// The bounds that a bound is made of: `min(a, b) + c` is two. `kind` is EXPR_MIN for an upper one.
ExprList limits_of(Raiser *r, Expr *limit, ExprKind kind);

// ---- solve.c

Expr *split_extrema(Raiser *r, Expr *condition); // `x < min(a, b)` as two conjuncts
Expr *launch_part(Raiser *r, Expr *condition);   // what it asks of the arguments alone
// The same as a test of the arguments, where the facts allow. The condition must imply `consequences`.
Expr *at_launch_if_possible(Raiser *r, Expr *facts, Expr *condition, Expr *consequences);
// `i / n < x` as `i < x * n`.
Expr *solve_divisions(Raiser *r, Expr *facts, Expr *variable, Expr *condition);
// The quotient rounded up, for a positive step; at most zero where that is.
Expr *steps_to_reach(Graph *g, Expr *distance, Expr *step);
// As `tighten` does for one variable, but through extrema, and at any slope.
Store solve_bounds(Raiser *r, Expr *facts, Store points);

// ---- blocks.c

// Joins the first variable, which counts blocks, and the one that runs within a block.
Store merge_blocks(Raiser *r, Expr *facts, Store store);
// The same for each of the first `parts` variables, as when one number counts the tiles of a matrix.
Store merge_split_blocks(Raiser *r, Expr *facts, Store store, unsigned parts);
// Parts the first variable into the quotient and remainder that the store uses.
Store split_at_divisions(Raiser *r, Expr *facts, Store store, unsigned position);

// ---- footprint.c, staying.c, summary.c, turn.c, carried.c and recognise.c

// A write of one iteration, and the same over all of them. Their values show only the type.
typedef struct Footprint {
  Write write;
  Store once, always;
  Expr *iteration; // at a point of `always`
  // One that is astray has no form that tells its elements, and is yet to become a scatter or be lost.
  enum { FOOTPRINT_MOVES, FOOTPRINT_STAYS, FOOTPRINT_ASTRAY, FOOTPRINT_SCATTERS, FOOTPRINT_LOST } kind;
  // Where it stays, `always` starts with a variable for each of these parts of the offset, the last first.
  ExprList divisions;
  ExprList point; // the values of those and of the write's own variables, at a point of `always`
  Expr *signs;    // of the divisions' operands, as known at launch
} Footprint;

typedef struct Row {
  Expr *start, *size; // in bytes
} Row;

// What keeps the iterations apart in an array that they scatter to, if anything does.
typedef struct Scattering {
  const Array *array;
  Row row;
  bool is_promised;
} Scattering;

typedef struct Summary {
  Raiser *r;
  Loop *loop;
  LIST(Footprint) footprints;
  Writes writes; // of the whole loop
  Map scatterings;
  Expr *wanted_where;      // the guard of the store whose value is being resolved, or null
  bool needs_another_walk; // with more arrays that it may only update; the rest is then meaningless
} Summary;

Footprint find_footprint(Summary *s, Write write);
// `reason` ends the sentence "this store to X ...".
void lose_footprint(Summary *s, Footprint *footprint, const char *reason);
// Whether it adds to a window that moves on by what may be less than its width.
bool adds_overlapping_windows(Summary *s, const Store *store);
// In `y[i + 2 * t] += x` the taps are no rows, whose loaded length the pragma would grant to be at most 2.
bool has_dilated_taps(Summary *s, const Store *store);
// Gives `always` elements that are the same in every iteration.
bool hold_still(Summary *s, Footprint *footprint);
// The whole loop's store, for a write that stays, if each element is a reduction of its own.
bool turn_round(Summary *s, const Footprint *footprint, Store *turned);
// That the guard holds for some value of a variable, which counts some of the iterations.
Expr *holds_sometime(Summary *s, Expr *variable, Expr *guard, Expr *facts);
// A local array may be written again with what it held, which keeps its guard simple.
Expr *local_guard(Summary *s, Expr *guard);
// A store of one iteration, with the loop's variable among its own.
Store over_all_iterations(Summary *s, Store store);
Expr *conjuncts_without(Raiser *r, Expr *condition, Expr *variable);
Expr *holds_for_any(Raiser *r, Expr *variable, Expr *condition);
bool loads_by(Raiser *r, Expr *e, Expr *variable); // whether some load's offset depends on it
// Whether the variable picks one of several loaded ranges, which the pragma grants not to overlap.
bool chooses_loaded_range(Raiser *r, const Store *store, Expr *chooser);
// The scope around must not take in the writes until nothing more is asked of the summary.
Summary *summarise_loop(Raiser *r, Loop *loop);
// Reads from before the loop what no earlier iteration wrote. `self`, if given, is left as it is.
Expr *resolve_inherited(Summary *s, Expr *e, Expr *self);
// A phi or an element, as an inherited value with no guard, once the iterations below `hi` have run.
Expr *state_after(Summary *s, Expr *key, Expr *facts, Expr *guard, Expr *hi);
void name_reduction(Summary *s, Expr *key, Expr *result);
bool is_pipeline_fold(Raiser *r, Expr *fold);
// Makes safe, outside the loop, what the C evaluates only within it.
Expr *only_where(Summary *s, Expr *e, Expr *runs);
// The conjuncts that are the same in every iteration.
Expr *invariant_part(Summary *s, Expr *condition);
// An expression as the iteration after the last would start on it, and as the last one computes it.
Expr *after_loop(Summary *s, Expr *e);
Expr *in_last_iteration(Summary *s, Expr *e, Expr *hi);
// An expression without its states, where they only hand on what a few iterations before computed. Else null.
Expr *from_recent_iterations(Summary *s, Expr *e);

// One value that is carried round a loop.
typedef struct Recurrence {
  Expr *variable, *facts;
  Expr *guard; // holds wherever the result matters
  Expr *self;  // depends on a marker of its own
  Expr *init, *step;
} Recurrence;

// The result as a reduction, or null.
Expr *recognise_reduction(Raiser *r, Recurrence recurrence);
// Whether one step is a sum or an extremum. If so the store gets its reducer and term, and maybe more guard.
bool recognise_update(Raiser *r, Expr *self, Expr *step, Store *store);
unsigned float_width(LLVMTypeRef type);              // 0 for any other type
Expr *convert(Raiser *r, Expr *e, LLVMTypeRef type); // among floats, or among signed integers

// ---- sums.c, unrolled.c and tidy.c

// A reduction over the tightest, merged, rising range that gives the same.
Expr *build_reduction(Raiser *r, Expr *facts, Reducer reducer, Expr *variable, Expr *term);
// Counts each reduction of products by the index of their factor, where the C counts from a row's own start.
Expr *align_windows(Raiser *r, Expr *e);
// Rolls up sums that were unrolled by hand, and joins them to their remainder loops.
Expr *roll_up_sums(Raiser *r, Expr *facts, Expr *e);
// Drops the tests for empty loops that make no difference.
Expr *tidy(Raiser *r, Expr *facts, Expr *e);
// In a value with loops, loads as floats what the C loads as integers and converts.
Expr *with_typed_loads(Graph *g, Expr *e);
// The final form of a store's part: no notes for the raiser, and the precision that the pragma grants.
Expr *polish(Raiser *r, Expr *e);

// That a loop runs; and for a sum of sums, that the inner one does too.
Expr *loop_has_terms(Graph *g, Expr *loop);
// The value where the facts leave some of its loops empty.
Expr *skip_empty_loops(Raiser *r, Expr *facts, Expr *e);

// ---- pages.c

// Makes one loop of a loop over pages and the one over their slots.
Expr *join_pages(Raiser *r, Expr *facts, Expr *e);

// ---- reals.c

Expr *real_constant(Graph *g, LLVMTypeRef type, double value);
bool is_nan(Expr *e);
bool is_short_load(Expr *e); // of what tensor cores may take: a 16-bit float, or a byte
Expr *as_real(Graph *g, Expr *e, LLVMTypeRef type);
bool is_function(Expr *e, const char *name); // of libm, or the intrinsic, for any float type
Expr *real_function(Graph *g, const char *intrinsic, Expr *x);
Expr *larger_seed(Graph *g, Expr *a, Expr *b);
bool holds_node(Graph *g, Expr *e, Expr *node);
// For comparing values where `given` holds, and never to be evaluated: its loads lose their guards.
Expr *assuming(Raiser *r, Expr *given, Expr *e);
// The value where a node is NaN, and where some term of a reduction is.
Expr *where_nan(Graph *g, Expr *e, Expr *node);
Expr *where_a_term_is_nan(Raiser *r, Expr *facts, Expr *e, Expr *reduction);
// Whether a NaN in the node may decide the value and yet leave it a number, as in `sum > 0 ? x / sum : 0`.
bool may_hide_nan(Graph *g, Expr *e, Expr *node);

// ---- streaming.c, maxima.c, skips.c and precision.c: of a store's whole value

Expr *close_streams(Raiser *r, Expr *facts, Expr *e);
Expr *settle_extrema(Raiser *r, Expr *facts, Expr *e);
// The same within the steps of a fold, for a result that stays NaN once it is.
void settle_extrema_of_steps(Raiser *r, Expr *facts, ExprList steps, unsigned result);
Expr *settle_skips(Raiser *r, Expr *guard, Expr *e);
Expr *settle_precision(Raiser *r, Expr *e);

// ---- exact.c

Store with_exact_indices(Raiser *r, Store store);

// ---- finish.c

// Makes the formula's stores of the kernel's writes, or reports why they cannot run at once.
void finish_formula(Raiser *r);
bool have_same_variables(const Store *a, const Store *b);
ExprList parts_of_store(Raiser *r, const Store *store); // its bounds, guard, offset and value
ExprList loads_of_store(Raiser *r, const Store *store);
Expr *known_at_load(Raiser *r, const Store *reader, Expr *load);
// Whether the load is of the element that the same point writes, by this store or by another of its batch.
bool is_read_by_its_writer(Raiser *r, const Store *reader, Expr *load, const Store *writer);
void refuse_overwritten_read(Raiser *r, Expr *load);

// ---- in_place.c

// Whether a load of elements that the writer overwrites can be made first. If so, it marks the writer.
bool can_read_early(Raiser *r, const Store *reader, Expr *load, Store *writer, Expr *given);
// Whether the values of a store can wait in a buffer until nothing more is read. If so, it gives it one.
bool can_write_late(Raiser *r, Store *writer);
// Sorts the stores by phase, too.
void put_early_reads_first(Formula *formula);

#endif
