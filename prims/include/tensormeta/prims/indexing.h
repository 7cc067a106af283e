// Reads and functional updates at positions that tensors give. Results are contiguous. In all:
//   1. Indices are int64, and on the device of `a`.
//   2. `dim` is a dimension of `a`.
// A position out of range is an error at run time.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Whole slices along `dim`, which the dimensions of `index` replace.
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index)> take;

// result[i][j] = a[index[i][j]][j], for dim 0.
//   3. `index` has the rank of `a`, and is no larger except along `dim`.
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index)> gather;

// A copy of `a` in which [index[i][j]][j] is combined with source[i][j], for dim 0.
//   3. `index` has the rank of `a`, and is no larger except along `dim`.
//   4. `source` has the shape of `index`, and the dtype and device of `a`.
//   5. `combine` is "replace", "sum", "prod", "amax" or "amin".
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index, const Tensor& source,
                       std::string_view combine)>
    scatter;

// a[indices[0], indices[1], ...]. Negative positions count from the end.
//   3. There are from 1 to a.rank() indices, of one shape.
extern const Op<Tensor(const Tensor& a, Tensors indices)> index;

// A copy of `a` in which `values` replace, or are added to, what `index` would read.
//   3. There are from 1 to a.rank() indices, of one shape.
//   4. `values` has the shape, dtype and device of what `index` would read.
extern const Op<Tensor(const Tensor& a, Tensors indices, const Tensor& values, bool accumulate)>
    index_put;

}  // namespace tensormeta::prims
