// Functions of single elements. A result is dense, with its dimensions in the operands' order, and
// has their dtype unless its entry says otherwise. In all:
//   1. An operand is a tensor, and the tensors have the same shape, dtype and device.
//   2. The dtype is one that the prim takes.
//   3. A number is of that dtype's kind or a lower one.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// -a. Integers wrap around.
// Example: neg(tensor([1, -2])) gives [-1, 2]
extern const UnaryOp neg;

// Every bit flipped, which for bool is "not".
// Example: bitwise_not(tensor([0, 5])) gives [-1, -6]
extern const UnaryOp bitwise_not;

// The least whole number that is not below `a`.
// Example: ceil(tensor([-1.5, 1.2])) gives [-1.0, 2.0]
extern const UnaryOp ceil;

// The greatest whole number that is not above `a`.
// Example: floor(tensor([-1.5, 1.2])) gives [-2.0, 1.0]
extern const UnaryOp floor;

// The nearest whole number. Halves go to the even neighbour.
// Example: round(tensor([0.5, 1.5, 2.6])) gives [0.0, 2.0, 3.0]
extern const UnaryOp round;

// `a` without its fraction.
// Example: trunc(tensor([-1.5, 1.7])) gives [-1.0, 1.0]
extern const UnaryOp trunc;

// -1, 0 or 1. NaN gives 0.
// Example: sign(tensor([-3.0, 0.0, 2.0, nan])) gives [-1.0, 0.0, 1.0, 0.0]
extern const UnaryOp sign;

// The angle from 0 to pi whose cosine is `a`. A real outside [-1, 1] gives NaN.
// Example: acos(tensor([1.0, 0.0, 2.0])) gives [0.0, 1.5708, nan]
extern const UnaryOp acos;

// The inverse of cosh that is not negative. A real below 1 gives NaN.
// Example: acosh(tensor([1.0, 2.0, 0.0])) gives [0.0, 1.317, nan]
extern const UnaryOp acosh;

// The angle from -pi/2 to pi/2 whose sine is `a`. A real outside [-1, 1] gives NaN.
// Example: asin(tensor([0.0, 1.0, 2.0])) gives [0.0, 1.5708, nan]
extern const UnaryOp asin;

// The inverse of sinh.
// Example: asinh(tensor([0.0, 1.0])) gives [0.0, 0.8814]
extern const UnaryOp asinh;

// The angle from -pi/2 to pi/2 whose tangent is `a`.
// Example: atan(tensor([1.0, inf])) gives [0.7854, 1.5708]
extern const UnaryOp atan;

// The inverse of tanh. A real outside [-1, 1] gives NaN.
// Example: atanh(tensor([0.5, 1.0, 2.0])) gives [0.5493, inf, nan]
extern const UnaryOp atanh;

// The cosine of an angle in radians.
// Example: cos(tensor([0.0, 1.0])) gives [1.0, 0.5403]
extern const UnaryOp cos;

// The hyperbolic cosine.
// Example: cosh(tensor([0.0, 1.0])) gives [1.0, 1.5431]
extern const UnaryOp cosh;

// e to the power `a`.
// Example: exp(tensor([0.0, 1.0, -inf])) gives [1.0, 2.7183, 0.0]
extern const UnaryOp exp;

// 2 to the power `a`.
// Example: exp2(tensor([-1.0, 3.0])) gives [0.5, 8.0]
extern const UnaryOp exp2;

// exp(a) - 1, and accurate near 0.
// Example: expm1(tensor([1e-10, 1.0])) gives [1e-10, 1.7183]
extern const UnaryOp expm1;

// The natural logarithm. A negative real gives NaN.
// Example: log(tensor([2.0, 0.0, -1.0])) gives [0.6931, -inf, nan]
extern const UnaryOp log;

// The logarithm to base 10. A negative real gives NaN.
// Example: log10(tensor([100.0, 0.0])) gives [2.0, -inf]
extern const UnaryOp log10;

// log(1 + a), and accurate near 0.
// Example: log1p(tensor([1e-10, -1.0])) gives [1e-10, -inf]
extern const UnaryOp log1p;

// The logarithm to base 2. A negative real gives NaN.
// Example: log2(tensor([8.0, 0.0])) gives [3.0, -inf]
extern const UnaryOp log2;

// 1 / a.
// Example: reciprocal(tensor([4.0, -0.0])) gives [0.25, -inf]
extern const UnaryOp reciprocal;

// 1 / sqrt(a).
// Example: rsqrt(tensor([4.0, 0.0])) gives [0.5, inf]
extern const UnaryOp rsqrt;

// 1 / (1 + exp(-a)).
// Example: sigmoid(tensor([0.0, -200.0])) gives [0.5, 0.0]
extern const UnaryOp sigmoid;

// The sine of an angle in radians.
// Example: sin(tensor([0.0, 1.0])) gives [0.0, 0.8415]
extern const UnaryOp sin;

// The hyperbolic sine.
// Example: sinh(tensor([0.0, 1.0])) gives [0.0, 1.1752]
extern const UnaryOp sinh;

// The principal square root. A negative real gives NaN.
// Example: sqrt(tensor([9.0, -1.0])) gives [3.0, nan]
extern const UnaryOp sqrt;

// The tangent of an angle in radians.
// Example: tan(tensor([0.0, 1.0])) gives [0.0, 1.5574]
extern const UnaryOp tan;

// The hyperbolic tangent.
// Example: tanh(tensor([1.0, 200.0])) gives [0.7616, 1.0]
extern const UnaryOp tanh;

// The error function: 2 / sqrt(pi) times the integral of exp(-t * t) from 0 to `a`.
// Example: erf(tensor([0.0, 1.0])) gives [0.0, 0.8427]
extern const UnaryOp erf;

// 1 - erf(a), and accurate for large `a`.
// Example: erfc(tensor([0.0, 5.0])) gives [1.0, 1.5375e-12]
extern const UnaryOp erfc;

// The inverse of erf. A value outside [-1, 1] gives NaN.
// Example: erfinv(tensor([0.5, 1.0])) gives [0.4769, inf]
extern const UnaryOp erfinv;

// The logarithm of the magnitude of the gamma function.
// Example: lgamma(tensor([4.0, 0.0])) gives [1.7918, inf]
extern const UnaryOp lgamma;

// The derivative of lgamma. A negative whole number gives NaN.
// Example: digamma(tensor([1.0, 0.0, -1.0])) gives [-0.5772, -inf, nan]
extern const UnaryOp digamma;

// The modified Bessel function of the first kind and of order 0.
// Example: bessel_i0(tensor([0.0, 1.0])) gives [1.0, 1.2661]
extern const UnaryOp bessel_i0;

// The magnitude, which is real for a complex operand. The least signed integer gives itself.
// Example: abs(tensor([3 + 4j])) gives [5.0]
extern const UnaryOp abs;

// Whether the sign bit is set, as bool.
// Example: signbit(tensor([-0.0, 0.0, -2.0])) gives [True, False, True]
extern const UnaryOp signbit;

// a + b. Integers wrap around, and for bool it is "or".
// Example: add(tensor([1, 2]), 10) gives [11, 12]
extern const BinaryOp add;

// a * b. Integers wrap around, and for bool it is "and".
// Example: mul(tensor([1, 2]), tensor([3, 4])) gives [3, 8]
extern const BinaryOp mul;

// a - b. Integers wrap around.
// Example: sub(10, tensor([1, 2])) gives [9, 8]
extern const BinaryOp sub;

// a / b, which is not rounded to a whole number.
// Example: div(tensor([1.0, 1.0]), tensor([4.0, 0.0])) gives [0.25, inf]
extern const BinaryOp div;

// `a` to the power `b`, which is 1 wherever `b` is 0. For integers, a tensor of negative powers
// gives the true result without its fraction.
// Example: pow(tensor([2, 0, 2]), tensor([3, 0, -1])) gives [8, 1, 0]
extern const BinaryOp pow;

// a / b, rounded down. An integer divisor of 0 is an error at run time.
// Example: floor_divide(tensor([7, -7]), 2) gives [3, -4]
extern const BinaryOp floor_divide;

// What is left of `a` after a division that rounds towards 0, so with the sign of `a`. An integer
// divisor of 0 is an error at run time.
// Example: fmod(tensor([7, -7]), 3) gives [1, -1]
extern const BinaryOp fmod;

// What is left of `a` after floor_divide, so with the sign of `b`. An integer divisor of 0 is an
// error at run time.
// Example: remainder(tensor([7, -7]), 3) gives [1, 2]
extern const BinaryOp remainder;

// The greater operand, or NaN if either is.
// Example: maximum(tensor([1.0, 3.0, nan]), 2.0) gives [2.0, 3.0, nan]
extern const BinaryOp maximum;

// The lesser operand, or NaN if either is.
// Example: minimum(tensor([1.0, 3.0, nan]), 2.0) gives [1.0, 2.0, nan]
extern const BinaryOp minimum;

// The angle, from -pi to pi, of the point whose y is `a` and whose x is `b`.
// Example: atan2(tensor([1.0, 0.0]), -1.0) gives [2.3562, 3.1416]
extern const BinaryOp atan2;

// sqrt(a * a + b * b), without overflow on the way.
// Example: hypot(tensor([3e30]), 4e30) gives [5e30]
extern const BinaryOp hypot;

// The neighbour of `a`, among the values of its dtype, in the direction of `b`.
// Example: nextafter(tensor([0.0]), 1.0) gives [1.4013e-45]
extern const BinaryOp nextafter;

// The greatest common divisor, which is not negative.
// Example: gcd(tensor([12, -8, 0]), 6) gives [6, 2, 6]
extern const BinaryOp gcd;

// The bits that are set in both.
// Example: bitwise_and(tensor([12]), 10) gives [8]
extern const BinaryOp bitwise_and;

// The bits that are set in either.
// Example: bitwise_or(tensor([12]), 10) gives [14]
extern const BinaryOp bitwise_or;

// The bits that are set in just one.
// Example: bitwise_xor(tensor([12]), 10) gives [6]
extern const BinaryOp bitwise_xor;

// The bits of `a`, moved `b` places up. A shift that is negative, or not below the dtype's width,
// gives 0.
// Example: shift_left(tensor([3, 3]), tensor([2, 64])) gives [12, 0]
extern const BinaryOp shift_left;

// The bits of `a`, moved `b` places down, keeping the sign. A shift that is negative, or not below
// the dtype's width, leaves the sign alone: 0 or -1.
// Example: shift_right(tensor([12, -12]), tensor([2, 64])) gives [3, -1]
extern const BinaryOp shift_right;

// a + bi, in the complex counterpart of the dtype.
// Example: complex(tensor([1.0]), 2.0) gives [1 + 2j]
extern const BinaryOp complex;

// a == b, as bool. NaN equals nothing.
// Example: eq(tensor([1.0, 2.0, nan]), tensor([1.0, 1.0, nan])) gives [True, False, False]
extern const BinaryOp eq;

// a != b, as bool. NaN differs from everything.
// Example: ne(tensor([1.0, 2.0, nan]), 1.0) gives [False, True, True]
extern const BinaryOp ne;

// a < b, as bool. It is false for NaN.
// Example: lt(tensor([1, 2, 3]), 2) gives [True, False, False]
extern const BinaryOp lt;

// a <= b, as bool. It is false for NaN.
// Example: le(tensor([1, 2, 3]), 2) gives [True, True, False]
extern const BinaryOp le;

// a > b, as bool. It is false for NaN.
// Example: gt(tensor([1, 2, 3]), 2) gives [False, False, True]
extern const BinaryOp gt;

// a >= b, as bool. It is false for NaN.
// Example: ge(tensor([1, 2, 3]), 2) gives [False, True, True]
extern const BinaryOp ge;

// `a` where the condition holds, and `b` elsewhere.
//   4. `condition` is bool. Constraint 1 holds for its shape and device, and for `a` and `b`.
// Example: where(tensor([True, False]), tensor([1, 2]), 0) gives [1, 0]
extern const Op<Tensor(const Tensor& condition, const Operand& a, const Operand& b)> where;

}  // namespace tensormeta::prims
