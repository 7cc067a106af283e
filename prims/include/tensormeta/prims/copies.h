// Moving elements without computing on them. Results are on new storage, except for the writes.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// The same values with the given strides.
//   1. There is a stride for each dimension, and none is negative.
extern const Op<Tensor(const Tensor& a, SymInts strides)> copy;

// These two lay their result out as torch.empty_like does.
extern const Op<Tensor(const Tensor& a, DType dtype)> convert_element_type;
extern const Op<Tensor(const Tensor& a, Device device)> device_put;

//   1. There is a tensor, and `dim` is one of its dimensions.
//   2. The tensors have the same dtype and device.
//   3. They have the same shape, except along `dim`.
extern const Op<Tensor(Tensors tensors, int64_t dim)> cat;

// Adds low[i] elements before dimension i, and high[i] after it.
//   1. `low` and `high` have an entry for each dimension, and none is negative.
//   2. `value` is of the dtype's kind or a lower one.
extern const Op<Tensor(const Tensor& a, SymInts low, SymInts high, const Scalar& value)> pad;

// Reverses dimensions. The result is laid out as torch.empty_like does.
//   1. `dims` are dimensions of `a`, increasing.
extern const Op<Tensor(const Tensor& a, Ints dims)> flip;

// The one write of elements: stores `source` in `target`, and returns `target`.
//   1. They have the same shape, dtype and device.
//   2. They do not partly overlap.
//   3. `target` does not hold one address twice through a stride of 0.
extern const Op<Tensor(const Tensor& target, const Tensor& source)> copy_;

// Gives `target` another layout at the same offset, and grows its storage if that is too small.
//   1. No size or stride is negative, and there is a stride for each size.
extern const Op<Tensor(const Tensor& target, SymInts shape, SymInts strides)> resize_;

}  // namespace tensormeta::prims
