// What functionalised programs use in place of views: a copy of a view, and a copy of a tensor in
// which a view has been replaced.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"
#include "tensormeta/torch_ops/splits.h"
#include "tensormeta/torch_ops/storage_views.h"
#include "tensormeta/torch_ops/views.h"

namespace tensormeta::torch {

extern const ReshapeOp view_copy, reshape_copy;
extern const UnaryOp alias_copy, detach_copy, squeeze_copy, t_copy, view_as_real_copy,
    view_as_complex_copy;
extern decltype(view_dtype) view_dtype_copy;
extern decltype(expand) expand_copy;
extern decltype(squeeze_dims) squeeze_dims_copy;
extern decltype(unsqueeze) unsqueeze_copy;
extern decltype(permute) permute_copy;
extern decltype(transpose) transpose_copy;
extern decltype(select) select_copy;
extern decltype(narrow) narrow_copy;
extern decltype(slice) slice_copy;
extern decltype(diagonal) diagonal_copy;
extern decltype(unfold) unfold_copy;
extern decltype(as_strided) as_strided_copy;
extern decltype(split) split_copy;
extern decltype(split_with_sizes) split_with_sizes_copy;
extern decltype(unbind) unbind_copy;

extern const Op<Tensor(const Tensor& self, const Tensor& src, int64_t dim, SymInt index)>
    select_scatter;
extern const Op<Tensor(const Tensor& self, const Tensor& src, int64_t dim,
                       std::optional<SymInt> start, std::optional<SymInt> end, SymInt step)>
    slice_scatter;
extern const Op<Tensor(const Tensor& self, const Tensor& src, SymInt offset, int64_t dim1,
                       int64_t dim2)>
    diagonal_scatter;
extern const Op<Tensor(const Tensor& self, const Tensor& src, SymInts size, SymInts stride,
                       std::optional<SymInt> storage_offset)>
    as_strided_scatter;

}  // namespace tensormeta::torch
