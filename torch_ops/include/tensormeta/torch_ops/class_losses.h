// Losses over classes.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                       int64_t reduction, SymInt ignore_index)>
    nll_loss, nll_loss2d, nll_loss_nd;
extern const Op<TensorPair(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                           int64_t reduction, SymInt ignore_index)>
    nll_loss_forward, nll_loss2d_forward;
extern const Op<Tensor(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                       int64_t reduction, SymInt ignore_index, double label_smoothing)>
    cross_entropy_loss;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                       std::optional<bool> size_average, SymInt ignore_index,
                       std::optional<bool> reduce, std::string_view reduction)>
    nll_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                       std::optional<bool> size_average, SymInt ignore_index,
                       std::optional<bool> reduce, std::string_view reduction,
                       double label_smoothing)>
    cross_entropy;

}  // namespace nn

}  // namespace tensormeta::torch
