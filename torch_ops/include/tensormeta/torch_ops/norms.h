// Norms of vectors and matrices. Results are real.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/torch_ops/reductions.h"

namespace tensormeta::torch {

// The input is converted to `dtype` first, which must not narrow it.
template <class Order, class Dim = MaybeInts>
using NormOp = Op<Tensor(const Tensor& self, Order ord, Dim dim, bool keepdim, MaybeDType dtype)>;

extern const NormOp<const Scalar&> linalg_vector_norm, linalg_powsum;
extern const NormOp<const Scalar&, Ints> linalg_matrix_norm;
extern const NormOp<std::string_view, Ints> linalg_matrix_norm_named;

// With two dimensions, linalg.norm takes a matrix norm. torch.norm does so only for 'nuc'.
extern const NormOp<const std::optional<Scalar>&> linalg_norm, norm;
extern const NormOp<std::string_view> linalg_norm_named, norm_named;

extern const Op<Tensor(const Tensor& self, Ints dim, bool keepdim)> frobenius_norm,
    nuclear_norm_dim;
extern const Op<Tensor(const Tensor& self, bool keepdim)> nuclear_norm;

extern const Op<Tensor(const Tensor& self, const Tensor& other, const Scalar& p)> dist;
extern const Op<Tensor(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm)>
    renorm;

}  // namespace tensormeta::torch
