// What the clang layer adds to prims: broadcasting, promotion, negative dims and clamping.
#include <optional>

#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/elementwise.h"
#include "tensormeta/clang_ops/indexing.h"
#include "tensormeta/clang_ops/matmul.h"
#include "tensormeta/clang_ops/reductions.h"
#include "tensormeta/clang_ops/views.h"

namespace tensormeta::clang {
namespace {

TEST(Elementwise, BroadcastsAndPromotes) {
  const Tensor integers({2, 1}, kInt64);
  EXPECT_EQ(Text(add(integers, Tensor({3}, kFloat16))), "float16[2, 3]");
  EXPECT_EQ(Text(add(Tensor({3}, kInt8), Tensor(SymInts(), kInt64))), "int8[3]");
  EXPECT_EQ(Text(mul(integers, 0.5)), "float32[2, 1]");
  EXPECT_EQ(Text(exp(integers)), "float32[2, 1]");
  EXPECT_EQ(Text(where(Tensor({3}, kBool), integers, 1)), "int64[2, 3]");
  EXPECT_FAILS(add(Tensor({2}), Tensor({3})), kRuntime, "do not broadcast");
  EXPECT_FAILS(where(integers, 1, 2), kRuntime, "must be bool");
}

TEST(Elementwise, OnlyAScalarOnTheCpuJoinsAnotherDevice) {
  const Tensor remote({2}, kFloat32, kCuda);
  EXPECT_EQ(add(Tensor(SymInts()), remote).device(), kCuda);
  EXPECT_FAILS(add(Tensor({1}), remote), kRuntime, "one device");
}

TEST(Views, ReshapeCopiesWhereViewRefuses) {
  const Tensor a({4, 6});
  const Tensor turned = transpose(a);
  EXPECT_TRUE(reshape(a, {-1}).SharesStorage(a));
  EXPECT_FALSE(reshape(turned, {-1}).SharesStorage(a));
  EXPECT_FAILS(view(turned, {-1}), kRuntime, "use reshape");
  EXPECT_FAILS(reshape(a, {5, -1}), kRuntime, "a multiple of 5");
}

TEST(Views, TakeNegativeDims) {
  const Tensor a({2, 3, 4});
  EXPECT_EQ(Text(permute(a, {-1, 0, 1})), "float32[4, 2, 3]");
  EXPECT_EQ(Text(movedim(a, {0}, {-1})), "float32[3, 4, 2]");
  EXPECT_EQ(Text(unflatten(flatten(a, -2), -1, {-1, 2})), "float32[2, 6, 2]");
  EXPECT_EQ(Text(squeeze(unsqueeze(a, {-1, 0}), {-1})), "float32[1, 2, 3, 4]");
  EXPECT_EQ(LayoutOf(expand(Tensor({3, 1}), {2, -1, 4})), "float32[2, 3, 4] by [0, 1, 0] at 0");
  EXPECT_FAILS(transpose(a, 0, -4), kIndex, "out of range");
  EXPECT_FAILS(permute(a, {0, 1, -2}), kRuntime, "repeated");
}

TEST(Views, SlicesClampAndTheOthersCheck) {
  const Tensor a({10});
  EXPECT_EQ(LayoutOf(slice(a, 0, -4, 99, 3)), "float32[2] by [3] at 6");
  EXPECT_EQ(LayoutOf(select(slice(a, 0, 2, std::nullopt), 0, -1)), "float32[] by [] at 9");
  EXPECT_EQ(LayoutOf(diagonal(Tensor({3, 4}), -1)), "float32[2] by [5] at 4");
  EXPECT_FAILS(select(a, 0, 10), kIndex, "out of range");
  EXPECT_FAILS(narrow(a, 0, 8, 3), kRuntime, "exceeds");
}

TEST(Views, TheImaginaryPartOfAConjugateIsNegated) {
  const Tensor part = imag(conj(Tensor({3}, kComplex64)));
  EXPECT_EQ(LayoutOf(part), "float32[3] by [2] at 1");
  EXPECT_TRUE(part.Has(Tensor::kNeg));
}

TEST(Copies, AreSkippedWhenNothingChanges) {
  const Tensor a({2, 3});
  EXPECT_TRUE(convert(a, kFloat32).Is(a) && contiguous(a).Is(a) && to_device(a, kCpu).Is(a));
  EXPECT_EQ(Text(clone(transpose(a)).strides()), "[1, 3]");
  EXPECT_EQ(Text(contiguous(transpose(a)).strides()), "[2, 1]");
}

TEST(Copies, JoinPadAndWrite) {
  const Tensor a({2, 3}, kInt32);
  EXPECT_EQ(Text(cat({a, Tensor({2, 1})}, -1)), "float32[2, 4]");
  EXPECT_EQ(Text(stack({a, a}, -1)), "int32[2, 3, 2]");
  EXPECT_EQ(Text(pad(a, {-1}, {4})), "int32[2, 6]");
  EXPECT_EQ(Text(positions({2, 3}, -1, kCpu)), "int64[1, 3]");
  EXPECT_TRUE(copy_(a, Tensor({3})).Is(a));
  EXPECT_FAILS(copy_(a, Tensor({2})), kRuntime, "does not broadcast");
  EXPECT_FAILS(pad(a, {-2}, {-2}), kRuntime, "removes more");
}

TEST(Indexing, BroadcastsIndicesOfAnyIntegerType) {
  const Tensor a({5, 3, 2});
  const Tensor rows({4, 1}, kInt32);
  EXPECT_EQ(Text(index(a, {rows, Tensor({6}, kInt64)})), "float32[4, 6, 2]");
  EXPECT_EQ(Text(take(a, -1, rows)), "float32[5, 3, 4, 1]");
  EXPECT_EQ(Text(index_put(a, {rows}, 0)), "float32[5, 3, 2]");
  EXPECT_FAILS(take(a, 0, a), kIndex, "integer tensor");
}

TEST(Reductions, KeepDimsOnRequest) {
  const Tensor a({2, 3, 4}, kInt32);
  EXPECT_EQ(Text(sum(a, {-1, 0}, true)), "int32[1, 3, 1]");
  EXPECT_EQ(Text(mean(a, {1})), "float32[2, 4]");
  EXPECT_EQ(Text(any(a, {1})), "bool[2, 4]");
  EXPECT_EQ(Text(argmax(a, -1)), "int64[2, 3]");
  EXPECT_FAILS(amax(Tensor({0, 3}), {0}), kIndex, "is empty");
}

TEST(Matmul, BroadcastsBatchesAndTakesVectors) {
  EXPECT_EQ(Text(matmul(Tensor({6, 1, 3, 4}), Tensor({2, 4, 5}))), "float32[6, 2, 3, 5]");
  EXPECT_EQ(Text(matmul(Tensor({4}), Tensor({2, 4, 5}))), "float32[2, 5]");
  EXPECT_EQ(Text(matmul(Tensor({4}), Tensor({4}))), "float32[]");
  EXPECT_FAILS(matmul(Tensor({3, 4}), Tensor({5, 6})), kRuntime, "second-to-last");
}

}  // namespace
}  // namespace tensormeta::clang
