#include "tensormeta/meta/dtype.h"

#include "support/matchers.h"
#include "tensormeta/meta/context.h"

namespace tensormeta {
namespace {

TEST(DType, PromotesToTheNarrowestTypeThatHoldsBoth) {
  EXPECT_EQ(PromoteTypes(kUInt8, kInt8), kInt16);
  EXPECT_EQ(PromoteTypes(kInt64, kFloat16), kFloat16);
  EXPECT_EQ(PromoteTypes(kBFloat16, kFloat16), kFloat32);
  EXPECT_EQ(PromoteTypes(kFloat64, kComplex64), kComplex128);
  EXPECT_EQ(PromoteTypes(kBFloat16, kComplex32), kComplex64);
  EXPECT_EQ(PromoteTypes(kUInt32, kFloat32), kFloat32);
  EXPECT_FAILS(PromoteTypes(kUInt32, kInt32), kRuntime, "no common dtype");
  EXPECT_FAILS(PromoteTypes(kFloat8E5M2, kFloat32), kRuntime, "no common dtype");
}

TEST(DType, WeakerOperandsCountOnlyIfOfAHigherKind) {
  Promotion promotion;
  promotion.AddTensor(kInt8, 2);
  promotion.AddTensor(kInt64, 0);
  EXPECT_EQ(promotion.Result(), kInt8);
  const Scoped wide(context.default_dtype, kFloat64);
  promotion.AddNumber(NumberKind::kFloat);
  EXPECT_EQ(promotion.Result(), kFloat64);
  promotion.AddTensor(kFloat16, 1);
  promotion.AddNumber(NumberKind::kComplex);
  EXPECT_EQ(promotion.Result(), kComplex32);
}

TEST(DType, FillValuesMustFit) {
  CheckFits(-255, kUInt8);
  CheckFits(INT64_MIN, kInt64);
  EXPECT_FAILS(CheckFits(256, kUInt8), kRuntime, "overflow");
  EXPECT_FAILS(CheckFits(1e5, kFloat16), kRuntime, "overflow");
  EXPECT_FAILS(CheckFits(Scalar::Complex(1, 1), kFloat32), kRuntime, "overflow");
}

TEST(DType, NamesRoundTrip) {
  for (const DType dtype : kAllDTypes.ToVector()) EXPECT_EQ(ParseDType(Name(dtype)), dtype);
  EXPECT_EQ(ParseDType("torch.long"), kInt64);
  EXPECT_EQ(ParseDType("float33"), std::nullopt);
  EXPECT_EQ(Text(kInexacts | kInt64), "floating point, complex or int64");
}

TEST(Device, Parses) {
  EXPECT_EQ(Text(Device::Parse("cuda")), "cuda:0");
  EXPECT_EQ(Text(Device::Parse("cpu:0")), "cpu");
  for (const char* text : {"gpu", "cuda:", "cuda:-1", "cuda:300", "cuda:1x", ""}) {
    EXPECT_FAILS(Device::Parse(text), kRuntime, "is not a device");
  }
}

}  // namespace
}  // namespace tensormeta
