// The indexing prims, for indices of any integer dtype, and with broadcasting.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index)> take;

// A 0-d operand counts as having one element along one dimension.
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index)> gather;
// `source` is converted, and broadcast to the shape of `index`.
extern const Op<Tensor(const Tensor& a, int64_t dim, const Tensor& index, const Operand& source,
                       std::string_view combine)>
    scatter;

// The indices broadcast together, and may be on the CPU. `values` is converted and broadcast.
extern const Op<Tensor(const Tensor& a, Tensors indices)> index;
extern const Op<Tensor(const Tensor& a, Tensors indices, const Operand& values, bool accumulate)>
    index_put;

}  // namespace tensormeta::clang
