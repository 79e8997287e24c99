#include "passes/threads/order.h"

// Logarithms. These are the sizes that suit a large batch, at which a thread's loads still start together.
enum {
  VECTOR_TURN_BITS = 3, // of a thread, within a block
  TURN_BITS = 4,        // beyond a block, or without vectors
  COALESCED_BITS = 2,
  MOST_VECTOR_BITS = 11, // the largest cluster
  MOST_BITS = 7,         // which leaves a cluster room for runs of columns
  MOST_LOADED_BITS = 5,  // a crew has so many, however short the sum turns out to be
};
enum { USUAL_LENGTH = 256 };

bool has_float_sums(const Sweep *sweep) {
  LIST_EACH (reduction, sweep->reductions)
    if (!sweep->is_fold && reduction->reducer == REDUCE_SUM && !expr_integer_width(reduction)) return true;
  return false;
}

bool is_ordered(const Kernel *k, const Track *track) {
  return k->clauses.deterministic && track->has_float_sums;
}

Expr *own_inner_length(Graph *g, const Sweep *sweep) {
  Expr *length = range_length(g, sweep->track->variable);
  LIST_EACH (variable, sweep->outer)
    if (length->reads_memory || expr_depends_on(length, variable)) return index_constant(g, USUAL_LENGTH);
  return length;
}

// The innermost comes first.
static ExprList lengths_of(Graph *g, const Sweep *sweep) {
  ExprList lengths = {0};
  LIST_PUSH(graph_arena(g), lengths, own_inner_length(g, sweep));
  LIST_EACH (variable, sweep->outer) LIST_PUSH(graph_arena(g), lengths, range_length(g, variable));
  return lengths;
}

static bool are_bounded(Graph *g, ExprList lengths) {
  LIST_EACH (length, lengths)
    if (!known_bound(g, length)) return false;
  return true;
}

// It never falls as a length grows.
static LLVMValueRef bits_for_lengths(Scope *scope, ExprList lengths, unsigned vector) {
  Kernel *k = scope->k;
  LLVMValueRef terms = ir_i64(k, 1), turns = terms;
  LIST_EACH (length, lengths) {
    LLVMValueRef count = ir_max(k, scalar_value(scope, length), ir_i64(k, 0));
    terms = ir_mul(k, terms, count);
    turns = ir_mul(k, turns, vector && !at_length ? ir_pieces(k, count, vector) : count);
  }
  LLVMValueRef all = bits_for(k, turns), bits = ir_max(k, ir_plus(k, all, -TURN_BITS), ir_i32(k, 0));
  if (vector) {
    bits = ir_max(k, bits, ir_min(k, ir_plus(k, all, -VECTOR_TURN_BITS), ir_i32(k, CREW_BLOCK_BITS)));
    bits = ir_max(k, bits, ir_min(k, all, ir_i32(k, COALESCED_BITS)));
  }
  bits = ir_min(k, bits, ir_i32(k, (vector ? MOST_VECTOR_BITS : MOST_BITS) - CLUSTER_BITS + cluster_bits(k)));
  return ir_select(k, ir_less(k, ir_i64(k, MOST_SERIAL_TERMS), terms), bits, ir_i32(k, 0));
}

LLVMValueRef ordered_slice_bits(Scope *scope, const Sweep *sweep) {
  ExprList lengths = lengths_of(scope->graph, sweep);
  LLVMValueRef bits = bits_for_lengths(scope, lengths, sweep->track->vector);
  return are_bounded(scope->graph, lengths) ? bits
                                            : ir_min(scope->k, bits, ir_i32(scope->k, MOST_LOADED_BITS));
}

LLVMValueRef most_ordered_slice_bits(Scope *scope, const Sweep *sweep) {
  ExprList lengths = lengths_of(scope->graph, sweep);
  if (!are_bounded(scope->graph, lengths)) return ir_i32(scope->k, MOST_LOADED_BITS);
  LIST_EACH (length, lengths) lengths.items[at_length] = known_bound(scope->graph, length);
  return bits_for_lengths(scope, lengths, sweep->track->vector);
}
