// Reductions drop dimensions and scans keep them. Results are contiguous, and of the operand's
// dtype unless they are positions. In all:
//   1. The dimensions are those of `a`, increasing.
//   2. The dtype is one that the prim takes.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

using ReductionOp = Op<Tensor(const Tensor& a, Ints dims)>;
using AlongDimOp = Op<Tensor(const Tensor& a, int64_t dim)>;

// The sum, which is 0 of no elements, and "any" for bool. Narrow floats are added up in float32,
// and rounded once.
// Example: sum(tensor([[1, 2], [3, 4]]), (0,)) gives [4, 6]
extern const ReductionOp sum;

// The product, which is 1 of no elements, and "all" for bool.
// Example: prod(tensor([[1, 2], [3, 4]]), (0, 1)) gives 24
extern const ReductionOp prod;

// The greatest element, or NaN if there is one.
//   3. No reduced dimension is empty.
// Example: amax(tensor([[1, 2], [3, 4]]), (1,)) gives [2, 4]
extern const ReductionOp amax;

// The least element, or NaN if there is one.
//   3. No reduced dimension is empty.
// Example: amin(tensor([[1, 2], [3, 4]]), (1,)) gives [1, 3]
extern const ReductionOp amin;

// The int64 position of the first greatest element, or of the first NaN.
//   3. No reduced dimension is empty.
// Example: argmax(tensor([1, 5, 5]), 0) gives 1
extern const AlongDimOp argmax;

// The int64 position of the first least element, or of the first NaN.
//   3. No reduced dimension is empty.
// Example: argmin(tensor([2.0, 1.0, nan]), 0) gives 2
extern const AlongDimOp argmin;

// The sum of each element and those before it.
// Example: cumsum(tensor([1, 2, 3]), 0) gives [1, 3, 6]
extern const AlongDimOp cumsum;

// The product of each element and those before it.
// Example: cumprod(tensor([1, 2, 3]), 0) gives [1, 2, 6]
extern const AlongDimOp cumprod;

// The greatest of each element and those before it, or NaN from the first NaN on.
// Example: cummax(tensor([2.0, 1.0, nan, 3.0]), 0) gives [2.0, 2.0, nan, nan]
extern const AlongDimOp cummax;

// The least of each element and those before it, or NaN from the first NaN on.
// Example: cummin(tensor([2, 3, 1]), 0) gives [2, 2, 1]
extern const AlongDimOp cummin;

}  // namespace tensormeta::prims
