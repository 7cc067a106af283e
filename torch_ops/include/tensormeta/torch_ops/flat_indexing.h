// Indexing a tensor as if it were one long row.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, const Tensor& index)> take;
extern const Op<Tensor(const Tensor& self, const Tensor& index, const Tensor& source,
                       bool accumulate)>
    put;
extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Tensor& source)>
    masked_scatter;
extern const Op<TensorList(const Tensor& indices, SymInts shape)> unravel_index;

}  // namespace tensormeta::torch
