// The notation in which the gradients of matrix functions are written.
#pragma once

#include <initializer_list>

#include "clang_ops/internal/gradient.h"
#include "matrices.h"
#include "tensormeta/torch_ops/diagonals.h"
#include "tensormeta/torch_ops/solvers.h"

namespace tensormeta::torch::matrices {

// The conjugate transpose.
inline Tensor H(const Tensor& a) { return Conj(clang::transpose(a)); }

// From left to right.
inline Tensor Mul(std::initializer_list<Tensor> factors) {
  Tensor product;
  for (const Tensor& a : factors) product = product.defined() ? clang::matmul(product, a) : a;
  return product;
}

inline Tensor Rows(const Tensor& a, SymInt start, SymInt count) {
  return clang::narrow(a, -2, start, count);
}
inline Tensor Columns(const Tensor& a, SymInt start, SymInt count) {
  return clang::narrow(a, -1, start, count);
}
// `a` with zeros below it and to its right.
inline Tensor Enlarged(const Tensor& a, SymInt rows, SymInt columns) {
  const Shape missing = {rows - a.size(-2), columns - a.size(-1)};
  return missing[0].Is(0) && missing[1].Is(0) ? a : clang::pad(a, {0, 0}, missing);
}

// A vector that scales the columns of what it multiplies, or the rows.
inline Tensor AsRow(const Tensor& v) { return clang::unsqueeze(v, {-2}); }
inline Tensor AsColumn(const Tensor& v) { return clang::unsqueeze(v, {-1}); }

// The identity, as bool.
inline Tensor OnDiagonal(SymInt size, Device device) {
  const Tensor row = clang::Iota(size, device);
  return clang::eq(AsColumn(row), row);
}
inline Tensor DiagonalMatrix(const Tensor& v) {
  return clang::where(OnDiagonal(v.size(-1), v.device()), AsRow(v), 0);
}

enum Shaped : uint8_t { kLower, kUpper, kUnitLower, kUnitUpper };

// T^-1 B, and B T^-1.
inline Tensor DivideOnLeft(const Tensor& t, Shaped shaped, const Tensor& b) {
  return linalg_solve_triangular(t, b, shaped % 2 == 1, true, shaped >= kUnitLower);
}
inline Tensor DivideOnRight(const Tensor& b, const Tensor& t, Shaped shaped) {
  return linalg_solve_triangular(t, b, shaped % 2 == 1, false, shaped >= kUnitLower);
}

}  // namespace tensormeta::torch::matrices
