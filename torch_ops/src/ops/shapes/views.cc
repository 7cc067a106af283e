#include "tensormeta/torch_ops/views.h"

#include <algorithm>

#include "family.h"
#include "nested/rules.h"
#include "regroup.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {
namespace {

// Even to the same shape, eager works out the strides of dimensions of size 1 anew.
Tensor ReshapedView(const Tensor& self, const Tensor& view) {
  const bool may_change = view.Is(self) && !self.Has(Tensor::kRowMajor) &&
                          std::ranges::any_of(self.shape(), [](SymInt size) { return size.Is(1); });
  return may_change ? prims::reshape(self, self.shape()) : ViewOf(self, view);
}

Tensor View(const Tensor& self, SymInts size) {
  return ReshapedView(self, clang::view(self, size));
}
Tensor ViewAs(const Tensor& self, const Tensor& other) { return View(self, other.shape()); }

Tensor Reshape(const Tensor& self, SymInts shape) {
  return ReshapedView(self, clang::reshape(self, shape));
}
Tensor ReshapeAs(const Tensor& self, const Tensor& other) { return Reshape(self, other.shape()); }

Tensor Expanded(const Tensor& self, SymInts size) {
  return ViewOf(self, clang::expand(self, size));
}
Tensor Expand(const Tensor& self, SymInts size, bool /*implicit*/) { return Expanded(self, size); }
Tensor ExpandAs(const Tensor& self, const Tensor& other) { return Expanded(self, other.shape()); }

TensorList BroadcastTensors(Tensors tensors) {
  Shape shape;
  for (const Tensor& a : tensors) shape = BroadcastShapes(shape, a.shape());
  TensorList broadcast;
  for (const Tensor& a : tensors) broadcast.push_back(clang::expand(a, shape));
  return broadcast;
}

Tensor Flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  return clang::flatten(self, start_dim, end_dim);
}

Tensor Unflatten(const Tensor& self, int64_t dim, SymInts sizes) {
  TM_CHECK(!sizes.empty(), "sizes must not be empty");
  dim = CanonicalDim(dim, self.rank());
  TM_CHECK(self.rank() > 0, "a 0-d tensor has no dimension to unflatten");
  return ReshapedView(self, clang::unflatten(self, dim, sizes));
}

// Unlike flatten, this copies a strided vector.
Tensor Ravel(const Tensor& self) { return View(clang::contiguous(self), {self.numel()}); }

Tensor Alias(const Tensor& self) { return ViewOf(self, self); }

// The rank of the result depends on the sizes, so these are guards.
Tensor SqueezeDims(const Tensor& self, Ints dims) {
  Dims ones;
  for (const int64_t dim : SortedDims(dims, self.rank())) {
    if (Guard(self.size(dim) == 1)) ones.push_back(dim);
  }
  return ViewOf(self, clang::squeeze(self, ones));
}

Tensor Squeeze(const Tensor& self) { return SqueezeDims(self, AllDims(self)); }

Tensor Unsqueeze(const Tensor& self, int64_t dim) { return clang::unsqueeze(self, {dim}); }

// The first two new dimensions go in front, and the third behind.
template <int64_t kRank>
Tensor AtLeast(const Tensor& self) {
  if (self.rank() >= kRank) return self;
  Dims added = DimRange(0, std::min<int64_t>(kRank, 2) - self.rank());
  if (kRank == 3) added.push_back(2);
  return clang::unsqueeze(self, added);
}

template <int64_t kRank>
TensorList EachAtLeast(Tensors tensors) {
  TensorList results;
  for (const Tensor& a : tensors) results.push_back(AtLeast<kRank>(a));
  return results;
}

Tensor Permute(const Tensor& self, Ints dims) { return ViewOf(self, clang::permute(self, dims)); }

Tensor Transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  return ViewOf(self, clang::transpose(self, dim0, dim1));
}

Tensor MoveDim(const Tensor& self, Ints source, Ints destination) {
  return ViewOf(self, clang::movedim(self, source, destination));
}

Tensor ReverseDims(const Tensor& self) {
  Dims order = AllDims(self);
  std::reverse(order.begin(), order.end());
  return Permute(self, order);
}

Tensor TransposeMatrix(const Tensor& self) {
  TM_CHECK(self.rank() <= 2, "the input may have up to 2 dimensions, not ", self.rank(),
           ": use .mT for a batch of matrices");
  return ReverseDims(self);
}

Tensor TransposeMatrices(const Tensor& self) {
  TM_CHECK(self.rank() != 1, "the input must be a matrix or a batch of matrices, not a vector");
  return self.rank() == 0 ? self : clang::transpose(self);
}

Tensor Adjoint(const Tensor& self) { return clang::conj(TransposeMatrices(self)); }

Tensor AdjointOfMatrix(const Tensor& self) {
  TM_CHECK(self.rank() <= 2, "the input must be a matrix: use .mH for a batch of matrices");
  return Adjoint(self);
}

Tensor SelectDim(const Tensor& self, int64_t dim, SymInt index) {
  return clang::select(self, dim, index);
}

Tensor Narrow(const Tensor& self, int64_t dim, SymInt start, SymInt length) {
  return ViewOf(self, clang::narrow(self, dim, start, length));
}

Tensor SliceDim(const Tensor& self, int64_t dim, std::optional<SymInt> start,
                std::optional<SymInt> end, SymInt step) {
  return ViewOf(self, clang::slice(self, dim, start, end, step));
}

Tensor Diagonal(const Tensor& self, SymInt offset, int64_t dim1, int64_t dim2) {
  return clang::diagonal(self, offset, dim1, dim2);
}

Tensor Unfold(const Tensor& self, int64_t dimension, SymInt size, SymInt step) {
  const int64_t dim = CanonicalDim(dimension, self.rank());
  const SymInt length = self.rank() == 0 ? 1 : self.size(dim);
  TM_CHECK(Require(size >= 0) && Require(size <= length), "the window size (", size,
           ") must be from 0 to the size of dimension ", dim, ", ", length);
  TM_CHECK(step > 0, "the step must be positive, not ", step);
  if (self.rank() == 0) return clang::narrow(AtLeast<1>(self), 0, 0, size);
  return prims::unfold(self, dim, size, step);
}

constexpr Trait kViewMethod = kView | kMethod;

}  // namespace

TM_TORCH_FAMILY(views);

TM_OP(view, View, "Tensor::view(self, *size)", kView);
TM_OP(view_as, ViewAs, "Tensor::view_as(self, other)", kView);
TM_OP(reshape, Reshape, "reshape(self, *shape)", kViewMethod);
TM_OP(reshape_as, ReshapeAs, "Tensor::reshape_as(self, other)", kView);
TM_OP(expand, Expand, "Tensor::expand(self, *size, implicit=False)", kView);
TM_OP(expand_as, ExpandAs, "Tensor::expand_as(self, other)", kView);
TM_OP(broadcast_to, Expanded, "broadcast_to(self, *size)", kViewMethod);
TM_OP(broadcast_tensors, BroadcastTensors, "broadcast_tensors(*tensors)", kView);

TM_OP(flatten, Flatten, "flatten(self, start_dim=0, end_dim=-1)", kViewMethod);
TM_OP(unflatten, Unflatten, "unflatten(self, dim, sizes)", kViewMethod);
TM_OP(ravel, Ravel, "ravel(self)", kViewMethod);
TM_OP(alias, Alias, "aten::alias(self)", kView);

TM_OP(squeeze, Squeeze, "squeeze(self)", kViewMethod | kInPlace);
TM_OP(squeeze_dims, SqueezeDims, "squeeze.dims(self, *dim)", kViewMethod | kInPlace);
TM_OP(unsqueeze, Unsqueeze, "unsqueeze(self, dim)", kViewMethod | kInPlace);
TM_OP(atleast_1d, AtLeast<1>, "atleast_1d(self)", kView);
TM_OP(atleast_2d, AtLeast<2>, "atleast_2d(self)", kView);
TM_OP(atleast_3d, AtLeast<3>, "atleast_3d(self)", kView);
TM_OP(atleast_1d_each, EachAtLeast<1>, "atleast_1d.Sequence(*tensors)", kView);
TM_OP(atleast_2d_each, EachAtLeast<2>, "atleast_2d.Sequence(*tensors)", kView);
TM_OP(atleast_3d_each, EachAtLeast<3>, "atleast_3d.Sequence(*tensors)", kView);

TM_OP(permute, Permute, "permute(self, *dims)", kViewMethod);
TM_OP(transpose, Transpose, "transpose(self, dim0, dim1)", kViewMethod | kInPlace);
TM_OP(swapaxes, Transpose, "swapaxes(self, axis0, axis1)", kViewMethod | kInPlace);
TM_OP(movedim, MoveDim, "movedim(self, source, destination)", kViewMethod);
TM_OP(t, TransposeMatrix, "t(self)", kViewMethod | kInPlace);
TM_OP(numpy_T, ReverseDims, "Tensor::T(self)", kView | kProperty);
TM_OP(mT, TransposeMatrices, "Tensor::mT(self)", kView | kProperty);
TM_OP(matrix_H, AdjointOfMatrix, "Tensor::H(self)", kView | kProperty);
TM_OP(mH, Adjoint, "Tensor::mH(self)", kView | kProperty);
TM_OP(adjoint, Adjoint, "adjoint(self)", kViewMethod);

TM_OP(select, SelectDim, "select(self, dim, index)", kViewMethod);
TM_OP(narrow, Narrow, "narrow(self, dim, start, length)", kViewMethod);
TM_OP(slice, SliceDim, "aten::slice(self, dim=0, start=None, end=None, step=1)", kView);
TM_OP(diagonal, Diagonal, "diagonal(self, offset=0, dim1=0, dim2=1)", kViewMethod);
TM_OP(unfold, Unfold, "Tensor::unfold(self, dimension, size, step)", kView);

TM_ALIAS("swapdims", "transpose");
TM_ALIAS("moveaxis", "movedim");
TM_ALIAS("aten._unsafe_view", "aten.view");
TM_ALIAS("aten.numpy_T", "Tensor.T");
TM_ALIAS("aten.matrix_H", "Tensor.H");

TM_RULE(NestedRules, nested::Expand, expand, expand_as, broadcast_to);
TM_RULE(NestedRules, nested::Flatten, flatten);
TM_RULE(NestedRules, nested::Unflatten, unflatten);
TM_RULE(NestedRules, nested::Unchanged, alias);
TM_RULE(NestedRules, nested::Squeeze, squeeze, squeeze_dims);
TM_RULE(NestedRules, nested::Unsqueeze, unsqueeze);
TM_RULE(NestedRules, nested::Reorder, permute, transpose, swapaxes, movedim, mT);
TM_RULE(NestedRules, nested::SelectOne, select);
TM_RULE(NestedRules, nested::SelectRange, narrow, slice);

}  // namespace tensormeta::torch
