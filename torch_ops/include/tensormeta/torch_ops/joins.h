// Several tensors as one.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(Tensors tensors, int64_t dim)> cat, stack;
extern const Op<Tensor(Tensors tensors)> hstack, vstack, dstack, column_stack, block_diag,
    cartesian_prod;
extern const Op<TensorList(Tensors tensors, std::optional<std::string_view> indexing)> meshgrid;
extern const Op<Tensor(Tensors tensors, int64_t dim, SymInt num_chunks)> chunk_cat;

}  // namespace tensormeta::torch
