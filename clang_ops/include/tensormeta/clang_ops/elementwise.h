// The elementwise prims, with PyTorch's broadcasting, promotion and rule for 0-d CPU tensors. The
// functions that have no exact form give the default floating dtype for integers.
#pragma once

#include <concepts>

#include "tensormeta/meta/op.h"

namespace tensormeta {
namespace clang {

extern const UnaryOp abs, neg, bitwise_not, ceil, floor, round, trunc, sign, acos, acosh, asin,
    asinh, atan, atanh, cos, cosh, exp, exp2, expm1, log, log10, log1p, log2, reciprocal, rsqrt,
    sigmoid, sin, sinh, sqrt, tan, tanh, erf, erfc, erfinv, lgamma, digamma, bessel_i0, signbit;

extern const BinaryOp add, mul, sub, div, pow, floor_divide, fmod, remainder, maximum, minimum,
    atan2, hypot, nextafter, gcd, bitwise_and, bitwise_or, bitwise_xor, shift_left, shift_right,
    complex;

extern const BinaryOp eq, ne, lt, le, gt, ge;

extern const Op<Tensor(const Tensor& condition, const Operand& a, const Operand& b)> where;

// `a` raised to `low`, and then lowered to `high`.
inline Tensor Clamp(const Operand& a, const Operand& low, const Operand& high) {
  return minimum(maximum(a, low), high);
}
inline Tensor IsNan(const Tensor& a) { return ne(a, a); }

}  // namespace clang

// So that decompositions read as the maths. Comparisons have no operators: use clang::lt.
template <class A, class B>
concept HasTensorOperand = std::convertible_to<A, Operand> && std::convertible_to<B, Operand> &&
                           (std::same_as<A, Tensor> || std::same_as<B, Tensor> ||
                            std::same_as<A, Operand> || std::same_as<B, Operand>);

template <class A, class B>
  requires HasTensorOperand<A, B>
Tensor operator+(const A& a, const B& b) {
  return clang::add(a, b);
}
template <class A, class B>
  requires HasTensorOperand<A, B>
Tensor operator-(const A& a, const B& b) {
  return clang::sub(a, b);
}
template <class A, class B>
  requires HasTensorOperand<A, B>
Tensor operator*(const A& a, const B& b) {
  return clang::mul(a, b);
}
template <class A, class B>
  requires HasTensorOperand<A, B>
Tensor operator/(const A& a, const B& b) {
  return clang::div(a, b);
}
template <class A, class B>
  requires HasTensorOperand<A, B>
Tensor operator&(const A& a, const B& b) {
  return clang::bitwise_and(a, b);
}
template <class A, class B>
  requires HasTensorOperand<A, B>
Tensor operator|(const A& a, const B& b) {
  return clang::bitwise_or(a, b);
}
inline Tensor operator-(const Tensor& a) { return clang::neg(a); }
inline Tensor operator~(const Tensor& a) { return clang::bitwise_not(a); }

}  // namespace tensormeta
