// What the matrix products and the linear algebra share.
#pragma once

#include <string_view>
#include <utility>

#include "family.h"
#include "forms.h"

namespace tensormeta::torch::matrices {

// The dtypes that LAPACK has routines for.
inline constexpr DTypeSet kLapackTypes = kFullFloats | kComplexes;

// The traits of a LAPACK routine, and of an op that passes on a routine's results.
inline constexpr Trait kRoutine = kLeaf | kOut | kExactOut;
inline constexpr Trait kOverRoutine = kOwnLayout | kOut | kExactOut;

inline void CheckAlike(const Tensor& a, const Tensor& b, std::string_view names) {
  CheckSameDType(a, b, names);
  CheckSameDevice(a, b, names);
}

// Where eager reads a size before it checks the rank, a 0-d tensor is an IndexError.
inline void CheckHasDims(const Tensor& a, std::string_view name) {
  TM_CHECK_INDEX(a.rank() > 0, name, " must not be 0-d");
}

inline void CheckRank(const Tensor& a, int64_t rank, std::string_view name) {
  TM_CHECK(a.rank() == rank, name, " must be ", rank, "-d, and has shape ", a.shape());
}

inline void CheckMatrices(const Tensor& a, std::string_view name) {
  TM_CHECK(a.rank() >= 2, name, " must be a matrix or a batch of them, and has shape ", a.shape());
}

inline void CheckSquare(const Tensor& a, std::string_view name) {
  CheckMatrices(a, name);
  TM_CHECK(a.size(-2) == a.size(-1), name, " must be square, and is ", a.size(-2), " by ",
           a.size(-1));
}

inline SymInts BatchOf(const Tensor& a) { return a.shape().first(a.rank() - 2); }
inline SymInt ShorterSide(const Tensor& a) { return Min(a.size(-2), a.size(-1)); }

inline void CheckPivots(const Tensor& factors, const Tensor& pivots, DTypeSet dtypes) {
  TM_CHECK(dtypes.Has(pivots.dtype()), "the pivots must be ", dtypes, ", not ", pivots.dtype());
  CheckSameDevice(factors, pivots, "the factors and the pivots");
  const Shape shape = Joined(BatchOf(factors), {ShorterSide(factors)});
  TM_CHECK(Equal(pivots.shape(), shape), "the pivots must have shape ", shape, ", not ",
           pivots.shape());
}

inline Tensor Adjoint(const Tensor& a) { return clang::conj(clang::transpose(a)); }

// The strides of matrices that are stored column by column, as LAPACK leaves them.
inline Shape ColumnMajorStrides(SymInts shape) {
  Dims order = DimRange(0, std::ssize(shape));
  if (order.size() >= 2) std::swap(order[order.size() - 2], order.back());
  return DenseStrides(shape, order);
}

// New results for leaves, with the dtype and device of `like`.
inline Tensor ColumnMajor(SymInts shape, const Tensor& like) {
  return Tensor::Strided(shape, ColumnMajorStrides(shape), like.dtype(), like.device());
}
inline Tensor ColumnMajor(SymInts batch, SymInt rows, SymInt columns, const Tensor& like) {
  return ColumnMajor(Joined(batch, {rows, columns}), like);
}
inline Tensor RowMajor(SymInts shape, const Tensor& like) {
  return Tensor(shape, like.dtype(), like.device());
}
// A new result, marked as having no derivative.
inline Tensor Undifferentiated(const Tensor& result) {
  return result.SetFlag(Tensor::kDetached, true);
}
// What stands for a result that was not asked for.
inline Tensor Omitted(const Tensor& like) { return RowMajor({0}, like); }
// A new result, marked as a conjugate view if it is complex.
inline Tensor Conjugated(const Tensor& result) {
  return result.SetFlag(Tensor::kConj, IsComplex(result.dtype()));
}
// A vector for each matrix of `a`.
inline Tensor VectorsFor(const Tensor& a, SymInt length, DType dtype) {
  return Tensor(Joined(BatchOf(a), {length}), dtype, a.device());
}
// LAPACK's status code for each matrix of `a`.
inline Tensor StatusFor(const Tensor& a) { return Tensor(BatchOf(a), kInt32, a.device()); }

// out= for the routines that compute apart and then copy, so that a resized `out` is contiguous.
inline Tensor CopyOut(const OpBase& op, const Tensor& out, const Tensor& result) {
  return WriteOut(op, {}, out, WithFormat(result, MemoryFormat::kContiguous));
}

// Whether eager multiplies without a matrix product, given the size that decides it. Under
// autocast that decides the dtype too, so there it is guarded.
inline bool SkipsProduct(SymInt size, const Tensor& factor) {
  const bool casts = context.autocast[static_cast<size_t>(factor.device().type())].has_value() &&
                     IsFloating(factor.dtype()) && factor.dtype() != kFloat64;
  return casts ? Guard(size == 1) : size.Is(1);
}

}  // namespace tensormeta::torch::matrices
