// Pooling over windows of a fixed size, and its inverse.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, SymInts kernel_size, SymInts stride, SymInts padding,
                       SymInts dilation, bool ceil_mode)>
    max_pool1d, max_pool2d, max_pool3d;
extern const Op<TensorPair(const Tensor& self, SymInts kernel_size, SymInts stride, SymInts padding,
                           SymInts dilation, bool ceil_mode)>
    max_pool1d_with_indices, max_pool2d_with_indices, max_pool3d_with_indices;
extern const Op<Tensor(const Tensor& self, SymInts kernel_size, std::optional<SymInts> stride,
                       SymInts padding, bool ceil_mode, bool count_include_pad)>
    avg_pool1d;
extern const Op<Tensor(const Tensor& self, const Tensor& indices, SymInts output_size)>
    max_unpool2d;
extern const Op<Tensor(const Tensor& self, const Tensor& indices, SymInts output_size,
                       SymInts stride, SymInts padding)>
    max_unpool3d;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Value(const Tensor& input, SymInts kernel_size, std::optional<SymInts> stride,
                      SymInts padding, SymInts dilation, bool ceil_mode, bool return_indices)>
    max_pool1d, max_pool2d, max_pool3d, max_pool1d_with_indices, max_pool2d_with_indices,
    max_pool3d_with_indices;
extern const Op<Tensor(const Tensor& self, SymInts kernel_size, std::optional<SymInts> stride,
                       SymInts padding, bool ceil_mode, bool count_include_pad,
                       std::optional<SymInt> divisor_override)>
    avg_pool2d, avg_pool3d;
extern const Op<Tensor(const Tensor& input, const Scalar& norm_type, SymInts kernel_size,
                       std::optional<SymInts> stride, bool ceil_mode)>
    lp_pool1d, lp_pool2d, lp_pool3d;
extern const Op<Tensor(const Tensor& input, const Tensor& indices, SymInts kernel_size,
                       std::optional<SymInts> stride, SymInts padding,
                       std::optional<SymInts> output_size)>
    max_unpool1d, max_unpool2d, max_unpool3d;

}  // namespace nn

}  // namespace tensormeta::torch
