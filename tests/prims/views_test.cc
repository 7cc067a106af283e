// A number in a comment is that of the constraint in the prim's header.
#include "tensormeta/prims/views.h"

#include "support/matchers.h"
#include "support/tensors.h"

namespace tensormeta::prims {
namespace {

TEST(BroadcastInDim, RepeatsWithAStrideOfZero) {
  const Tensor a = Strided({4, 1}, {2, 1}, 3);
  EXPECT_EQ(LayoutOf(broadcast_in_dim(a, {4, 3, 5}, {0, 2})), "float32[4, 3, 5] by [2, 0, 0] at 3");
  EXPECT_FAILS(broadcast_in_dim(a, {4, 3}, {0}), kRuntime, "an entry for each");   // 1
  EXPECT_FAILS(broadcast_in_dim(a, {3, 4}, {1, 0}), kRuntime, "must increase");    // 1
  EXPECT_FAILS(broadcast_in_dim(a, {5, 3}, {0, 1}), kRuntime, "cannot become 5");  // 2
  EXPECT_FAILS(broadcast_in_dim(a, {-2, 4, 1}, {1, 2}), kRuntime, "negative");     // 3
}

TEST(Reshape, ViewsOrRefuses) {
  const Tensor a = Strided({4, 6}, {12, 2}, 1);
  EXPECT_EQ(LayoutOf(reshape(a, {8, 3})), "float32[8, 3] by [6, 2] at 1");
  EXPECT_TRUE(reshape(a, {24}).SharesStorage(a));
  EXPECT_FAILS(reshape(a, {-1}), kRuntime, "negative");                       // 1
  EXPECT_FAILS(reshape(a, {25}), kRuntime, "24 elements");                    // 2
  EXPECT_FAILS(reshape(Strided({4, 6}, {1, 4}), {24}), kRuntime, "no view");  // 3
}

TEST(Squeeze, DropsSizesOfOne) {
  const Tensor a({1, 4, 1});
  EXPECT_EQ(LayoutOf(squeeze(a, {0, 2})), "float32[4] by [1] at 0");
  EXPECT_FAILS(squeeze(a, {-1}), kIndex, "at least 0");         // 1
  EXPECT_FAILS(squeeze(a, {2, 0}), kRuntime, "must increase");  // 1
  EXPECT_FAILS(squeeze(a, {1}), kRuntime, "must have size 1");  // 2
}

TEST(Transpose, PermutesSizesAndStrides) {
  const Tensor a({2, 3, 4});
  EXPECT_EQ(LayoutOf(transpose(a, {2, 0, 1})), "float32[4, 2, 3] by [1, 12, 4] at 0");
  EXPECT_FAILS(transpose(a, {0, 1, 1}), kRuntime, "each dimension once");  // 1
  EXPECT_FAILS(transpose(a, {0, 1}), kRuntime, "each dimension once");     // 1
}

TEST(Slice, AddsToTheOffsetOnce) {
  const Tensor a({10});
  EXPECT_EQ(LayoutOf(slice(slice(a, 0, 2, 10, 2), 0, 1, 4, 2)), "float32[2] by [4] at 4");
  EXPECT_FAILS(slice(a, 1, 0, 1), kIndex, "below the rank");  // 1
  EXPECT_FAILS(slice(a, 0, -1, 1), kRuntime, "in order");     // 2
  EXPECT_FAILS(slice(a, 0, 2, 1), kRuntime, "in order");      // 2
  EXPECT_FAILS(slice(a, 0, 0, 11), kRuntime, "in order");     // 2
  EXPECT_FAILS(slice(a, 0, 0, 1, 0), kRuntime, "positive");   // 3
}

TEST(Diagonal, AddsTwoStrides) {
  const Tensor a({4, 3, 4});
  EXPECT_EQ(LayoutOf(diagonal(a, 0, 2)), "float32[3, 4] by [4, 13] at 0");
  EXPECT_FAILS(diagonal(a, 2, 0), kRuntime, "must increase");  // 1
  EXPECT_FAILS(diagonal(a, 0, 1), kRuntime, "same size");      // 2
}

TEST(Unfold, GivesOverlappingWindows) {
  const Tensor a({7, 2});
  EXPECT_EQ(LayoutOf(unfold(a, 0, 3, 2)), "float32[3, 2, 3] by [4, 1, 2] at 0");
  EXPECT_FAILS(unfold(a, 2, 1, 1), kIndex, "below the rank");  // 1
  EXPECT_FAILS(unfold(a, 0, 8, 1), kRuntime, "from 0 to 7");   // 2
  EXPECT_FAILS(unfold(a, 0, 3, 0), kRuntime, "positive");      // 3
}

TEST(AsStrided, CountsFromTheStartOfTheStorage) {
  const Tensor a = Strided({4}, {1}, 4);
  EXPECT_EQ(LayoutOf(as_strided(a, {2, 2}, {1, 6}, 0)), "float32[2, 2] by [1, 6] at 0");
  EXPECT_FAILS(as_strided(a, {2}, {-1}, 4), kRuntime, "negative");          // 1
  EXPECT_FAILS(as_strided(a, {2}, {1}, -1), kRuntime, "negative");          // 1
  EXPECT_FAILS(as_strided(a, {2}, {1, 1}, 0), kRuntime, "same length");     // 1
  EXPECT_FAILS(as_strided(a, {2}, {1}, 7), kRuntime, "reaches element 8");  // 2
}

TEST(Bitcast, RescalesTheLayout) {
  const Tensor a = Strided({3, 4}, {6, 1}, 2);
  EXPECT_EQ(LayoutOf(bitcast(a, kInt64)), "int64[3, 2] by [3, 1] at 1");
  EXPECT_EQ(LayoutOf(bitcast(a, kInt16)), "int16[3, 8] by [12, 1] at 4");
  EXPECT_FAILS(bitcast(neg_view(a), kInt32), kRuntime, "negative view");        // 1
  EXPECT_FAILS(bitcast(Tensor(SymInts()), kInt8), kRuntime, "0-d");             // 2
  EXPECT_FAILS(bitcast(Strided({4}, {2}), kInt8), kRuntime, "last stride");     // 2
  EXPECT_FAILS(bitcast(Tensor({3}), kInt64), kRuntime, "last size");            // 3
  EXPECT_FAILS(bitcast(Strided({2, 2}, {3, 1}), kInt64), kRuntime, "strides");  // 3
  EXPECT_FAILS(bitcast(Strided({2}, {1}, 1), kInt64), kRuntime, "offset");      // 3
}

TEST(ViewAsReal, AddsADimensionOfParts) {
  const Tensor a = Strided({3}, {2}, 1, kComplex64);
  EXPECT_EQ(LayoutOf(view_as_real(a)), "float32[3, 2] by [4, 1] at 2");
  EXPECT_FAILS(view_as_real(Tensor({3})), kNotImplemented, "not float32");  // 1
  EXPECT_FAILS(view_as_real(conj_view(a)), kRuntime, "conjugate");          // 1
}

TEST(ViewAsComplex, JoinsPairs) {
  EXPECT_EQ(LayoutOf(view_as_complex(Strided({3, 2}, {4, 1}, 2))), "complex64[3] by [2] at 1");
  EXPECT_THROW(view_as_complex(Tensor({2}, kInt32)), Error);                  // 1
  EXPECT_FAILS(view_as_complex(Tensor({3})), kRuntime, "size 2");             // 2
  EXPECT_FAILS(view_as_complex(Strided({2}, {2})), kRuntime, "last stride");  // 2
  EXPECT_FAILS(view_as_complex(Strided({2}, {1}, 1)), kRuntime, "offset");    // 3
}

TEST(ConjAndNegViews, ToggleAFlag) {
  const Tensor a({3}, kComplex64);
  EXPECT_TRUE(conj_view(a).Has(Tensor::kConj));
  EXPECT_FALSE(conj_view(conj_view(a)).Has(Tensor::kConj));
  EXPECT_TRUE(neg_view(a).Has(Tensor::kNeg));
  EXPECT_FAILS(conj_view(Tensor({3})), kNotImplemented, "not float32");  // 1
}

TEST(Detach, MakesALeafOnTheSameStorage) {
  const Tensor a({3});
  const Tensor leaf = detach(a, true);
  EXPECT_TRUE(leaf.requires_grad() && leaf.SharesStorage(a));
  EXPECT_FALSE(detach(leaf).requires_grad());
  EXPECT_FAILS(detach(Tensor({3}, kInt64), true), kRuntime, "require grad");  // 1
}

}  // namespace
}  // namespace tensormeta::prims
