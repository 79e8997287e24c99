extern "C" {
#include "passes/formula/formula.h"
}

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace {

// Wraps a node so that indices can be written as arithmetic.
struct Index {
  Graph *g;
  Expr *e;
  operator Expr *() const { return e; }
  Index operator+(Index b) const { return {g, index_add(g, e, b)}; }
  Index operator-(Index b) const { return {g, index_sub(g, e, b)}; }
  Index operator*(Index b) const { return {g, index_mul(g, e, b)}; }
  Index operator/(Index b) const { return {g, index_div(g, e, b)}; }
  Index operator%(Index b) const { return {g, index_rem(g, e, b)}; }
  Expr *operator<(Index b) const { return index_less(g, e, b); }
  Expr *operator<=(Index b) const { return index_at_most(g, e, b); }
};

class FormulaTest : public testing::Test {
protected:
  ~FormulaTest() override {
    arena_destroy(arena);
    LLVMContextDispose(context);
  }

  LLVMValueRef declare_kernel() {
    LLVMTypeRef i64 = LLVMInt64TypeInContext(context);
    LLVMTypeRef types[] = {i64, i64, LLVMPointerTypeInContext(context, 0)};
    return LLVMAddFunction(module, "kernel",
                           LLVMFunctionType(LLVMVoidTypeInContext(context), types, 3, false));
  }

  Index argument(unsigned position, const std::string &name) {
    LLVMSetValueName2(LLVMGetParam(kernel, position), name.data(), name.size());
    return {g, expr_argument(g, LLVMGetParam(kernel, position))};
  }

  Index c(int64_t value) { return {g, index_constant(g, value)}; }
  Index below(Index hi) { return {g, expr_fresh_variable(g, c(0), hi)}; }
  Expr *element(Index at) { return expr_load(g, LLVMFloatTypeInContext(context), A, at * c(4), always); }
  Expr *sum(Index variable, Expr *term) { return expr_reduce(g, REDUCE_SUM, variable, term); }
  bool proves(Expr *claim) { return range_proves(g, always, claim); }

  int64_t value_at(Expr *e, std::vector<Expr *> variables, const std::vector<int64_t> &point) {
    for (size_t i = 0; i < point.size(); i++) e = expr_at(g, e, variables[i], c(point[i]));
    int64_t value = 0;
    EXPECT_TRUE(expr_is_integer(e, &value)) << expr_text(g, e);
    return value;
  }

  Index random_index(std::mt19937 &random, Index i, Index j, unsigned depth) {
    if (!depth) return std::vector<Index>{i, j, c(static_cast<int64_t>(random() % 9) - 4)}[random() % 3];
    Index a = random_index(random, i, j, depth - 1), b = random_index(random, i, j, random() % depth);
    Index divisor = c(static_cast<int64_t>(random() % 3) + 2);
    return std::vector<Index>{a + b,
                              a - b,
                              a * b,
                              a / divisor,
                              a % divisor,
                              {g, index_min(g, a, b)},
                              {g, index_max(g, a, b)}}[random() % 7];
  }

  Arena *arena = arena_create();
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("test", context);
  Graph *g = graph_create(arena, module);
  LLVMValueRef kernel = declare_kernel();
  Index M = argument(0, "M"), N = argument(1, "N"), A = argument(2, "A");
  Expr *always = expr_bool(g, true);
};

TEST_F(FormulaTest, EqualPolynomialsAreOneNode) {
  EXPECT_EQ(((M + N) * (M - N)).e, (M * M - N * N).e);
  EXPECT_EQ(((M + c(1)) * N - N * M).e, N.e);
  EXPECT_STREQ(expr_text(g, (N - c(1)) * (M + c(2))), "M*N + 2*N - M - 2");
}

TEST_F(FormulaTest, CoefficientsExistOnlyWhereLinear) {
  Index i = below(M);
  EXPECT_EQ(index_coefficient(g, i * N + i + M, i), (N + c(1)).e);
  EXPECT_EQ(index_coefficient(g, M, i), c(0).e);
  EXPECT_EQ(index_coefficient(g, i * i, i), nullptr);
  EXPECT_EQ(index_coefficient(g, i + i / c(2), i), nullptr);
}

TEST_F(FormulaTest, DividesPolynomialsExactlyOrNotAtAll) {
  EXPECT_EQ(index_exact_quotient(g, M * M - N * N, M + N), (M - N).e);
  EXPECT_EQ(index_exact_quotient(g, M * c(4) + c(2), c(4)), nullptr);
  EXPECT_EQ(index_exact_quotient(g, M, c(0)), nullptr);
}

TEST_F(FormulaTest, ComparisonsHaveOneForm) {
  EXPECT_EQ(M * c(2) < N * c(2) + c(1), M <= N);
  EXPECT_EQ(expr_not(g, M < N), N <= M);
  EXPECT_EQ(expr_select(g, M < N, M, N), index_min(g, N, M));
  Expr *outer = c(0) < M;
  EXPECT_EQ(expr_or(g, expr_and(g, outer, M < N), expr_and(g, outer, N <= M)), outer);
}

TEST_F(FormulaTest, SumsAreNamedCanonically) {
  Index j = below(N), k = below(N);
  EXPECT_EQ(sum(j, element(j)), sum(k, element(k)));
  EXPECT_STREQ(expr_text(g, sum(j, sum(k, element(j * N + k)))),
               "sum(k1 in [0, N), sum(k0 in [0, N), A[k1*N + k0]))");
}

TEST_F(FormulaTest, SubstitutionCapturesNothing) {
  Index i = below(M), k = below(N);
  Expr *row = sum(k, element(i * N + k));
  Index bound = {g, row->operands[LOOP_VARIABLE]};
  Expr *moved = expr_at(g, row, i, bound);
  EXPECT_TRUE(expr_depends_on(moved, bound));
  EXPECT_EQ(expr_at(g, moved, bound, i), row);
}

TEST_F(FormulaTest, SubstitutionReachesBounds) {
  Index i = below(M), j = below(i + c(1));
  EXPECT_STREQ(expr_text(g, expr_at(g, sum(j, element(j)), i, N)), "sum(k0 in [0, N + 1), A[k0])");
}

TEST_F(FormulaTest, ProvesBoundsOnFlatIndices) {
  Index i = below(M), j = below(N), flat = below(M * N);
  EXPECT_TRUE(proves(i * N + j < M * N));
  EXPECT_FALSE(proves(i * N + j + c(1) < M * N));
  EXPECT_FALSE(proves(i * M + j < M * N));
  EXPECT_TRUE(range_proves(g, c(0) < N, flat / N < M));
  EXPECT_FALSE(proves(flat / N < M)); // both sizes may be negative
}

TEST_F(FormulaTest, SimplifiesByRanges) {
  Index i = below(M), x = below(c(32));
  EXPECT_EQ(range_simplify(g, always, (i * c(32) + x) / c(32)), i.e);
  EXPECT_EQ(range_simplify(g, always, index_min(g, i + c(1), M)), (i + c(1)).e);
  EXPECT_EQ(range_simplify(g, always, index_min(g, i + c(2), M)), index_min(g, i + c(2), M));
}

// No proof and no bound may fail at any point, and the prover must not get by on proving nothing.
TEST_F(FormulaTest, ProofsAndBoundsHoldAtEveryPoint) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same cases in every run
  Index i = {g, expr_fresh_variable(g, c(-3), c(4))}, j = {g, expr_fresh_variable(g, i, c(5))};
  unsigned proved = 0;
  for (int trial = 0; trial < 300; trial++) {
    Index a = random_index(random, i, j, 3), b = random_index(random, i, j, 2);
    bool claimed = proves(a <= b);
    proved += claimed;
    Expr *lowest = range_lowest(g, a, j, i, c(5)), *highest = range_highest(g, a, j, i, c(5));
    Expr *simpler = range_simplify(g, always, a);
    for (int64_t x = -3; x < 4; x++)
      for (int64_t y = x; y < 5; y++) {
        auto at = [&](Expr *e) { return value_at(e, {i, j}, {x, y}); };
        ASSERT_TRUE(!claimed || at(a) <= at(b)) << expr_text(g, a <= b);
        ASSERT_TRUE(at(lowest) <= at(a) && at(a) <= at(highest)) << expr_text(g, a);
        ASSERT_EQ(at(simpler), at(a)) << expr_text(g, a);
      }
  }
  EXPECT_GT(proved, 30U);
  EXPECT_FALSE(graph_is_exhausted(g));
}

} // namespace
