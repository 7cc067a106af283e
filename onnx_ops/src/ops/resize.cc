// Resize, one axis at a time: each result is a weighted sum of taps around a point of the input.
#include <cmath>

#include "family.h"
#include "folding.h"
#include "interpolation.h"

namespace tensormeta::onnx {
namespace {

enum Mode : uint8_t { kNearest, kLinear, kCubic };
enum Transform : uint8_t {
  kHalfPixel,
  kSymmetric,
  kPyTorch,
  kCorners,
  kAsymmetric,
  kCrop,
  kHalfPixelForNearest
};
enum Rounding : uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil };

struct Method {
  int mode = kNearest;
  int transform = kAsymmetric;
  int rounding = kFloor;
  double cubic_a = -0.75;
  bool exclude_outside = false;
  bool antialias = false;
  double extrapolation_value = 0;
};

// One axis. Its scale is `times / over`, which keeps a ratio of sizes exact.
struct Scaling {
  int64_t axis = 0;
  SymInt size;
  Scalar times;
  Scalar over = 1;
  // The part of the input that kCrop reads.
  Scalar start = 0.0;
  Scalar end = 1.0;
};

// size * scale rounded down, with the product in float32 as runtimes have it.
SymInt ScaledSize(SymInt size, const Scalar& scale, const Tensor& like) {
  TM_CHECK_VALUE(scale > 0, "a scale must be positive, not ", scale);
  if (size.is_constant() && scale.is_constant()) {
    return FloorToInt(
        static_cast<double>(static_cast<float>(size.word()) * static_cast<float>(scale.real())));
  }
  if (IsExact(scale)) return FloorToInt(scale * size);
  const Tensor wide = clang::full({}, size, kFloat32, like.device());
  return SizeIn(clang::floor(wide * clang::full({}, scale, kFloat32, like.device())));
}

// Where in the input each position of the result lies.
Tensor SourcePoints(const Tensor& x, const Scaling& s, int transform) {
  const SymInt length = x.size(s.axis);
  const Tensor at = Positions(s.size, kFloat64, x);
  const auto if_several = [&](const Tensor& several, const Scalar& single) {
    return clang::where(clang::full({}, s.size > 1, kBool, x.device()), several, single);
  };
  if (transform == kAsymmetric) return at * s.over / s.times;
  if (transform == kCorners) return if_several(at * (length - 1) / (s.size - 1), 0.0);
  if (transform == kCrop) {
    return if_several(
        at * ((s.end - s.start) * (length - 1)) / (s.size - 1) + s.start * (length - 1),
        (s.start + s.end) * (length - 1) / 2);
  }
  Tensor centres = (at + 0.5) * s.over / s.times;
  if (transform == kHalfPixelForNearest) return centres;
  if (transform == kPyTorch) return if_several(centres - 0.5, 0.0);
  if (transform == kHalfPixel) return centres - 0.5;
  const Scalar unrounded = s.times * length / s.over;
  return centres + ((1 - Scalar(s.size) / unrounded) * length / 2 - 0.5);
}

Tensor Nearest(const Tensor& x, int64_t axis, const Tensor& exact, int rounding) {
  // A scale such as 0.6 is itself rounded, and float32 forgets that.
  const Tensor points = convert(exact, kFloat32);
  const Tensor moved = rounding == kPreferFloor  ? points - 0.5
                       : rounding == kPreferCeil ? points + 0.5
                                                 : points;
  const Tensor whole =
      (rounding == kPreferFloor || rounding == kCeil ? clang::ceil : clang::floor)(moved);
  return clang::take(x, axis, clang::Clamp(convert(whole, kInt64), 0, x.size(axis) - 1));
}

Tensor Interpolated(const Tensor& x, const Scaling& s, const Tensor& points, const Method& method) {
  const SymInt last = x.size(s.axis) - 1;
  // Antialiasing widens the filter by as much as the axis shrinks.
  const Scalar shrinkage = method.antialias ? s.over / s.times : 1.0;
  const SymInt reach = (method.mode == kCubic ? 2 : 1) * Max(CeilToInt(shrinkage), 1);
  const Tensor centre = clang::unsqueeze(points, {1});
  const Tensor offsets = Positions(2 * reach, kFloat64, x) - (reach - 1);
  const Tensor taps = clang::floor(centre) + offsets;
  Tensor distances = clang::abs(taps - centre);
  if (method.antialias) distances = distances / clang::maximum(Full({}, shrinkage, points), 1);
  Tensor weights =
      method.mode == kCubic ? CubicWeights(distances, method.cubic_a) : LinearWeights(distances);
  const Tensor inside = clang::Clamp(taps, 0, last);
  if (method.exclude_outside) weights = clang::where(clang::eq(inside, taps), weights, 0);
  if (method.exclude_outside || method.antialias)
    weights = weights / clang::maximum(clang::sum(weights, {1}, true), Tiny(kFloat64));
  const Tensor samples = clang::take(x, s.axis, convert(inside, kInt64));
  const Tensor spread = clang::unsqueeze(convert(weights, x.dtype()),
                                         OtherDims(samples.rank(), {s.axis, s.axis + 1}));
  return clang::sum(samples * spread, {s.axis + 1});
}

Tensor Resized(const Tensor& x, const std::vector<Scaling>& scalings, const Method& method) {
  const bool computes = method.mode != kNearest;
  Tensor result = !computes ? x : IsFloating(x.dtype()) ? Widen(x) : convert(x, kFloat64);
  TensorList outside;
  for (const Scaling& s : scalings) {
    if (method.transform != kCrop && Provable(s.times == s.over) &&
        Provable(s.size == x.size(s.axis)))
      continue;
    TM_CHECK(s.size >= 0, "a size must not be negative, and one is ", s.size);
    TM_CHECK(x.size(s.axis) > 0 | s.size == 0, "axis ", s.axis, " is empty, so it cannot grow");
    const Tensor points = SourcePoints(x, s, method.transform);
    result = computes ? Interpolated(result, s, points, method)
                      : Nearest(result, s.axis, points, method.rounding);
    if (method.transform == kCrop)
      outside.push_back(
          Along(clang::ne(clang::Clamp(points, 0, x.size(s.axis) - 1), points), s.axis, x.rank()));
  }
  for (const Tensor& mask : outside)
    result = clang::where(mask, CastNumber(method.extrapolation_value, result.dtype()), result);
  if (computes && IsInteger(x.dtype()))
    result = clang::Clamp(clang::round(result), Lowest(x.dtype()), Highest(x.dtype()));
  return convert(result, x.dtype());
}

std::vector<Scalar> ReadNumbers(const Value& given) {
  if (!given.is_tensor()) {
    TM_CHECK_TYPE(given.is_none() ||
                      (given.is_list() && std::ranges::all_of(given.Items(), &Value::is_number)),
                  "scales and roi must be numbers, not ", given);
    return given.is_none() ? std::vector<Scalar>() : ReadScalars(given);
  }
  const Tensor& a = given.tensor();
  CheckRank(a, 1, "scales and roi");
  const int64_t count = GuardInt(a.size(0));
  TM_CHECK(count <= 2 * kMaxRank, "scales and roi have too many entries: ", count);
  if (auto known = KnownValues(a)) return *std::move(known);
  std::vector<Scalar> numbers;
  numbers.reserve(count);
  for (int64_t i = 0; i < count; ++i) numbers.push_back(ReadScalar(clang::select(a, 0, i)));
  return numbers;
}

std::vector<Scaling> ByScales(const Tensor& x, Ints axes, const std::vector<Scalar>& scales) {
  TM_CHECK(scales.size() == axes.size(), "scales must have an entry for each of ", axes.size(),
           " axes, not ", scales.size());
  std::vector<Scaling> scalings;
  scalings.reserve(axes.size());
  for (size_t i = 0; i < axes.size(); ++i)
    scalings.push_back({axes[i], ScaledSize(x.size(axes[i]), scales[i], x), scales[i]});
  return scalings;
}

std::vector<Scaling> BySizes(const Tensor& x, Ints axes, SymInts sizes,
                             std::string_view policy_name) {
  const int policy =
      Choice("keep_aspect_ratio_policy", policy_name, {"stretch", "not_larger", "not_smaller"});
  TM_CHECK(sizes.size() == axes.size(), "sizes must have an entry for each of ", axes.size(),
           " axes, not ", sizes.size());
  std::vector<Scaling> scalings;
  scalings.reserve(axes.size());
  for (size_t i = 0; i < axes.size(); ++i)
    scalings.push_back({axes[i], sizes[i], sizes[i], x.size(axes[i])});
  if (policy == 0 || axes.empty()) return scalings;
  SymInt times = sizes[0];
  SymInt over = x.size(axes[0]);
  for (size_t i = 1; i < axes.size(); ++i) {
    const SymBool smaller = sizes[i] * over < times * x.size(axes[i]);
    const SymBool replaces = policy == 1 ? smaller : !smaller;
    times = Select(replaces, sizes[i], times);
    over = Select(replaces, x.size(axes[i]), over);
  }
  TM_CHECK(over > 0, "an empty axis has no aspect ratio");
  for (Scaling& s : scalings)
    s = {s.axis, FloorDiv(2 * times * x.size(s.axis) + over, 2 * over), times, over};
  return scalings;
}

Tensor Resize(const Tensor& x, const Value& roi, const Value& scales, const MaybeSizes& sizes,
              std::string_view mode, std::string_view transform, std::string_view nearest_mode,
              double cubic_a, bool exclude_outside, bool antialias, double extrapolation_value,
              std::optional<Ints> given_axes, std::string_view policy) {
  const Method method = {
      Choice("mode", mode, {"nearest", "linear", "cubic"}),
      Choice("coordinate_transformation_mode", transform,
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
              "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}),
      Choice("nearest_mode", nearest_mode,
             {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      cubic_a,
      exclude_outside,
      antialias,
      extrapolation_value};
  const Dims axes = given_axes ? AxesOf(*given_axes, x.rank()) : AllDims(x);
  const std::vector<Scalar> factors = ReadNumbers(scales);
  TM_CHECK_VALUE(factors.empty() == (sizes && !sizes->empty()),
                 "exactly one of scales and sizes must be given");
  std::vector<Scaling> scalings =
      factors.empty() ? BySizes(x, axes, *sizes, policy) : ByScales(x, axes, factors);
  if (method.transform == kCrop) {
    const std::vector<Scalar> bounds = ReadNumbers(roi);
    TM_CHECK(bounds.size() == 2 * axes.size(), "roi must have two entries for each of ",
             axes.size(), " axes");
    for (size_t i = 0; i < axes.size(); ++i) {
      scalings[i].start = bounds[i];
      scalings[i].end = bounds[i + axes.size()];
    }
  }
  return Resized(x, scalings, method);
}

// Also Resize at opset 10.
Tensor Upsample(const Tensor& x, const Value& scales, std::string_view mode) {
  const bool linear = Choice("mode", mode, {"nearest", "linear", "bilinear"}) != 0;
  Tensor result = x;
  for (const Scaling& s : ByScales(x, AllDims(x), ReadNumbers(scales))) {
    result = Resized(
        result, {s},
        {.mode = linear ? kLinear : kNearest, .rounding = Provable(s.times < 1) ? kCeil : kFloor});
  }
  return result;
}

}  // namespace

TM_ONNX_FAMILY(resize);
TM_ONNX_OP(Resize,
           "Resize(X, roi=None, scales=None, sizes=None, *, mode='nearest', "
           "coordinate_transformation_mode='half_pixel', nearest_mode='round_prefer_floor', "
           "cubic_coeff_a=-0.75, exclude_outside=False, antialias=False, extrapolation_value=0.0, "
           "axes=None, keep_aspect_ratio_policy='stretch')",
           kReals | kBool);
TM_ONNX_OP(Upsample, "Upsample(X, scales, *, mode='nearest')", kReals | kBool);

}  // namespace tensormeta::onnx
