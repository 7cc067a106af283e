// Normalisation by the statistics of each sample.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input, SymInts normalized_shape, const MaybeTensor& weight,
                       const MaybeTensor& bias, double eps, bool cudnn_enable)>
    layer_norm;
extern const Op<TensorTriple(const Tensor& input, SymInts normalized_shape,
                             const MaybeTensor& weight, const MaybeTensor& bias, double eps)>
    native_layer_norm;
extern const Op<Tensor(const Tensor& input, SymInts normalized_shape, const MaybeTensor& weight,
                       std::optional<double> eps)>
    rms_norm;
extern const Op<TensorPair(const Tensor& input, SymInts normalized_shape, const MaybeTensor& weight,
                           std::optional<double> eps)>
    fused_rms_norm;
extern const Op<Tensor(const Tensor& input, SymInt num_groups, const MaybeTensor& weight,
                       const MaybeTensor& bias, double eps, bool cudnn_enabled)>
    group_norm;
extern const Op<TensorTriple(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, SymInt batch, SymInt channels, SymInt spatial,
                             SymInt group, double eps)>
    native_group_norm;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, SymInt num_groups, const MaybeTensor& weight,
                       const MaybeTensor& bias, double eps)>
    group_norm;

}  // namespace nn

}  // namespace tensormeta::torch
