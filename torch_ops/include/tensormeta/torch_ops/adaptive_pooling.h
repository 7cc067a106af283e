// Pooling to a given output size.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, SymInts given)> adaptive_avg_pool1d, adaptive_avg_pool2d,
    adaptive_avg_pool3d, native_adaptive_avg_pool2d, native_adaptive_avg_pool3d;
extern const Op<TensorPair(const Tensor& self, SymInts given)> adaptive_max_pool1d,
    adaptive_max_pool2d, adaptive_max_pool3d;
extern const Op<TensorPair(const Tensor& self, SymInts kernel_size, SymInts output_size,
                           const Tensor& random_samples)>
    fractional_max_pool2d, fractional_max_pool3d;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const Value& output_size)> adaptive_avg_pool2d,
    adaptive_avg_pool3d;
extern const Op<Value(const Tensor& input, const Value& output_size, bool return_indices)>
    adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d, adaptive_max_pool1d_with_indices,
    adaptive_max_pool2d_with_indices, adaptive_max_pool3d_with_indices;
extern const Op<Value(const Tensor& input, SymInts kernel_size, std::optional<SymInts> output_size,
                      const std::optional<std::vector<double>>& output_ratio, bool return_indices,
                      const MaybeTensor& random_samples)>
    fractional_max_pool2d, fractional_max_pool3d, fractional_max_pool2d_with_indices,
    fractional_max_pool3d_with_indices;

}  // namespace nn

}  // namespace tensormeta::torch
