// The four operations, powers and remainders, and their fused forms.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using OperatorOp = Op<Tensor(const Tensor& self, const Operand& other)>;

extern const Op<Tensor(const Operand& self, const Operand& other, const Scalar& alpha)> add, sub;
extern const Op<Tensor(const Tensor& self, const Operand& other, const Scalar& alpha)> rsub;
// With `alpha` by position: last in ATen, and second in torch's older signature.
extern const Op<Tensor(const Tensor& self, const Scalar& other, const Scalar& alpha)> add_scalar,
    sub_scalar;
extern const Op<Tensor(const Tensor& self, const Scalar& alpha, const Operand& other)>
    add_alpha_first, sub_alpha_first;

extern const BinaryOp mul, true_divide, floor_divide, remainder, pow, float_power;
extern const Op<Tensor(const Operand& self, const Operand& other,
                       std::optional<std::string_view> rounding_mode)>
    div;
extern const OperatorOp fmod;

// Python's reflected operators.
extern const OperatorOp reflected_div, reflected_floor_divide, reflected_remainder, reflected_pow;

extern const Op<Tensor(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
                       const Scalar& value)>
    addcmul, addcdiv;
extern const Op<Tensor(const Tensor& self, const Scalar& value, const Tensor& tensor1,
                       const Tensor& tensor2)>
    addcmul_value_first, addcdiv_value_first;
extern const Op<Tensor(const Tensor& self, const Tensor& end, const Tensor& weight)> lerp_tensor;
extern const Op<Tensor(const Tensor& self, const Tensor& end, const Scalar& weight)> lerp;

}  // namespace tensormeta::torch
