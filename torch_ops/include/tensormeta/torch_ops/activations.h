// Activation functions. Each nn_ op has the signature of torch.nn.functional, with `inplace`, and
// the op of the same name without the prefix has ATen's.
#pragma once

#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const UnaryOp relu, relu6, selu, silu, mish, hardsigmoid, hardswish;
extern const Op<Tensor(const Tensor& self, bool inplace)> nn_relu, nn_relu6, nn_selu, nn_silu,
    nn_mish, nn_hardsigmoid, nn_hardswish;

extern const Op<Tensor(const Tensor& self, const Scalar& parameter)> celu, leaky_relu, hardshrink,
    softshrink;
extern const Op<Tensor(const Tensor& self, const Scalar& parameter, bool inplace)> nn_celu, nn_elu,
    nn_leaky_relu;
extern const Op<Tensor(const Tensor& self, const Scalar& alpha, const Scalar& scale,
                       const Scalar& input_scale)>
    elu;

extern const Op<Tensor(const Tensor& self, const Scalar& first, const Scalar& second)> hardtanh,
    threshold, softplus;
extern const Op<Tensor(const Tensor& self, const Scalar& first, const Scalar& second, bool inplace)>
    nn_hardtanh, nn_threshold;

extern const Op<Tensor(const Tensor& self, std::string_view approximate)> gelu;
extern const UnaryOp logsigmoid, softsign, tanhshrink;
extern const Op<Tensor(const Tensor& self, int64_t dim)> glu;
extern const Op<Tensor(const Tensor& self, const Tensor& weight)> prelu, prelu_kernel;

extern const Op<Tensor(const Tensor& self, double lower, double upper, bool training)> rrelu;
extern const Op<Tensor(const Tensor& self, double lower, double upper, bool training, bool inplace)>
    nn_rrelu;
extern const Op<TensorPair(const Tensor& self, const Tensor& noise, double lower, double upper,
                           bool training)>
    rrelu_with_noise_functional;

}  // namespace tensormeta::torch
