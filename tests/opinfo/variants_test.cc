#include "tensormeta/opinfo/variants.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/matchers.h"

namespace tensormeta::opinfo {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;

Sample One(std::string_view text) { return ParseSamples(text)[0]; }

std::set<std::string> Calls(const std::vector<Sample>& samples) {
  std::set<std::string> calls;
  for (const Sample& sample : samples) calls.insert(Text(sample));
  return calls;
}

TEST(Variants, CoverLayoutsSizesDTypesAndNumbers) {
  std::set<std::string> names;
  for (const Sample& variant : Variants(One("[2,3,4,5], [2,3,4,5]"))) names.insert(variant.variant);
  EXPECT_THAT(names, IsSupersetOf({"permuted", "stepped", "offset", "expanded", "channels-last",
                                   "empty", "size-1", "0-d", "mixed", "number-0", "number-1"}));
}

TEST(Variants, LeaveFixedAndSharedLayoutsAlone) {
  for (const Sample& variant : Variants(One("[4,5]{fixed}, [6], @1[2]"))) {
    for (const TensorSpec& spec : variant.tensors) EXPECT_TRUE(spec.layout.is_plain());
  }
}

TEST(Resized, ChangesEqualSizesAndTheIndicesIntoThem) {
  EXPECT_EQ(Text(*Resized(One("[5,3], [5], int64[4]{<5}"), {{5, 2}})),
            "float32[2,3], float32[2], int64[4]{<2}");
}

TEST(Resized, RefusesWhereValuesWouldBecomeInvalid) {
  EXPECT_FALSE(Resized(One("[5], int64[4]{<5}"), {{5, 0}}));
  EXPECT_FALSE(Resized(One("[5], int64[4]{<5 unique}"), {{5, 3}}));
  EXPECT_FALSE(Resized(One("[4,5], int64[3]{<20}"), {{5, 1}}));
  EXPECT_FALSE(Resized(One("[5], int64[4]{0..4}"), {{5, 1}}));
  EXPECT_FALSE(Resized(One("[5], list(0, 4)"), {{5, 1}}));
}

TEST(OutVariants, FollowTheResults) {
  const Value results = std::tuple(Tensor({2}), Tensor({2}, kInt64));
  EXPECT_THAT(Calls(OutVariants(One("[2]"), results)),
              IsSupersetOf({"float32[2], out=(float32[2], int64[2])",
                            "float32[2], out=(float32[0], int64[0])"}));
}

TEST(NearMisses, ChangeOneThing) {
  EXPECT_THAT(Calls(NearMisses(One("[2,3], (1), 'mean'"))),
              IsSupersetOf({"float32[2,4], (1), 'mean'", "float32[3], (1), 'mean'",
                            "int64[2,3], (1), 'mean'", "float32[2,3], (11), 'mean'",
                            "float32[2,3], (1, 1), 'mean'", "float32[2,3], (1), 'bogus'"}));
}

TEST(RandomCall, IsSeeded) {
  const Sample sample = One("[3,4,5], 1");
  std::vector<Sample> calls;
  calls.reserve(20);
  for (int seed = 0; seed < 20; ++seed) calls.push_back(RandomCall(sample, seed));
  EXPECT_GT(Calls(calls).size(), 15);
  EXPECT_THAT(Calls(calls), Contains(Text(RandomCall(sample, 7))));
}

TEST(Simplifications, ComeToAnEnd) {
  Sample sample = One("[3,4,5]{order(2,0,1) step(2) offset(7) grad}, keepdim=True");
  for (int step = 0; step < 50 && !Simplifications(sample).empty(); ++step) {
    sample = Simplifications(sample).back();
  }
  EXPECT_EQ(Text(sample), "float32[]");
}

}  // namespace
}  // namespace tensormeta::opinfo
