#include "passes/schedule/serial.h"

#include "passes/support/inspect.h"
#include "passes/tile/types.h"

// Whether `e` varies with something that the load's address does not.
static bool varies_beyond(Expr *e, Expr *load) {
  for (unsigned i = 0; i < e->free.count; i++)
    if (!expr_depends_on(load->operands[LOAD_OFFSET], e->free.items[i])) return true;
  return false;
}

static bool find_factors(Graph *g, Expr *sum, Expr *factors[2]) {
  if (sum->kind != EXPR_REDUCE || sum->reducer != REDUCE_SUM) return false;
  ExprList loads = expr_collect(g, sum->operands[REDUCE_TERM], EXPR_LOAD), found = {0};
  LIST_EACH (load, loads) {
    if ((!type_is_factor(load->type) && expr_integer_width(load) != 8) ||
        !expr_depends_on(load->operands[LOAD_OFFSET], sum->operands[LOOP_VARIABLE]))
      continue;
    LIST_EACH (other, found) {
      factors[0] = other, factors[1] = load;
      if (other->type == load->type && varies_beyond(load->operands[LOAD_OFFSET], other) &&
          varies_beyond(other->operands[LOAD_OFFSET], load))
        return true;
    }
    LIST_PUSH(graph_arena(g), found, load);
  }
  return false;
}

bool is_serial_product(Graph *g, Expr *sum) { return find_factors(g, sum, (Expr *[2]){0}); }

void explain_serial_product(Kernel *k, Graph *g, Expr *sum) {
  Expr *factors[2];
  if (!find_factors(g, sum, factors)) return;
  const char *advice =
      "they need each term to be one factor times the other, over the same range for a whole tile, and in no "
      "loop that differs from element to element";
  for (unsigned i = 0; i < 2; i++)
    if (varies_beyond(factors[i]->operands[LOAD_GUARD], factors[i]))
      advice = arena_printf(
          k->arena,
          "'%s' is read under a condition that varies with the other factor's rows; guard each load "
          "by its own indices, and select among the sums",
          ir_name(factors[i]->operands[LOAD_ARRAY]->value));
  kernel_missed(k, sum->source, "this sum is a serial loop for each element, off the tensor cores: %s",
                advice);
}
