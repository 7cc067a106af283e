#include "tensormeta/torch_ops/upsampling.h"

#include <array>
#include <cmath>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "cuda_rules.h"
#include "prims/internal/flop_rules.h"
#include "spatial.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

enum class Filter : uint8_t { kNearest, kNearestExact, kLinear, kCubic, kAntialiased };
using enum Filter;

// Where along one dimension each position of the output lies in the input, which has `size`
// elements there. If it goes backward, `a` is the output's gradient, and it gives the input's.
class Resampler {
 public:
  Resampler(const Tensor& a, int64_t dim, SymInt size, SymInt length, MaybeScale scale,
            bool align_corners, bool backward)
      : a_(a),
        dim_(dim),
        size_(size),
        length_(length),
        align_corners_(align_corners),
        backward_(backward) {
    if (align_corners) {
      step_ = Scalar(size_ - 1) / Max(length - 1, 1);
    } else {
      scaled_ = scale && Guard(*scale > Scalar(0));
      step_ = scaled_ ? Scalar(1.0) / *scale : Scalar(size_) / length;
    }
  }

  // Where `simplified` holds, nearest neighbours ignore a scale that leaves the size as it is, or
  // doubles it.
  Tensor Apply(Filter filter, absl::FunctionRef<SymBool()> simplified) const {
    if (filter == kLinear) return Linear();
    return filter == kCubic ? Cubic() : Nearest(filter == kNearestExact, simplified);
  }

 private:
  Tensor Nearest(bool exact, absl::FunctionRef<SymBool()> simplified) const {
    const Tensor outputs = Outputs(kFloat32);
    Tensor source = (exact ? outputs + 0.5 : outputs) * step_;
    if (!exact && (MayIgnoreScale(1) || MayIgnoreScale(2))) {
      const SymBool condition = simplified();
      source = Unscaled(1, Unscaled(2, source, condition), condition);
    }
    return Moved(a_, clang::convert(source, kInt64));
  }

  Tensor Linear() const {
    const Tensor source = Unscaled(1, clang::maximum(Centres(), 0));
    const Tensor below = clang::convert(source, kInt64);
    const Tensor t = Along(source - below);
    const Tensor near = Tap(below, 1 - t);
    return near + Tap(below + 1, t);
  }

  // Keys' cubic convolution.
  Tensor Cubic() const {
    static constexpr double kA = -0.75;
    const auto inner = [](const Tensor& x) { return ((kA + 2) * x - (kA + 3)) * x * x + 1; };
    const auto outer = [](const Tensor& x) {
      return ((kA * x - 5 * kA) * x + 8 * kA) * x - 4 * kA;
    };
    const Tensor source = Centres();
    const Tensor below = clang::convert(clang::floor(source), kInt64);
    const Tensor t = Along(source - below);
    const std::array<Tensor, 4> weights = {outer(t + 1), inner(t), inner(1 - t), outer(2 - t)};
    Tensor total;
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      const Tensor term = Tap(clang::maximum(below + (tap - 1), 0), weights[tap]);
      total = tap == 0 ? term : total + term;
    }
    return total;
  }

  Tensor Outputs(DType dtype) const {
    return clang::convert(clang::Iota(length_, a_.device()), dtype);
  }
  Tensor Centres() const {
    const Tensor outputs = Outputs(a_.dtype());
    return align_corners_ ? outputs * step_ : (outputs + 0.5) * step_ - 0.5;
  }
  bool MayIgnoreScale(int64_t factor) const {
    return scaled_ && !step_.Is(1.0 / static_cast<double>(factor)) &&
           !Provable(length_ != size_ * factor);
  }

  // `source`, unless the output is `factor` times as long as the input although the scale is not.
  Tensor Unscaled(int64_t factor, const Tensor& source, SymBool condition = true) const {
    const SymBool applies = condition & length_ == size_ * factor;
    if (!MayIgnoreScale(factor) || Provable(!applies)) return source;
    return clang::where(clang::full({}, applies, kBool, a_.device()),
                        Outputs(source.dtype()) / factor, source);
  }
  Tensor Moved(const Tensor& a, const Tensor& positions) const {
    const Tensor inside = clang::minimum(positions, size_ - 1);
    if (!backward_) return clang::take(a, dim_, inside);
    return clang::TakeAdjoint(a, WithSize(a.shape(), dim_, size_), dim_, inside);
  }
  Tensor Tap(const Tensor& positions, const Tensor& weights) const {
    return backward_ ? Moved(a_ * weights, positions) : Moved(a_, positions) * weights;
  }
  Tensor Along(const Tensor& vector) const {
    return clang::unsqueeze(vector, DimRange(1, a_.rank() - dim_));
  }

  Tensor a_;
  int64_t dim_;
  SymInt size_;
  SymInt length_;
  bool align_corners_;
  bool backward_;
  bool scaled_ = false;
  Scalar step_;
};

void CheckResize(const Tensor& self, SymInts output_size, int64_t count) {
  TM_CHECK(self.rank() == count + 2, "input must be [batch, channels] and ", count,
           " spatial dimensions, not ", self.shape());
  CheckLastNotEmpty(self, count + 1);
  for (const SymInt size : output_size) {
    TM_CHECK(size > 0, "the output size, ", output_size, ", must be positive");
  }
}

// The result of a leaf.
Tensor ResizedImage(const Tensor& self, SymInts given) {
  const Shape output_size = PerDim(given, 2, "output_size");
  CheckResize(self, output_size, 2);
  const Shape shape = WithSpatial(self, output_size);
  return Tensor::Strided(shape, FormatStrides(shape, SuggestedFormat(self)), self.dtype(),
                         self.device());
}

Tensor ResizeBytes(const Tensor& self, SymInts output_size, bool /*align_corners*/, bool /*cubic*/,
                   MaybeScale /*scales_h*/, MaybeScale /*scales_w*/) {
  return ResizedImage(self, output_size);
}

// Whether eager takes its kernel for nearest neighbours that looks at the sizes before the scale.
SymBool IgnoresScales(const Tensor& self, SymInts output_size) {
  if (!self.device().is_cpu()) return Equal(self.shape().subspan(2), output_size);
  if (self.rank() == 3) return false;
  const SymBool small = self.rank() == 4 ? Sum(output_size) <= 128 : SymBool(false);
  if (Provable(small | self.size(1) <= 3)) return small;
  NoteStridesRead(self);
  const auto format =
      self.rank() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d;
  return small | (ContiguityCondition(self, format) & self.size(1) > 3);
}

Tensor Resize(Filter filter, const Tensor& self, SymInts given, bool align_corners,
              absl::Span<const std::optional<Scalar>> scales) {
  if (filter == kAntialiased) return ResizedImage(self, given);
  const int64_t count = std::ssize(scales);
  const Shape output_size = PerDim(given, count, "output_size");
  CheckResize(self, output_size, count);
  const bool nearest = filter == kNearest || filter == kNearestExact;
  CheckDType(self.dtype(), nearest || count == 2 ? kFloats | kUInt8 : kFloats);
  if (!nearest && self.dtype() == kUInt8) {
    return upsample_bytes2d(self, output_size, align_corners, filter == kCubic, scales[0],
                            scales[1]);
  }
  Tensor result = nearest ? self : clang::Widen(self);
  for (int64_t i = count - 1; i >= 0; --i) {
    result =
        Resampler(result, i + 2, self.size(i + 2), output_size[i], scales[i], align_corners, false)
            .Apply(filter, [&] { return IgnoresScales(self, output_size); });
  }
  return clang::convert(result, self.dtype());
}

template <Filter kFilter, class... Scales>
Tensor Smooth(const Tensor& self, SymInts output_size, bool align_corners, Scales... scales) {
  return Resize(kFilter, self, output_size, align_corners, {scales...});
}

template <Filter kFilter, class... Scales>
Tensor Nearest(const Tensor& self, SymInts output_size, Scales... scales) {
  return Resize(kFilter, self, output_size, false, {scales...});
}

// Calls `resize` with the output's sizes, and a scale or nothing for each of them.
template <size_t kCount, class Function>
Tensor BySizeOrScale(const Tensor& input, std::optional<SymInts> output_size,
                     MaybeScales scale_factors, Function resize) {
  TM_CHECK(output_size.has_value() != scale_factors.has_value(),
           "exactly one of output_size and scale_factors is needed");
  TM_CHECK((output_size ? output_size->size() : scale_factors->size()) == kCount &&
               input.rank() == kCount + 2,
           "input must have ", kCount, " spatial dimensions, and a size or a scale for each");
  Shape sizes = ToShape(output_size.value_or(SymInts()));
  std::array<std::optional<Scalar>, kCount> scales;
  for (size_t i = 0; scale_factors && i < kCount; ++i) {
    scales[i] = (*scale_factors)[i];
    sizes.push_back(ScaledSize(input.shape()[i + 2], (*scale_factors)[i]));
  }
  return std::apply([&](const auto&... each) { return resize(sizes, each...); }, scales);
}

template <const auto& kOp, size_t kCount>
Tensor SmoothVec(const Tensor& input, std::optional<SymInts> output_size, bool align_corners,
                 MaybeScales scale_factors) {
  const auto resize = [&](SymInts sizes, const auto&... scales) {
    return kOp(input, sizes, align_corners, scales...);
  };
  return BySizeOrScale<kCount>(input, output_size, scale_factors, resize);
}

template <const auto& kOp, size_t kCount>
Tensor NearestVec(const Tensor& input, std::optional<SymInts> output_size,
                  MaybeScales scale_factors) {
  const auto resize = [&](SymInts sizes, const auto&... scales) {
    return kOp(input, sizes, scales...);
  };
  return BySizeOrScale<kCount>(input, output_size, scale_factors, resize);
}

// An antialiased filter is a leaf, which is laid out as for the plain `kFilter`.
template <Filter kFilter, bool kIsLeaf, class... Scales>
Tensor SmoothBackward(const Tensor& grad_output, SymInts output_size, SymInts input_size,
                      bool align_corners, Scales... given) {
  constexpr int64_t kCount = sizeof...(Scales);
  TM_CHECK(input_size.size() == kCount + 2, "input_size must have ", kCount + 2, " entries, not ",
           input_size);
  CheckShape(input_size);
  const Tensor input(input_size, grad_output.dtype(), grad_output.device());
  const Shape lengths = PerDim(output_size, kCount, "output_size");
  CheckResize(input, lengths, kCount);
  CheckGradient(grad_output, input, WithSpatial(input, lengths));
  // Of eager's kernels, only these keep channels-last.
  const bool keeps_format = kFilter == kLinear || (kFilter != kCubic && kCount == 2);
  const Shape strides = FormatStrides(
      input_size, keeps_format ? SuggestedFormat(grad_output) : MemoryFormat::kContiguous);
  if (kIsLeaf) {
    if (input.device().is_cpu()) CheckDType(input.dtype(), kFullFloats);
    return Tensor::Strided(input_size, strides, input.dtype(), input.device());
  }
  const std::array<std::optional<Scalar>, kCount> scales = {given...};
  Tensor sums = clang::Widen(grad_output);
  for (int64_t i = 0; i < kCount; ++i) {
    sums = Resampler(sums, i + 2, input_size[i + 2], lengths[i], scales[i], align_corners, true)
               .Apply(kFilter, [] { return SymBool(true); });
  }
  return WithStrides(clang::convert(sums, input.dtype()), strides);
}

template <Filter kFilter, class... Scales>
Tensor NearestBackward(const Tensor& grad_output, SymInts output_size, SymInts input_size,
                       Scales... scales) {
  return SmoothBackward<kFilter, false, Scales...>(grad_output, output_size, input_size, false,
                                                   scales...);
}

// The filters are linear, so an op and its backward op are each other's gradient.
template <const auto& kBackward>
Tensor FilterGradient(const Backward& out, const Tensor& self, SymInts output_size,
                      bool align_corners, MaybeScale scales_h, MaybeScale scales_w) {
  return kBackward(out.grad, output_size, self.shape(), align_corners, scales_h, scales_w);
}

template <const auto& kForward>
Tensor FilterBackwardGradient(const Backward& out, const Tensor& /*grad_output*/,
                              SymInts output_size, SymInts /*input_size*/, bool align_corners,
                              MaybeScale scales_h, MaybeScale scales_w) {
  return kForward(out.grad, output_size, align_corners, scales_h, scales_w);
}

// Eager's gradient ignores a scale that keeps or doubles a size, even where its result did not.
template <const auto& kBackward, class... Scales>
Tensor NearestGradient(const Backward& out, const Tensor& self, SymInts /*output_size*/,
                       Scales... scales) {
  return kBackward(out.grad, out.grad.shape().subspan(2), self.shape(), scales...);
}

}  // namespace

SymInt ScaledSize(SymInt size, const Scalar& scale) {
  TM_CHECK_TYPE(!scale.is_complex(), "a scale must be real, not ", scale);
  if (!scale.is_constant()) return FloorToInt(Scalar(size) * scale);
  TM_CHECK(std::isfinite(scale.real()), "a scale must be finite, not ", scale);
  // The usual scales are binary fractions, for which integers give the same, simpler expression.
  constexpr double kUnit = 1024;
  const double units = scale.real() * kUnit;
  if (units != std::floor(units) || std::abs(scale.real()) > kUnit) {
    return FloorToInt(Scalar(size) * scale);
  }
  return FloorDiv(size * static_cast<int64_t>(units), static_cast<int64_t>(kUnit));
}

TM_TORCH_FAMILY(upsampling);

#define TM_SCALES_1 "scales=None)"
#define TM_SCALES_2 "scales_h=None, scales_w=None)"
#define TM_SCALES_3 "scales_d=None, " TM_SCALES_2

// Each defines an op and its .vec overload.
#define TM_NEAREST(op, name, filter, count)                                          \
  TM_OP(op, Nearest<filter>, "aten::" name "(self, output_size, " TM_SCALES_##count, \
        kKeepsFormat);                                                               \
  TM_OP(op##_vec, (NearestVec<op, count>),                                           \
        "aten::" name ".vec(input, output_size, scale_factors)", kOwnLayout)
#define TM_SMOOTH(op, name, filter, count, ...)                                                    \
  TM_OP(op, Smooth<filter>, "aten::" name "(self, output_size, align_corners, " TM_SCALES_##count, \
        __VA_ARGS__);                                                                              \
  TM_OP(op##_vec, (SmoothVec<op, count>),                                                          \
        "aten::" name ".vec(input, output_size, align_corners, scale_factors)", kOwnLayout)

TM_NEAREST(upsample_nearest1d, "upsample_nearest1d", kNearest, 1);
TM_NEAREST(upsample_nearest2d, "upsample_nearest2d", kNearest, 2);
TM_NEAREST(upsample_nearest3d, "upsample_nearest3d", kNearest, 3);
TM_NEAREST(upsample_nearest_exact1d, "_upsample_nearest_exact1d", kNearestExact, 1);
TM_NEAREST(upsample_nearest_exact2d, "_upsample_nearest_exact2d", kNearestExact, 2);
TM_NEAREST(upsample_nearest_exact3d, "_upsample_nearest_exact3d", kNearestExact, 3);
TM_SMOOTH(upsample_linear1d, "upsample_linear1d", kLinear, 1, kKeepsFormat);
TM_SMOOTH(upsample_bilinear2d, "upsample_bilinear2d", kLinear, 2, kKeepsFormat);
TM_SMOOTH(upsample_trilinear3d, "upsample_trilinear3d", kLinear, 3, kKeepsFormat);
TM_SMOOTH(upsample_bicubic2d, "upsample_bicubic2d", kCubic, 2, kKeepsFormat);
TM_SMOOTH(upsample_bilinear2d_aa, "_upsample_bilinear2d_aa", kAntialiased, 2, kLeaf,
          kFullFloats | kUInt8);
TM_SMOOTH(upsample_bicubic2d_aa, "_upsample_bicubic2d_aa", kAntialiased, 2, kLeaf,
          kFullFloats | kUInt8);
TM_SMOOTH(upsample_lanczos2d_aa, "_upsample_lanczos2d_aa", kAntialiased, 2, kLeaf,
          kFullFloats | kUInt8);
TM_OP(upsample_bytes2d, ResizeBytes,
      "aten::_upsample_bytes2d(self, output_size, align_corners, cubic, " TM_SCALES_2, kLeaf,
      kUInt8);

#define TM_NEAREST_BACKWARD(op, name, filter, count)                                           \
  TM_OP(op, NearestBackward<filter>,                                                           \
        "aten::" name "(grad_output, output_size, input_size, " TM_SCALES_##count, kOwnLayout, \
        kFloats)
#define TM_SMOOTH_BACKWARD(op, name, filter, count, traits)                                       \
  TM_OP(op, (SmoothBackward<filter, (traits) == kLeaf>),                                          \
        "aten::" name "(grad_output, output_size, input_size, align_corners, " TM_SCALES_##count, \
        traits, kFloats)

TM_NEAREST_BACKWARD(upsample_nearest1d_backward, "upsample_nearest1d_backward", kNearest, 1);
TM_NEAREST_BACKWARD(upsample_nearest2d_backward, "upsample_nearest2d_backward", kNearest, 2);
TM_NEAREST_BACKWARD(upsample_nearest3d_backward, "upsample_nearest3d_backward", kNearest, 3);
TM_NEAREST_BACKWARD(upsample_nearest_exact1d_backward, "_upsample_nearest_exact1d_backward",
                    kNearestExact, 1);
TM_NEAREST_BACKWARD(upsample_nearest_exact2d_backward, "_upsample_nearest_exact2d_backward",
                    kNearestExact, 2);
TM_NEAREST_BACKWARD(upsample_nearest_exact3d_backward, "_upsample_nearest_exact3d_backward",
                    kNearestExact, 3);
TM_SMOOTH_BACKWARD(upsample_linear1d_backward, "upsample_linear1d_backward", kLinear, 1,
                   kOwnLayout);
TM_SMOOTH_BACKWARD(upsample_bilinear2d_backward, "upsample_bilinear2d_backward", kLinear, 2,
                   kOwnLayout);
TM_SMOOTH_BACKWARD(upsample_trilinear3d_backward, "upsample_trilinear3d_backward", kLinear, 3,
                   kOwnLayout);
TM_SMOOTH_BACKWARD(upsample_bicubic2d_backward, "upsample_bicubic2d_backward", kCubic, 2,
                   kOwnLayout);
TM_SMOOTH_BACKWARD(upsample_bilinear2d_aa_backward, "_upsample_bilinear2d_aa_backward", kLinear, 2,
                   kLeaf);
TM_SMOOTH_BACKWARD(upsample_bicubic2d_aa_backward, "_upsample_bicubic2d_aa_backward", kCubic, 2,
                   kLeaf);
TM_SMOOTH_BACKWARD(upsample_lanczos2d_aa_backward, "_upsample_lanczos2d_aa_backward", kCubic, 2,
                   kLeaf);

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, upsample_nearest1d, upsample_nearest1d_vec,
        upsample_nearest2d, upsample_nearest2d_vec, upsample_nearest3d, upsample_nearest3d_vec,
        upsample_nearest_exact1d, upsample_nearest_exact1d_vec, upsample_nearest_exact2d,
        upsample_nearest_exact2d_vec, upsample_nearest_exact3d, upsample_nearest_exact3d_vec,
        upsample_linear1d, upsample_linear1d_vec, upsample_bilinear2d, upsample_bilinear2d_vec,
        upsample_trilinear3d, upsample_trilinear3d_vec, upsample_bicubic2d, upsample_bicubic2d_vec,
        upsample_bilinear2d_aa, upsample_bilinear2d_aa_vec, upsample_bicubic2d_aa,
        upsample_bicubic2d_aa_vec);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);
TM_RULE(CudaRules, {.lacks = kUInt8}, upsample_bilinear2d, upsample_bicubic2d);
TM_RULE(CudaRules, {.adds = kHalves, .lacks = kUInt8}, upsample_bilinear2d_aa,
        upsample_bicubic2d_aa, upsample_lanczos2d_aa);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT(upsample_bilinear2d_aa, FilterGradient<upsample_bilinear2d_aa_backward>);
TM_GRADIENT(upsample_bilinear2d_aa_backward, FilterBackwardGradient<upsample_bilinear2d_aa>);
TM_GRADIENT(upsample_bicubic2d_aa, FilterGradient<upsample_bicubic2d_aa_backward>);
TM_GRADIENT(upsample_bicubic2d_aa_backward, FilterBackwardGradient<upsample_bicubic2d_aa>);
TM_GRADIENT(upsample_lanczos2d_aa, FilterGradient<upsample_lanczos2d_aa_backward>);
TM_GRADIENT(upsample_lanczos2d_aa_backward, FilterBackwardGradient<upsample_lanczos2d_aa>);
TM_NO_RULE(GradientRules, "it takes only integers", upsample_bytes2d);

TM_GRADIENT(upsample_nearest1d, NearestGradient<upsample_nearest1d_backward, MaybeScale>);
TM_GRADIENT(upsample_nearest2d,
            NearestGradient<upsample_nearest2d_backward, MaybeScale, MaybeScale>);
TM_GRADIENT(upsample_nearest3d,
            NearestGradient<upsample_nearest3d_backward, MaybeScale, MaybeScale, MaybeScale>);

}  // namespace tensormeta::torch
