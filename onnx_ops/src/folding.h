// Exporters compute sizes through floats and int32, whose values the prims do not follow.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "tensormeta/meta/tensor.h"

namespace tensormeta::onnx {

using Element = std::optional<Scalar>;

// Whether float32 holds `value` as it is. Of a symbolic float, that it is a multiple of 1/64: sizes
// that pass through floats are taken to be small enough for that.
bool IsExact(const Scalar& value);

// `result`, which is new, with the values that `function` gives if its operands have some.
Tensor Folded(Tensor result, const Tensor& a, const Tensor& b,
              absl::FunctionRef<Element(const Scalar&, const Scalar&)> function);
Tensor Folded(Tensor result, const Tensor& a, absl::FunctionRef<Element(const Scalar&)> function);

}  // namespace tensormeta::onnx
