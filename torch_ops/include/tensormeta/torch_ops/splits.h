// One tensor as several views along a dimension.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using SplitByNumberOp = Op<TensorList(const Tensor& self, SymInt number, int64_t dim)>;
using SplitByListOp = Op<TensorList(const Tensor& self, SymInts list, int64_t dim)>;

// The number is the size of a piece for split, and the count of pieces for the others.
extern const SplitByNumberOp split, chunk, tensor_split;
// The list holds the sizes of the pieces, or for tensor_split the positions between them.
extern const SplitByListOp split_sizes, split_with_sizes, tensor_split_indices;

extern const Op<TensorList(const Tensor& self, SymInt sections)> hsplit, vsplit, dsplit;
extern const Op<TensorList(const Tensor& self, SymInts indices)> hsplit_indices, vsplit_indices,
    dsplit_indices;

extern const Op<TensorList(const Tensor& self, int64_t dim)> unbind;

}  // namespace tensormeta::torch
