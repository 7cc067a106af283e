#include "tensormeta/meta/scalar.h"

#include <cmath>
#include <cstdint>
#include <limits>

#include "support/matchers.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace {

constexpr int64_t kBig = (int64_t{1} << 53) + 1;

TEST(ScalarTest, ConstantsFollowPython) {
  EXPECT_EQ((Scalar(kBig) + Scalar(true)).integer(), kBig + 1);
  EXPECT_EQ(Text(Scalar(1) / Scalar(2)), "0.5");
  EXPECT_EQ(Text(Power(2, 62)), "4611686018427387904");
  EXPECT_EQ(Text(Power(2, -1)), "0.5");
  EXPECT_EQ(Text(Scalar::Complex(1, 2) * Scalar::Complex(0, -1)), "(2-1j)");
  EXPECT_EQ(Text(Scalar::Unsigned(std::numeric_limits<uint64_t>::max())), "18446744073709551615");
  EXPECT_TRUE(ToSymInt(-2.7).Is(-2) && FloorToInt(-2.7).Is(-3) && CeilToInt(2.1).Is(3));
  EXPECT_FALSE(Identical(Scalar(0.0), Scalar(-0.0)) || Identical(Scalar(1), Scalar(true)));
}

TEST(ScalarTest, IntsAndFloatsCompareExactly) {
  EXPECT_TRUE((Scalar(kBig) > Scalar(0x1p53)).is_true());
  EXPECT_TRUE((Scalar(std::numeric_limits<int64_t>::max()) < Scalar(0x1p63)).is_true());
  EXPECT_TRUE((Scalar(kBig) <= Scalar(std::nan(""))).is_false());
}

TEST(ScalarTest, BadConversionsAreErrors) {
  EXPECT_FAILS(ToSymInt(std::nan("")), kValue, "nan");
  EXPECT_FAILS(ToSymInt(1e30), kOverflow, "overflows");
  EXPECT_FAILS(Power(3, 100), kRuntime, "overflows");
  EXPECT_FAILS(Scalar::Complex(0, 1) < Scalar(1), kType, "ordered");
}

TEST(ScalarTest, ExactFloatsOfSizesBecomeIntegers) {
  const Scalar n = Dim("n");
  EXPECT_EQ(Text(FloorToInt(n * Scalar(2.0))), "2*n");
  EXPECT_EQ(Text(ToSymInt(n / Scalar(3))), "n // 3");
  EXPECT_EQ(Text(CeilToInt((n - Scalar(0.0)) / Scalar(2.0))), "(n + 1) // 2");
  EXPECT_EQ(Text(n * Scalar(0.5) > Scalar(2.2)), "n >= 5");
  EXPECT_TRUE((n < Scalar(3.4e38)).is_true());
}

TEST(ScalarTest, RoundedFloatsStayAsWritten) {
  const SymInt scaled = FloorToInt(Scalar(Dim("n")) * Scalar(0.7));
  EXPECT_EQ(Text(scaled), "math.floor(n * 0.7)");
  EXPECT_TRUE(Provable(scaled >= 0));
  EXPECT_EQ(Substitute(scaled, [](const Symbol&) { return Scalar(90); }).integer(), 62);
}

TEST(ScalarTest, RunTimeFloatsMayBeNan) {
  const Scalar x = NumberSymbol("x", NumberKind::kFloat);
  EXPECT_FALSE(Provable(x == x));
  EXPECT_EQ(Text(!(x < Scalar(1))), "not x < 1");
  EXPECT_EQ(Text(Power(-x, -0.5) - (x - Scalar(1))), "(-x)**-0.5 - (x - 1)");
}

TEST(ScalarTest, RunTimeBoolsCountAsInts) {
  const Scalar flag = NumberSymbol("flag", NumberKind::kBool);
  EXPECT_EQ(Text(flag + Scalar(1)), "int(flag) + 1");
  EXPECT_EQ(Text(flag == Scalar(0)), "not flag");
}

}  // namespace
}  // namespace tensormeta
