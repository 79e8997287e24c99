// Counts a loop's trips from its exits, however they are spelt.
#include "passes/fuse/bounds.h"
#include "passes/raise/raiser.h"

typedef struct Counting {
  Raiser *r;
  Loop *loop;
  Expr *given;
  Expr *stays;   // as scouted
  Expr *needs;   // of each iteration up to the last, for the tests to mean what C's do
  bool may_wrap; // a test is of narrow arithmetic that is allowed to wrap
} Counting;

typedef struct Stepping {
  Raiser *r;
  const Loop *loop;
  Expr *iteration; // null for the first, where every phi has its initial value
} Stepping;

static Expr *stepping_rule(void *context, Expr *e) {
  const Stepping *s = context;
  Graph *g = s->r->g;
  if (!expr_depends_on(e, s->loop->scope.marker)) return e;
  if (e->kind != EXPR_CARRIED || e->operands[0] != s->loop->scope.marker) return NULL;
  Phi phi = s->loop->phis.items[e->number];
  if (!s->iteration) return phi.init.expr;
  if (!phi.step.index) return e;
  Expr *guard = s->loop->scope.guard;
  Expr *init = phi.step.is_signed_value ? index_of(s->r, phi.init.expr, true, guard, s->r->is_global)
                                        : residue_of(s->r, phi.init.expr, guard).index;
  if (e->type == s->r->index) init = phi.init.expr;
  Expr *value = index_add(g, init, index_mul(g, phi.step.index, s->iteration));
  return phi.step.is_signed_value ? expr_without_signed_wrap(g, LLVMTrunc, &value, e->type)
                                  : expr_unary(g, LLVMTrunc, value, e->type);
}

Expr *with_inductions(Raiser *r, const Loop *loop, Expr *e, Expr *iteration) {
  return expr_rewrite(r->g, e, stepping_rule, &(Stepping){r, loop, iteration});
}

// A load that only the loop's own tests guard is made in the first iteration, if it is made at all.
static Expr *first_load_rule(void *context, Expr *e) {
  const Counting *c = context;
  Raiser *r = c->r;
  Expr *marker = c->loop->scope.marker;
  if (e->kind != EXPR_LOAD || expr_depends_on(e->operands[LOAD_OFFSET], marker) ||
      expr_depends_on(expr_without_conjuncts(r->g, e->operands[LOAD_GUARD], c->stays), marker))
    return NULL;
  ExprList conjuncts = expr_conjuncts(r->g, with_inductions(r, c->loop, e->operands[LOAD_GUARD], NULL));
  Expr *guard = expr_bool(r->g, true);
  LIST_EACH (conjunct, conjuncts)
    guard = expr_and(r->g, guard, read_comparison(r, conjunct, expr_bool(r->g, true)));
  Expr *offset = index_of(r, e->operands[LOAD_OFFSET], true, guard, true);
  return expr_rebuild(r->g, e, (Expr *[]){e->operands[LOAD_ARRAY], offset, guard});
}

static Expr *with_first_loads(Counting *c, Expr *e) {
  return e->reads_memory ? expr_rewrite_upwards(c->r->g, e, first_load_rule, c) : e;
}

static bool is_unknown(const Counting *c, Expr *e) {
  return expr_depends_on(e, c->loop->scope.marker) || expr_depends_on(e, c->r->unknown);
}

static void find_steps(Counting *c) {
  Raiser *r = c->r;
  for (unsigned i = 0; i < c->loop->phis.count; i++) {
    Phi *phi = &c->loop->phis.items[i];
    if (expr_integer_width(phi->carried) < 8) continue;
    Residue step = residue_of(r, with_first_loads(c, phi->next), c->loop->scope.guard);
    step.index = index_sub(r->g, step.index, expr_unary(r->g, LLVMSExt, phi->carried, r->index));
    if (!is_unknown(c, step.index)) phi->step = step;
  }
}

static bool does_work(Raiser *r, const Loop *loop, LLVMBasicBlockRef block) {
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
    if (LLVMIsAStoreInst(at) || call_kind(at) == CALL_FILL || call_kind(at) == CALL_COPY) return true;
    LIST_EACH (phi, loop->phis)
      for (unsigned i = 0; i < LLVMCountIncoming(phi.instruction); i++)
        if (!phi.step.index && LLVMGetIncomingValue(phi.instruction, i) == at &&
            !(LLVMIsAPHINode(at) && block == cfg_loop_header(loop->scope.loop)))
          return true;
  }
  return cfg_loop_of(r->cfg, block) != loop->scope.loop;
}

// Those that only other such blocks lead to.
static void find_early_blocks(Raiser *r, Loop *loop) {
  Map after_work = {0};
  for (unsigned i = 0; i < cfg_block_count(r->cfg); i++) {
    LLVMBasicBlockRef block = cfg_block(r->cfg, i);
    if (!cfg_loop_contains(loop->scope.loop, block)) continue;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    if (!map_get(&after_work, block) && !does_work(r, loop, block))
      map_put(r->arena, &loop->early_blocks, block, block);
    else
      for (unsigned s = 0; s < LLVMGetNumSuccessors(branch); s++)
        map_put(r->arena, &after_work, LLVMGetSuccessor(branch, s), block);
  }
}

static Expr *read_test(Counting *c, Expr *test) {
  Raiser *r = c->r;
  Graph *g = r->g;
  Expr *guard = c->loop->scope.guard, *needs;
  if (expr_is_op(test, LLVMAnd) || expr_is_op(test, LLVMOr))
    return expr_binary(g, test->opcode, read_test(c, test->operands[0]), read_test(c, test->operands[1]));
  if (test->kind == EXPR_POSITIVE)
    return index_less(g, index_constant(g, 0), index_of(r, test->operands[0], true, guard, false));
  if (!expr_depends_on(test, c->loop->counter)) return read_comparison(r, test, guard);
  Expr *meaning = compare_as_indices(r, test, guard, &needs);
  if (!meaning) return test;
  // No array has 2^63 elements, so a loaded 64-bit bound is taken to be less.
  bool is_wide = expr_integer_width(test->operands[0]) > 32;
  c->may_wrap |= expr_depends_on(needs, c->loop->counter);
  ExprList parts = expr_conjuncts(g, needs);
  LIST_EACH (part, parts)
    if (!is_wide || !part->reads_memory || expr_depends_on(part, c->loop->counter))
      c->needs = expr_and(g, c->needs, part);
  return meaning;
}

// Where `when` holds, a test ends the loop after `count` iterations; elsewhere it never does.
typedef struct Limit {
  Expr *count, *when;
  bool falls; // else it is decided on entry
} Limit;

static Expr *count_down(Counting *c, Expr *start, Expr *step) {
  Raiser *r = c->r;
  Graph *g = r->g;
  Expr *zero = index_constant(g, 0), *rises = index_less(g, zero, step);
  Expr *count = index_exact_quotient(g, start, step);
  if (!count) count = index_div(g, index_offset(g, index_add(g, start, step), -1), step);
  const char *text = arena_printf(r->arena, "the loop's step, %s, must be positive", expr_text(g, step));
  if (!r->scope->is_scouting &&
      !require(r, c->given, expr_or(g, rises, index_at_most(g, start, zero)), ANY_LOOPS, text))
    return NULL;
  return expr_select(g, range_decide(g, c->given, rises), count, zero);
}

// The loop goes on while any of the test's parts holds. Those that fall end it, unless another has risen by
// then.
static bool find_limit(Counting *c, Expr *test, Limit *limit) {
  Graph *g = c->r->g;
  Expr *counter = c->loop->counter, *zero = index_constant(g, 0), *others = expr_bool(g, false),
       *count = NULL;
  ExprList parts = expr_disjuncts(g, test);
  LIST_EACH (part, parts) {
    Expr *slope = expr_depends_on(part, counter) ? NULL : zero;
    if (!slope && part->kind == EXPR_POSITIVE) slope = index_coefficient(g, part->operands[0], counter);
    if (!slope) return false;
    if (!is_negative_stride(g, slope)) {
      if (!c->r->scope->is_scouting && !require(c->r, c->given, index_at_most(g, zero, slope), ANY_LOOPS,
                                                "the loop must step towards its bound"))
        return false;
      others = expr_or(g, others, part);
      continue;
    }
    Expr *own = count_down(c, expr_at(g, part->operands[0], counter, zero), index_scale(g, slope, -1));
    if (!own) return false;
    count = count ? index_max(g, count, own) : own;
  }
  Expr *end = count ? count : zero;
  // By cases, since bounds on a maximum would lose sight of what its arm cancels.
  Expr *goes_on = expr_select(g, index_less(g, end, zero), expr_at(g, others, counter, zero),
                              expr_at(g, others, counter, end));
  *limit = (Limit){end, range_decide(g, c->given, expr_not(g, goes_on)), count};
  return true;
}

// A loop that only `i != n` ends must meet its bound. Signed arithmetic could not step past it.
static bool must_end(Counting *c, Limit limit) {
  return c->r->scope->is_scouting ||
         require(c->r, c->given, limit.when, ANY_LOOPS, "the loop must meet the bound that ends it") ||
         (!c->may_wrap && limit.when->reads_memory);
}

// How many iterations pass all these tests, and at most `bound` if that is given. Null if unknown.
static Expr *count_passes(Counting *c, Expr *tests, Expr *bound) {
  Graph *g = c->r->g;
  ExprList all = expr_conjuncts(g, tests);
  Limit *limits = ARENA_NEW(c->r->arena, Limit, all.count);
  LIST_EACH (test, all) {
    if (!find_limit(c, test, &limits[at_test])) return NULL;
    if (expr_is_true(limits[at_test].when))
      bound = bound ? index_min(g, bound, limits[at_test].count) : limits[at_test].count;
  }
  for (unsigned i = 0; i < all.count && !bound; i++)
    if (limits[i].falls && must_end(c, limits[i])) bound = limits[i].count;
  for (unsigned i = 0; i < all.count && bound; i++)
    if (!expr_is_true(limits[i].when))
      bound = expr_select(g, limits[i].when, index_min(g, bound, limits[i].count), bound);
  return bound;
}

// Simpler where the loop is entered. Its loads keep their guards, as they are evaluated regardless.
static Expr *simplify_count(Counting *c, Expr *count) {
  return range_simplify(c->r->g, count->reads_memory ? c->r->scope->facts : c->given, count);
}

static Expr *find_origin(Counting *c) {
  Raiser *r = c->r;
  LIST_EACH (phi, c->loop->phis) {
    int64_t step;
    if (phi.init.array || !phi.step.index || !expr_is_integer(phi.step.index, &step) || step != 1) continue;
    if (expr_replace(r->g, c->stays, phi.carried, phi.init.expr) == c->stays) continue;
    Expr *origin = index_of(r, phi.init.expr, phi.step.is_signed_value, c->loop->scope.guard, r->is_global);
    if (!expr_is_known_at_launch(origin)) return simplify_count(c, origin);
  }
  return index_constant(r->g, 0);
}

static bool refuse(Counting *c, LLVMBasicBlockRef exiting, const char *text) {
  if (!c->r->scope->is_scouting)
    kernel_error(c->r->k, exiting ? LLVMGetBasicBlockTerminator(exiting) : loop_source(c->loop), "%s", text);
  return false;
}

static const char unknown_count[] =
    "the number of this loop's trips is not known on entering it; count with a variable that steps evenly up "
    "to a fixed bound, and leave early only on a test of scalars and of arrays that the kernel does not "
    "write";

static bool follows_data(const Counting *c, Expr *test) {
  ExprList loads = expr_collect(c->r->g, test, EXPR_LOAD);
  LIST_EACH (load, loads)
    if (expr_depends_on(load, c->loop->counter)) return true;
  return is_unknown(c, test);
}

// `j / 64 < n` as `j < 64 * n`.
static Expr *with_plain_bounds(void *context, Expr *e) {
  const Counting *c = context;
  Graph *g = c->r->g;
  Expr *counter = c->loop->counter;
  Bound bound;
  if (e->kind != EXPR_POSITIVE) return expr_is_op(e, LLVMAnd) || expr_is_op(e, LLVMOr) ? NULL : e;
  if (index_coefficient(g, e->operands[0], counter) || !as_bound(g, e, counter, &bound)) return e;
  return bound.is_upper ? index_less(g, counter, bound.limit) : index_at_most(g, bound.limit, counter);
}

static bool is_linear(const Counting *c, Expr *test) {
  if (expr_is_op(test, LLVMAnd) || expr_is_op(test, LLVMOr))
    return is_linear(c, test->operands[0]) && is_linear(c, test->operands[1]);
  return !expr_depends_on(test, c->loop->counter) ||
         (test->kind == EXPR_POSITIVE && index_coefficient(c->r->g, test->operands[0], c->loop->counter));
}

// Leaves out the tests that no count can be read from, and marks the exits that have any as tests of data.
static void read_exits(Counting *c, Expr *const *scouted, bool *has_data) {
  Raiser *r = c->r;
  Loop *loop = c->loop;
  for (unsigned i = 0; i < loop->exits.count; i++) {
    ExprList tests =
        expr_conjuncts(r->g, with_inductions(r, loop, with_first_loads(c, scouted[i]), loop->counter));
    Expr *stays = expr_bool(r->g, true);
    LIST_EACH (test, tests) {
      Expr *meaning = follows_data(c, test) ? NULL : range_decide(r->g, c->given, read_test(c, test));
      if (meaning) meaning = expr_rewrite(r->g, meaning, with_plain_bounds, c);
      if (meaning && is_linear(c, meaning))
        stays = expr_and(r->g, stays, meaning);
      else
        has_data[i] = true;
    }
    LIST_PUSH(r->arena, loop->stays, range_decide(r->g, c->given, stays));
  }
}

static Expr *known_tests(const Counting *c, bool early_only) {
  Expr *all = expr_bool(c->r->g, true);
  LIST_EACH (stays, c->loop->stays)
    if (!early_only || map_get(&c->loop->early_blocks, c->loop->exits.items[at_stays].from))
      all = expr_and(c->r->g, all, stays);
  return all;
}

// Tests of data are followed as far as the others let the loop go.
static bool settle_tests_of_data(Counting *c, const bool *has_data) {
  LIST_EACH (exit, c->loop->exits) {
    if (!has_data[at_exit]) continue;
    Expr *passes = count_passes(c, known_tests(c, false), NULL);
    return (passes && follow_exits(c->r, c->loop, has_data, simplify_count(c, passes))) ||
           refuse(c, exit.from, unknown_count);
  }
  return true;
}

bool count_trips(Raiser *r, Loop *loop) {
  Graph *g = r->g;
  Expr *zero = index_constant(g, 0), *always = expr_bool(g, true);
  Counting c = {r, loop, expr_and(g, r->scope->facts, loop->scope.guard), .stays = always, .needs = always};
  Expr **scouted = ARENA_NEW(r->arena, Expr *, loop->exits.count);
  LIST_EACH (exit, loop->exits) {
    scouted[at_exit] = expr_not(g, expr_without_conjuncts(g, exit.guard, c.stays));
    c.stays = expr_and(g, c.stays, scouted[at_exit]);
  }
  find_steps(&c);
  find_early_blocks(r, loop);
  loop->counter = expr_fresh_variable(g, zero, NULL);
  bool *has_data = ARENA_NEW(r->arena, bool, loop->exits.count);
  read_exits(&c, scouted, has_data);
  if (!settle_tests_of_data(&c, has_data)) return false;
  Expr *all = known_tests(&c, false), *early = known_tests(&c, true);
  Expr *passes = count_passes(&c, all, NULL);
  Expr *last = passes ? simplify_count(&c, index_max(g, passes, zero)) : NULL;
  // An iteration that leaves late does work too.
  Expr *trips = !last || early == all ? passes : count_passes(&c, early, index_offset(g, last, 1));
  if (!trips) return refuse(&c, NULL, unknown_count);
  Expr *tested = expr_fresh_variable(g, zero, index_offset(g, last, 1));
  if (!r->scope->is_scouting &&
      !require(r, c.given, expr_at(g, c.needs, loop->counter, tested), ANY_LOOPS,
               "the loop's variable and bound must not wrap around, nor a 64-bit one reach 2^40"))
    return refuse(
        &c, NULL,
        "this loop's variable may wrap around before it reaches its bound; give both the type int or size_t");
  loop->no_wrap = c.may_wrap ? expr_or(g, expr_not(g, loop->scope.guard), c.needs) : expr_bool(g, true);
  loop->last = last;
  loop->trips = simplify_count(&c, trips);
  loop->origin = find_origin(&c);
  return true;
}
