// Creation, copies and indexing. A number in a comment is that of the constraint in the header.
#include "tensormeta/prims/copies.h"

#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/indexing.h"

namespace tensormeta::prims {
namespace {

Tensor Positions(SymInts shape) { return Tensor(shape, kInt64); }

TEST(Empty, HasAnyLayout) {
  EXPECT_EQ(LayoutOf(empty({2, 3}, {1, 4}, kInt8, kCpu)), "int8[2, 3] by [1, 4] at 0");
  EXPECT_FAILS(empty({-2}, {1}, kInt8, kCpu), kRuntime, "sizes must not");    // 1
  EXPECT_FAILS(empty({2}, {-1}, kInt8, kCpu), kRuntime, "strides must not");  // 1
  EXPECT_FAILS(empty({2}, {}, kInt8, kCpu), kRuntime, "same length");         // 1
}

TEST(Full, TakesAValueOfNoHigherKind) {
  EXPECT_EQ(full({2}, 1, kFloat16, kCuda).device(), kCuda);
  EXPECT_FAILS(full({-1}, 1, kInt8, kCpu), kRuntime, "negative");           // 1
  EXPECT_FAILS(full({2}, 0.5, kInt8, kCpu), kRuntime, "cannot stand for");  // 2
}

TEST(Iota, IsAnInt64Vector) {
  EXPECT_EQ(Text(iota(5, kCpu)), "int64[5]");
  EXPECT_FAILS(iota(-1, kCpu), kRuntime, "negative");  // 1
}

TEST(Constant, HasAValueForEachElement) {
  EXPECT_EQ(Text(constant({1, 2.5}, {1, 2}, kFloat64, kCpu)), "float64[1, 2]");
  EXPECT_FAILS(constant({1}, {-1, -1}, kInt8, kCpu), kRuntime, "negative");       // 1
  EXPECT_FAILS(constant({1}, {2}, kInt8, kCpu), kRuntime, "elements");            // 2
  EXPECT_FAILS(constant({1.5}, {1}, kInt8, kCpu), kRuntime, "cannot stand for");  // 3
}

TEST(Copy, TakesTheGivenStrides) {
  const Tensor a = Strided({2, 3}, {3, 1}, 5);
  EXPECT_EQ(LayoutOf(copy(a, {1, 2})), "float32[2, 3] by [1, 2] at 0");
  EXPECT_FALSE(copy(a, {3, 1}).SharesStorage(a));
  EXPECT_FAILS(copy(a, {1}), kRuntime, "same length");   // 1
  EXPECT_FAILS(copy(a, {1, -2}), kRuntime, "negative");  // 1
}

TEST(Conversions, KeepTheOrderOfDimensions) {
  const Tensor a = Strided({2, 3}, {2, 4}, 5);
  EXPECT_EQ(LayoutOf(convert_element_type(a, kBool)), "bool[2, 3] by [1, 2] at 0");
  EXPECT_EQ(Text(device_put(a, kCuda).strides()), "[1, 2]");
  EXPECT_EQ(device_put(a, kCuda).device(), kCuda);
}

TEST(Cat, SumsOneDimension) {
  const Tensor a({2, 3});
  EXPECT_EQ(Text(cat({a, Tensor({2, 0}), a}, 1)), "float32[2, 6]");
  EXPECT_FAILS(cat({}, 0), kRuntime, "must be a tensor");                               // 1
  EXPECT_FAILS(cat({a}, 2), kIndex, "below the rank");                                  // 1
  EXPECT_FAILS(cat({a, Tensor({2, 3}, kInt8)}, 0), kRuntime, "same dtype");             // 2
  EXPECT_FAILS(cat({a, Tensor({2, 3}, kFloat32, kCuda)}, 0), kRuntime, "same device");  // 2
  EXPECT_FAILS(cat({a, Tensor({2, 4})}, 0), kRuntime, "may differ only");               // 3
}

TEST(Pad, OnlyAdds) {
  const Tensor a({2, 3}, kInt32);
  EXPECT_EQ(Text(pad(a, {1, 0}, {2, 4}, 0)), "int32[5, 7]");
  EXPECT_FAILS(pad(a, {1}, {1}, 0), kRuntime, "an entry for each");         // 1
  EXPECT_FAILS(pad(a, {0, 0}, {0, -1}, 0), kRuntime, "negative");           // 1
  EXPECT_FAILS(pad(a, {0, 0}, {0, 1}, 0.5), kRuntime, "cannot stand for");  // 2
}

TEST(Flip, KeepsTheOrderOfDimensions) {
  const Tensor a = Strided({2, 3}, {1, 2});
  EXPECT_EQ(LayoutOf(flip(a, {0, 1})), "float32[2, 3] by [1, 2] at 0");
  EXPECT_FAILS(flip(a, {1, 1}), kRuntime, "must increase");  // 1
}

TEST(Write, CountsAVersion) {
  const Tensor storage({8});
  const Tensor target = storage.View({4}, {1}, 0);
  EXPECT_TRUE(copy_(target, storage.View({4}, {1}, 4)).Is(target));
  EXPECT_FAILS(copy_(target, Tensor({1})), kRuntime, "same shape");                      // 1
  EXPECT_FAILS(copy_(target, Tensor({4}, kInt8)), kRuntime, "same dtype");               // 1
  EXPECT_FAILS(copy_(target, Tensor({4}, kFloat32, kCuda)), kRuntime, "same device");    // 1
  EXPECT_FAILS(copy_(target, storage.View({4}, {1}, 1)), kRuntime, "partly overlaps");   // 2
  EXPECT_FAILS(copy_(storage.View({4}, {0}, 0), Tensor({4})), kRuntime, "one address");  // 3
  EXPECT_EQ(storage.storage().version, 1);
}

TEST(Resize, KeepsTheOffset) {
  const Tensor a = Strided({2}, {1}, 3);
  EXPECT_EQ(LayoutOf(resize_(a, {4, 5}, {5, 1})), "float32[4, 5] by [5, 1] at 3");
  EXPECT_FAILS(resize_(a, {4}, {}), kRuntime, "same length");  // 1
}

TEST(Take, PutsTheIndexInPlaceOfADimension) {
  const Tensor a({5, 3, 6});
  EXPECT_EQ(Text(take(a, 1, Positions({2, 4}))), "float32[5, 2, 4, 6]");
  EXPECT_FAILS(take(a, 1, Tensor({2}, kInt32)), kNotImplemented, "not int32");    // 1
  EXPECT_FAILS(take(a, 1, Tensor({2}, kInt64, kCuda)), kRuntime, "same device");  // 1
  EXPECT_FAILS(take(a, -1, Positions({2})), kIndex, "at least 0");                // 2
}

TEST(Gather, HasTheShapeOfTheIndex) {
  const Tensor a({5, 3});
  EXPECT_EQ(Text(gather(a, 0, Positions({9, 2}))), "float32[9, 2]");
  EXPECT_FAILS(gather(a, 0, Positions({9})), kRuntime, "rank");          // 3
  EXPECT_FAILS(gather(a, 0, Positions({9, 4})), kRuntime, "no larger");  // 3
}

TEST(Scatter, IsACopyOfItsOperand) {
  const Tensor a = Strided({5, 3}, {1, 5});
  const Tensor where = Positions({2, 3});
  EXPECT_EQ(LayoutOf(scatter(a, 0, where, Tensor({2, 3}))), "float32[5, 3] by [3, 1] at 0");
  EXPECT_FAILS(scatter(a, 0, Positions({2, 4}), Tensor({2, 4})), kRuntime, "no larger");  // 3
  EXPECT_FAILS(scatter(a, 0, where, Tensor({3, 3})), kRuntime, "must have shape");        // 4
  EXPECT_FAILS(scatter(a, 0, where, where), kRuntime, "same dtype");                      // 4
  EXPECT_FAILS(scatter(a, 0, where, Tensor({2, 3}), "mean"), kRuntime, "combine");        // 5
}

TEST(IndexAndIndexPut, TakeLeadingDimensions) {
  const Tensor a({5, 3, 6});
  const Tensor where = Positions({4});
  EXPECT_EQ(Text(index(a, {where, where})), "float32[4, 6]");
  EXPECT_EQ(Text(index_put(a, {where, where}, Tensor({4, 6}))), "float32[5, 3, 6]");
  EXPECT_FAILS(index(a, {}), kRuntime, "from 1 to 3");                                   // 3
  EXPECT_FAILS(index(a, {where, Positions({1})}), kRuntime, "same shape");               // 3
  EXPECT_FAILS(index_put(a, {where, where}, Tensor({6})), kRuntime, "must have shape");  // 4
}

}  // namespace
}  // namespace tensormeta::prims
