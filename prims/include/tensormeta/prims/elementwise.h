// Functions of single elements. A result is dense, with its dimensions in the operands' order.
// In all:
//   1. An operand is a tensor, and the tensors have the same shape, dtype and device.
//   2. The dtype is one that the prim takes.
//   3. A number is of that dtype's kind or a lower one.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// These keep the dtype. `round` takes halves to the even neighbour.
extern const UnaryOp neg, bitwise_not, ceil, floor, round, trunc, sign, acos, acosh, asin, asinh,
    atan, atanh, cos, cosh, exp, exp2, expm1, log, log10, log1p, log2, reciprocal, rsqrt, sigmoid,
    sin, sinh, sqrt, tan, tanh, erf, erfc, erfinv, lgamma, digamma, bessel_i0;

// Real for a complex operand.
extern const UnaryOp abs;

// Gives bool. It is true for -0.0.
extern const UnaryOp signbit;

// These keep the dtype. `div` is true division, `fmod` takes the sign of `a` and `remainder` that
// of `b`. `maximum` and `minimum` pass NaN on. `shift_right` keeps the sign.
extern const BinaryOp add, mul, sub, div, pow, floor_divide, fmod, remainder, maximum, minimum,
    atan2, hypot, nextafter, gcd, bitwise_and, bitwise_or, bitwise_xor, shift_left, shift_right;

// a + bi, in the complex counterpart of the dtype.
extern const BinaryOp complex;

// These give bool.
extern const BinaryOp eq, ne, lt, le, gt, ge;

// `a` where the condition holds, and `b` elsewhere.
//   4. `condition` is bool. Constraint 1 holds for its shape and device, and for `a` and `b`.
extern const Op<Tensor(const Tensor& condition, const Operand& a, const Operand& b)> where;

}  // namespace tensormeta::prims
