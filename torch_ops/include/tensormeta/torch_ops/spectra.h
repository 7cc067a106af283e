// Eigenvalues, singular values, and the functions of a matrix that follow from them. Each routine
// is one leaf, which its other spellings call.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using Driver = std::optional<std::string_view>;

extern const Op<TensorPair(const Tensor& self)> linalg_eig;
extern const UnaryOp linalg_eigvals;
extern const Op<TensorPair(const Tensor& self, std::string_view uplo)> linalg_eigh;
extern const Op<Tensor(const Tensor& self, std::string_view uplo)> linalg_eigvalsh;

extern const Op<TensorTriple(const Tensor& a, bool full_matrices, Driver driver)> linalg_svd;
extern const Op<Tensor(const Tensor& a, Driver driver)> linalg_svdvals;
extern const Op<TensorTriple(const Tensor& self, bool some, bool compute_uv)> svd;

// ATen's _linalg_eigh and _linalg_svd, which leave out the vectors if asked to.
extern const Op<TensorPair(const Tensor& a, std::string_view uplo, bool compute_v)> eigh_kernel;
extern const Op<TensorTriple(const Tensor& a, bool full_matrices, bool compute_uv, Driver driver)>
    svd_kernel;

// A tolerance is a number, or a tensor that broadcasts with the batch.
extern const Op<Tensor(const Tensor& self, const std::optional<Operand>& atol,
                       const std::optional<Operand>& rtol, bool hermitian)>
    linalg_matrix_rank, linalg_pinv;
extern const Op<Tensor(const Tensor& self, const Operand& tolerance, bool hermitian)>
    linalg_matrix_rank_tol, linalg_pinv_rcond;
extern const Op<Tensor(const Tensor& self, double rcond)> pinverse;

extern const Op<Tensor(const Tensor& self, std::optional<double> p)> linalg_cond;
extern const Op<Tensor(const Tensor& self, std::string_view p)> linalg_cond_named;

extern const UnaryOp matrix_exp;

}  // namespace tensormeta::torch
