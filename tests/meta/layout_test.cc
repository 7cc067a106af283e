#include "tensormeta/meta/layout.h"

#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace {

TEST(Tensor, RefusesLayoutsThatCannotExist) {
  EXPECT_FAILS(Tensor({-2, 3}), kRuntime, "negative");
  EXPECT_FAILS(Tensor({int64_t{1} << 32, int64_t{1} << 32}), kRuntime, "overflows");
  EXPECT_FAILS(Tensor(Shape(kMaxRank + 1, 1)), kRuntime, "dimensions");
  EXPECT_FAILS(Strided({3}, {INT64_MAX}), kRuntime, "overflows");
  EXPECT_FAILS(Strided({3}, {1}, -1), kRuntime, "offset");
}

TEST(Layout, ElementwiseResultsFollowTheFirstOperandThatHasAnOrder) {
  const Tensor rows({2, 3});
  const Tensor columns = Strided({2, 3}, {1, 2});
  const Tensor bias({3});
  EXPECT_EQ(Text(ElementwiseStrides({2, 3}, {&columns, &rows})), "[1, 2]");
  EXPECT_EQ(Text(ElementwiseStrides({2, 3}, {&rows, &columns})), "[3, 1]");
  EXPECT_EQ(Text(ElementwiseStrides({2, 3}, {&bias, nullptr, &columns})), "[1, 2]");
}

TEST(Layout, PreservingClosesGapsAndKeepsTheOrder) {
  EXPECT_EQ(Text(PreservedStrides(Strided({4, 2, 3}, {1, 28, 12}))), "[1, 12, 4]");
}

TEST(Layout, ViewsSplitAndMergeRunsThatStepEvenly) {
  const Tensor a = Strided({2, 3, 4}, {4, 8, 1});
  EXPECT_EQ(Text(ViewStrides(a, {2, 3, 2, 2})), "[4, 8, 2, 1]");
  EXPECT_EQ(ViewStrides(a, {6, 4}), std::nullopt);
  const SymInt n = Dim("n");
  EXPECT_EQ(Text(ViewStrides(Strided({n, 3, 4}, {24, 8, 1}), {3 * n, 4})), "[8, 1]");
}

TEST(Layout, AmbiguousShapesAreNotChannelsLast) {
  EXPECT_EQ(SuggestedFormat(Strided({2, 3, 4, 5}, {60, 1, 15, 3})), MemoryFormat::kChannelsLast);
  EXPECT_EQ(SuggestedFormat(Tensor({2, 1, 1, 1})), MemoryFormat::kContiguous);
}

TEST(Layout, OverlapIsKnownOnlyForDenseTensors) {
  const Tensor base({8});
  EXPECT_EQ(OverlapOf(base.View({4}, {1}, 0), base.View({4}, {1}, 4)), Overlap::kNone);
  EXPECT_EQ(OverlapOf(base.View({4}, {1}, 0), base.View({4}, {1}, 2)), Overlap::kPartial);
  EXPECT_EQ(OverlapOf(base, base.Alias()), Overlap::kFull);
  EXPECT_EQ(OverlapOf(base, base.View({4}, {2}, 0)), Overlap::kUnknown);
}

}  // namespace
}  // namespace tensormeta
