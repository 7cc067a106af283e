// The prims that compute. A number in a comment is that of the constraint in the header.
#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/prims/matmul.h"
#include "tensormeta/prims/reductions.h"

namespace tensormeta::prims {
namespace {

TEST(UnaryPrims, AreDenseInTheOrderOfTheOperand) {
  const Tensor a = Strided({2, 3}, {2, 4}, 1);
  for (const UnaryOp* prim :
       {&neg,   &ceil,  &floor, &round,      &trunc,  &sign,    &acos,    &acosh, &asin,
        &asinh, &atan,  &atanh, &cos,        &cosh,   &exp,     &exp2,    &expm1, &log,
        &log10, &log1p, &log2,  &reciprocal, &rsqrt,  &sigmoid, &sin,     &sinh,  &sqrt,
        &tan,   &tanh,  &erf,   &erfc,       &erfinv, &lgamma,  &digamma, &abs,   &bessel_i0}) {
    EXPECT_EQ(LayoutOf((*prim)(a)), "float32[2, 3] by [1, 2] at 0") << prim->name();
    EXPECT_FAILS((*prim)(Tensor({2}, kFloat4E2M1FNX2)), kNotImplemented, "must be");  // 2
  }
  EXPECT_EQ(abs(Tensor({2}, kComplex128)).dtype(), kFloat64);
  EXPECT_EQ(LayoutOf(signbit(a)), "bool[2, 3] by [1, 2] at 0");
  EXPECT_EQ(bitwise_not(Tensor({2}, kBool)).dtype(), kBool);
  EXPECT_FAILS(bitwise_not(a), kNotImplemented, "not float32");          // 2
  EXPECT_FAILS(exp(Tensor({2}, kInt64)), kNotImplemented, "not int64");  // 2
}

void ExpectStrict(const BinaryOp& prim, DType dtype, DType result) {
  SCOPED_TRACE(prim.name());
  const Tensor a({2, 3}, dtype);
  EXPECT_EQ(Text(prim(a, a)), Text(result, "[2, 3]"));
  EXPECT_EQ(Text(prim(2, a)), Text(result, "[2, 3]"));
  EXPECT_FAILS(prim(1, 2), kType, "must be a tensor");                           // 1
  EXPECT_FAILS(prim(a, Tensor({3}, dtype)), kRuntime, "same shape");             // 1
  EXPECT_FAILS(prim(a, Tensor({2, 3}, kInt8)), kRuntime, "same dtype");          // 1
  EXPECT_FAILS(prim(a, Tensor({2, 3}, dtype, kCuda)), kRuntime, "same device");  // 1
  EXPECT_FAILS(prim(a, Scalar::Complex(0, 1)), kRuntime, "cannot stand for");    // 3
}

TEST(BinaryPrims, NeitherBroadcastNorPromote) {
  for (const BinaryOp* prim : {&add, &mul, &sub, &div, &pow, &floor_divide, &fmod, &remainder,
                               &maximum, &minimum, &atan2, &hypot, &nextafter}) {
    ExpectStrict(*prim, kFloat32, kFloat32);
  }
  for (const BinaryOp* prim :
       {&bitwise_and, &bitwise_or, &bitwise_xor, &shift_left, &shift_right, &gcd}) {
    ExpectStrict(*prim, kInt32, kInt32);
  }
  for (const BinaryOp* prim : {&eq, &ne, &lt, &le, &gt, &ge}) ExpectStrict(*prim, kFloat32, kBool);
  ExpectStrict(complex, kFloat64, kComplex128);
  EXPECT_FAILS(div(Tensor({2}, kInt64), 2), kNotImplemented, "not int64");  // 2
}

TEST(Where, TakesABoolConditionOfTheSameShape) {
  const Tensor a({2});
  EXPECT_EQ(Text(where(Tensor({2}, kBool), 0, a)), "float32[2]");
  EXPECT_FAILS(where(a, a, a), kNotImplemented, "condition must be");             // 4
  EXPECT_FAILS(where(Tensor({1}, kBool), a, a), kRuntime, "same shape");          // 4
  EXPECT_FAILS(where(Tensor({2}, kBool, kCuda), a, a), kRuntime, "same device");  // 4
}

TEST(Reductions, DropDimensionsAndKeepTheDType) {
  const Tensor a({2, 3, 4}, kInt8);
  for (const ReductionOp* prim : {&sum, &prod, &amax, &amin}) {
    EXPECT_EQ(Text((*prim)(a, {0, 2})), "int8[3]");
    EXPECT_FAILS((*prim)(a, {3}), kIndex, "below the rank");      // 1
    EXPECT_FAILS((*prim)(a, {2, 0}), kRuntime, "must increase");  // 1
  }
  EXPECT_EQ(Text(sum(Tensor({0, 3}), {0})), "float32[3]");
  EXPECT_FAILS(amax(Tensor({2}, kComplex64), {0}), kNotImplemented, "not complex64");  // 2
  EXPECT_FAILS(amin(Tensor({0, 3}), {0}), kIndex, "is empty");                         // 3
}

TEST(PositionsAndScans, TakeOneDimension) {
  const Tensor a({2, 3});
  for (const AlongDimOp* prim : {&argmax, &argmin}) {
    EXPECT_EQ(Text((*prim)(a, 1)), "int64[2]");
    EXPECT_FAILS((*prim)(Tensor({0, 3}), 0), kIndex, "is empty");  // 3
  }
  EXPECT_EQ(LayoutOf(cumsum(Strided({2, 3}, {1, 2}), 1)), "float32[2, 3] by [3, 1] at 0");
  EXPECT_FAILS(cumsum(a, -1), kIndex, "at least 0");  // 1
}

TEST(Matmul, TakesEqualBatchesOrOneMatrix) {
  const Tensor a({2, 3, 4});
  EXPECT_EQ(Text(matmul(a, Tensor({4, 5}))), "float32[2, 3, 5]");
  EXPECT_EQ(Text(matmul(a, Tensor({2, 4, 5}))), "float32[2, 3, 5]");
  EXPECT_FAILS(matmul(a, Tensor({4})), kRuntime, "2 dimensions or more");                       // 1
  EXPECT_FAILS(matmul(a, Tensor({4, 5}, kFloat64)), kRuntime, "same dtype");                    // 2
  EXPECT_FAILS(matmul(Tensor({1, 1}, kBool), Tensor({1, 1}, kBool)), kNotImplemented, "bool");  // 2
  EXPECT_FAILS(matmul(a, Tensor({5, 5})), kRuntime, "inner sizes");                             // 3
  EXPECT_FAILS(matmul(a, Tensor({1, 4, 5})), kRuntime, "batch");                                // 4
}

}  // namespace
}  // namespace tensormeta::prims
