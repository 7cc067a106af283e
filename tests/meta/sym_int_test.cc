#include "tensormeta/meta/sym_int.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <thread>
#include <vector>

#include "support/matchers.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace {

constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

int64_t At(SymInt value, int64_t every_symbol) {
  return Substitute(value, [=](const Symbol&) { return Scalar(every_symbol); }).integer();
}

class SymIntTest : public testing::Test {
 protected:
  const SymInt b = Dim("b");
  const SymInt s = Dim("s");
  const SymInt t = Dim("t");
  const SymInt i = Dim("i", {.min = std::nullopt});
};

TEST_F(SymIntTest, PolynomialsHaveOneForm) {
  EXPECT_EQ(((b + s) * (b - s)).word(), (b * b - s * s).word());
  EXPECT_TRUE((s + 1 - s).Is(1));
  EXPECT_EQ(Text(s * 2 * b + 1 - t), "2*b*s - t + 1");
  EXPECT_EQ(Text(10 - s * s), "10 - s**2");
}

TEST_F(SymIntTest, DivisionCancels) {
  EXPECT_TRUE(FloorDiv(b * s * 768, b * s).Is(768));
  EXPECT_TRUE(Mod(b * s, s).Is(0));
  EXPECT_EQ(Text(FloorDiv(b * (s + t) * 4, s + t)), "4*b");
  EXPECT_EQ(Text(FloorDiv(b * s * 6, b * 4)), "3*s // 2");
  EXPECT_EQ(Text(CeilDiv(b * s, s)), "b");
  EXPECT_EQ(Text(-FloorDiv(-s, 2)), Text(CeilDiv(s, 2)));
  EXPECT_EQ(Text(Mod(Mod(s, 8) + 4, 4)), "s % 4");
  EXPECT_EQ(Text(FloorDiv(s - 3, 2) + 1), "(s - 1) // 2");
  EXPECT_EQ(Text(-FloorDiv(s, 2)), "-(s // 2)");
}

TEST_F(SymIntTest, NestedDivisionsFold) {
  SymInt length = s;
  for (int layer = 0; layer < 50; ++layer) length = FloorDiv(length + 2 - 3, 2) + 1;
  EXPECT_EQ(Text(length), "(s + 1125899906842623) // 1125899906842624");
  EXPECT_EQ(At(length, (int64_t{1} << 50) + 1), 2);
  for (int layer = 0; layer < 50; ++layer) length = FloorDiv(length + 2 - 3, 2) + 1;
  EXPECT_TRUE(length.Is(1));
}

TEST_F(SymIntTest, ExtremaUseRanges) {
  EXPECT_EQ(Text(Min(s, s + 1)), "s");
  EXPECT_EQ(Text(Max(b * s, s)), "b*s");
  EXPECT_EQ(Text(Min(b * s, kMax)), "b*s");
  EXPECT_EQ(Text(Min(Min(s, 512), 128)), "min(s, 128)");
  EXPECT_EQ(Text(Min(s, t) + Max(s, t)), "s + t");
  const SymInt start = Dim("start", {.min = 0, .max = 6});
  EXPECT_TRUE((Min(start + 4, 10) - Min(start, 10)).Is(4));
}

TEST_F(SymIntTest, SlicesOfSlicesStayShort) {
  SymInt length = s;
  for (int step = 0; step < 100; ++step) length = length - Min(1, length);
  EXPECT_EQ(Text(length), "max(s - 100, 0)");
}

TEST_F(SymIntTest, PartsOfADivisionMerge) {
  EXPECT_EQ(Text(s + Mod(-s, 8)), "8*((s + 7) // 8)");
  EXPECT_EQ(Text(FloorDiv(s, t) * t + Mod(s, t)), "s");
  EXPECT_EQ(Text(FloorDiv(s, 2) + (s - FloorDiv(s, 2))), "s");
  SymInt rest = s;
  for (int step = 0; step < 20; ++step) rest -= FloorDiv(rest, 2);
  EXPECT_EQ(Text(rest), "(s + 1048575) // 1048576");
}

TEST_F(SymIntTest, SelectAvoidsBranches) {
  EXPECT_EQ(Text(Select(s < t, s, t)), "min(s, t)");
  EXPECT_EQ(Text(Select(s == 1, 1, s)), "s");
  EXPECT_EQ(Text(Select(i >= 0, i, i + 10)), "i + 10 if i < 0 else i");
  EXPECT_EQ(At(Select(i != 0, FloorDiv(7, i), -1), 0), -1);
}

TEST_F(SymIntTest, ProvesWhatShapeCodeAsks) {
  const SymInt wrapped = Select(i < 0, Max(i + s, 0), Min(i, s));
  for (const SymBool truth :
       {b * s >= s, s * s >= s, FloorDiv(s, 2) < s, FloorDiv(s, t) <= s, Mod(s, t) < t,
        FloorDiv(s, 4) * 4 + Mod(s, 4) == s, CeilDiv(s, 2) + FloorDiv(s, 2) == s,
        CeilDiv(s, t) * t >= s, b * Min(s, 512) <= b * s, (wrapped >= 0) & (wrapped <= s),
        Max(s - 1, 0) * 8 + Min(s, 1) * 8 == s * 8, (s <= t) | (s >= t), s * 2 != t * 2 + 1}) {
    EXPECT_TRUE(Provable(truth)) << Text(truth);
  }
  for (const SymBool open : {s > 1, s == t, s != t, b * s > s, Mod(s, 2) == 0}) {
    EXPECT_FALSE(Provable(open) || Provable(!open)) << Text(open);
  }
}

TEST_F(SymIntTest, ConditionsPrintPlainly) {
  EXPECT_EQ(Text(s * 2 > 9), "s >= 5");
  EXPECT_EQ(Text(b * s < b * t), "s < t");
  EXPECT_EQ(Text(Min(s, 512) == s), "s <= 512");
  EXPECT_EQ(Text(CeilDiv(s, 2) >= 3), "s >= 5");
  EXPECT_EQ(Text(!((s == 1) & (t > s))), "s != 1 or s >= t");
}

TEST_F(SymIntTest, OverflowAndZeroDivisorsAreErrors) {
  EXPECT_FAILS(SymInt(kMax) + 1, kRuntime, "overflow");
  EXPECT_FAILS(SymInt(kMin) * -1, kRuntime, "overflow");
  EXPECT_FAILS(FloorDiv(kMin, -1), kRuntime, "overflow");
  EXPECT_FAILS(s * kMax * 2, kRuntime, "overflow");
  EXPECT_FAILS(At(s * s, kMax), kRuntime, "overflow");
  EXPECT_FAILS(Mod(s, 0), kZeroDivision, "zero");
}

TEST_F(SymIntTest, IntegersThatLookLikeHandlesAreIntegers) {
  const int64_t awkward = kMin + (int64_t{1} << 48) + 8;
  const SymInt boxed = awkward;
  EXPECT_TRUE((boxed - kMin).Is((int64_t{1} << 48) + 8));
  EXPECT_TRUE(Provable(boxed < 0));
  EXPECT_EQ(GuardInt(boxed), awkward);
  EXPECT_EQ(At(boxed + s - 1, 1), awkward);
  EXPECT_EQ(Text(boxed), Text(awkward));
}

TEST_F(SymIntTest, GrowthIsCapped) {
  const auto repeat = [this](auto step) {
    SymInt value = s;
    for (int count = 0; count < 1000; ++count) value = step(value);
  };
  EXPECT_FAILS(repeat([&](SymInt x) { return Mod(x * 3 + t, 1000003) + FloorDiv(x, b); }),
               kUnsupported, "grown beyond");
  EXPECT_FAILS(repeat([&](SymInt x) { return Mod(i, x + 1); }), kUnsupported, "nested more than");
}

TEST_F(SymIntTest, SumTakesManySymbols) {
  std::vector<SymInt> lengths(2000);
  for (size_t k = 0; k < lengths.size(); ++k) lengths[k] = Dim(Text("n", k));
  EXPECT_EQ(At(Sum(lengths), 3), 6000);
  EXPECT_TRUE(Provable(Sum(lengths) > lengths[7]));
}

TEST_F(SymIntTest, TypicalValuesOrderStrides) {
  for (const SymInt size : {s, s - t, FloorDiv(s, 100000), Max(s - t, 0), Min(s, 512)}) {
    EXPECT_GT(Typical(size * b), Typical(b)) << Text(size);
  }
}

TEST_F(SymIntTest, DeclarationsAreChecked) {
  EXPECT_EQ(Dim("s").word(), s.word());
  EXPECT_NE(Dim("s", {.max = 8}).word(), s.word());
  EXPECT_FAILS(Dim("a b"), kValue, "identifier");
  EXPECT_FAILS(Dim("lambda"), kValue, "Python");
  EXPECT_FAILS(Dim("n", {.min = 3, .max = 2}), kValue, "must not exceed");
  EXPECT_FAILS(Dim("n", {.example = 0}), kValue, "below its min");
  EXPECT_FAILS(At(s, 0), kValue, "min=1");
}

TEST_F(SymIntTest, ThreadsShareExpressions) {
  std::vector<SymInt> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (SymInt& result : results) {
    threads.emplace_back([&] {
      for (int k = 1; k < 200; ++k) result = FloorDiv(b * s + k, k + 1) + Min(t, k);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const SymInt result : results) EXPECT_EQ(result.word(), results[0].word());
}

}  // namespace
}  // namespace tensormeta
