// Logic on truth values and on bits, and the other ops that only integers have.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const UnaryOp logical_not, bitwise_not, invert;
extern const Op<Tensor(const Tensor& self, const Tensor& other)> logical_and, logical_or,
    logical_xor, gcd, lcm;
extern const BinaryOp bitwise_and, bitwise_or, bitwise_xor, bitwise_left_shift, bitwise_right_shift;

// Python's reflected operators.
extern const Op<Tensor(const Tensor& self, const Operand& other)> reflected_left_shift,
    reflected_right_shift;

}  // namespace tensormeta::torch
