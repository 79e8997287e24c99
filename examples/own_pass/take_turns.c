// take-turns: a pass in a plugin of its own. The consumers start each step's products one after the other,
// as they do in attention, and not all at once. docs/passes.md shows how to build and run it.
// Needs:  started products, from tawa-pipeline-mma.
// Leaves: a turn round each of them, in kernels that had no turns.
#include <passes/tile/budget.h>
#include <passes/tile/ops.h>
#include <plugin/pass.h>

static bool take_turns(Kernel *k) {
  Values products = ops_in(k, OP_DOT_START);

  if (!products.count || consumer_count(k) == 1 || op_find(k, OP_TURN_TAKE)) return false;
  LIST_EACH (product, products) {
    ir_before(k, product);
    op_build(k, OP_TURN_TAKE, ir_void(k), NULL, 0);
    ir_after(k, product);
    op_build(k, OP_TURN_PASS, ir_void(k), NULL, 0);
  }
  kernel_remark(k, products.items[0], "%u consumers take turns at this product", consumer_count(k));
  return true;
}

__attribute__((constructor)) static void register_pass(void) {
  static const Pass pass = {"take-turns",
                            take_turns,
                            .leaves = "turns at the products",
                            .needs = "tawa-pipeline-mma",
                            .precedes = "tawa-weave tawa-allocate",
                            .is_optional = true};
  tawa_register_pass(&pass);
}
