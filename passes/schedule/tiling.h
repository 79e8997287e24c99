// Decides how a step's matrix products are cut into tiles.
#ifndef TAWA_SCHEDULE_TILING_H
#define TAWA_SCHEDULE_TILING_H

#include "passes/schedule/loops.h"
#include "passes/schedule/operands.h"
#include "passes/schedule/window.h"

// What TMA loads in a variant; threads load the rest. The runtime takes the first whose alignment the arrays
// have.
typedef enum TmaUse { TMA_FOR_ALL, TMA_FOR_FACTORS, TMA_FOR_NONE } TmaUse;

// Runs of so many steps of a loop go to so many pieces in turn, from step 0 on.
typedef struct Dealing {
  unsigned pieces, run;
} Dealing;

typedef struct Tiling {
  Step step; // with its products exposed
  Plane plane;
  unsigned rows, columns, sum_length;
  bool factors_by_tma;
  bool makes_operands; // the consumers compute first factors in their registers
  bool minor_by_tma;   // it loads even the scales of groups, and their like
  bool copies_words;   // of the matrices that its loops stage, whose rows need then be aligned only to those
  bool is_transposed;  // so that computed factors come first, or a few rows are the columns
  ExprList staged;     // loads of the epilogue that come through shared memory
  TileLoops loops;
  double step_cycles;   // of the loops, by the cost model
  unsigned least_bytes; // of shared memory that they need
  // Where the step is split: the variable that says which share of their steps the loops and these products
  // take.
  Expr *piece;
  ExprList shared_out;
  Dealing dealing;      // if it has a run, that says which share in place of equal ones
  Expr *parking;        // where the step is streamed: the scratch array for its sums
  const char *defaults; // clauses for the later passes, unless the user gives them; may be null
  bool reads_once;
  bool has_serial_product; // which each element of its loops' tiles works out term by term
} Tiling;

enum { SIDE_UNIT = 16, SUM_LENGTH = 64, LEAST_DEPTH = 2 };

unsigned round_up(unsigned length, unsigned unit);
// A multiple of `unit`, no longer than `most`, nor than a range of constant length needs.
unsigned fit_side(Graph *g, Expr *variable, unsigned most, unsigned unit);

// A copy that gives the later passes these clauses, or none.
const Tiling *with_defaults(Arena *arena, const Tiling *tiling, const char *clauses);

// The outer_products of all the stores, each once.
ExprList step_products(Graph *g, const Step *step, Plane plane);
// Fills in the step, its plane and the sums that are rounded. False where it has no matrix product.
bool choose_products(const Kernel *k, Graph *g, const Step *step, Tiling *tiling);
void explain_rounding(Kernel *k, ExprList sums);
// Null unless the consumers make this first factor.
const Operand *operand_in_registers(Graph *g, const Tiling *tiling, Expr *factor, Expr *variable);
// False where the step has no matrix product that tiles can hold.
bool find_tiling(Kernel *k, Graph *g, const Step *step, TmaUse use, Tiling *tiling);
// The same for a step with loops that whole tiles go round. False where it has none.
bool find_loop_tiling(Kernel *k, Graph *g, const Step *step, TmaUse use, Tiling *tiling);
bool tile_loops_over(Kernel *k, Graph *g, const Step *step, Plane plane, TmaUse use, Tiling *tiling);

// What one term of plain products takes: loaded for a row, loaded for a column, and multiplied for an output.
typedef struct TermBytes {
  unsigned row, column, multiplied;
} TermBytes;

// False unless TMA loads all the factors as they are.
bool weigh_products(Graph *g, const Tiling *tiling, TermBytes *bytes);
// Finds the step for plain products whose plane, rows or columns have been changed. False if they do not
// suit.
bool resize_tiling(Kernel *k, Graph *g, Tiling *tiling);

// Builds the grid, and binds the variables outside the plane. Returns a tile's first row and column, also
// bound.
Plane open_grid(Scope *scope, const Tiling *tiling);
// Whether the number of tiles is known only on the device.
bool has_ragged_grid(Graph *g, const Tiling *tiling);
void build_tile_program(Scope *scope, const Tiling *tiling);

#endif
