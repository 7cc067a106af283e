#include <cmath>
#include <cstdint>
#include <numeric>
#include <set>
#include <string_view>
#include <vector>

#include "support/matchers.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::Le;

std::vector<double> ValuesOf(std::string_view tensor, uint64_t seed = 0) {
  Sample sample = ParseSamples(tensor)[0];
  sample.seed = seed;
  return StorageValues(sample, 0);
}

TEST(Values, DependOnTheSeedAlone) {
  EXPECT_EQ(ValuesOf("[20]", 1), ValuesOf("[20]", 1));
  EXPECT_NE(ValuesOf("[20]", 1), ValuesOf("[20]", 2));
}

TEST(Values, StayInTheirDomain) {
  EXPECT_THAT(ValuesOf("[600]{-1..2}"), Each(AllOf(Ge(-1), Le(2))));
  EXPECT_THAT(ValuesOf("uint8[99]"), Each(AllOf(Ge(0), Le(9))));
  EXPECT_THAT(ValuesOf("int64[99]{<5 step(2)}"), Each(AllOf(Ge(0), Le(4))));
  EXPECT_THAT(ValuesOf("int8[99]{positive}"), Each(Ge(1)));
  EXPECT_THAT(ValuesOf("bool[99]{nonzero}"), Each(1));
  EXPECT_THAT(ValuesOf("int32[99]{nonzero}"), Each(::testing::Ne(0)));
  EXPECT_THAT(ValuesOf("[12]{special}"), ::testing::Contains(::testing::IsNan()));
}

TEST(Values, AreUniqueOrSortedOnRequest) {
  EXPECT_THAT(ValuesOf("int64[4]{<4 unique sorted}"), ElementsAre(0, 1, 2, 3));
  const std::vector<double> values = ValuesOf("int32[60]{unique}");
  EXPECT_EQ(std::set<double>(values.begin(), values.end()).size(), 60);
}

TEST(Values, FollowTheLayout) {
  EXPECT_THAT(ValuesOf("[2,2]{order(1,0)}=(1,2,3,4)"), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(ValuesOf("complex64[2]=(1,2)"), ElementsAre(1, 0, 2, 0));
}

TEST(Values, RowsOfASimplexSumToOne) {
  const std::vector<double> values = ValuesOf("[2,5]{simplex}");
  EXPECT_NEAR(std::accumulate(values.begin(), values.begin() + 5, 0.0), 1, 1e-12);
}

TEST(Values, PositiveDefiniteMatricesAreSymmetricWithADominantDiagonal) {
  const std::vector<double> matrix = ValuesOf("[4,4]{spd}");
  for (size_t i = 0; i < 4; ++i) {
    double others = 0;
    for (size_t j = 0; j < 4; ++j) {
      EXPECT_EQ(matrix[i * 4 + j], matrix[j * 4 + i]);
      others += i == j ? 0 : std::abs(matrix[i * 4 + j]);
    }
    EXPECT_GT(matrix[i * 5], others);
  }
}

TEST(Values, AreRefusedForHugeTensors) {
  EXPECT_FAILS(ValuesOf("[1000000,1000000]"), kUnsupported, "elements");
}

}  // namespace
}  // namespace tensormeta::opinfo
