// Running totals and extremes along one dimension.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, int64_t dim, std::optional<DType> dtype)> cumsum,
    cumsum_, cumprod, cumprod_;
extern const Op<TensorPair(const Tensor& self, int64_t dim)> cummax, cummin;
extern const Op<Tensor(const Tensor& self, int64_t dim)> logcumsumexp;

}  // namespace tensormeta::torch
