// Inverses, determinants and linear systems. Each routine is one leaf, which its other spellings
// call. With `left` the system is AX = B, and otherwise XA = B.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using TensorQuad = std::tuple<Tensor, Tensor, Tensor, Tensor>;

extern const UnaryOp linalg_inv, inverse;
extern const Op<TensorPair(const Tensor& a, bool check_errors)> linalg_inv_ex;
// Asserts at run time that the `info` of an _ex op reports no failure. Returns None.
extern const Op<Value(const Tensor& info, std::string_view api_name, bool is_matrix)>
    linalg_check_errors;
extern const Op<Tensor(const Tensor& self, bool upper)> cholesky_inverse;
extern const Op<Tensor(const Tensor& self, int64_t ind)> linalg_tensorinv;
extern const Op<Tensor(const Tensor& self, int64_t ind, const Tensor& out)> linalg_tensorinv_out;

extern const UnaryOp linalg_det, det, logdet;
extern const Op<TensorPair(const Tensor& a)> linalg_slogdet, slogdet;

extern const Op<Tensor(const Tensor& a, const Tensor& b, bool left)> linalg_solve;
extern const Op<TensorPair(const Tensor& a, const Tensor& b, bool left, bool check_errors)>
    linalg_solve_ex;
extern const Op<Tensor(const Tensor& self, const Tensor& other, std::optional<Ints> dims)>
    linalg_tensorsolve;

// ATen's _linalg_det, _linalg_slogdet and _linalg_solve_ex, which also give the LU factorisation.
extern const Op<TensorTriple(const Tensor& a)> det_kernel;
extern const Op<TensorQuad(const Tensor& a)> slogdet_kernel;
extern const Op<TensorQuad(const Tensor& a, const Tensor& b, bool left, bool check_errors)>
    solve_kernel;

extern const Op<Tensor(const Tensor& a, const Tensor& b, bool upper, bool left, bool unitriangular)>
    linalg_solve_triangular;
extern const Op<TensorPair(const Tensor& b, const Tensor& a, bool upper, bool transpose,
                           bool unitriangular)>
    triangular_solve;
extern const Op<Tensor(const Tensor& b, const Tensor& factor, bool upper)> cholesky_solve;
extern const Op<Tensor(const Tensor& b, const Tensor& factor, bool upper, const Tensor& out)>
    cholesky_solve_out;
extern const Op<Tensor(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left,
                       bool adjoint)>
    linalg_lu_solve;
extern const Op<Tensor(const Tensor& b, const Tensor& lu, const Tensor& pivots)> lu_solve;
extern const Op<Tensor(const Tensor& ld, const Tensor& pivots, const Tensor& b, bool hermitian)>
    linalg_ldl_solve;

// With the drivers gelsd and gelss, a tall matrix has residuals only if it has full rank. That
// needs data-dependent shapes, and a batch of such matrices is required to have full rank.
extern const Op<TensorQuad(const Tensor& a, const Tensor& b, std::optional<double> rcond,
                           std::optional<std::string_view> driver)>
    linalg_lstsq;

}  // namespace tensormeta::torch
