// Products of vectors, matrices and batches of matrices.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using ProductOp = Op<Tensor(const Tensor& self, const Tensor& other)>;

extern const ProductOp matmul, rmatmul, mm, bmm, mv, dot, vdot, outer;
extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& bias)> linear;

// beta * self + alpha * (a product of `first` and `second`).
extern const Op<Tensor(const Tensor& self, const Tensor& first, const Tensor& second,
                       const Scalar& beta, const Scalar& alpha)>
    addmm, addmv, addbmm, baddbmm, addr;

// With a result that is wider than the operands, which only accelerators have.
extern const Op<Tensor(const Tensor& self, const Tensor& mat2, DType out_dtype)> mm_dtype,
    bmm_dtype;
extern const Op<Tensor(const Tensor& self, const Tensor& first, const Tensor& second,
                       DType out_dtype, const Scalar& beta, const Scalar& alpha)>
    addmm_dtype, baddbmm_dtype;

}  // namespace tensormeta::torch
