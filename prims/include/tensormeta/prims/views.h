// Other ways to read the same storage. All but as_strided are relative to their operand, so they
// hold for an operand at any offset.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Dimension i of `a` becomes dimension dims[i] of the result, and the others are repeated.
//   1. `dims` increases, and has one dimension of `shape` for each of `a`.
//   2. Each size of `a` is 1, or the size that it becomes.
//   3. No size is negative.
// Example: broadcast_in_dim(tensor([1, 2]), (2, 3), (0,)) gives [[1, 1, 1], [2, 2, 2]]
extern const Op<Tensor(const Tensor& a, SymInts shape, Ints dims)> broadcast_in_dim;

// The same elements, in row-major order, in another shape.
//   1. No size is negative.
//   2. `shape` has as many elements as `a`.
//   3. The strides of `a` allow it without a copy.
// Example: reshape(tensor([1, 2, 3, 4]), (2, 2)) gives [[1, 2], [3, 4]]
extern const Op<Tensor(const Tensor& a, SymInts shape)> reshape;

// Drops dimensions.
//   1. `dims` are dimensions of `a`, increasing.
//   2. Each has size 1.
// Example: squeeze(tensor([[1], [2]]), (1,)) gives [1, 2]
extern const Op<Tensor(const Tensor& a, Ints dims)> squeeze;

// Dimension permutation[i] of `a` becomes dimension i.
//   1. `permutation` has each dimension of `a` once.
// Example: transpose(tensor([[1, 2], [3, 4]]), (1, 0)) gives [[1, 3], [2, 4]]
extern const Op<Tensor(const Tensor& a, Ints permutation)> transpose;

// Positions start, start + step, ... below `stop` along `dim`.
//   1. `dim` is a dimension of `a`.
//   2. 0 <= start <= stop <= a.size(dim).
//   3. `step` is positive.
// Example: slice(tensor([5, 6, 7, 8]), 0, 1, 4, 2) gives [6, 8]
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt start, SymInt stop, SymInt step)> slice;

// Replaces two dimensions by a last one along which they are equal.
//   1. `dim1` and `dim2` are dimensions of `a`, and dim1 < dim2.
//   2. They have the same size.
// Example: diagonal(tensor([[1, 2], [3, 4]]), 0, 1) gives [1, 4]
extern const Op<Tensor(const Tensor& a, int64_t dim1, int64_t dim2)> diagonal;

// The windows of `size` elements along `dim`, `step` apart. A new last dimension runs over each.
//   1. `dim` is a dimension of `a`.
//   2. 0 <= size <= a.size(dim).
//   3. `step` is positive.
// Example: unfold(tensor([1, 2, 3, 4, 5]), 0, 3, 2) gives [[1, 2, 3], [3, 4, 5]]
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt size, SymInt step)> unfold;

// Any layout on the storage of `a`. `offset` counts from the start of the storage.
//   1. No size, stride or offset is negative, and there is a stride for each size.
//   2. Every element lies within the storage.
// Example: as_strided(tensor([5, 6, 7, 8]), (2, 2), (1, 1), 1) gives [[6, 7], [7, 8]]
extern const Op<Tensor(const Tensor& a, SymInts shape, SymInts strides, SymInt offset)> as_strided;

// The same bytes as another dtype. If the item size differs, so does the last dimension.
//   1. `a` is not a conjugate or negative view.
//   2. If the item size differs, `a` has a last dimension, whose stride is 1.
//   3. If it grows, the last size, the other strides and the offset are multiples of the ratio.
// Example: bitcast(tensor([1.0]), int32) gives [0x3F800000]
extern const Op<Tensor(const Tensor& a, DType dtype)> bitcast;

// The real and imaginary parts, along a new last dimension of size 2.
//   1. `a` is complex, and not a conjugate view.
// Example: view_as_real(tensor([1 + 2j])) gives [[1.0, 2.0]]
extern const UnaryOp view_as_real;

// The reverse of view_as_real.
//   1. `a` is float16, float32 or float64.
//   2. Its last dimension has size 2 and stride 1.
//   3. Its other strides and its offset are even.
// Example: view_as_complex(tensor([[1.0, 2.0]])) gives [1 + 2j]
extern const UnaryOp view_as_complex;

// A view that reads as the conjugate. The bytes stay as they are.
//   1. `a` is complex.
// Example: conj_view(tensor([1 + 2j])) gives [1 - 2j]
extern const UnaryOp conj_view;

// A view that reads as the negation. The bytes stay as they are.
// Example: neg_view(tensor([1.0, -2.0])) gives [-1.0, 2.0]
extern const UnaryOp neg_view;

// The same tensor, as a new leaf of the autograd graph.
//   1. If it is to require grad, `a` is floating or complex.
// Example: detach(tensor([1.0]), True).requires_grad gives True
extern const Op<Tensor(const Tensor& a, bool requires_grad)> detach;

}  // namespace tensormeta::prims
