#include "tensormeta/torch_ops/fills.h"

#include "nested/rules.h"
#include "pointwise.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

// `value` as an element of `self`.
Operand ElementFor(const Tensor& self, const Operand& value) {
  if (!value.is_tensor()) return CastNumber(value.number(), self.dtype());
  TM_CHECK(value.shape().empty(), "value must be a number or a 0-d tensor, and has shape ",
           value.shape());
  return clang::to_device(clang::convert(value.tensor(), self.dtype()), self.device());
}

Tensor Filled(const Tensor& self, const Operand& value) {
  if (value.is_tensor()) return clang::expand(ElementFor(self, value).tensor(), self.shape());
  CheckFillValue(value.number(), self.dtype(), self.numel());
  return clang::Full(self.shape(), value.number(), self);
}

Tensor Fill(const Tensor& self, const Operand& value) {
  return Replacing(self, Filled(self, value));
}

// The dimensions along which `self` repeats one element.
Dims RepeatedDims(const Tensor& self) {
  Dims dims;
  for (int64_t dim = 0; dim < self.rank(); ++dim) {
    if (self.stride(dim).Is(0) && !Provable(self.size(dim) <= 1)) dims.push_back(dim);
  }
  return dims;
}

Tensor Unrepeated(const Tensor& self) {
  // Eager writes to these through a copy, which checks for repeats.
  if (self.Has(Tensor::kConj) || self.Has(Tensor::kNeg)) return self;
  Tensor once = self;
  for (const int64_t dim : RepeatedDims(self)) once = clang::slice(once, dim, 0, 1);
  return once;
}

Tensor FillInPlace(const Tensor& self, const Operand& value) {
  if (value.is_tensor()) {
    const Tensor element = ElementFor(self, value).tensor();
    return WriteInPlace(self, element.SharesStorage(self) ? clang::clone(element) : element);
  }
  // Unlike other writes, this may go to an expanded tensor: the repeats all get the same value.
  const Tensor target = Unrepeated(self);
  Tensor written = WriteInPlace(target, Filled(target, value));
  return target.Is(self) ? written : self;
}

Tensor Zero(const Tensor& self) {
  CheckNoComplexGrad(self);
  return Fill(self, 0);
}

Tensor ZeroInPlace(const Tensor& self) { return FillInPlace(self, 0); }

Tensor MaskedFill(const Tensor& self, const Tensor& mask, const Operand& value) {
  TM_CHECK(mask.dtype() == kBool, "mask must be bool, not ", mask.dtype(), ": use mask.bool()");

  if (!value.is_tensor()) {
    CheckFits(value.number(), self.dtype());
  } else if (const auto known = KnownValues(value.tensor()); known && known->size() == 1) {
    CheckFits(known->front(), self.dtype());
  }
  return clang::where(mask, ElementFor(self, value), self);
}

Tensor MaskedFillInPlace(const Tensor& self, const Tensor& mask, const Operand& value) {
  TM_CHECK(BroadcastsTo(mask.shape(), self.shape()), "the mask's shape ", mask.shape(),
           " does not broadcast to the input's, ", self.shape());
  CheckNoPartialOverlap(self, mask);
  const Tensor target = Unrepeated(self);
  if (target.Is(self)) return WriteInPlace(self, MaskedFill(self, mask, value));
  // An element is filled if any of its repeats is.
  const Tensor hit = clang::amax(clang::expand(mask, self.shape()), RepeatedDims(self), true);
  WriteInPlace(target, MaskedFill(target, hit, value));
  return self;
}

constexpr DTypeSet kMaskable = kCommonDTypes | kComplex32;

}  // namespace

TM_TORCH_FAMILY(fills);

TM_OP(fill, Fill, "fill(self, value)", kLikeInput);
TM_OP(fill_, FillInPlace, "fill_(self, value)", kMethod | kMutates);
TM_OP(zero, Zero, "aten::zero(self)", kLikeInput);
TM_OP(zero_, ZeroInPlace, "zero_(self)", kMethod | kMutates);
TM_OP(masked_fill, MaskedFill, "masked_fill(self, mask, value)", kMethod, kMaskable);
TM_OP(masked_fill_, MaskedFillInPlace, "Tensor::masked_fill_(self, mask, value)", kMutates,
      kMaskable);

TM_RULE(NestedRules, nested::Elementwise, this_family);

}  // namespace tensormeta::torch
