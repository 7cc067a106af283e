#include "tensormeta/torch_ops/interpolation.h"

#include <algorithm>
#include <array>
#include <vector>

#include "family.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/adaptive_pooling.h"
#include "tensormeta/torch_ops/upsampling.h"

namespace tensormeta::torch {
namespace {

using Factors = std::optional<std::vector<Scalar>>;

struct SmoothMode {
  std::string_view name;
  int64_t count;
  bool antialias;
  const SmoothVecOp* op;
};
constexpr std::array<SmoothMode, 7> kSmoothModes = {{
    {"linear", 1, false, &upsample_linear1d_vec},
    {"bilinear", 2, false, &upsample_bilinear2d_vec},
    {"trilinear", 3, false, &upsample_trilinear3d_vec},
    {"bicubic", 2, false, &upsample_bicubic2d_vec},
    {"bilinear", 2, true, &upsample_bilinear2d_aa_vec},
    {"bicubic", 2, true, &upsample_bicubic2d_aa_vec},
    {"lanczos", 2, true, &upsample_lanczos2d_aa_vec},
}};

// These are by the number of spatial dimensions.
constexpr std::array kNearestOps = {&upsample_nearest1d_vec, &upsample_nearest2d_vec,
                                    &upsample_nearest3d_vec};
constexpr std::array kNearestExactOps = {
    &upsample_nearest_exact1d_vec, &upsample_nearest_exact2d_vec, &upsample_nearest_exact3d_vec};
constexpr std::array kAreaOps = {&adaptive_avg_pool1d, &adaptive_avg_pool2d, &adaptive_avg_pool3d};

// A number for each spatial dimension, from a list or from one number.
std::vector<Scalar> NumbersPerDim(const Value& given, int64_t count, std::string_view name) {
  const std::vector<Value> items = given.is_list() ? given.Items() : std::vector(count, given);
  TM_CHECK_VALUE(std::ssize(items) == count, name, " must have one entry for each of the ", count,
                 " spatial dimensions, not ", items.size());
  std::vector<Scalar> numbers;
  for (const Value& item : items) {
    TM_CHECK_TYPE(item.is_number() || item.is_tensor(), name, " must hold numbers, not ", item);
    numbers.push_back(item.is_tensor() ? ReadScalar(item.tensor()) : item.number());
  }
  return numbers;
}

Tensor Resize(const Tensor& input, std::optional<SymInts> sizes, const Factors& scales,
              std::string_view mode, std::optional<bool> align_corners, bool antialias) {
  const int64_t count = input.rank() - 2;
  const auto* const smooth = std::ranges::find_if(kSmoothModes, [&](const SmoothMode& known) {
    return known.name == mode && known.count == count && known.antialias == antialias;
  });
  if (mode == "lanczos" && count == 2) {
    TM_CHECK_VALUE(antialias && align_corners != true,
                   "mode='lanczos' needs antialias=True, and does not take align_corners=True");
  }
  if (smooth != kSmoothModes.end()) {
    return (*smooth->op)(input, sizes, align_corners.value_or(false), scales);
  }
  TM_CHECK_VALUE(!antialias, "antialias needs images, and mode 'bilinear', 'bicubic' or 'lanczos'");
  const bool plain = mode == "nearest" || mode == "nearest-exact" || mode == "area";
  TM_CHECK_VALUE(!plain || !align_corners, "align_corners has no meaning for mode=", Quoted(mode));
  TM_CHECK_AS(kNotImplemented, plain && count >= 1 && count <= 3, "mode=", Quoted(mode),
              " does not suit an input of rank ", input.rank(),
              ": ranks 3, 4 and 5 take 'linear', 'bilinear' and 'trilinear', or 'nearest'");
  if (mode == "area") return (*kAreaOps[count - 1])(input, sizes.value_or(SymInts()));
  return (*(mode == "nearest" ? kNearestOps : kNearestExactOps)[count - 1])(input, sizes, scales);
}

Tensor Interpolate(const Tensor& input, const Value& size, const Value& scale_factor,
                   std::string_view mode, std::optional<bool> align_corners,
                   std::optional<bool> recompute_scale_factor, bool antialias) {
  TM_CHECK_VALUE(size.is_none() != scale_factor.is_none(),
                 "exactly one of size and scale_factor is needed");
  const int64_t count = std::max<int64_t>(input.rank() - 2, 0);
  const bool recompute = recompute_scale_factor.value_or(false);
  Shape sizes;
  if (size.is_none()) {
    const std::vector<Scalar> scales = NumbersPerDim(scale_factor, count, "scale_factor");
    if (!recompute && mode != "area") {
      return Resize(input, std::nullopt, scales, mode, align_corners, antialias);
    }
    for (int64_t i = 0; i < count; ++i) sizes.push_back(ScaledSize(input.size(i + 2), scales[i]));
  } else {
    for (const Scalar& length : NumbersPerDim(size, count, "size")) {
      TM_CHECK_TYPE(length.is_int(), "size must hold integers, not ", length);
      sizes.push_back(ToSymInt(length));
    }
    TM_CHECK_VALUE(!recompute, "recompute_scale_factor needs scale_factor, not size");
  }
  return Resize(input, sizes, std::nullopt, mode, align_corners, antialias);
}

Tensor Upsample(const Tensor& input, const Value& size, const Value& scale_factor,
                std::string_view mode, std::optional<bool> align_corners) {
  return Interpolate(input, size, scale_factor, mode, align_corners, std::nullopt, false);
}

Tensor UpsampleNearest(const Tensor& input, const Value& size, const Value& scale_factor) {
  return Upsample(input, size, scale_factor, "nearest", std::nullopt);
}

Tensor UpsampleBilinear(const Tensor& input, const Value& size, const Value& scale_factor) {
  return Upsample(input, size, scale_factor, "bilinear", true);
}

}  // namespace

TM_TORCH_FAMILY(interpolation);

#define TM_SIZED "(input, size=None, scale_factor=None"
TM_OP(nn::interpolate, Interpolate,
      "nn::interpolate" TM_SIZED
      ", mode='nearest', align_corners=None, recompute_scale_factor=None, antialias=False)",
      kOwnLayout);
TM_OP(nn::upsample, Upsample, "nn::upsample" TM_SIZED ", mode='nearest', align_corners=None)",
      kOwnLayout);
TM_OP(nn::upsample_nearest, UpsampleNearest, "nn::upsample_nearest" TM_SIZED ")", kOwnLayout);
TM_OP(nn::upsample_bilinear, UpsampleBilinear, "nn::upsample_bilinear" TM_SIZED ")", kOwnLayout);

}  // namespace tensormeta::torch
