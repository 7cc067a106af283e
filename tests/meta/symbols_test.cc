#include "tensormeta/meta/symbols.h"

#include <cmath>
#include <optional>

#include "support/matchers.h"
#include "support/test_scope.h"

namespace tensormeta {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class SymbolScopeTest : public testing::Test {
 protected:
  TestScope scope;
  const SymInt b = Dim("b");
  const SymInt s = Dim("s");
  const SymInt t = Dim("t");
  const SymInt rows = Dim("rows", {.example = 8});
};

TEST_F(SymbolScopeTest, LearnsEqualities) {
  ASSERT_TRUE(Require(t <= 512) && Require(s == t) && Require(t * b == s * b));
  EXPECT_THAT(scope.assertions, ElementsAre("t <= 512", "s == t"));
  EXPECT_TRUE(Provable(s <= 512));
  EXPECT_TRUE(FloorDiv(b * s * 4, b * t).Is(4));
  EXPECT_EQ(Text(Simplify(s + t)), "2*s");
  EXPECT_FALSE(Require(s > t));
}

TEST_F(SymbolScopeTest, LearnsBounds) {
  ASSERT_TRUE(Require(s <= t) && Require(t <= b) && Require(s != 1));
  EXPECT_TRUE(Provable(s * s <= b * t));
  EXPECT_TRUE(Provable(b >= 2));
  EXPECT_EQ(Text(Min(s, b)), "s");
  ASSERT_TRUE(Require(s >= t));
  EXPECT_TRUE(Simplify(s - t).Is(0));
}

TEST_F(SymbolScopeTest, LearnsDivisibility) {
  ASSERT_TRUE(Require(Mod(s, 8) == 0) && Require(b * FloorDiv(t, 3) * 3 == b * t));
  EXPECT_TRUE(Mod(b * s, 4).Is(0));
  EXPECT_TRUE(Mod(t + 1, 3).Is(1));
  EXPECT_TRUE(Provable(s >= 8));
  EXPECT_EQ(Text(CeilDiv(s, 8)), "s // 8");
  EXPECT_EQ(Text(Simplify(FloorDiv(s, 8) * 16)), "2*s");
  EXPECT_TRUE(FloorDiv(b * s * 4, b * FloorDiv(s, 8)).Is(32));
}

TEST_F(SymbolScopeTest, FactsBelongToOneScope) {
  ASSERT_TRUE(Require(s <= 4));
  EXPECT_EQ(Text(Min(s, 4)), "s");
  const TestScope inner;
  EXPECT_EQ(Text(Min(s, 4)), "min(s, 4)");
}

TEST_F(SymbolScopeTest, GuardsFollowTheExampleAndAreFew) {
  int steps = 0;
  while (Guard(rows > steps)) ++steps;
  EXPECT_EQ(GuardInt(rows * 2), 16);
  EXPECT_THAT(scope.Guards(), ElementsAre("rows >= 8", "rows <= 8"));
  EXPECT_EQ(scope->guards()[0].site, &scope.site);
}

TEST_F(SymbolScopeTest, ARequirementThatFailsOnTheExampleIsGuarded) {
  EXPECT_FALSE(Require(Mod(rows, 3) == 0));
  EXPECT_THAT(scope.Guards(), ElementsAre("rows % 3 != 0"));
  EXPECT_THAT(scope.assertions, IsEmpty());
}

TEST_F(SymbolScopeTest, AnOpenBranchSaysWhatWouldSettleIt) {
  EXPECT_FAILS(Guard(s > 4), kUndecidable, Text("Dim(", Quoted("s"), ", example=...)"));
  EXPECT_FAILS(Guard(s > 4), kUndecidable, ", min=5) or Dim(");
  EXPECT_FAILS(GuardInt(s), kUndecidable, "the value of s");
  const Scoped outside(context.symbols, nullptr);
  EXPECT_FAILS(Require(s == t), kUndecidable, "outside a trace");
  EXPECT_FAILS(Guard(rows > 4), kUndecidable, "outside a trace");
}

TEST_F(SymbolScopeTest, OnlyABranchComputesData) {
  const SymInt count = scope->NewInt(0, s * b);
  EXPECT_TRUE(Provable((count >= 0) & (count <= b * s)));
  EXPECT_TRUE(Require(count != 5));
  EXPECT_EQ(Example(count), std::nullopt);
  EXPECT_EQ(scope.computed, 0);
  EXPECT_FAILS(Guard(count > 0), kDataDependent, "u0 depends on a tensor's values");
  scope.data["u0"] = 3;
  EXPECT_TRUE(Guard(count > 0));
  EXPECT_FALSE(Guard(count > 7));
  EXPECT_EQ(scope.computed, 2);
}

TEST_F(SymbolScopeTest, InputsNeverComeToDependOnData) {
  const SymInt count = scope->NewInt(0, std::nullopt);
  ASSERT_TRUE(Require(rows == count * 2));
  EXPECT_EQ(Text(Simplify(rows)), "rows");
}

TEST_F(SymbolScopeTest, FloatsAreGuardedExactly) {
  scope.data = {{"u0", std::nan("")}, {"u1", 0.5}};
  EXPECT_TRUE(std::isnan(GuardScalar(scope->NewNumber(NumberKind::kFloat)).real()));
  const Scalar half = scope->NewNumber(NumberKind::kFloat);
  EXPECT_TRUE(GuardScalar(half).Is(0.5) && GuardScalar(half).Is(0.5));
  EXPECT_THAT(scope.Guards(), ElementsAre("u0 != u0", "u1 == 0.5"));
}

TEST_F(SymbolScopeTest, RollbackKeepsOnlyGuards) {
  const size_t mark = scope->Mark();
  ASSERT_TRUE(Require(s == t) && Guard(rows > 4));
  scope->NewInt(0, s);
  EXPECT_TRUE(scope->Rollback(mark));
  EXPECT_FALSE(Provable(s == t));
  EXPECT_TRUE(Provable(rows > 4));
  const SymInt count = scope->NewInt(0, std::nullopt);
  scope.data["u0"] = 1;
  ASSERT_TRUE(Guard(count == 1));
  EXPECT_FALSE(scope->Rollback(mark));
}

TEST_F(SymbolScopeTest, OneNameIsOneSymbol) {
  scope->Declare(s * Dim("u0"));
  EXPECT_FAILS(scope->Declare(Dim("s", {.max = 8})), kValue, "one name is one symbol");
  EXPECT_EQ(Text(scope->NewInt(0, 1)), "u1");
}

}  // namespace
}  // namespace tensormeta
