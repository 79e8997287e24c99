extern "C" {
#include "passes/fuse/repair.h"
#include "passes/fuse/bounds.h"
}

#include <gtest/gtest.h>

#include <cmath>
#include <string>

namespace {

// Wraps a node so that terms can be written as arithmetic.
struct Real {
  Graph *g;
  Expr *e;
  operator Expr *() const { return e; }
  Real operator+(Real b) const { return {g, expr_binary(g, LLVMFAdd, e, b)}; }
  Real operator-(Real b) const { return {g, expr_binary(g, LLVMFSub, e, b)}; }
  Real operator*(Real b) const { return {g, expr_binary(g, LLVMFMul, e, b)}; }
  Real operator/(Real b) const { return {g, expr_binary(g, LLVMFDiv, e, b)}; }
};

class RepairTest : public testing::Test {
protected:
  ~RepairTest() override {
    arena_destroy(arena);
    LLVMContextDispose(context);
  }

  LLVMValueRef declare_kernel() {
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    LLVMTypeRef types[] = {pointer, pointer, real, real, real};
    return LLVMAddFunction(module, "kernel",
                           LLVMFunctionType(LLVMVoidTypeInContext(context), types, 5, false));
  }

  Real argument(unsigned position, const std::string &name) {
    LLVMSetValueName2(LLVMGetParam(kernel, position), name.data(), name.size());
    return {g, expr_argument(g, LLVMGetParam(kernel, position))};
  }

  Real element(Expr *array) {
    return {g, expr_load(g, real, array, index_scale(g, j, 4), expr_bool(g, true))};
  }
  Real c(double value) { return {g, expr_constant(g, LLVMConstReal(real, value))}; }
  Real call(const std::string &name, Real a) {
    return {g, expr_intrinsic(g, ("llvm." + name).c_str(), a, nullptr)};
  }
  Real where(Real kept, double fill) {
    return {g, expr_select(g, index_less(g, j, index_constant(g, 7)), kept, c(fill))};
  }

  // What is done to a partial result when r becomes R.
  std::string repair(Reducer reducer, Real term) {
    Repair found;
    if (!derive_repair(g, expr_reduce(g, reducer, j, term), r, &found)) return "none";
    return (found.is_shift ? "+ " : "* ") + std::string(expr_story(g, repair_amount(g, found, r, R)));
  }

  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("test", context);
  LLVMTypeRef real = LLVMFloatTypeInContext(context);
  Arena *arena = arena_create();
  Graph *g = graph_create(arena, module);
  LLVMValueRef kernel = declare_kernel();
  Expr *j = expr_fresh_variable(g, index_constant(g, 0), index_constant(g, 100));
  Real x = element(argument(0, "x")), w = element(argument(1, "w"));
  Real r = argument(2, "r"), R = argument(3, "R"), scale = argument(4, "scale");
};

TEST_F(RepairTest, ExponentialsOfADifference) {
  EXPECT_EQ(repair(REDUCE_SUM, call("exp", x - r) * w), "* exp(r - R)");
  EXPECT_EQ(repair(REDUCE_SUM, call("exp2", (x - r) * scale + c(8))), "* exp2(scale * (r - R))");
  EXPECT_EQ(repair(REDUCE_SUM, call("exp", x - r) * call("exp", x - r)), "* exp((r - R) * 2)");
  EXPECT_EQ(repair(REDUCE_SUM, w / call("exp", (r - x) / c(4))), "* exp((r - R) * 0.25)");
  EXPECT_EQ(repair(REDUCE_SUM, call("sqrt", call("exp", x - r))), "* exp((r - R) * 0.5)");
}

TEST_F(RepairTest, ASumScaledByAMaximumOfAbsoluteValues) {
  EXPECT_EQ(repair(REDUCE_SUM, x / r * w), "* r / R");
  EXPECT_EQ(repair(REDUCE_SUM, x * (c(127) / r) + w / r), "* r / R");
}

TEST_F(RepairTest, ASumOfSquaresUnderARunningScale) {
  EXPECT_EQ(repair(REDUCE_SUM, (x / r) * (x / r)), "* (r / R) * (r / R)");
  EXPECT_EQ(repair(REDUCE_SUM, x * x / (r * r)), "* (r / R) * (r / R)");
}

TEST_F(RepairTest, AQuotientBoundsOnlyAVariableThatCannotBeNegative) {
  Expr *two = index_constant(g, 2), *end = index_constant(g, 9);
  for (Expr *first : {index_constant(g, 0), static_cast<Expr *>(nullptr)}) {
    Expr *variable = expr_fresh_variable(g, first, first ? end : nullptr);
    Bound bound;
    EXPECT_EQ(as_bound(g, index_less(g, index_div(g, variable, two), two), variable, &bound),
              first != nullptr);
  }
}

TEST_F(RepairTest, MustDistributeOverTheReducer) {
  EXPECT_EQ(repair(REDUCE_MAX, x - r), "+ r - R");
  EXPECT_EQ(repair(REDUCE_SUM, x - r), "none");
  EXPECT_EQ(repair(REDUCE_MIN, call("exp", x - r)), "* exp(r - R)");
  // A factor that may be negative would turn a maximum into a minimum.
  EXPECT_EQ(repair(REDUCE_MAX, x / r), "none");
}

TEST_F(RepairTest, AMaskedTermMustBeOneThatTheRepairKeeps) {
  EXPECT_EQ(repair(REDUCE_SUM, where(x / r, 0)), "* r / R");
  EXPECT_EQ(repair(REDUCE_SUM, where(x / r, 1)), "none");
  EXPECT_EQ(repair(REDUCE_MAX, where(x - r, -INFINITY)), "+ r - R");
  EXPECT_EQ(repair(REDUCE_MAX, where(x - r, 0)), "none");
}

TEST_F(RepairTest, TermsThatChangeUnalikeHaveNone) {
  EXPECT_EQ(repair(REDUCE_SUM, (x - r) * (x - r)), "none");
  EXPECT_EQ(repair(REDUCE_SUM, call("exp", x - r) * (x - r)), "none");
  EXPECT_EQ(repair(REDUCE_SUM, call("exp", (x - r) * w)), "none");
  EXPECT_EQ(repair(REDUCE_SUM, call("rint", x / r)), "none");
  EXPECT_EQ(repair(REDUCE_SUM, x / r + w), "none");
}

} // namespace
