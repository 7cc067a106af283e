// The four operations.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Operand& self, const Operand& other, const Scalar& alpha)> add;
extern const BinaryOp mul;

}  // namespace tensormeta::torch
