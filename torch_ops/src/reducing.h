// What the reductions, scans and statistics share.
#pragma once

#include <limits>
#include <optional>

#include "family.h"
#include "tensormeta/torch_ops/reductions.h"

namespace tensormeta::torch::reducing {

inline constexpr double kInf = std::numeric_limits<double>::infinity();

// The dimensions to reduce, increasing. None, or an empty list, means all.
inline Dims ReducedDims(const Tensor& a, MaybeInts dim) {
  return dim && !dim->empty() ? SortedDims(*dim, a.rank()) : AllDims(a);
}

// How many elements go into each result.
inline SymInt CountAlong(const Tensor& a, Ints dims) { return Product(SizesAt(a.shape(), dims)); }

inline Shape ReducedShape(const Tensor& a, Ints dims, bool keepdim) {
  if (!keepdim) return WithoutDims(a.shape(), dims);
  Shape shape = ToShape(a.shape());
  for (const int64_t dim : dims) shape[dim] = 1;
  return shape;
}

// A 0-d tensor counts as one element along one dimension.
inline SymInt SizeAlong(const Tensor& a, int64_t dim) {
  dim = CanonicalDim(dim, a.rank());
  return a.rank() == 0 ? 1 : a.size(dim);
}
inline Tensor AtLeastVector(const Tensor& a) {
  return a.rank() == 0 ? clang::unsqueeze(a, {0}) : a;
}

// The dtype of a sum or a product.
inline DType TotalType(const Tensor& a, MaybeDType dtype) {
  return dtype.value_or(IsInexact(a.dtype()) ? a.dtype() : kInt64);
}

// `a` rounded to `dtype`, in the type in which that is accumulated.
inline Tensor Accumulable(const Tensor& a, DType dtype) {
  return clang::Widen(clang::convert(a, dtype));
}

inline Tensor NanMask(const Tensor& a) { return clang::ne(a, a); }

// |a| squared, which is real.
inline Tensor SquaredMagnitude(const Tensor& a) {
  const Tensor magnitude = IsComplex(a.dtype()) ? clang::abs(a) : a;
  return magnitude * magnitude;
}

// For the ops whose eager error is a RuntimeError, where a missing kernel is NotImplementedError.
inline void CheckInexact(DType dtype, std::string_view operand = "input") {
  TM_CHECK(IsInexact(dtype), operand, " must be floating or complex, not ", dtype,
           ": convert it with .float()");
}
inline void CheckOrdered(DType dtype) {
  TM_CHECK(!IsComplex(dtype), "complex numbers have no order: use .abs() or .real");
}

}  // namespace tensormeta::torch::reducing
