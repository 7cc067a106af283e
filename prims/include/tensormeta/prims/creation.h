// Tensors from no tensor. Results are contiguous.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Uninitialised elements, in any layout.
//   1. No size or stride is negative, and there is a stride for each size.
extern const Op<Tensor(SymInts shape, SymInts strides, DType dtype, Device device)> empty;

//   1. No size is negative.
//   2. `value` is of the dtype's kind or a lower one.
extern const Op<Tensor(SymInts shape, const Scalar& value, DType dtype, Device device)> full;

// The int64 vector 0, 1, ..., length - 1.
//   1. `length` is not negative.
extern const Op<Tensor(SymInt length, Device device)> iota;

// The given elements, in row-major order.
//   1. No size is negative.
//   2. There is one value for each element.
//   3. Each value is of the dtype's kind or a lower one.
extern const Op<Tensor(Scalars values, SymInts shape, DType dtype, Device device)> constant;

}  // namespace tensormeta::prims
