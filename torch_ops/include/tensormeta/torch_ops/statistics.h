// Variances and covariances.
#pragma once

#include <optional>

#include "tensormeta/torch_ops/reductions.h"

namespace tensormeta::torch {

// Each statistic has three signatures. `unbiased` means a correction of 1, which is the default.
template <class R>
using CorrectedOp =
    Op<R(const Tensor& self, MaybeInts dim, const std::optional<Scalar>& correction, bool keepdim)>;
template <class R>
using UnbiasedOp = Op<R(const Tensor& self, MaybeInts dim, bool unbiased, bool keepdim)>;
template <class R>
using UnbiasedOfAllOp = Op<R(const Tensor& self, bool unbiased)>;

// `stddev` is torch.std.
extern const CorrectedOp<Tensor> var, stddev;
extern const UnbiasedOp<Tensor> var_dim, stddev_dim;
extern const UnbiasedOfAllOp<Tensor> var_all, stddev_all;
extern const CorrectedOp<TensorPair> var_mean, std_mean;
extern const UnbiasedOp<TensorPair> var_mean_dim, std_mean_dim;
extern const UnbiasedOfAllOp<TensorPair> var_mean_all, std_mean_all;

// Rows are variables, and columns observations. One variable gives a 0-d tensor.
extern const Op<Tensor(const Tensor& self, SymInt correction, const MaybeTensor& fweights,
                       const MaybeTensor& aweights)>
    cov;
extern const UnaryOp corrcoef;

}  // namespace tensormeta::torch
