// Reductions over dimensions in any order. No dimensions means none: pass AllDims(a) for all.
// They keep the dtype, so convert first to sum small integers.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

using ReductionOp = Op<Tensor(const Tensor& a, Ints dims, bool keepdim)>;

extern const ReductionOp sum, prod, amax, amin;
// Floating for integers.
extern const ReductionOp mean;
// These give bool.
extern const ReductionOp any, all;

extern const Op<Tensor(const Tensor& a, int64_t dim, bool keepdim)> argmax, argmin;
extern const Op<Tensor(const Tensor& a, int64_t dim)> cumsum;

}  // namespace tensormeta::clang
