// Matrices made from diagonals, and matrices cut along one.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, SymInt diagonal)> tril, triu, diag, diagflat;
extern const Op<Tensor(const Tensor& self, SymInt offset, int64_t dim1, int64_t dim2)> diag_embed;
extern const Op<Tensor(const Tensor& self, const Scalar& fill_value, bool wrap)> fill_diagonal_;

}  // namespace tensormeta::torch
