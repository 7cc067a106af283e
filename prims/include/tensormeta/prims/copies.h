// Moving elements without computing on them. Results are on new storage, except for the writes.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// The same values with the given strides.
//   1. There is a stride for each dimension, and none is negative.
// Example: copy(tensor([[1, 2], [3, 4]]), (1, 2)).stride() gives (1, 2)
extern const Op<Tensor(const Tensor& a, SymInts strides)> copy;

// The values in another dtype, laid out as torch.empty_like does. Floats round to the nearest
// float, and towards 0 to an integer, with an unspecified result if that is out of range. Integers
// wrap around, a complex value keeps its real part, and bool is whether the value differs from 0.
// Example: convert_element_type(tensor([1.7, -1.7]), int64) gives [1, -1]
extern const Op<Tensor(const Tensor& a, DType dtype)> convert_element_type;

// A copy on `device`, laid out as torch.empty_like does.
// Example: device_put(tensor([1, 2]), cpu) gives [1, 2]
extern const Op<Tensor(const Tensor& a, Device device)> device_put;

// The tensors, one after another along `dim`. The result is contiguous.
//   1. There is a tensor, and `dim` is one of its dimensions.
//   2. The tensors have the same dtype and device.
//   3. They have the same shape, except along `dim`.
// Example: cat([tensor([1, 2]), tensor([3])], 0) gives [1, 2, 3]
extern const Op<Tensor(Tensors tensors, int64_t dim)> cat;

// Adds low[i] elements of `value` before dimension i, and high[i] after it. The result is
// contiguous.
//   1. `low` and `high` have an entry for each dimension, and none is negative.
//   2. `value` is of the dtype's kind or a lower one.
// Example: pad(tensor([1, 2]), (1,), (2,), 9) gives [9, 1, 2, 9, 9]
extern const Op<Tensor(const Tensor& a, SymInts low, SymInts high, const Scalar& value)> pad;

// Reverses dimensions. The result is laid out as torch.empty_like does.
//   1. `dims` are dimensions of `a`, increasing.
// Example: flip(tensor([[1, 2], [3, 4]]), (1,)) gives [[2, 1], [4, 3]]
extern const Op<Tensor(const Tensor& a, Ints dims)> flip;

// The one write of elements: stores `source` in `target`, and returns `target`.
//   1. They have the same shape, dtype and device.
//   2. They do not partly overlap.
//   3. `target` does not hold one address twice through a stride of 0.
// Example: copy_(tensor([0, 0]), tensor([1, 2])) gives [1, 2]
extern const Op<Tensor(const Tensor& target, const Tensor& source)> copy_;

// Gives `target` another layout at the same offset, and grows its storage if that is too small.
//   1. No size or stride is negative, and there is a stride for each size.
// Example: resize_(tensor([1, 2, 3, 4]), (2,), (2,)) gives [1, 3]
extern const Op<Tensor(const Tensor& target, SymInts shape, SymInts strides)> resize_;

}  // namespace tensormeta::prims
