#include "tensormeta/torch_ops/data_checks.h"

#include <optional>
#include <string_view>

#include "family.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/comparisons.h"

namespace tensormeta::torch {
namespace {

void CheckHasOneTruth(const Tensor& a) {
  TM_CHECK(a.numel() == 1, "only a tensor with one element is true or false, and this has ",
           a.numel(), ": use any() or all()");
}

SymBool IsNonzero(const Tensor& self) {
  CheckHasOneTruth(self);
  return ToSymBool(ReadScalar(self));
}

SymBool AllTrue(const Tensor& mask) { return IsNonzero(clang::all(mask, AllDims(mask), false)); }

SymBool AreEqual(const Tensor& self, const Tensor& other) {
  CheckSameDevice(self, other, "input and other");
  if (!Guard(Equal(self.shape(), other.shape()))) return false;
  return AllTrue(clang::eq(self, other));
}

SymBool AllClose(const Tensor& self, const Tensor& other, double rtol, double atol,
                 bool equal_nan) {
  return AllTrue(isclose(self, other, rtol, atol, equal_nan));
}

bool Holds(const Operand& condition) {
  if (!condition.is_tensor()) return Require(ToSymBool(condition.number()));
  CheckHasOneTruth(condition.tensor());
  CheckDType(condition.tensor().dtype(), kAllDTypes - kFloat4E2M1FNX2);
  return clang::RequireAll(condition.tensor());
}

Value AssertTrue(const Operand& condition, std::string_view message) {
  TM_CHECK_AS(kAssertion, Holds(condition), message);
  return {};
}

Value AssertAsync(const Tensor& self, std::string_view assert_msg) {
  TM_CHECK(Holds(self), assert_msg);
  return {};
}

Value AssertScalar(const Scalar& self, std::string_view assert_msg) {
  TM_CHECK(Holds(self), assert_msg);
  return {};
}

Value AssertTensorMetadata(const Tensor& a, std::optional<SymInts> size,
                           std::optional<SymInts> stride, std::optional<DType> dtype,
                           std::optional<Device> device) {
  TM_CHECK(Equal(a.shape(), size.value_or(a.shape())), "the tensor does not have shape ", size);
  TM_CHECK(Equal(a.strides(), stride.value_or(a.strides())), "the tensor's strides are ",
           a.strides(), ", not ", stride);
  TM_CHECK(a.dtype() == dtype.value_or(a.dtype()), "the tensor is not of dtype ", dtype);
  TM_CHECK(a.device() == device.value_or(a.device()), "the tensor is not on ", device);
  return {};
}

Value ConstrainRange(SymInt size, std::optional<SymInt> min, std::optional<SymInt> max) {
  TM_CHECK(size >= min.value_or(size), size, " is below min (", min, ")");
  TM_CHECK(size <= max.value_or(size), size, " is above max (", max, ")");
  return {};
}

Value ConstrainSize(SymInt size, std::optional<SymInt> min, std::optional<SymInt> max) {
  return ConstrainRange(size, min.value_or(0), max);
}

}  // namespace

TM_TORCH_FAMILY(data_checks);

TM_OP(item, ReadScalar, "aten::item(self)");
TM_ALIAS("aten._local_scalar_dense", "aten.item");
TM_OP(is_nonzero, IsNonzero, "aten::is_nonzero(self)");
TM_OP(equal, AreEqual, "equal(self, other)", kMethod, kAllDTypes - kFloat4E2M1FNX2 - kComplex32);
TM_OP(allclose, AllClose, "allclose(self, other, rtol=1e-05, atol=1e-08, equal_nan=False)",
      kMethod);

TM_OP(assert_true, AssertTrue, "_assert(condition, message)", kEffect);
TM_OP(assert_async, AssertAsync, "_assert_async(self, assert_msg='the tensor must not be zero')",
      kEffect);
TM_OP(assert_scalar, AssertScalar, "_assert_scalar(self, assert_msg)", kEffect);
TM_OP(assert_tensor_metadata, AssertTensorMetadata,
      "_assert_tensor_metadata(a, size=None, stride=None, dtype=None, *, device=None)", kEffect);
TM_OP(sym_constrain_range, ConstrainRange, "sym_constrain_range(size, *, min=None, max=None)",
      kEffect);
TM_OP(sym_constrain_range_for_size, ConstrainSize,
      "sym_constrain_range_for_size(size, *, min=None, max=None)", kEffect);

}  // namespace tensormeta::torch
