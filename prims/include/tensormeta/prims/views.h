// Other ways to read the same storage. All but as_strided are relative to their operand, so they
// hold for an operand at any offset.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Dimension i of `a` becomes dimension dims[i] of the result, and the others are repeated.
//   1. `dims` increases, and has one dimension of `shape` for each of `a`.
//   2. Each size of `a` is 1, or the size that it becomes.
//   3. No size is negative.
extern const Op<Tensor(const Tensor& a, SymInts shape, Ints dims)> broadcast_in_dim;

// The same elements, in row-major order, in another shape.
//   1. No size is negative.
//   2. `shape` has as many elements as `a`.
//   3. The strides of `a` allow it without a copy.
extern const Op<Tensor(const Tensor& a, SymInts shape)> reshape;

// Drops dimensions.
//   1. `dims` are dimensions of `a`, increasing.
//   2. Each has size 1.
extern const Op<Tensor(const Tensor& a, Ints dims)> squeeze;

// Dimension permutation[i] of `a` becomes dimension i.
//   1. `permutation` has each dimension of `a` once.
extern const Op<Tensor(const Tensor& a, Ints permutation)> transpose;

// Positions start, start + step, ... below `stop` along `dim`.
//   1. `dim` is a dimension of `a`.
//   2. 0 <= start <= stop <= a.size(dim).
//   3. `step` is positive.
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt start, SymInt stop, SymInt step)> slice;

// Replaces two dimensions by a last one along which they are equal.
//   1. `dim1` and `dim2` are dimensions of `a`, and dim1 < dim2.
//   2. They have the same size.
extern const Op<Tensor(const Tensor& a, int64_t dim1, int64_t dim2)> diagonal;

// The windows of `size` elements along `dim`, `step` apart. A new last dimension runs over each.
//   1. `dim` is a dimension of `a`.
//   2. 0 <= size <= a.size(dim).
//   3. `step` is positive.
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt size, SymInt step)> unfold;

// Any layout on the storage of `a`. `offset` counts from the start of the storage.
//   1. No size, stride or offset is negative, and there is a stride for each size.
//   2. Every element lies within the storage.
extern const Op<Tensor(const Tensor& a, SymInts shape, SymInts strides, SymInt offset)> as_strided;

// The same bytes as another dtype. If the item size differs, so does the last dimension.
//   1. `a` is not a conjugate or negative view.
//   2. If the item size differs, `a` has a last dimension, whose stride is 1.
//   3. If it grows, the last size, the other strides and the offset are multiples of the ratio.
extern const Op<Tensor(const Tensor& a, DType dtype)> bitcast;

// The real and imaginary parts, along a new last dimension of size 2.
//   1. `a` is complex, and not a conjugate view.
extern const UnaryOp view_as_real;

// The reverse of view_as_real.
//   1. `a` is float16, float32 or float64.
//   2. Its last dimension has size 2 and stride 1.
//   3. Its other strides and its offset are even.
extern const UnaryOp view_as_complex;

// Views that read as the conjugate, and as the negation.
//   1. For conj_view, `a` is complex.
extern const UnaryOp conj_view;
extern const UnaryOp neg_view;

// The same tensor, as a new leaf of the autograd graph.
//   1. If it is to require grad, `a` is floating or complex.
extern const Op<Tensor(const Tensor& a, bool requires_grad)> detach;

}  // namespace tensormeta::prims
