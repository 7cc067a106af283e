// Resizing sequences, images and volumes. A scale is the output's size over the input's.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using MaybeScale = const std::optional<Scalar>&;
using MaybeScales = const std::optional<std::vector<Scalar>>&;

template <class... Rest>
using UpsampleOp = Op<Tensor(const Tensor& self, SymInts output_size, Rest...)>;
extern const UpsampleOp<MaybeScale> upsample_nearest1d, upsample_nearest_exact1d;
extern const UpsampleOp<MaybeScale, MaybeScale> upsample_nearest2d, upsample_nearest_exact2d;
extern const UpsampleOp<MaybeScale, MaybeScale, MaybeScale> upsample_nearest3d,
    upsample_nearest_exact3d;
// The bool is align_corners.
extern const UpsampleOp<bool, MaybeScale> upsample_linear1d;
extern const UpsampleOp<bool, MaybeScale, MaybeScale> upsample_bilinear2d, upsample_bicubic2d,
    upsample_bilinear2d_aa, upsample_bicubic2d_aa, upsample_lanczos2d_aa;
extern const UpsampleOp<bool, MaybeScale, MaybeScale, MaybeScale> upsample_trilinear3d;
// Bilinear or bicubic resizing of uint8 images, which eager does in fixed point.
extern const UpsampleOp<bool, bool, MaybeScale, MaybeScale> upsample_bytes2d;

// The same, given either the sizes or the scales.
using NearestVecOp =
    Op<Tensor(const Tensor& input, std::optional<SymInts> output_size, MaybeScales scale_factors)>;
extern const NearestVecOp upsample_nearest1d_vec, upsample_nearest2d_vec, upsample_nearest3d_vec,
    upsample_nearest_exact1d_vec, upsample_nearest_exact2d_vec, upsample_nearest_exact3d_vec;
using SmoothVecOp = Op<Tensor(const Tensor& input, std::optional<SymInts> output_size,
                              bool align_corners, MaybeScales scale_factors)>;
extern const SmoothVecOp upsample_linear1d_vec, upsample_bilinear2d_vec, upsample_trilinear3d_vec,
    upsample_bicubic2d_vec, upsample_bilinear2d_aa_vec, upsample_bicubic2d_aa_vec,
    upsample_lanczos2d_aa_vec;

// The size that a scale gives.
SymInt ScaledSize(SymInt size, const Scalar& scale);

}  // namespace tensormeta::torch
