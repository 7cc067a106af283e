// Sorting, and the values at given ranks. NaN counts as the greatest value.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Every sort is stable.
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool descending)> sort;
extern const Op<TensorPair(const Tensor& self, std::optional<bool> stable, int64_t dim,
                           bool descending)>
    sort_stable;
extern const Op<Tensor(const Tensor& self, int64_t dim, bool descending)> argsort;
extern const Op<Tensor(const Tensor& self, bool stable, int64_t dim, bool descending)>
    argsort_stable;
extern const UnaryOp msort;

extern const Op<TensorPair(const Tensor& self, SymInt k, int64_t dim, bool largest, bool sorted)>
    topk;
extern const Op<TensorPair(const Tensor& self, SymInt k, int64_t dim, bool keepdim)> kthvalue;

extern const UnaryOp median, nanmedian;
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool keepdim)> median_dim,
    nanmedian_dim, mode;

extern const Op<Tensor(const Tensor& self, const Operand& q, std::optional<int64_t> dim,
                       bool keepdim, std::string_view interpolation)>
    quantile, nanquantile;

}  // namespace tensormeta::torch
