// Reads and functional updates at positions that tensors give. Results are contiguous. A position
// out of range is an error at run time, and so is a negative one unless an entry allows it. Where
// several values replace one element, any of them may remain. In all:
//   1. Indices are int64, and on the device of `a`.
//   2. `dim` is a dimension of `a`.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Whole slices along `dim`, which the dimensions of `index` replace.
// Example: take(tensor([[1, 2], [3, 4]]), 0, tensor([1, 1])) gives [[3, 4], [3, 4]]
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index)> take;

// result[i][j] = a[index[i][j]][j], for dim 0.
//   3. `index` has the rank of `a`, and is no larger except along `dim`.
// Example: gather(tensor([[1, 2], [3, 4]]), 0, tensor([[1, 0]])) gives [[3, 2]]
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index)> gather;

// A copy of `a` in which [index[i][j]][j] is combined with source[i][j], for dim 0.
//   3. `index` has the rank of `a`, and is no larger except along `dim`.
//   4. `source` has the shape of `index`, and the dtype and device of `a`.
//   5. `combine` is "replace", "sum", "prod", "amax" or "amin".
// Example: scatter(tensor([1, 2]), 0, tensor([0, 0]), tensor([10, 20]), "sum") gives [31, 2]
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index, const Tensor& source,
                       std::string_view combine)>
    scatter;

// a[indices[0], indices[1], ...]. Negative positions count from the end.
//   3. There are from 1 to a.rank() indices, of one shape.
// Example: index(tensor([[1, 2], [3, 4]]), [tensor([0, -1]), tensor([1, 0])]) gives [2, 3]
extern const Op<Tensor(const Tensor& a, Tensors indices)> index;

// A copy of `a` in which `values` replace, or are added to, what `index` would read.
//   3. There are from 1 to a.rank() indices, of one shape.
//   4. `values` has the shape, dtype and device of what `index` would read.
// Example: index_put(tensor([1, 2]), [tensor([-1, 1])], tensor([10, 20]), True) gives [1, 32]
extern const Op<Tensor(const Tensor& a, Tensors indices, const Tensor& values, bool accumulate)>
    index_put;

}  // namespace tensormeta::prims
