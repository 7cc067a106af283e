// Samples from distributions whose parameters are numbers or tensors.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Each gives a tensor like `self`, and its in-place form is the method: Tensor.uniform_.
extern const Op<Tensor(const Tensor& self, const Scalar& first, const Scalar& second)> uniform,
    normal_functional, normal_, cauchy, log_normal;
extern const Op<Tensor(const Tensor& self, const Scalar& parameter)> exponential, geometric;

extern const Op<Tensor(const Operand& mean, const Operand& std)> normal;
extern const Op<Tensor(const Scalar& mean, const Scalar& std, SymInts size, const Options& options)>
    normal_sized;

extern const UnaryOp bernoulli;
extern const Op<Tensor(const Tensor& self, const Operand& p)> bernoulli_p, bernoulli_;

extern const Op<Tensor(const Tensor& self, SymInt num_samples, bool replacement)> multinomial;
extern const UnaryOp poisson, standard_gamma, sample_dirichlet;
extern const Op<Tensor(const Tensor& count, const Tensor& prob)> binomial;

}  // namespace tensormeta::torch
