// torch.nn.functional's one entry to every kind of resizing, and its older names.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const Value& size, const Value& scale_factor,
                       std::string_view mode, std::optional<bool> align_corners,
                       std::optional<bool> recompute_scale_factor, bool antialias)>
    interpolate;
extern const Op<Tensor(const Tensor& input, const Value& size, const Value& scale_factor,
                       std::string_view mode, std::optional<bool> align_corners)>
    upsample;
extern const Op<Tensor(const Tensor& input, const Value& size, const Value& scale_factor)>
    upsample_nearest, upsample_bilinear;

}  // namespace nn

}  // namespace tensormeta::torch
