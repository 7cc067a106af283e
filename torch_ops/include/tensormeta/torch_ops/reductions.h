// Totals, extremes and counts. A `dim` that is None or empty means all dimensions.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using MaybeInts = std::optional<Ints>;
using MaybeDType = std::optional<DType>;

extern const Op<Tensor(const Tensor& self, MaybeInts dim, bool keepdim, MaybeDType dtype)> sum,
    nansum, mean, nanmean;
extern const Op<Tensor(const Tensor& self, MaybeDType dtype)> prod;
extern const Op<Tensor(const Tensor& self, int64_t dim, bool keepdim, MaybeDType dtype)> prod_dim;
extern const Op<Tensor(const Tensor& self, SymInts size)> sum_to_size;
extern const UnaryOp trace;
extern const Op<Tensor(const Tensor& self, Ints dim, bool keepdim)> logsumexp;

extern const Op<Tensor(const Tensor& self, MaybeInts dim, bool keepdim)> amax, amin;
extern const Op<TensorPair(const Tensor& self, std::optional<int64_t> dim, bool keepdim)> aminmax;
extern const Op<Tensor(const Tensor& self, std::optional<int64_t> dim, bool keepdim)> argmax,
    argmin;
extern const UnaryOp max, min;
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool keepdim)> max_dim, min_dim;
extern const Op<Tensor(const Tensor& self, const Tensor& other)> max_other, min_other;

// For these two an empty `dim` means no dimensions.
extern const Op<Tensor(const Tensor& self, MaybeInts dim, bool keepdim)> all, any;
extern const Op<Tensor(const Tensor& self, MaybeInts dim, bool keepdim, const Tensor& out)> all_out,
    any_out;
extern const UnaryOp is_all_true, is_any_true;
extern const Op<Tensor(const Tensor& self, MaybeInts dim)> count_nonzero;

extern const Op<Tensor(const Tensor& self, Ints dim, bool keepdim, int64_t mode)> hash_tensor;

}  // namespace tensormeta::torch
