// A number in a comment is that of the constraint in the header.
#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/prims/matmul.h"

namespace tensormeta::prims {
namespace {

TEST(GroupedMatmul, DividesTheDimensionThatTheRanksChoose) {
  const Tensor ends({2}, kInt32);
  EXPECT_EQ(Text(grouped_matmul(Tensor({6, 4}), Tensor({2, 4, 5}), ends)), "float32[6, 5]");
  EXPECT_EQ(Text(grouped_matmul(Tensor({2, 3, 4}), Tensor({4, 6}), ends)), "float32[3, 6]");
  EXPECT_EQ(Text(grouped_matmul(Tensor({3, 6}), Tensor({6, 5}), ends)), "float32[2, 3, 5]");
}

TEST(GroupedMatmul, ChecksItsOperands) {
  const Tensor a({6, 4});
  const Tensor b({2, 4, 5});
  const Tensor ends({2}, kInt32);
  EXPECT_FAILS(grouped_matmul(b, b, ends), kRuntime, "must be a matrix");                   // 1
  EXPECT_FAILS(grouped_matmul(Tensor({6, 4}, kFloat16), b, ends), kRuntime, "same dtype");  // 2
  EXPECT_FAILS(grouped_matmul(Tensor({6, 3}), b, ends), kRuntime, "inner sizes");           // 3
  EXPECT_FAILS(grouped_matmul(a, b, Tensor({2}, kInt64)), kRuntime, "int32 vector");        // 4
  EXPECT_FAILS(grouped_matmul(a, b, Tensor({3}, kInt32)), kRuntime, "an entry for each");   // 4
  EXPECT_FAILS(grouped_matmul(a, b, Tensor({2}, kInt32, kCuda)), kRuntime, "same device");  // 4
}

}  // namespace
}  // namespace tensormeta::prims
