#include "tensormeta/torch_ops/conversions.h"

#include <algorithm>

#include "meta/internal/settings.h"
#include "nested/rules.h"
#include "pointwise.h"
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
  if (format == MemoryFormat::kPreserve) {
    return copy && result.Is(self) ? clang::clone(self) : result;
  }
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

Tensor ToCopy(const Tensor& self, std::optional<DType> dtype, std::optional<Device> device,
              bool non_blocking, MaybeFormat format) {
  return To(self, device, dtype, non_blocking, true, format);
}

template <DType kDType>
Tensor Cast(const Tensor& self, MaybeFormat format) {
  return To(self, std::nullopt, kDType, false, false, format);
}

Tensor TypeAs(const Tensor& self, const Tensor& other) {
  return ToOther(self, other, false, false, std::nullopt);
}

Tensor ToCpu(const Tensor& self, MaybeFormat format) {
  return To(self, kCpu, std::nullopt, false, false, format);
}

// Without a device, a tensor that is on one of this type stays where it is.
template <DeviceType kType>
Tensor ToAccelerator(const Tensor& self, const Value& device, bool non_blocking,
                     MaybeFormat format) {
  Device target = self.device().type() == kType ? self.device() : Device::Parse(Name(kType));
  if (device.is_constant_int()) {
    target = Device::Parse(Text(Name(kType), ":", device));
  } else if (device.kind() == Value::Kind::kString) {
    target = Device::Parse(device.string());
  } else if (!device.is_none()) {
    TM_CHECK_TYPE(device.kind() == Value::Kind::kDevice, "device must be a device, not ", device);
    target = device.device();
  }
  const bool is_current = device.kind() != Value::Kind::kDevice && target == context.current_device;
  if (is_current && target.index() > 0) NoteSettingRead();
  TM_CHECK(target.type() == kType, "device must be of type ", Name(kType), ", not ", target);
  return To(self, target, std::nullopt, non_blocking, false, format);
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

Tensor Copy(const Tensor& self, const Operand& src, bool /*non_blocking*/) {
  TM_CHECK(BroadcastsTo(src.shape(), self.shape()), "the source's shape ", src.shape(),
           " does not broadcast to the target's, ", self.shape());
  const Tensor values = Replacing(
      self, src.is_tensor()
                ? Conform(src, self.dtype(), {ToShape(self.shape()), self.device()}).tensor()
                : clang::Full(self.shape(), src.number(), self));
  if (Provable(HasInternalOverlap(self))) return prims::copy(values, PreservedStrides(self));
  if (self.offset().Is(0)) return prims::copy(values, self.strides());
  // Eager copies the whole storage, so the result keeps the offset too.
  const SymInt stored = FloorDiv(self.storage_bytes(), ItemSize(self.dtype()));
  const Tensor storage = clang::empty({stored}, self.dtype(), self.device());
  return clang::copy_(prims::as_strided(storage, self.shape(), self.strides(), self.offset()),
                      values);
}

Tensor DetachInPlace(const Tensor& self) {
  TM_CHECK(!self.Has(Tensor::kIsView) || self.Has(Tensor::kDetached),
           "a view cannot be detached in place: use .detach()");
  return self.requires_grad() ? prims::detach(self) : self;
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
TM_OP(to_copy, ToCopy,
      "aten::_to_copy(self, *, dtype=None, device=None, non_blocking=False, memory_format=None)",
      kOwnLayout);
TM_OP(type_as, TypeAs, "Tensor::type_as(self, other)", kView);
TM_OP(cpu, ToCpu, "Tensor::cpu(self, *, memory_format=None)", kView);
TM_OP(cuda, ToAccelerator<DeviceType::kCuda>,
      "Tensor::cuda(self, device=None, non_blocking=False, *, memory_format=None)", kView);
TM_OP(xpu, ToAccelerator<DeviceType::kXpu>,
      "Tensor::xpu(self, device=None, non_blocking=False, *, memory_format=None)", kView);

TM_OP(to_bool, Cast<kBool>, "Tensor::bool(self, *, memory_format=None)", kView);
TM_OP(to_uint8, Cast<kUInt8>, "Tensor::byte(self, *, memory_format=None)", kView);
TM_OP(to_int8, Cast<kInt8>, "Tensor::char(self, *, memory_format=None)", kView);
TM_OP(to_int16, Cast<kInt16>, "Tensor::short(self, *, memory_format=None)", kView);
TM_OP(to_int32, Cast<kInt32>, "Tensor::int(self, *, memory_format=None)", kView);
TM_OP(to_int64, Cast<kInt64>, "Tensor::long(self, *, memory_format=None)", kView);
TM_OP(to_float16, Cast<kFloat16>, "Tensor::half(self, *, memory_format=None)", kView);
TM_OP(to_bfloat16, Cast<kBFloat16>, "Tensor::bfloat16(self, *, memory_format=None)", kView);
TM_OP(to_float32, Cast<kFloat32>, "Tensor::float(self, *, memory_format=None)", kView);
TM_OP(to_float64, Cast<kFloat64>, "Tensor::double(self, *, memory_format=None)", kView);
TM_OP(to_complex32, Cast<kComplex32>, "Tensor::chalf(self, *, memory_format=None)", kView);
TM_OP(to_complex64, Cast<kComplex64>, "Tensor::cfloat(self, *, memory_format=None)", kView);
TM_OP(to_complex128, Cast<kComplex128>, "Tensor::cdouble(self, *, memory_format=None)", kView);

TM_OP(clone, Clone, "clone(self, *, memory_format=None)", kMethod | kOwnLayout);
TM_OP(contiguous, Contiguous, "Tensor::contiguous(self, *, memory_format=contiguous_format)",
      kView);
TM_OP(copy_, CopyInPlace, "Tensor::copy_(self, src, non_blocking=False)", kMutates);
TM_OP(copy, Copy, "aten::copy(self, src, non_blocking=False)", kOwnLayout);
TM_OP(detach_, DetachInPlace, "detach_(self)", kMethod | kMutates | kView);
TM_OP(detach, Detach, "detach(self)", kMethod | kView);
TM_OP(requires_grad_, SetRequiresGrad, "Tensor::requires_grad_(self, requires_grad=True)",
      kMutates | kView);
TM_OP(tensor, FromValues, "aten::tensor(values, shape, **options)");

TM_RULE(NestedRules, nested::Unchanged, this_family);
TM_RULE(NestedRules, nested::Elementwise, copy_, copy);
TM_NO_RULE(NestedRules, "it takes numbers", tensor);

}  // namespace tensormeta::torch
