// The elementary functions of one tensor.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Integers give the default floating dtype.
extern const UnaryOp acos, acosh, asin, asinh, atan, atanh, cos, cosh, exp, exp2, expm1, log, log10,
    log1p, log2, reciprocal, rsqrt, sigmoid, sin, sinc, sinh, sqrt, tan, tanh, deg2rad, rad2deg;
extern const Op<Tensor(const Tensor& self, std::optional<double> eps)> logit;

extern const UnaryOp neg, positive, sign, sgn, square, ceil, floor, round, trunc, frac;
extern const Op<Tensor(const Tensor& self, int64_t decimals)> round_decimals;

extern const Op<Tensor(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                       std::optional<double> neginf)>
    nan_to_num;
extern const Op<TensorPair(const Tensor& self)> frexp;

}  // namespace tensormeta::torch
