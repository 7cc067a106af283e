// The gradient ops of the Core ATen set, which exported training graphs hold. Where `output_mask`
// is false, the result is None.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& grad_output, const Tensor& self)> adaptive_avg_pool2d_backward;
extern const Op<Tensor(const Tensor& grad_output, const Tensor& self, SymInts kernel_size,
                       SymInts stride, SymInts padding, bool ceil_mode, bool count_include_pad,
                       std::optional<SymInt> divisor_override)>
    avg_pool2d_backward;
extern const Op<Tensor(const Tensor& grad_output, const Tensor& self, SymInts kernel_size,
                       SymInts stride, SymInts padding, SymInts dilation, bool ceil_mode,
                       const Tensor& indices)>
    max_pool2d_with_indices_backward;

extern const Op<TensorTriple(const Tensor& grad_output, const Tensor& input, const Tensor& weight,
                             std::optional<SymInts> bias_sizes, SymInts stride, SymInts padding,
                             SymInts dilation, bool transposed, SymInts output_padding,
                             SymInt groups, Scalars output_mask)>
    convolution_backward;

extern const Op<Tensor(const Tensor& grad_output, const Tensor& indices, SymInt num_weights,
                       SymInt padding_idx, bool scale_grad_by_freq)>
    embedding_dense_backward;

extern const Op<TensorTriple(const Tensor& grad_out, const Tensor& input, SymInts normalized_shape,
                             const Tensor& mean, const Tensor& rstd, const MaybeTensor& weight,
                             const MaybeTensor& bias, Scalars output_mask)>
    native_layer_norm_backward;
extern const Op<TensorTriple(const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                             const Tensor& rstd, const MaybeTensor& weight, SymInt batch,
                             SymInt channels, SymInt area, SymInt groups, Scalars output_mask)>
    native_group_norm_backward;

}  // namespace tensormeta::torch
