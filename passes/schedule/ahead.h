// Has a step before compute a value at every point, and leave it in the workspace.
#ifndef TAWA_SCHEDULE_AHEAD_H
#define TAWA_SCHEDULE_AHEAD_H

#include "passes/schedule/products.h"
#include "passes/schedule/variant.h"

// For a value that is stored only to gain speed.
#define MOST_BYTES_AHEAD (8LL << 30)

// The array of a value's elements, from the outermost variable. The last few make up one row, which is padded
// for TMA. All have ranges that are known at launch.
typedef struct Layout {
  ExprList variables;
  unsigned in_a_row;
} Layout;

Expr *layout_bytes(Graph *g, Layout layout, LLVMTypeRef element);
// Adds the value's store to `step`, and gives its load. Nothing is computed if a range of `around` is empty.
Expr *store_ahead(Variant *variant, Step *step, Expr *value, Layout layout, ExprList around);

// A walk through a step, in search of values to compute ahead of it.
typedef struct Search {
  Variant *variant;
  Graph *g;
  Plane plane;
  ExprList variables; // the step's, and then those of the loops around
  Steps before;
  ExprList riders; // these stay
  Map *barren;     // the reductions in which it found nothing, as many loops may share one
  bool has_found;
} Search;

Search search_within(const Search *s, Expr *variable);
// Takes over what a search within it has found.
void search_leave(Search *s, const Search *inner);
// Rewrites the reduction's term by a rule whose context is a Search.
Expr *search_term(Search *s, Expr *reduction, RewriteRule *rule);
// The variables that the value uses, with those of `last` at the end.
Layout layout_for(const Search *s, Expr *value, Plane last);
// Null unless an earlier step stores just this.
Expr *load_if_stored(Search *s, Expr *value, Layout layout);
// That, or else the load of what a step that is added to the search's stores.
Expr *load_ahead(Search *s, Expr *value, Layout layout);

// Whether each thread may as well run it.
bool is_short_loop(Graph *g, Expr *reduction);

#endif
