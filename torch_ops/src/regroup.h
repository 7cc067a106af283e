// Small steps that the ops which move elements about share.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Eager can fill and pick out single elements of these.
inline constexpr DTypeSet kUnpackedDTypes = kAllDTypes - kFloat4E2M1FNX2;

// `view`, which was taken of `self`, as a value of its own even if it changes nothing. Then
// `x[...].unsqueeze_(0)` leaves `x` as it is, and a view of a leaf is no leaf.
Tensor ViewOf(const Tensor& self, Tensor view);

// A reshape for an op whose result is a tensor of its own. No write can tell whether this was a
// view or a copy, so unlike clang::reshape it never leads to a guard on strides.
Tensor Regrouped(const Tensor& a, SymInts shape);
inline Tensor Flattened(const Tensor& a) { return Regrouped(a, {a.numel()}); }

// The same for `a.contiguous()`, which leaves the strides of dimensions of size 1 as they are.
Tensor Contiguous(const Tensor& a);

// A vector, or a 0-d tensor, as dimension `dim` of `rank`. The others have size 1.
Tensor AlongDim(const Tensor& vector, int64_t dim, int64_t rank);

// With `low` zeros before dimension `dim`, which is canonical, and `high` after it.
Tensor PaddedAlong(const Tensor& a, int64_t dim, SymInt low, SymInt high);

}  // namespace tensormeta::torch
