// Cholesky, LU, LDL and QR. Each routine is one leaf, which its other spellings call. Most results
// are column-major, as LAPACK's are. `info` is an int32 status for each matrix.
#pragma once

#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, bool upper)> linalg_cholesky, cholesky;
extern const Op<Tensor(const Tensor& self, bool upper, const Tensor& out)> cholesky_out;
extern const Op<TensorPair(const Tensor& self, bool upper, bool check_errors)> linalg_cholesky_ex;

extern const Op<TensorTriple(const Tensor& a, bool pivot)> linalg_lu;
extern const Op<TensorPair(const Tensor& a, bool pivot)> linalg_lu_factor;
extern const Op<TensorTriple(const Tensor& a, bool pivot, bool check_errors)> linalg_lu_factor_ex,
    lu_with_info;
extern const Op<TensorList(const Tensor& a, bool pivot, bool get_infos)> lu;
extern const Op<TensorTriple(const Tensor& lu_data, const Tensor& lu_pivots, bool unpack_data,
                             bool unpack_pivots)>
    lu_unpack;

extern const Op<TensorPair(const Tensor& self, bool hermitian)> linalg_ldl_factor;
extern const Op<TensorTriple(const Tensor& self, bool hermitian, bool check_errors)>
    linalg_ldl_factor_ex;

extern const Op<TensorPair(const Tensor& a, std::string_view mode)> linalg_qr;
extern const Op<TensorPair(const Tensor& self, bool some)> qr;

// QR as Householder reflectors: making them, forming Q, and multiplying by Q.
extern const Op<TensorPair(const Tensor& self)> geqrf;
extern const Op<Tensor(const Tensor& input, const Tensor& tau)> linalg_householder_product, orgqr;
extern const Op<Tensor(const Tensor& self, const Tensor& tau, const Tensor& other, bool left,
                       bool transpose)>
    ormqr;

}  // namespace tensormeta::torch
