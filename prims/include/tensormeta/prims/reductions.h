// Reductions drop dimensions and scans keep them. Results are contiguous, and of the operand's
// dtype unless they are positions. In all:
//   1. The dimensions are those of `a`, increasing.
//   2. The dtype is one that the prim takes.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

using ReductionOp = Op<Tensor(const Tensor& a, Ints dims)>;
using AlongDimOp = Op<Tensor(const Tensor& a, int64_t dim)>;

// On bool, these are "any" and "all".
extern const ReductionOp sum;
extern const ReductionOp prod;

//   3. No reduced dimension is empty.
extern const ReductionOp amax;
extern const ReductionOp amin;
extern const AlongDimOp argmax;
extern const AlongDimOp argmin;

// `cummax` and `cummin` pass NaN on.
extern const AlongDimOp cumsum, cumprod, cummax, cummin;

}  // namespace tensormeta::prims
