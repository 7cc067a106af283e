// Sampling images on a grid of coordinates.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners)>
    grid_sampler, grid_sampler_2d, grid_sampler_3d;
extern const Op<Tensor(const Tensor& theta, SymInts size, bool align_corners)>
    affine_grid_generator;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const Tensor& grid, std::string_view mode,
                       std::string_view padding_mode, std::optional<bool> align_corners)>
    grid_sample;
extern const Op<Tensor(const Tensor& theta, SymInts size, std::optional<bool> align_corners)>
    affine_grid;

}  // namespace nn

}  // namespace tensormeta::torch
