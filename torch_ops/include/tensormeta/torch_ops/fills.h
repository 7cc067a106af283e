// Setting elements to one value: a number, or a 0-d tensor.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, const Operand& value)> fill, fill_;
extern const UnaryOp zero, zero_;
extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Operand& value)> masked_fill,
    masked_fill_;

}  // namespace tensormeta::torch
