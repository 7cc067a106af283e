// What the matrix products and the linear algebra share.
#pragma once

#include <string_view>
#include <utility>

#include "family.h"

namespace tensormeta::torch::matrices {

// The dtypes that LAPACK has routines for.
inline constexpr DTypeSet kLapackTypes = kFullFloats | kComplexes;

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
// A vector for each matrix of `a`.
inline Tensor VectorsFor(const Tensor& a, SymInt length, DType dtype) {
  return Tensor(Joined(BatchOf(a), {length}), dtype, a.device());
}
// LAPACK's status code for each matrix of `a`.
inline Tensor StatusFor(const Tensor& a) { return Tensor(BatchOf(a), kInt32, a.device()); }

}  // namespace tensormeta::torch::matrices
