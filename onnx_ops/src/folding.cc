#include "folding.h"

#include <cmath>
#include <utility>
#include <vector>

#include "tensormeta/meta/known_values.h"

namespace tensormeta::onnx {
namespace {

// `value` as an element of `dtype`.
Element Stored(const Scalar& value, DType dtype) {
  if (IsFloating(dtype)) {
    if (!value.is_constant() || dtype == kFloat64) return ToFloat(value);
    const double limit = value.is_float() ? Highest(kFloat32).real() : 0x1p53;
    if (!(std::abs(value.real()) <= limit)) return std::nullopt;
    return static_cast<double>(static_cast<float>(value.real()));
  }
  if (dtype == kBool) return ToSymBool(value);
  if (value.is_above_int64()) return std::nullopt;
  const Scalar integer = ToSymInt(value);
  if (dtype == kInt64) return integer;
  // A size that wrapped around would be useless, so the trace asserts that it does not.
  const bool fits = Require(integer >= Lowest(dtype)) && Require(integer <= Highest(dtype));
  return fits ? Element(integer) : std::nullopt;
}

bool MayFold(const Tensor& result, const Tensor& operand) {
  constexpr DTypeSet kFolded = kBool | kInt32 | kInt64 | kFullFloats;
  return operand.storage().known_values != nullptr && result.storage().known_values == nullptr &&
         kFolded.Has(result.dtype()) && result.Has(Tensor::kRowMajor) &&
         !result.SharesStorage(operand) && result.numel().is_constant();
}

}  // namespace

bool IsExact(const Scalar& value) {
  constexpr double kSteps = 64;
  if (value.is_integral()) return true;
  if (value.is_constant()) {
    return std::abs(value.real()) < 0x1p24 &&
           std::floor(value.real() * kSteps) == value.real() * kSteps;
  }
  return FloorToInt(value * kSteps).word() == CeilToInt(value * kSteps).word();
}

Tensor Folded(Tensor result, const Tensor& a, const Tensor& b,
              absl::FunctionRef<Element(const Scalar&, const Scalar&)> function) {
  if (!MayFold(result, a) || !MayFold(result, b)) return result;
  const auto left = KnownValues(a);
  const auto right = KnownValues(b);
  const auto count = static_cast<size_t>(result.numel().word());
  const auto suits = [&](const auto& known) {
    return known && (known->size() == count || known->size() == 1);
  };
  if (count == 0 || !suits(left) || !suits(right)) return result;
  std::vector<Scalar> values;
  try {
    for (size_t i = 0; i < count; ++i) {
      Element value = function((*left)[i % left->size()], (*right)[i % right->size()]);
      if (value) value = Stored(*value, result.dtype());
      if (!value) return result;
      values.push_back(*value);
    }
  } catch (const Error&) {
    return result;  // An overflow, say, which in a tensor is no error.
  }
  result.storage().known_values = new std::vector<Scalar>(std::move(values));
  return result;
}

Tensor Folded(Tensor result, const Tensor& a, absl::FunctionRef<Element(const Scalar&)> function) {
  return Folded(std::move(result), a, a,
                [&](const Scalar& x, const Scalar&) { return function(x); });
}

}  // namespace tensormeta::onnx
