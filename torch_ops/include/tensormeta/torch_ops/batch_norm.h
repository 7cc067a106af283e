// Normalisation of channels, which may keep running statistics.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                       const MaybeTensor& running_mean, const MaybeTensor& running_var,
                       bool training, double momentum, double eps, bool cudnn_enabled)>
    batch_norm;
extern const Op<TensorTriple(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, const MaybeTensor& running_mean,
                             const MaybeTensor& running_var, bool training, double momentum,
                             double eps)>
    native_batch_norm;
extern const Op<TensorTriple(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, const Tensor& running_mean,
                             const Tensor& running_var, bool training, double momentum, double eps)>
    native_batch_norm_legit;
extern const Op<TensorTriple(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, bool training, double momentum, double eps)>
    native_batch_norm_legit_no_stats;
extern const Op<TensorTriple(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, const Tensor& running_mean,
                             const Tensor& running_var, double momentum, double eps)>
    native_batch_norm_legit_no_training;
extern const Op<TensorList(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                           const Tensor& running_mean, const Tensor& running_var, bool training,
                           double momentum, double eps)>
    native_batch_norm_legit_functional;
extern const Op<TensorList(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                           const MaybeTensor& running_mean, const MaybeTensor& running_var,
                           double momentum, double eps)>
    batch_norm_with_update, batch_norm_no_update;
extern const Op<TensorList(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                           const Tensor& running_mean, const Tensor& running_var, double momentum,
                           double eps)>
    batch_norm_with_update_functional;
extern const Op<Tensor(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                       const MaybeTensor& running_mean, const MaybeTensor& running_var,
                       bool use_input_stats, double momentum, double eps, bool cudnn_enabled)>
    instance_norm;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const MaybeTensor& running_mean,
                       const MaybeTensor& running_var, const MaybeTensor& weight,
                       const MaybeTensor& bias, bool training, double momentum, double eps)>
    batch_norm;
extern const Op<Tensor(const Tensor& input, const MaybeTensor& running_mean,
                       const MaybeTensor& running_var, const MaybeTensor& weight,
                       const MaybeTensor& bias, bool use_input_stats, double momentum, double eps)>
    instance_norm;

}  // namespace nn

}  // namespace tensormeta::torch
