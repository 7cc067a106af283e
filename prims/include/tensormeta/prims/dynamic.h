// Prims whose positions, or whose results' sizes, are known only at run time.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// A view of the window of shape `sizes` that begins at `starts`.
//   1. There is a start and a size for each dimension.
//   2. No start or size is negative, and starts[i] + sizes[i] <= a.size(i).
// Example: dynamic_slice(tensor([5, 6, 7, 8]), (item(tensor(1)),), (2,)) gives [6, 7]
extern const Op<Tensor(const Tensor& a, SymInts starts, SymInts sizes)> dynamic_slice;

// A contiguous copy of `a` with `update` in the window that begins at `starts`.
//   1. There is a start for each dimension, and `update` has the rank of `a`.
//   2. No start is negative, and starts[i] + update.size(i) <= a.size(i).
//   3. They have the same dtype and device.
// Example: dynamic_update_slice(tensor([5, 6, 7]), tensor([0]), (1,)) gives [5, 0, 7]
extern const Op<Tensor(const Tensor& a, const Tensor& update, SymInts starts)> dynamic_update_slice;

// The positions at which `a` is true, in row-major order, as the rows of a column-major int64
// matrix.
//   1. `a` is bool.
//   2. Sizes may depend on values, or the values of `a` are known.
// Example: nonzero(tensor([[False, True], [True, False]])) gives [[0, 1], [1, 0]]
extern const UnaryOp nonzero;

// The distinct slices along dimension 0 in increasing order, or with `consecutive` the first of
// each run of equal ones. Then where each slice of `a` is among those, and how often each occurs.
//   1. `a` has a dimension, and is not complex.
//   2. Sizes may depend on values.
// Example: unique(tensor([7, 5, 7])) gives ([5, 7], [1, 0, 1], [1, 2])
extern const Op<TensorTriple(const Tensor& a, bool consecutive)> unique;

}  // namespace tensormeta::prims
