#include "tensormeta/torch_ops/creation.h"

#include "factories.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "tensormeta/prims/creation.h"

namespace tensormeta::torch {
namespace {

Tensor EmptyStrided(SymInts size, SymInts stride, const Options& options) {
  CheckLayout(size, stride);
  // Raises for a storage that is too large.
  Tensor::Strided(size, stride, DTypeOf(options), kCpu).storage_bytes();
  return prims::empty(size, stride, DTypeOf(options), DeviceOf(options));
}

Tensor Empty(SymInts size, std::optional<MemoryFormat> format, const Options& options) {
  CheckShape(size);
  return EmptyStrided(size, FormatStrides(size, format.value_or(MemoryFormat::kContiguous)),
                      options);
}

Tensor EmptyPermuted(SymInts size, Ints physical_layout, const Options& options) {
  CheckShape(size);
  const int64_t rank = std::ssize(size);
  TM_CHECK(std::ssize(physical_layout) == rank && OtherDims(rank, physical_layout).empty(),
           "physical_layout ", physical_layout, " must name each of the ", rank,
           " dimensions once, counting from 0");
  return EmptyStrided(size, DenseStrides(size, physical_layout), options);
}

Tensor Full(SymInts size, const Scalar& fill_value, const Options& options) {
  const DType dtype = DTypeOr(options, DefaultType(fill_value.kind()));
  CheckFillValue(fill_value, dtype, Product(size));
  return clang::full(size, fill_value, dtype, DeviceOf(options));
}

template <int kValue>
Tensor Constant(SymInts size, const Options& options) {
  return Full(size, kValue, {DTypeOf(options), DeviceOf(options)});
}

Tensor ScalarTensor(const Scalar& value, const Options& options) {
  return Full({}, value, {DTypeOf(options), DeviceOf(options)});
}

Tensor EmptyLike(const Tensor& self, std::optional<MemoryFormat> format, const Options& options) {
  return EmptyStrided(self.shape(), StridesLike(self, format), OptionsLike(options, self));
}

Tensor NewFull(const Tensor& self, SymInts size, const Scalar& fill_value, const Options& options) {
  return Full(size, fill_value, OptionsLike(options, self));
}

Tensor FullLike(const Tensor& self, const Scalar& fill_value, std::optional<MemoryFormat> format,
                const Options& options) {
  return WithStrides(NewFull(self, self.shape(), fill_value, options), StridesLike(self, format));
}

template <int kValue>
Tensor ConstantLike(const Tensor& self, std::optional<MemoryFormat> format,
                    const Options& options) {
  return FullLike(self, kValue, format, options);
}

Tensor NewEmpty(const Tensor& self, SymInts size, const Options& options) {
  return Empty(size, std::nullopt, OptionsLike(options, self));
}

template <int kValue>
Tensor NewConstant(const Tensor& self, SymInts size, const Options& options) {
  return Constant<kValue>(size, OptionsLike(options, self));
}

Tensor NewEmptyStrided(const Tensor& self, SymInts size, SymInts stride, const Options& options) {
  return EmptyStrided(size, stride, OptionsLike(options, self));
}

}  // namespace

TM_TORCH_FAMILY(creation);

TM_OP(empty, Empty, "empty(*size, memory_format=None, **options)", kOut | kOwnLayout);
TM_OP(empty_strided, EmptyStrided, "empty_strided(size, stride, **options)", kOwnLayout);
TM_OP(empty_permuted, EmptyPermuted, "empty_permuted(size, physical_layout, **options)",
      kOwnLayout);
TM_OP(zeros, Constant<0>, "zeros(*size, **options)", kOut);
TM_OP(ones, Constant<1>, "ones(*size, **options)", kOut);
TM_OP(full, Full, "full(size, fill_value, **options)", kOut);
TM_OP(scalar_tensor, ScalarTensor, "scalar_tensor(s, **options)");

TM_OP(empty_like, EmptyLike, "empty_like(self, *, memory_format=None, **options)", kOwnLayout);
TM_OP(zeros_like, ConstantLike<0>, "zeros_like(self, *, memory_format=None, **options)",
      kOwnLayout);
TM_OP(ones_like, ConstantLike<1>, "ones_like(self, *, memory_format=None, **options)", kOwnLayout);
TM_OP(full_like, FullLike, "full_like(self, fill_value, *, memory_format=None, **options)",
      kOwnLayout);

TM_OP(new_empty, NewEmpty, "Tensor::new_empty(self, *size, **options)");
TM_OP(new_empty_strided, NewEmptyStrided,
      "Tensor::new_empty_strided(self, size, stride, **options)", kOwnLayout);
TM_OP(new_zeros, NewConstant<0>, "Tensor::new_zeros(self, *size, **options)");
TM_OP(new_ones, NewConstant<1>, "Tensor::new_ones(self, *size, **options)");
TM_OP(new_full, NewFull, "Tensor::new_full(self, size, fill_value, **options)");

TM_RULE(NestedRules, nested::Unchanged, empty_like, zeros_like, ones_like, full_like);
TM_RULE(NestedRules, nested::NewTensor, new_empty, new_zeros, new_ones, new_full);

}  // namespace tensormeta::torch
