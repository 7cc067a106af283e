// Differences, derivatives and integrals of sampled functions.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, int64_t n, int64_t dim, const MaybeTensor& prepend,
                       const MaybeTensor& append)>
    diff;

// `spacing` is one step, or for each dimension a step or a vector of coordinates.
extern const Op<TensorList(const Tensor& self, const Value& spacing, std::optional<Ints> dim,
                           int64_t edge_order)>
    gradient;

extern const Op<Tensor(const Tensor& y, const Tensor& x, int64_t dim)> trapezoid,
    cumulative_trapezoid;
extern const Op<Tensor(const Tensor& y, const Scalar& dx, int64_t dim)> trapezoid_dx,
    cumulative_trapezoid_dx;

}  // namespace tensormeta::torch
