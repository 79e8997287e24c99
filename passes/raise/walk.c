// Walks the control flow in order. A branch becomes guards and selects. A loop is walked twice: once to count
// its trips, and once, with its variable known, for its work.
#include "passes/raise/scatter.h"

// One iteration of a loop, or the whole kernel, with each inner loop as a single step.
typedef struct Region {
  Loop *loop; // null for the kernel
  Map guards; // of the blocks that were reached
  Map incoming;
  Edges exits;
  Value *nexts; // what the latch hands to the header's phis
} Region;

static void walk_loop(Raiser *r, Region *outer, CfgLoop *cfg_loop, Edge entry);

static Instructions phis_of(Raiser *r, LLVMBasicBlockRef block) {
  Instructions phis = {0};
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); LLVMIsAPHINode(at); at = LLVMGetNextInstruction(at))
    LIST_PUSH(r->arena, phis, at);
  return phis;
}

static Expr *given_in_scope(Raiser *r, Expr *guard) {
  return expr_and(r->g, expr_and(r->g, r->scope->facts, r->scope->guard), guard);
}

static void add_edge(Raiser *r, Region *region, Edge edge) {
  CfgLoop *loop = r->scope->loop;
  if (expr_is_zero(edge.guard)) return;
  if (loop && edge.to == cfg_loop_header(loop)) {
    region->nexts = edge.values;
  } else if (loop && !cfg_loop_contains(loop, edge.to)) {
    LIST_PUSH(r->arena, region->exits, edge);
  } else {
    Edges *edges = map_get(&region->incoming, edge.to);
    if (!edges) map_put(r->arena, &region->incoming, edge.to, edges = ARENA_NEW(r->arena, Edges, 1));
    LIST_PUSH(r->arena, *edges, edge);
  }
}

static Value *values_along(Raiser *r, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  Instructions phis = phis_of(r, to);
  Value *values = ARENA_NEW(r->arena, Value, phis.count);
  LIST_EACH (phi, phis) {
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from) i++;
    values[at_phi] = value_of(r, LLVMGetIncomingValue(phi, i));
  }
  return values;
}

static Expr *condition_to(Raiser *r, LLVMValueRef branch, LLVMBasicBlockRef to, Expr *guard) {
  Graph *g = r->g;
  Expr *tested = value_of(r, LLVMGetOperand(branch, 0)).expr;
  bool is_default = LLVMGetSuccessor(branch, 0) == to;
  Expr *taken = expr_bool(g, is_default);
  for (unsigned i = 1; i < LLVMGetNumSuccessors(branch); i++) {
    if ((LLVMGetSuccessor(branch, i) == to) == is_default) continue;
    Expr *matches = expr_compare(g, LLVMIntEQ, tested, value_of(r, LLVMGetSwitchCaseValue(branch, i)).expr);
    if (!r->scope->is_scouting) matches = read_comparison(r, matches, guard);
    taken = is_default ? expr_and(g, taken, expr_not(g, matches)) : expr_or(g, taken, matches);
  }
  return taken;
}

// An early exit is not taken in an iteration that does work; nor is the way to `__builtin_unreachable`.
static bool is_never_taken(Raiser *r, const Region *region, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  if (LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(to))) return true;
  return region->loop && !r->scope->is_scouting && map_get(&region->loop->early_blocks, from) &&
         !cfg_loop_contains(r->scope->loop, to);
}

static void follow_branch(Raiser *r, Region *region, LLVMBasicBlockRef block, Expr *guard) {
  Graph *g = r->g;
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  raiser_set_source(r, branch);
  Blocks targets = {0};
  Map seen = {0};
  for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
    LLVMBasicBlockRef to = LLVMGetSuccessor(branch, i);
    if (!map_get(&seen, to) && !is_never_taken(r, region, block, to)) LIST_PUSH(r->arena, targets, to);
    map_put(r->arena, &seen, to, to);
  }
  LIST_EACH (to, targets) {
    Expr *condition = expr_bool(g, true);
    if (targets.count > 1 && LLVMIsASwitchInst(branch)) {
      condition = condition_to(r, branch, to, expr_and(g, r->scope->guard, guard));
    } else if (targets.count > 1) {
      condition = value_of(r, LLVMGetCondition(branch)).expr;
      if (to != LLVMGetSuccessor(branch, 0)) condition = expr_not(g, condition);
    }
    if (!r->scope->is_scouting) condition = range_decide(g, given_in_scope(r, guard), condition);
    add_edge(r, region, (Edge){block, to, expr_and(g, guard, condition), values_along(r, block, to)});
  }
}

// Where paths meet, the guard is mostly that of the block where they parted.
static Expr *join_guards(Raiser *r, Region *region, LLVMBasicBlockRef block, Edges edges) {
  Expr *guard = expr_bool(r->g, false), *above = NULL;
  LIST_EACH (edge, edges) guard = expr_or(r->g, guard, edge.guard);
  if (edges.count == 1) return guard;
  while (!above) above = map_get(&region->guards, block = cfg_dominator(r->cfg, block));
  return range_proves(r->g, given_in_scope(r, above), guard) ? above : guard;
}

static Edge join_edges(Raiser *r, Region *region, LLVMBasicBlockRef block, Edges edges) {
  unsigned count = phis_of(r, block).count;
  Edge joined = {.to = block,
                 .guard = join_guards(r, region, block, edges),
                 .values = ARENA_NEW(r->arena, Value, count)};
  for (unsigned i = edges.count; i-- > 0;) {
    Edge edge = edges.items[i];
    Expr *condition = expr_without_conjuncts(r->g, edge.guard, joined.guard);
    for (unsigned p = 0; p < count; p++)
      joined.values[p] = i + 1 == edges.count ? edge.values[p]
                                              : select_values(r, condition, edge.values[p], joined.values[p]);
  }
  return joined;
}

static void walk_block(Raiser *r, Region *region, Edge entry) {
  Expr *guard = expr_and(r->g, r->scope->guard, entry.guard);
  LLVMValueRef at = LLVMGetFirstInstruction(entry.to);
  for (unsigned i = 0; LLVMIsAPHINode(at); at = LLVMGetNextInstruction(at))
    define_value(r, at, entry.values[i++]);
  for (; !LLVMIsATerminatorInst(at) && !r->k->failed; at = LLVMGetNextInstruction(at))
    evaluate_instruction(r, at, guard);
  if (!r->k->failed) follow_branch(r, region, entry.to, entry.guard);
}

static Region walk_region(Raiser *r, Loop *loop, LLVMBasicBlockRef first, Value *values) {
  Region region = {.loop = loop};
  Edge entry = {.to = first, .guard = expr_bool(r->g, true), .values = values};
  map_put(r->arena, &region.guards, first, entry.guard);
  walk_block(r, &region, entry);
  for (unsigned i = 0; i < cfg_block_count(r->cfg) && !r->k->failed; i++) {
    LLVMBasicBlockRef block = cfg_block(r->cfg, i);
    Edges *edges = map_get(&region.incoming, block);
    if (!edges) continue;
    raiser_set_source(r, LLVMGetBasicBlockTerminator(block));
    entry = join_edges(r, &region, block, *edges);
    map_put(r->arena, &region.guards, block, entry.guard);
    if (!raiser_may_go_on(r, entry.guard)) break;
    CfgLoop *inner = cfg_loop_of(r->cfg, block);
    if (inner == r->scope->loop)
      walk_block(r, &region, entry);
    else
      walk_loop(r, &region, inner, entry);
  }
  return region;
}

// One iteration, in which the phis that step evenly have their values if `iteration` is given.
static Edges walk_iteration(Raiser *r, Loop *loop, Expr *iteration) {
  Value *values = ARENA_NEW(r->arena, Value, loop->phis.count);
  LIST_EACH (phi, loop->phis)
    values[at_phi] =
        (Value){phi.init.array, iteration ? with_inductions(r, loop, phi.carried, iteration) : phi.carried};
  Region region = walk_region(r, loop, cfg_loop_header(loop->scope.loop), values);
  LIST_EACH (phi, loop->phis) {
    Value next = region.nexts ? region.nexts[at_phi] : values[at_phi];
    loop->phis.items[at_phi].next = next.expr;
    if (next.array != phi.init.array && !r->k->failed)
      kernel_error(r->k, loop_source(loop),
                   "a pointer moves from one array to another in this loop; keep each pointer within one "
                   "array, or call the kernel once for each pass");
  }
  return region.exits;
}

static Expr *unknown_after(Raiser *r, const Loop *loop, Expr *e) {
  if (!expr_depends_on(e, loop->scope.marker)) return e;
  return failure(r, e->type, r->scope->facts, loop_source(loop),
                 "a result of this loop is computed in the test of another; compute it in the body");
}

static Expr *exit_value(Raiser *r, Loop *loop, Summary *summary, Expr *scouted, Expr *walked) {
  if (walked) return in_last_iteration(summary, walked, loop->scope.variable->hi);
  if (loop->last) scouted = with_inductions(r, loop, scouted, loop->last);
  return summary ? after_loop(summary, scouted) : unknown_after(r, loop, scouted);
}

static Value *exit_values(Raiser *r, Loop *loop, Summary *summary, Edge exit, Edges walked) {
  Value *late = NULL;
  LIST_EACH (edge, walked)
    if (edge.from == exit.from && edge.to == exit.to) late = edge.values;
  unsigned count = phis_of(r, exit.to).count;
  Value *values = ARENA_NEW(r->arena, Value, count);
  for (unsigned i = 0; i < count; i++) {
    values[i].expr = exit_value(r, loop, summary, exit.values[i].expr, late ? late[i].expr : NULL);
    if (exit.values[i].array)
      values[i].array = exit_value(r, loop, summary, exit.values[i].array, late ? late[i].array : NULL);
  }
  return values;
}

static void leave_loop(Raiser *r, Region *outer, Loop *loop, Summary *summary, Edges walked, Expr *guard) {
  Graph *g = r->g;
  LIST_EACH (exit, loop->exits) {
    Expr *stays = expr_bool(g, false);
    if (at_exit + 1 < loop->exits.count)
      stays = loop->last ? expr_at(g, loop->stays.items[at_exit], loop->counter, loop->last)
                         : unknown_after(r, loop, expr_not(g, exit.guard));
    stays = range_decide(g, given_in_scope(r, guard), stays);
    Expr *taken = expr_and(g, guard, expr_not(g, stays));
    if (!expr_is_zero(taken))
      add_edge(r, outer, (Edge){exit.from, exit.to, taken, exit_values(r, loop, summary, exit, walked)});
    guard = expr_and(g, guard, stays);
  }
}

LLVMValueRef loop_source(const Loop *loop) {
  return LLVMGetBasicBlockTerminator(loop->exits.count ? loop->exits.items[0].from
                                                       : cfg_loop_latch(loop->scope.loop));
}

// Walks the loop for its work, again if that shows an array which it may only update.
static Summary *walk_body(Raiser *r, Loop *loop, Expr *iteration, Edges *exits) {
  Scope *scope = &loop->scope;
  unsigned conditions = r->formula->conditions.count;
  forget_running_elements(r, scope->loop);
  r->scope = scope;
  *exits = walk_iteration(r, loop, iteration);
  r->scope = scope->parent;
  forget_running_elements(r, scope->loop);
  Summary *summary = r->k->failed ? NULL : summarise_loop(r, loop);
  if (!summary || !summary->needs_another_walk) return summary;
  r->formula->conditions.count = conditions;
  scope->writes.count = scope->loads.count = scope->read_back.count = 0;
  scope->inherited = (Map){0};
  return walk_body(r, loop, iteration, exits);
}

static void walk_loop(Raiser *r, Region *outer, CfgLoop *cfg_loop, Edge entry) {
  Graph *g = r->g;
  Scope *parent = r->scope;
  Loop loop = {.scope = {parent, cfg_loop, .marker = expr_fresh_variable(g, NULL, NULL),
                         .facts = parent->facts, .guard = expr_and(g, parent->guard, entry.guard),
                         .is_scouting = true}};
  Instructions phis = phis_of(r, entry.to);
  LIST_EACH (phi, phis) {
    Value init = entry.values[at_phi];
    LIST_PUSH(
        r->arena, loop.phis,
        (Phi){phi, init, .carried = expr_carried(g, init.expr->type, loop.scope.marker, at_phi, NULL, 0)});
  }
  r->scope = &loop.scope;
  loop.exits = walk_iteration(r, &loop, NULL);
  r->scope = parent;
  raiser_set_source(r, loop_source(&loop));
  if (r->k->failed || (!count_trips(r, &loop) && !parent->is_scouting)) return;

  Edges walked = {0};
  Summary *summary = NULL;
  if (!parent->is_scouting) {
    Expr *variable = expr_fresh_variable(g, loop.origin, index_add(g, loop.origin, loop.trips));
    loop.scope.variable = variable;
    LIST_EACH (phi, loop.phis)
      if (phi.step.index == index_constant(g, 1))
        expr_set_name(variable, source_name(r->arena, phi.instruction));
    Expr *iteration = index_sub(g, variable, loop.origin);
    loop.scope.facts = expr_and(g, expr_and(g, parent->facts, range_facts(g, &variable, 1)),
                                expr_at(g, loop.no_wrap, loop.counter, iteration));
    loop.scope.is_scouting = false;
    // Anything could be proved of a loop that never runs.
    if (range_proves(g, given_in_scope(r, entry.guard), index_at_most(g, loop.trips, index_constant(g, 0)))) {
      for (unsigned i = 0; i < loop.phis.count; i++) loop.phis.items[i].next = loop.phis.items[i].carried;
      summary = summarise_loop(r, &loop);
    } else {
      summary = walk_body(r, &loop, iteration, &walked);
    }
    if (!summary) return;
  }
  raiser_set_source(r, loop_source(&loop));
  if (raiser_may_go_on(r, NULL)) leave_loop(r, outer, &loop, summary, walked, entry.guard);
  if (summary)
    LIST_EACH (write, summary->writes)
      if (!r->k->failed) write_memory(r, parent, write);
}

void walk_kernel(Raiser *r) {
  walk_region(r, NULL, LLVMGetEntryBasicBlock(r->k->function), ARENA_NEW(r->arena, Value, 0));
}
