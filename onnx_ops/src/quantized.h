// What the ops on quantized tensors share.
#pragma once

#include "tensormeta/meta/boxing.h"

namespace tensormeta::onnx {

// Floats that hold whole numbers, as the nearest integers of `dtype`.
Tensor Saturated(const Tensor& whole, DType dtype);
// Splits each word along the last dimension into fields of `bits` bits, the lowest first.
Tensor Fields(const Tensor& words, int64_t word_bits, int64_t bits);
// `x` as uint8, with its scale and zero point.
TensorTriple DynamicQuantizeLinear(const Tensor& x);

}  // namespace tensormeta::onnx
