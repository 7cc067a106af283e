// Picking elements by their values.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const UnaryOp nonzero;
// With `as_tuple`, the columns of that matrix.
extern const Op<Value(const Tensor& self, bool as_tuple)> nonzero_as_tuple;
extern const UnaryOp argwhere;
extern const Op<TensorList(const Tensor& condition)> where_condition;
extern const Op<Tensor(const Tensor& self, SymInt size, SymInt fill_value)> nonzero_static;
extern const Op<Tensor(const Tensor& self, const Tensor& mask)> masked_select;
extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Tensor& out)>
    masked_select_out;
extern const Op<Tensor(const Tensor& self, int64_t r, bool with_replacement)> combinations;

// These give the values alone, or a tuple of them and what else was asked for.
extern const Op<Value(const Tensor& self, bool sorted, bool return_inverse, bool return_counts,
                      std::optional<int64_t> dim)>
    unique;
extern const Op<Value(const Tensor& self, bool return_inverse, bool return_counts,
                      std::optional<int64_t> dim)>
    unique_consecutive;

// ATen's forms, in which results that were not asked for may be empty.
extern const Op<TensorPair(const Tensor& self, bool sorted, bool return_inverse)> aten_unique;
extern const Op<TensorTriple(const Tensor& self, bool sorted, bool return_inverse,
                             bool return_counts)>
    aten_unique2;
extern const Op<TensorTriple(const Tensor& self, int64_t dim, bool sorted, bool return_inverse,
                             bool return_counts)>
    aten_unique_dim;
extern const Op<TensorTriple(const Tensor& self, bool return_inverse, bool return_counts,
                             std::optional<int64_t> dim)>
    aten_unique_consecutive;
extern const Op<TensorTriple(const Tensor& self, int64_t dim, bool return_inverse,
                             bool return_counts)>
    aten_unique_dim_consecutive;

}  // namespace tensormeta::torch
