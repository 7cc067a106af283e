// Losses that compare two tensors element by element.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, const Tensor& target, int64_t reduction)> l1_loss,
    mse_loss, soft_margin_loss;
extern const Op<Tensor(const Tensor& self, const Tensor& target, int64_t reduction, double beta)>
    smooth_l1_loss;
extern const Op<Tensor(const Tensor& self, const Tensor& target, int64_t reduction, double delta)>
    huber_loss;
extern const Op<Tensor(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                       int64_t reduction)>
    binary_cross_entropy;
extern const Op<Tensor(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                       const MaybeTensor& pos_weight, int64_t reduction)>
    aten_binary_cross_entropy_with_logits, binary_cross_entropy_with_logits;
extern const Op<Tensor(const Tensor& self, const Tensor& target, int64_t reduction,
                       bool log_target)>
    aten_kl_div, kl_div;
extern const Op<Tensor(const Tensor& input, const Tensor& target, bool log_input, bool full,
                       double eps, int64_t reduction)>
    poisson_nll_loss;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                       std::optional<bool> reduce, std::string_view reduction,
                       const MaybeTensor& weight)>
    l1_loss, mse_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                       std::optional<bool> reduce, std::string_view reduction, double beta)>
    smooth_l1_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, std::string_view reduction,
                       double delta, const MaybeTensor& weight)>
    huber_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                       std::optional<bool> reduce, std::string_view reduction)>
    soft_margin_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                       std::optional<bool> size_average, std::optional<bool> reduce,
                       std::string_view reduction)>
    multilabel_soft_margin_loss, binary_cross_entropy;
extern const Op<Tensor(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                       std::optional<bool> size_average, std::optional<bool> reduce,
                       std::string_view reduction, const MaybeTensor& pos_weight)>
    binary_cross_entropy_with_logits;
extern const Op<Tensor(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                       std::optional<bool> reduce, std::string_view reduction, bool log_target)>
    kl_div;
extern const Op<Tensor(const Tensor& input, const Tensor& target, bool log_input, bool full,
                       std::optional<bool> size_average, double eps, std::optional<bool> reduce,
                       std::string_view reduction)>
    poisson_nll_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, const Operand& var, bool full,
                       double eps, std::string_view reduction)>
    gaussian_nll_loss;

}  // namespace nn

}  // namespace tensormeta::torch
