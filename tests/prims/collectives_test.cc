// The OpInfos hold an error input for each constraint.
#include "tensormeta/prims/collectives.h"

#include "support/matchers.h"
#include "support/tensors.h"

namespace tensormeta::prims {
namespace {

TEST(CollectivePrims, GiveContiguousResultsOfThisRanksSize) {
  const Tensor a = Tensor::Strided({6, 2}, {1, 6}, kFloat32, kCpu);
  EXPECT_EQ(LayoutOf(all_reduce(a, "max", {4, 0, 2}, 1)), "float32[6, 2] by [2, 1] at 0");
  EXPECT_EQ(LayoutOf(broadcast_from(a, 2, {4, 0, 2}, 1)), "float32[6, 2] by [2, 1] at 0");
  EXPECT_EQ(LayoutOf(all_gather(a, {4, 0, 2}, 1)), "float32[18, 2] by [2, 1] at 0");
  EXPECT_EQ(LayoutOf(reduce_scatter(a, "sum", {4, 0, 2}, 1)), "float32[2, 2] by [2, 1] at 0");
  EXPECT_EQ(LayoutOf(all_to_all(a, {0, 2, 1}, {3, 2, 1}, {4, 0, 2}, 1)),
            "float32[3, 2] by [2, 1] at 0");
  EXPECT_EQ(LayoutOf(receive({3}, kInt64, kCpu, 0, 0, {4, 0, 2}, 1)), "int64[3] by [1] at 0");
}

TEST(CollectivePrims, RejectAnEmptyGroup) {
  EXPECT_FAILS(barrier({}, 0), kValue, "outside the group");
}

}  // namespace
}  // namespace tensormeta::prims
