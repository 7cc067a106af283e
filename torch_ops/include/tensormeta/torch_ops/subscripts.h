// Reading and writing with brackets, and the ATen ops behind them.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, Indices indices)> getitem;
// Returns the new value of `self`.
extern const Op<Tensor(const Tensor& self, Indices indices, const Operand& value)> setitem;

// Here `indices` is a list of tensors, with None for a dimension that is taken whole.
extern const Op<Tensor(const Tensor& self, const Value& indices)> index;
extern const Op<Tensor(const Tensor& self, const Value& indices, const Tensor& values,
                       bool accumulate)>
    index_put, index_put_;
extern const Op<Tensor(const Tensor& self, const Value& indices, const Tensor& values,
                       bool accumulate, bool unsafe)>
    index_put_impl_;

// Positions may be out of range where the mask is false.
extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Value& indices,
                       const Scalar& fill)>
    unsafe_masked_index;
extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Value& indices,
                       const Tensor& values)>
    unsafe_masked_index_put_accumulate;

}  // namespace tensormeta::torch
