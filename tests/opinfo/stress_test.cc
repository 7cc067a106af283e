#include "opinfo/internal/stress.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/matchers.h"

namespace tensormeta::opinfo {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Ge;
using ::testing::IsSupersetOf;
using ::testing::Le;
using ::testing::Not;

std::vector<double> ValuesOf(std::string_view call) {
  return StorageValues(ParseSamples(call)[0], 0);
}

std::set<std::string> VariantsOf(std::string_view name, DType dtype) {
  std::set<std::string> variants;
  for (const Sample& sample : StressSamples(MainForm(*FindOpInfo(name)), dtype)) {
    variants.insert(sample.variant);
  }
  return variants;
}

TEST(Spreads, StayInTheirDomain) {
  for (const char* spread : {"precise", "tied", "halfway", "shifted", "small", "huge", "wide"}) {
    EXPECT_THAT(ValuesOf(Text("[99]{0.25..2 ", spread, "}")), Each(AllOf(Ge(0.25), Le(2))));
    EXPECT_THAT(ValuesOf(Text("uint8[99]{nonzero ", spread, "}")), Each(AllOf(Ge(1), Le(255))));
  }
}

TEST(Spreads, ReachTheEndsOfTheDType) {
  EXPECT_THAT(ValuesOf("float16[9]{0.. wide}"), IsSupersetOf({65504.0, 0x1p-24}));
  const std::vector<int64_t> integers = StorageIntegers(ParseSamples("int64[40]{wide}")[0], 0);
  EXPECT_THAT(integers, IsSupersetOf(std::vector<int64_t>{INT64_MIN, INT64_MAX}));
  EXPECT_TRUE(std::ranges::any_of(
      integers, [](int64_t n) { return n > 1LL << 54 && n < INT64_MAX && n % 2 != 0; }));
}

TEST(Spreads, TieWithTheCallsNumbers) {
  EXPECT_THAT(ValuesOf("[99]{tied}, 0.3"), IsSupersetOf({0.3, -0.3, 0.0}));
}

TEST(Stress, GivesAnyValuesToElementwiseOpsAlone) {
  EXPECT_THAT(VariantsOf("exp", kFloat32), IsSupersetOf({"wide", "halfway", "special", "long"}));
  EXPECT_THAT(VariantsOf("mm", kFloat32),
              AllOf(IsSupersetOf({"huge", "large", "long"}), Not(Contains("wide"))));
}

TEST(Stress, AGiantSampleHasOnePeriodOfValues) {
  const int64_t elements = int64_t{1} << 31;
  const std::vector<Sample> giants = GiantSamples(MainForm(*FindOpInfo("add")), kInt8, elements);
  ASSERT_EQ(giants.size(), 1);
  EXPECT_GT(giants[0].tensors[0].numel(), elements);
  EXPECT_EQ(StorageValues(giants[0], 0).size(), 251);
}

}  // namespace
}  // namespace tensormeta::opinfo
