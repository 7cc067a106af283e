// Complex numbers: their parts, magnitude and conjugate. Most of these take real tensors too.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& real, const Tensor& imag)> complex;
extern const Op<Tensor(const Tensor& abs, const Tensor& angle)> polar;

extern const UnaryOp abs, angle;
extern const Op<Tensor(const Tensor& self, const Tensor& out)> abs_out;

// Views.
extern const UnaryOp real, imag, conj, conj_view, neg_view;
// These return their operand if there is nothing to compute.
extern const UnaryOp conj_physical, resolve_conj, resolve_neg;
extern const UnaryOp conj_physical_, conj_copy;
extern const Op<Tensor(const Tensor& self, const Tensor& out)> conj_physical_out;

}  // namespace tensormeta::torch
