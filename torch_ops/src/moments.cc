#include "moments.h"

#include "spatial.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {

Moments::Moments(const Tensor& a, Ints dims) : count(Product(SizesAt(a.shape(), dims))) {
  const Tensor wide = clang::Widen(a);
  mean = clang::sum(wide, dims, true) / Max(count, 1);
  centered = wide - mean;
  variance = clang::sum(centered * centered, dims, true) / count;
}

DType StatisticsType(const Tensor& input, std::initializer_list<const MaybeTensor*> parameters) {
  std::optional<DType> shared;
  for (const MaybeTensor* parameter : parameters) {
    if (!parameter->has_value()) continue;
    const Tensor& given = **parameter;
    CheckSameDevice(input, given, "input and the parameters");
    if (!shared) shared = given.dtype();
    TM_CHECK(given.dtype() == *shared, "the parameters must have one dtype, not ", *shared, " and ",
             given.dtype());
    TM_CHECK(given.dtype() == input.dtype() || given.dtype() == ComputeType(input.dtype()),
             "parameters of ", given.dtype(), " do not suit an input of ", input.dtype(),
             ": convert one with .to()");
  }
  return input.device().is_cpu() ? shared.value_or(input.dtype()) : ComputeType(input.dtype());
}

Tensor ScaleChannels(Tensor a, const MaybeTensor& weight, const MaybeTensor& bias) {
  if (weight) a = a * AlongChannels(*weight, a);
  return bias ? a + AlongChannels(*bias, a) : a;
}

Tensor Saved(const Tensor& a, DType dtype) {
  return clang::convert(a.requires_grad() ? prims::detach(a) : a, dtype);
}

}  // namespace tensormeta::torch
