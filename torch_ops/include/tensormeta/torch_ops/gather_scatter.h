// Reading and updating elements at the positions that a tensor holds.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, bool sparse_grad)>
    gather;
extern const Op<Tensor(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim)>
    take_along_dim;

extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                       std::optional<std::string_view> reduce)>
    scatter;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                       std::optional<std::string_view> reduce)>
    scatter_value;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src)>
    scatter_add, index_copy;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                       std::string_view reduce, bool include_self)>
    scatter_reduce, index_reduce;

// These, index_copy and index_reduce take a vector of positions, each for a whole slice.
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index)> index_select;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                       const Scalar& alpha)>
    index_add;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Operand& value)>
    index_fill;

}  // namespace tensormeta::torch
