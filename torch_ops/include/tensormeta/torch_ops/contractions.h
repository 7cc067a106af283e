// Products beyond that of two matrices: over chosen dimensions, of many factors, and powers.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// `dims` is a count of dimensions, or a pair of lists of them.
extern const Op<Tensor(const Tensor& a, const Tensor& b, const Value& dims)> tensordot;
extern const Op<Tensor(const Tensor& self, const Tensor& other, Ints dims_self, Ints dims_other)>
    tensordot_dims;
extern const Op<Tensor(const Tensor& self, const Tensor& other)> inner, kron;
extern const Op<Tensor(const Tensor& self, const Tensor& other, int64_t dim)> linalg_vecdot,
    linalg_cross;
extern const Op<Tensor(const Tensor& self, const Tensor& other, std::optional<int64_t> dim)> cross;

extern const Op<Tensor(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                       const MaybeTensor& bias)>
    bilinear;
extern const Op<Tensor(const Tensor& i1, const Tensor& i2, const Tensor& i3, Ints expand1,
                       Ints expand2, Ints expand3, Ints sumdim, int64_t unroll_dim)>
    trilinear;

// These multiply in the order that takes the fewest operations.
extern const Op<Tensor(Tensors tensors)> linalg_multi_dot, chain_matmul;

extern const Op<Tensor(const Tensor& self, int64_t n)> matrix_power;
extern const Op<Tensor(const Tensor& a, SymInt offset, int64_t dim1, int64_t dim2)> linalg_diagonal;
extern const Op<Tensor(const Tensor& x, std::optional<SymInt> n, bool increasing)> vander;
extern const Op<Tensor(const Tensor& x, std::optional<SymInt> n)> linalg_vander;

}  // namespace tensormeta::torch
