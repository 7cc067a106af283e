// Tensors from no tensor. Results are contiguous.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Uninitialised elements, in any layout.
//   1. No size or stride is negative, and there is a stride for each size.
// Example: empty((2, 3), (1, 2), float32, cpu).stride() gives (1, 2)
extern const Op<Tensor(SymInts shape, SymInts strides, DType dtype, Device device)> empty;

// `value` in every element.
//   1. No size is negative.
//   2. `value` is of the dtype's kind or a lower one.
// Example: full((2,), 7, float32, cpu) gives [7.0, 7.0]
extern const Op<Tensor(SymInts shape, const Scalar& value, DType dtype, Device device)> full;

// The int64 vector 0, 1, ..., length - 1.
//   1. `length` is not negative.
// Example: iota(3, cpu) gives [0, 1, 2]
extern const Op<Tensor(SymInt length, Device device)> iota;

// The given elements, in row-major order.
//   1. No size is negative.
//   2. There is one value for each element.
//   3. Each value is of the dtype's kind or a lower one.
// Example: constant([1, 2, 3, 4], (2, 2), int32, cpu) gives [[1, 2], [3, 4]]
extern const Op<Tensor(Scalars values, SymInts shape, DType dtype, Device device)> constant;

}  // namespace tensormeta::prims
