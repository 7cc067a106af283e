// The overloads of narrow and the splits that take their numbers from a tensor.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& start, SymInt length)>
    narrow_tensor;

using SplitByTensorOp = Op<TensorList(const Tensor& self, const Tensor& numbers, int64_t dim)>;
// Positions if the tensor has one dimension, and the number of pieces if it has none.
extern const SplitByTensorOp tensor_split_tensor;
// The size of a piece, in a tensor with one element.
extern const SplitByTensorOp split_tensor;
// The size of each piece. PyTorch has no such overload.
extern const SplitByTensorOp split_with_sizes_tensor;

}  // namespace tensormeta::torch
