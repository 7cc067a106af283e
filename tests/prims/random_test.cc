// A number in a comment is that of the constraint in the header.
#include "tensormeta/prims/random.h"

#include "support/matchers.h"
#include "support/tensors.h"

namespace tensormeta::prims {
namespace {

TEST(RandomPrims, DrawContiguousFloats) {
  for (const DrawOp* prim : {&uniform, &normal}) {
    EXPECT_TRUE(prim->Has(kRandom));
    EXPECT_EQ(LayoutOf((*prim)({2, 3}, kBFloat16, kCpu)), "bfloat16[2, 3] by [3, 1] at 0");
    EXPECT_FAILS((*prim)({-1}, kFloat32, kCpu), kRuntime, "must not be negative");   // 1
    EXPECT_FAILS((*prim)({2}, kComplex64, kCpu), kNotImplemented, "not complex64");  // 2
  }
}

TEST(RandomPrims, DrawIntegersFromARangeThatIsNotEmpty) {
  EXPECT_EQ(LayoutOf(randint({4}, -2, 3, kCpu)), "int64[4] by [1] at 0");
  EXPECT_FAILS(randint({-4}, 0, 3, kCpu), kRuntime, "must not be negative");  // 1
  EXPECT_FAILS(randint({4}, 3, 3, kCpu), kRuntime, "must be below");          // 3
}

}  // namespace
}  // namespace tensormeta::prims
