// tawa-tile: raises the kernel's loops to a formula, and builds the formula anew from tiles.
// Needs:  a function from tawa-prepare.
// Leaves: in its place, a function in the tile IR for each step of each variant; the plan's account of the
//         kernel.
#include "intrinsics/target.h"
#include "passes/deterministic/order.h"
#include "passes/fuse/fuse.h"
#include "passes/masks/masks.h"
#include "passes/masks/scout.h"
#include "passes/masks/staging.h"
#include "passes/plan/plan.h"
#include "passes/raise/raise.h"
#include "passes/schedule/buffers.h"
#include "passes/schedule/precompute.h"
#include "passes/schedule/renaming.h"
#include "passes/schedule/serial.h"
#include "passes/schedule/sharing.h"
#include "passes/schedule/sketch.h"
#include "passes/schedule/tiling.h"
#include "passes/schedule/updates.h"
#include "passes/schedule/values.h"
#include "passes/schedule/variant.h"
#include "passes/schedule/versions.h"
#include "passes/schedule/written.h"
#include "passes/split/small.h"
#include "passes/support/fp8.h"
#include "passes/threads/choices.h"
#include "passes/threads/threads.h"
#include "passes/tile/ops.h"

static Steps group_stores(Variant *variant, Formula *formula) {
  Kernel *k = variant->k;
  prepare_scatters(variant, formula);
  add_buffers(variant, formula);
  Steps steps = {0};
  bool in_place = false; // then the stores must keep their order
  LIST_EACH (store, formula->stores) in_place = in_place || store.is_in_place;
  LIST_EACH (store, formula->stores) {
    LIST_EACH (wider, formula->stores)
      if (!in_place && wider.phase == store.phase) widen_to_share(formula->graph, &store, &wider);
    unsigned i = 0;
    while (i < steps.count && (steps.items[i].stores.items[0].phase != store.phase ||
                               !same_variables(steps.items[i].variables, store.variables)))
      i++;
    if (i == steps.count) LIST_PUSH(k->arena, steps, (Step){.variables = store.variables});
    LIST_PUSH(k->arena, steps.items[i].stores, store);
  }
  Steps parted = {0};
  LIST_EACH (step, steps) {
    step = fuse_step(k, formula->graph, &step);
    add_parts_of_step(formula->graph, &step, &parted);
  }
  return parted;
}

static bool refuse_carried_arrays(Kernel *k, Graph *g, const Store *store) {
  Expr *parts[] = {store->value, store->guard, store->offset};
  for (unsigned i = 0; i < COUNT_OF(parts); i++) {
    ExprList states = expr_collect(g, parts[i], EXPR_STATE);
    LIST_EACH (state, states) {
      if (state->count == STATE_VARIABLES) continue;
      kernel_error(k, state->source ? state->source : store->source,
                   "a loop carries a whole array from step to step, and not as a sum, maximum or minimum; "
                   "compute each element in a loop of its own");
      return true;
    }
  }
  return false;
}

static const char *targets_with_fp8(Arena *arena) {
  const char *names = NULL;
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++)
    if (target->has_fp8) names = names ? arena_printf(arena, "%s, %s", names, target->name) : target->name;
  return names;
}

static bool refuse_missing_fp8(Kernel *k) {
  Values all = target_of(k)->has_fp8 ? (Values){0} : ir_instructions(k);
  LIST_EACH (call, all)
    if (!k->failed && LLVMIsACallInst(call) && fp8_is_conversion(LLVMGetCalledValue(call)))
      kernel_error(k, call, "%s has no instructions for 8-bit floats; these have: %s", target_of(k)->name,
                   targets_with_fp8(k->arena));
  return k->failed;
}

static void explain_loops(Kernel *k, const TileLoops *loops) {
  LIST_EACH (line, loops->story) kernel_remark(k, line.source, "%s", line.text);
  explain_rounding(k, loops->rounded);
  explain_narrowings(k, &loops->narrowed);
  if (loops->lagging)
    kernel_remark(k, loops->lagging->source,
                  "the sums that this maximum scales are repaired only when their terms could pass 2^8");
}

static const Tiling *tiling_for(Kernel *k, Graph *g, const Step *step, TmaUse use) {
  graph_renew_limits(g);
  if (step->order) return tiling_in_order(k, g, step, use);
  Tiling *tiling = ARENA_NEW(k->arena, Tiling, 1);
  return !step_is_in_place(step) && find_tiling(k, g, step, use, tiling) ? tiling : NULL;
}

static Variant tiled(const Variant *variant, TmaUse use) {
  Kernel *k = variant->k;
  Variant result = variant_without_steps(variant);
  LIST_EACH (step, variant->steps) {
    // Loops of tiles take long to fit, and most have nothing to stage.
    if (use != TMA_FOR_ALL || !step.tiling || !step.tiling->loops.all.count ||
        could_stage_loops(variant->graph, step.tiling))
      step.tiling = tiling_for(k, variant->graph, &step, use);
    LIST_PUSH(k->arena, result.steps, step);
  }
  return result;
}

static Variant tiled_without_tma(const Variant *variant) {
  Variant plain = without_riders(variant), result = tiled(&plain, TMA_FOR_NONE);
  // Woven loads by threads cannot run under a tile's stores, so a loop over tiles would only take registers.
  LIST_EACH (step, result.steps)
    if (step.tiling && !target_of(result.k)->has_setmaxnreg && !has_ragged_grid(result.graph, step.tiling))
      result.steps.items[at_step].tiling = with_defaults(result.k->arena, step.tiling, "persistent(0)");
  return result;
}

// Whether it differs from the variant in which TMA loads less.
static bool is_distinct(const Variant *variant, TmaUse use) {
  LIST_EACH (step, variant->steps)
    if (step.tiling && (use == TMA_FOR_ALL ? step.tiling->staged.count || step.tiling->minor_by_tma
                                           : step.tiling->factors_by_tma))
      return true;
  return false;
}

static void build_variant(const Variant *chosen, unsigned number) {
  Kernel *k = chosen->k;
  Variant split = with_ordered_pieces(chosen), masked = with_mask_launches(&split),
          variant = with_thread_launches(&masked);
  LIST_EACH (step, variant.steps) {
    if (!graph_renew_limits(variant.graph)) return;
    Scope scope = variant_open_step(&variant, number, at_step);
    if (step.scout) {
      build_scout(&scope, step.scout);
    } else if (step.tiling) {
      explain_loops(k, &step.tiling->loops);
      if (step.tiling->defaults)
        ir_set_text_attribute(k, scope.k->function, DEFAULTS_ATTRIBUTE, step.tiling->defaults);
      if (step.tiling->reads_once) ir_set_number_attribute(k, scope.k->function, READS_ONCE_ATTRIBUTE, 1);
      scope.serial_loops = ARENA_NEW(k->arena, ExprList, 1);
      build_tile_program(&scope, step.tiling);
      LIST_EACH (loop, *scope.serial_loops) explain_serial_product(k, variant.graph, loop);
      leave_sketch(scope.k, variant.graph, step.tiling);
    } else {
      build_thread_code(&scope, &step);
    }
    ops_remove_dead(scope.k);
  }
}

// A last resort is bound by its loads, so overlap would only take longer to compile.
static void forgo_overlap(Variant *variant) {
  LIST_EACH (step, variant->steps)
    if (step.tiling && target_of(variant->k)->has_wgmma)
      variant->steps.items[at_step].tiling = with_defaults(variant->k->arena, step.tiling, "overlap(0)");
}

// The runtime takes the first that suits: the usual tiles, those for small outputs, and last the one that
// needs no alignment. Returns the number of the next variant.
static unsigned build_variants(const Variant *whole, unsigned number, bool if_unaligned) {
  Variant usual[TMA_FOR_NONE] = {[TMA_FOR_FACTORS] = tiled(whole, TMA_FOR_FACTORS)};
  usual[TMA_FOR_ALL] = tiled(&usual[TMA_FOR_FACTORS], TMA_FOR_ALL);
  SmallVariants small = find_small_variants(&usual[TMA_FOR_FACTORS], &usual[TMA_FOR_ALL]);
  copy_matrices_by_words(&usual[TMA_FOR_FACTORS], &usual[TMA_FOR_ALL]);
  TmaUse end = small.stage_matrices ? TMA_FOR_FACTORS : TMA_FOR_NONE;
  for (TmaUse use = TMA_FOR_ALL; use < end && !expr_is_true(small.any_is_wanted); use++) {
    variant_require(&usual[use], expr_not(whole->graph, small.any_is_wanted), "the output is not small");
    if (is_distinct(&usual[use], use)) build_variant(&usual[use], number++);
  }
  LIST_EACH (offer, small.all) {
    kernel_remark(whole->k, NULL, "variant %u %s", number, offer.summary);
    build_variant(&offer.variant, number++);
  }
  if (small.stage_matrices) build_variant(&usual[TMA_FOR_FACTORS], number++);
  if (!if_unaligned || (expr_is_true(small.any_is_wanted) &&
                        !is_distinct(&small.all.items[small.all.count - 1].variant, TMA_FOR_FACTORS)))
    return number;
  Variant unaligned = tiled_without_tma(whole);
  if (small.all.count && is_distinct(&usual[TMA_FOR_FACTORS], TMA_FOR_FACTORS)) forgo_overlap(&unaligned);
  build_variant(&unaligned, number);
  return number + 1;
}

static unsigned build_versions(const Variant *whole, unsigned number) {
  Versions versions = find_versions(whole);
  LIST_EACH (version, versions) {
    if (version.if_aligned) {
      if (whole->k->clauses.deterministic) version.variant = with_orders(&version.variant);
      number = build_variants(&version.variant, number, version.if_unaligned);
      continue;
    }
    Variant unaligned = tiled_without_tma(&version.variant);
    build_variant(&unaligned, number++);
  }
  if (graph_is_exhausted(whole->graph) && !whole->k->failed)
    kernel_error(whole->k, NULL,
                 "the kernel's formula is too large to schedule; split it into several kernels");
  return number;
}

// They come first, so the general ones take whatever they leave. Returns how many there are.
static unsigned build_variants_for_values(Kernel *k) {
  Combinations combinations = value_combinations(k);
  unsigned number = 0;
  LIST_EACH (fixed, combinations) {
    Formula *formula = k->failed ? NULL : raise_kernel_with(k, fixed);
    if (!formula) break;
    suggest_values(k, formula);
    Variant whole = variant_for_values(k, formula, fixed);
    whole.steps = group_stores(&whole, formula);
    if (k->failed) break;
    kernel_remark(k, NULL, "the variants from %u are for %s", number, values_text(k, fixed));
    number = build_versions(&whole, number);
  }
  return number;
}

bool tile(Kernel *k) {
  if (op_find(k, OP_GRID) || op_find(k, OP_LAUNCH) ||
      LLVMGetFunctionCallConv(k->function) == LLVMPTXKernelCallConv)
    return false;
  Formula *formula = refuse_missing_fp8(k) ? NULL : raise_kernel(k);
  if (!formula) return false;
  LIST_EACH (store, formula->stores)
    if (refuse_carried_arrays(k, formula->graph, &store)) return false;
  adopt_loop_pragmas(k);
  resolve_indexed_choices(formula);
  refuse_values_of_batches(k, formula);
  plan_describe(k, formula);
  if (k->failed) return false;

  Variant whole = {.k = k, .graph = formula->graph};
  whole.steps = group_stores(&whole, formula);
  if (!k->clauses.values.count) suggest_values(k, formula);
  unsigned first = build_variants_for_values(k);
  if (k->failed) return false;
  if (first) kernel_remark(k, NULL, "the variants from %u are for any other values", first);
  build_versions(&whole, first);
  limit_launches(k);
  forget_scratch(k);
  LLVMSetCurrentDebugLocation2(k->builder, NULL);
  LLVMDeleteFunction(k->function);
  k->function = NULL;
  return true;
}
