// Comparisons and tests of single elements, and the ops that choose elements by them.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, const Operand& other)> eq, ne, lt, le, gt, ge;
extern const UnaryOp isnan, isinf, isposinf, isneginf, isfinite, isreal, signbit;
extern const Op<Tensor(const Tensor& self, const Tensor& other, double rtol, double atol,
                       bool equal_nan)>
    isclose;

// `fmax` and `fmin` ignore NaN.
extern const Op<Tensor(const Tensor& self, const Tensor& other)> maximum, minimum, fmax, fmin;

extern const Op<Tensor(const Tensor& self, const MaybeTensor& min, const MaybeTensor& max)>
    clamp_tensor;
extern const Op<Tensor(const Tensor& self, std::optional<Scalar> min, std::optional<Scalar> max)>
    clamp;
extern const Op<Tensor(const Tensor& self, const Operand& bound)> clamp_min, clamp_max;

extern const Op<Tensor(const Tensor& condition, const Operand& self, const Operand& other)> where;
extern const Op<Tensor(const Tensor& self, const Tensor& condition, const Operand& other)>
    where_method;

}  // namespace tensormeta::torch
