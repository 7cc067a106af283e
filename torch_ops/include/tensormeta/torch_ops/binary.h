// Floating functions of two tensors, other than arithmetic.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, const Tensor& other)> atan2, hypot, nextafter, ldexp,
    logaddexp, logaddexp2, heaviside;
extern const Op<Tensor(const Tensor& self, const Operand& other)> copysign;
extern const BinaryOp xlogy, xlog1py;

}  // namespace tensormeta::torch
