#include "tensormeta/torch_ops/conversions.h"

#include <algorithm>

#include "family.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {
namespace {

Tensor To(const Tensor& self, std::optional<Device> device, std::optional<DType> dtype,
          bool /*non_blocking*/, bool copy, MaybeFormat memory_format) {
  const MemoryFormat format = memory_format.value_or(MemoryFormat::kPreserve);
  const Tensor moved = clang::to_device(self, device.value_or(self.device()));
  Tensor result = clang::convert(moved, dtype.value_or(self.dtype()));
  if (format == MemoryFormat::kPreserve)
    return copy && result.Is(self) ? clang::clone(self) : result;
  if (!result.Is(self)) return WithFormat(result, format);
  if (copy) return clang::clone(self, format);
  if (SuggestedFormat(self) != format) result = clang::clone(self, format);
  NoteViewOrCopy(self, result);
  return result;
}

Tensor ToDType(const Tensor& self, DType dtype, bool non_blocking, bool copy, MaybeFormat format) {
  return To(self, std::nullopt, dtype, non_blocking, copy, format);
}

Tensor ToOther(const Tensor& self, const Tensor& other, bool non_blocking, bool copy,
               MaybeFormat format) {
  return To(self, other.device(), other.dtype(), non_blocking, copy, format);
}

Tensor Clone(const Tensor& self, MaybeFormat format) {
  return clang::clone(self, format.value_or(MemoryFormat::kPreserve));
}

Tensor Contiguous(const Tensor& self, MemoryFormat format) {
  return clang::contiguous(self, format);
}

Tensor CopyInPlace(const Tensor& self, const Operand& src, bool /*non_blocking*/) {
  return WriteInPlace(self, src);
}

Tensor Detach(const Tensor& self) { return prims::detach(self); }

Tensor SetRequiresGrad(const Tensor& self, bool requires_grad) {
  if (self.requires_grad() == requires_grad) return self;
  if (requires_grad) CheckCanRequireGrad(self.dtype());
  TM_CHECK(requires_grad || !self.Has(Tensor::kHasGradFn),
           "only a leaf can stop requiring grad: use .detach()");
  return prims::detach(self, requires_grad);
}

Tensor FromValues(Scalars values, SymInts shape, const Options& options) {
  NumberKind kind = values.empty() ? NumberKind::kFloat : NumberKind::kBool;
  for (const Scalar& value : values) kind = std::max(kind, value.kind());
  const DType dtype = DTypeOr(options, DefaultType(kind));
  for (const Scalar& value : values) {
    TM_CHECK_TYPE(!value.is_complex() || IsComplex(dtype) || dtype == kBool, "the complex number ",
                  value, " cannot be stored in ", dtype);
    if (IsInteger(dtype)) CheckFits(value, dtype);
  }
  return clang::constant(values, shape, dtype, DeviceOf(options));
}

}  // namespace

TM_TORCH_FAMILY(conversions);

TM_OP(to, To,
      "Tensor::to.device(self, device=None, dtype=None, non_blocking=False, copy=False, *, "
      "memory_format=None)",
      kView);
TM_OP(to_dtype, ToDType,
      "Tensor::to.dtype(self, dtype, non_blocking=False, copy=False, *, memory_format=None)",
      kView);
TM_OP(to_other, ToOther,
      "Tensor::to.other(self, other, non_blocking=False, copy=False, *, memory_format=None)",
      kView);
TM_OP(clone, Clone, "clone(self, *, memory_format=None)", kMethod | kOwnLayout);
TM_OP(contiguous, Contiguous, "Tensor::contiguous(self, *, memory_format=contiguous_format)",
      kView);
TM_OP(copy_, CopyInPlace, "Tensor::copy_(self, src, non_blocking=False)", kMutates);
TM_OP(detach, Detach, "detach(self)", kMethod | kView);
TM_OP(requires_grad_, SetRequiresGrad, "Tensor::requires_grad_(self, requires_grad=True)",
      kMutates | kView);
TM_OP(tensor, FromValues, "aten::tensor(values, shape, **options)");

}  // namespace tensormeta::torch
