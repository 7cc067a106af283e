// The prims that sort, search and scan. A number in a comment is that of the constraint in the
// header.
#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/prims/reductions.h"
#include "tensormeta/prims/sorting.h"

namespace tensormeta::prims {
namespace {

TEST(Sort, GivesContiguousValuesAndPositions) {
  const Tensor a = Strided({2, 3}, {1, 2}, 1);
  const auto [values, positions] = sort(a, 1, true);
  EXPECT_EQ(LayoutOf(values), "float32[2, 3] by [3, 1] at 0");
  EXPECT_EQ(LayoutOf(positions), "int64[2, 3] by [3, 1] at 0");
  EXPECT_FAILS(sort(Tensor({2}, kComplex64), 0, false), kNotImplemented, "not complex64");  // 1
  EXPECT_FAILS(sort(a, -1, false), kIndex, "at least 0");                                   // 2
}

TEST(TopK, ShortensOneDimension) {
  const Tensor a({2, 5});
  const auto [values, positions] = topk(a, 3, 1, true, true);
  EXPECT_EQ(Text(values), "float32[2, 3]");
  EXPECT_EQ(Text(positions), "int64[2, 3]");
  EXPECT_EQ(Text(std::get<0>(topk(a, 0, 0, true, true))), "float32[0, 5]");
  EXPECT_FAILS(topk(Tensor({2}, kBool), 1, 0, true, true), kNotImplemented, "not bool");  // 2
  EXPECT_FAILS(topk(a, 1, 2, true, true), kIndex, "below the rank");                      // 2
  EXPECT_FAILS(topk(a, 6, 1, true, true), kRuntime, "from 0 to 5");                       // 3
  EXPECT_FAILS(topk(a, -1, 1, true, true), kRuntime, "from 0 to 5");                      // 3
}

TEST(SearchSorted, GivesAPositionForEachValue) {
  const Tensor values({2, 3});
  EXPECT_EQ(Text(searchsorted(Tensor({5}), values, false)), "int64[2, 3]");
  EXPECT_EQ(Text(searchsorted(Tensor({2, 5}), values, true)), "int64[2, 3]");
  EXPECT_FAILS(searchsorted(Tensor({5}, kInt64), values, false), kRuntime, "same dtype");  // 2
  EXPECT_FAILS(searchsorted(Tensor({5}, kFloat32, kCuda), values, false), kRuntime,
               "same device");                                                       // 2
  EXPECT_FAILS(searchsorted(Tensor({3, 5}), values, false), kRuntime, "last size");  // 3
  EXPECT_FAILS(searchsorted(Tensor(Shape()), values, false), kRuntime, "a vector");  // 3
}

TEST(Scans, KeepTheShapeAndTheDType) {
  const Tensor a({2, 0}, kInt8);
  for (const AlongDimOp* scan : {&cumprod, &cummax, &cummin}) {
    EXPECT_EQ(Text((*scan)(a, 1)), "int8[2, 0]") << scan->name();
    EXPECT_FAILS((*scan)(a, 2), kIndex, "below the rank");  // 1
  }
  EXPECT_FAILS(cummax(Tensor({2}, kComplex64), 0), kNotImplemented, "not complex64");  // 2
  EXPECT_FAILS(cumprod(Tensor({2}, kBool), 0), kNotImplemented, "not bool");           // 2
}

}  // namespace
}  // namespace tensormeta::prims
