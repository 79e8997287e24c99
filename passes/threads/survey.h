// Questions about a step's expressions: what they are made of, and how they run through memory.
#ifndef TAWA_THREADS_SURVEY_H
#define TAWA_THREADS_SURVEY_H

#include "passes/schedule/renaming.h"

enum { VECTOR_BYTES = 16 };

// The guards, offsets and values of the stores.
ExprList step_parts(Graph *g, const Step *step);
// Whether anything is stored, as far as the launch can tell. If not, nothing may be read either.
Expr *has_any_store(Graph *g, const Step *step);
// The same step, launched only if a condition holds that can be computed at launch.
Step only_when(Graph *g, const Step *step, Expr *condition);
// The nodes that depend on the variable, or all if it is null. Operands come first.
ExprList varying_nodes(Graph *g, ExprList roots, Expr *variable);
ExprList nodes_of_kind(Graph *g, ExprList nodes, ExprKind kind);
bool is_loop(Expr *e);
bool has_loops(ExprList nodes);
// About how many instructions the nodes take.
unsigned weight_of(ExprList nodes);
bool uses_only(Expr *e, ExprList variables);
ExprList list_with(Graph *g, ExprList list, Expr *e); // a copy, which has `e` once
ExprList list_without(Graph *g, ExprList list, Expr *e);
bool same_range(Expr *a, Expr *b);

// An upper bound that can be computed at launch, or null.
Expr *known_bound(Graph *g, Expr *index);
// expr_at, with the divisions by constants worked out as far as they can be.
Expr *at_index(Graph *g, Expr *e, Expr *variable, Expr *index);
// Appends the stores at one value of the variable, to be made only where `exists`.
void add_stores_at(Graph *g, Step *all, const Step *step, Expr *variable, Expr *index, Expr *exists);

// An access is a load. Each store gives the load of the element that it writes.
ExprList written_elements(Graph *g, const Step *step);
// Those among them that run through the most memory, by the number of their variables.
ExprList largest_accesses(Graph *g, ExprList accesses);
// Whether neighbouring values of the variable lie side by side in memory, or nearly.
bool is_contiguous(Graph *g, Expr *access, Expr *variable);
// How much of the traffic would be coalesced by giving the variable's values to neighbouring threads.
uint64_t coalescing(Graph *g, ExprList accesses, Expr *variable);
// How many values of the variable make whole vectors of the largest accesses. Zero if none is contiguous.
unsigned vector_length(Graph *g, ExprList accesses, Expr *variable);

#endif
