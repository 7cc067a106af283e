// Ordering and searching. NaN counts as the greatest value. Positions are int64, and results are
// contiguous. In all:
//   1. The dtype is real or bool.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// The values in order along `dim`, and where each came from. Equal values keep their order.
//   2. `dim` is a dimension of `a`.
// Example: sort(tensor([3, 1, 3]), 0, True) gives ([3, 3, 1], [0, 2, 1])
extern const Op<TensorPair(const Tensor& a, int64_t dim, bool descending)> sort;

// The `k` largest or smallest values along `dim`, and where each came from. Which of several equal
// values is taken is unspecified, and so is the order unless `sorted` is set.
//   2. `dim` is a dimension of `a`, which is not bool.
//   3. 0 <= k <= a.size(dim).
// Example: topk(tensor([3, 1, 5]), 2, 0, True, True) gives ([5, 3], [2, 0])
extern const Op<TensorPair(const Tensor& a, SymInt k, int64_t dim, bool largest, bool sorted)> topk;

// For each value, how many elements of the ascending last dimension of `sequence` are below it, or
// with `right`, are not above it.
//   2. They have the same dtype, which is not bool, and the same device.
//   3. `sequence` is a vector, or has the rank of `values` and all its sizes but the last.
// Example: searchsorted(tensor([1, 3, 5]), tensor([3, 6]), False) gives [1, 3]
extern const Op<Tensor(const Tensor& sequence, const Tensor& values, bool right)> searchsorted;

}  // namespace tensormeta::prims
