// Dropout. Where it drops nothing, it returns its input.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input, double p, bool train)> dropout, feature_dropout,
    alpha_dropout, feature_alpha_dropout, dropout_, feature_dropout_, alpha_dropout_,
    feature_alpha_dropout_;
extern const Op<TensorPair(const Tensor& input, double p, std::optional<bool> train)>
    native_dropout;
extern const Op<Tensor(const Tensor& grad_output, const Tensor& mask, double scale)>
    native_dropout_backward;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, double p, bool training, bool inplace)> dropout,
    dropout1d, dropout2d, dropout3d, alpha_dropout, feature_alpha_dropout;

}  // namespace nn

}  // namespace tensormeta::torch
