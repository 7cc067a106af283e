// Convolutions, plain and transposed.
#pragma once

#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, SymInt groups)>
    conv1d, conv2d, conv3d;
extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, std::string_view padding, SymInts dilation, SymInt groups)>
    conv1d_padding, conv2d_padding, conv3d_padding, convolution_mode;
extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts output_padding, SymInt groups,
                       SymInts dilation)>
    conv_transpose1d, conv_transpose2d, conv_transpose3d;
extern const Op<Tensor(const Tensor& self, const Tensor& weight, const Tensor& bias, SymInt pad)>
    conv_tbc;
extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                       SymInts given_stride, SymInts given_padding, SymInts given_dilation,
                       bool transposed, SymInts given_output_padding, SymInt groups)>
    convolution;
extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                       SymInts output_padding, SymInt groups, bool benchmark, bool deterministic,
                       bool cudnn_enabled, bool allow_tf32)>
    convolution_with_flags;

}  // namespace tensormeta::torch
